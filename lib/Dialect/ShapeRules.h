// What the verifiers and shape reifiers of the tensor ops share.

#ifndef ONNX_LITE_LIB_DIALECT_SHAPERULES_H
#define ONNX_LITE_LIB_DIALECT_SHAPERULES_H

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"

namespace mlir::onnx_lite {

/// Text such as `[2, ?, 3]`.
std::string describe(ArrayRef<int64_t> values);

/// Whether two sizes can be equal at run time.
bool isCompatible(int64_t lhs, int64_t rhs);

/// Checks that `op`'s result can have the shape `expected`.
LogicalResult verifyResultShape(Operation *op, ArrayRef<int64_t> expected);

/// Checks that `operands` have the element type of `op`'s result.
LogicalResult verifySameElements(Operation *op, ValueRange operands);

/// Checks that the attribute `name` has `count` entries, none below `minimum`.
/// Dynamic entries pass if there is one of `dynamic` for each.
LogicalResult verifyList(Operation *op, StringRef name,
                         ArrayRef<int64_t> values, int64_t count,
                         int64_t minimum, ValueRange dynamic = {});

/// Checks that `axes` are distinct and below `rank`.
LogicalResult verifyAxes(Operation *op, StringRef name, ArrayRef<int64_t> axes,
                         int64_t rank);

/// Reports the shape of `op`'s result, asking `getSize` for each dynamic size.
LogicalResult reifyShape(Operation *op, ReifiedRankedShapedTypeDims &shapes,
                         function_ref<Value(int64_t dim)> getSize);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_DIALECT_SHAPERULES_H
