// Recognises and makes tensors that repeat one constant.

#ifndef ONNX_LITE_DIALECT_SPLATS_H
#define ONNX_LITE_DIALECT_SPLATS_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Value.h"

namespace mlir::onnx_lite {

/// The one element that fills `tensor`, as a constant of rank 0, if `tensor` is
/// a splat or a broadcast of one. Otherwise null.
SplatElementsAttr matchSplat(Value tensor);

/// The same element as a number, rounded if it is a huge integer.
std::optional<double> matchNumber(Value tensor);

/// A tensor like `like` whose elements all equal the one in `splat`.
Value createSplat(OpBuilder &builder, SplatElementsAttr splat, Value like);
/// The same, for a tensor of floats.
Value createNumber(OpBuilder &builder, double number, Value like);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_SPLATS_H
