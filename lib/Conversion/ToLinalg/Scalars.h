// The scalar code of the dialect's arithmetic.

#ifndef ONNX_LITE_LIB_CONVERSION_TOLINALG_SCALARS_H
#define ONNX_LITE_LIB_CONVERSION_TOLINALG_SCALARS_H

#include "mlir/IR/Builders.h"

namespace mlir::onnx_lite {

/// Whether `type` is an unsigned integer or bool.
bool isUnsignedOrBool(Type type);

/// The type in which arithmetic on `type` is done: f32 for narrower floats.
Type getComputeType(Type type);

/// Converts `value`, which stores an element of `from`, to one that stores
/// `to`.
Value createCast(ImplicitLocOpBuilder &b, Value value, Type from, Type to);

/// Lets `value` skip its rounding to 16 bits if it is only widened again.
Value relax(Value value);

/// One element of the result of the elementwise `op`, from its operands'. All
/// have storage types.
Value createScalarOp(ImplicitLocOpBuilder &b, Operation *op,
                     ValueRange operands);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CONVERSION_TOLINALG_SCALARS_H
