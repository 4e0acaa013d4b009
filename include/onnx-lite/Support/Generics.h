// Builds `linalg.generic` ops in the one form that code generation expects.

#ifndef ONNX_LITE_SUPPORT_GENERICS_H
#define ONNX_LITE_SUPPORT_GENERICS_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::onnx_lite {

/// Computes one element of a generic's result. The arguments are the inputs'
/// elements and then the result's.
using BodyBuilder = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;

/// A `linalg.generic` into `init`, whose first loops are the dimensions of
/// `init`. `subscripts` says how each input is read; any further loops that
/// they use are reductions.
linalg::GenericOp createGeneric(OpBuilder &builder, Location loc,
                                ValueRange inputs,
                                ArrayRef<SmallVector<AffineExpr>> subscripts,
                                Value init, BodyBuilder body);

/// The result of the same, for inputs that have the shape of `init`.
Value createMap(OpBuilder &builder, Location loc, ValueRange inputs, Value init,
                BodyBuilder body);

/// The indices of `count` loops, from loop `first` on.
SmallVector<AffineExpr> getLoops(MLIRContext *context, int64_t first,
                                 int64_t count);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_SUPPORT_GENERICS_H
