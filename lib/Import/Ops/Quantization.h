// Affine quantization, and exact products of quantized operands.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_QUANTIZATION_H
#define ONNX_LITE_LIB_IMPORT_OPS_QUANTIZATION_H

#include "Node.h"

namespace mlir::onnx_lite {

/// Integers that stand for `(values - zero) * scale`. The parameters broadcast
/// to the values. A null `zero` is 0, and `scale` is null if it plays no part.
struct Quantized {
  Tensor values, scale, zero;

  /// From three consecutive inputs.
  static Quantized read(Node &node, int64_t first);
  /// With the scale and zero point that fit the range of `x` into uint8.
  static Quantized fromRangeOf(const Tensor &x);

  /// The 8-bit integers from which `x` was dequantized, if their parameters are
  /// scalars, or else vectors along `axis`.
  static std::optional<Quantized> findSource(const Tensor &x,
                                             std::optional<int64_t> axis = {});

  /// The one constant scale of `x`'s source, if its floats are distinct, finite
  /// and in the order of their integers.
  static std::optional<double> findOrderedScale(const Tensor &x);

  /// The same, with each parameter that is a vector laid along `axis`.
  Quantized along(int64_t axis) const;
  /// The same, with parameters of one element.
  Quantized perTensor() const;
  /// The same, with a parameter for each `blockSize` elements along `axis`.
  Quantized inBlocks(int64_t axis, int64_t blockSize) const;

  /// The numbers, as floats.
  Tensor dequantize() const;
  /// The same for 8-bit integers, which `findSource` then finds.
  Tensor dequantizeTraceably() const;
};

/// `x` with `function` applied to the parameters that it has.
Quantized mapParameters(const Quantized &x,
                        function_ref<Tensor(const Tensor &)> function);

/// Rounds `steps` to nearest, adds `zero`, which may be null, and saturates to
/// `type`. Only a narrow float can be asked not to saturate.
Tensor quantizeSteps(const Tensor &steps, const Tensor &zero, DType type,
                     bool saturates = true);

/// The exact product, as i32 values with no zero point. Vectors of parameters
/// belong to the rows of `lhs` and to the columns of `rhs`.
Quantized multiplyMatrices(const Quantized &lhs, const Quantized &rhs);

/// The same for the convolution of a channels-last image that `node` describes.
Quantized convolve(Node &node, const Quantized &image,
                   const Quantized &filters);

/// Whether the sums of so many products of 8-bit numbers always fit in i32.
inline bool sumsFit(const Dim &count) {
  return isAtMost(count, INT32_MAX / (255 * 255));
}

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_QUANTIZATION_H
