// Small tensor expressions that several families of operators use.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_NUMERICS_H
#define ONNX_LITE_LIB_IMPORT_OPS_NUMERICS_H

#include "OperatorTable.h"

namespace mlir::onnx_lite {

/// The domain of ONNX Runtime's own operators.
inline constexpr llvm::StringLiteral kMicrosoftDomain = "com.microsoft";

/// The type in which a formula of several steps is computed, so that only its
/// result is rounded: float for the 16-bit floats, and otherwise `type`.
DType widen(DType type);
Tensor widen(const Tensor &x);
/// Like `widen`, but integers become double.
Tensor toReal(const Tensor &x);

/// Applies `function` to the first input as a float, and rounds once.
Handler formula(std::function<Tensor(Node &, const Tensor &)> function);
Handler formula(Tensor (*function)(const Tensor &));

Tensor isNaN(const Tensor &x);
/// `x` to a fixed power, by multiplication or a root where that is enough.
Tensor power(const Tensor &x, double exponent);
/// The values of an integer type, as far as int64_t holds them.
Interval getIntegerRange(DType type);
/// A tensor of rank 0 that no value of `x`'s type is less than.
Tensor lowest(const Tensor &x);

/// The axes of `x` from `first` to its last.
Axes axesFrom(const Tensor &x, int64_t first);
/// The number of elements that a reduction over `axes` combines.
Dim countAlong(const Tensor &x, ArrayRef<int64_t> axes);
/// The axes keep the size 1.
Tensor mean(const Tensor &x, ArrayRef<int64_t> axes);
/// The position of the first or last minimum or maximum along `axis`, which
/// keeps the size 1. NaN counts as both.
Tensor argExtreme(Combiner combiner, const Tensor &x, int64_t axis,
                  bool last = false);
Tensor softmax(const Tensor &x, ArrayRef<int64_t> axes);
/// Before opset 13, Softmax takes its axis and all that follow it as one.
Axes getSoftmaxAxes(const Tensor &x, int64_t axis, int64_t opset);

/// `x`, after checking its rank. `what` names it, as in "the input".
Tensor expectRank(const Tensor &x, int64_t rank, StringRef what);
/// `size / parts`, after checking that nothing remains. `what` names the size.
Dim divideEvenly(GraphBuilder &builder, const Dim &size, const Dim &parts,
                 const Twine &what);
/// `x` with trailing axes of size 1 that bring it to `rank`.
Tensor appendAxes(const Tensor &x, int64_t rank);
/// A vector with an element for each position along an axis of `x`, shaped to
/// broadcast against `x`.
Tensor alongAxis(const Tensor &vector, const Tensor &x, int64_t axis,
                 const Twine &what);
/// Adds a vector along the last axis of `x`, unless it is null.
Tensor addBias(const Tensor &x, const Tensor &bias);
Tensor reverse(const Tensor &x, int64_t axis);
/// Repeats each element along `axis`.
Tensor repeat(const Tensor &x, int64_t axis, const Dim &count);
/// Pads one axis. Negative amounts crop.
Tensor padAxis(const Tensor &x, int64_t axis, const Dim &low, const Dim &high,
               const Operand &value);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_NUMERICS_H
