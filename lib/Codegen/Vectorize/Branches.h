// Builds branches, and the tests of indices that decide them.

#ifndef ONNX_LITE_LIB_CODEGEN_VECTORIZE_BRANCHES_H
#define ONNX_LITE_LIB_CODEGEN_VECTORIZE_BRANCHES_H

#include "mlir/IR/Builders.h"
#include "onnx-lite/Support/IndexExpr.h"

namespace mlir::onnx_lite {

Value createEqual(ImplicitLocOpBuilder &builder, IndexAlgebra &algebra,
                  const IndexExpr &lhs, const IndexExpr &rhs);

/// An `scf.if`. `arm` is called for each outcome, and returns its values.
SmallVector<Value> createBranch(ImplicitLocOpBuilder &builder, Value condition,
                                TypeRange types,
                                function_ref<SmallVector<Value>(bool)> arm);

/// The same, for one value, which is spread to `type`.
Value createChoice(ImplicitLocOpBuilder &builder, Value condition, Type type,
                   function_ref<Value()> then, function_ref<Value()> otherwise);

/// The same, for no value.
void createIf(ImplicitLocOpBuilder &builder, Value condition,
              function_ref<void()> then, function_ref<void()> otherwise);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_VECTORIZE_BRANCHES_H
