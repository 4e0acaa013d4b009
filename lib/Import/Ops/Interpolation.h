// What Resize and GridSample share: the weights of neighbouring elements.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_INTERPOLATION_H
#define ONNX_LITE_LIB_IMPORT_OPS_INTERPOLATION_H

#include "Tensor.h"

namespace mlir::onnx_lite {

/// The weight that an element has at a distance from the point sampled.
struct Filter {
  /// Weights are 0 from this distance on: 1 if linear, and 2 if cubic.
  int64_t radius = 1;
  /// The cubic's slope at distance 1 (Keys, 1981).
  double slope = -0.75;

  Tensor operator()(const Tensor &offset) const {
    Tensor d = abs(offset);
    if (radius == 1)
      return maximum(1 - d, 0);
    Tensor inner = (d * (slope + 2) - (slope + 3)) * d * d + 1;
    Tensor outer = slope * (d - 1) * (d - 2) * (d - 2);
    return where(d <= 1, inner, where(d < 2, outer, 0));
  }
};

/// The float type in which elements of `type` are interpolated.
inline DType getInterpolationType(DType type) {
  return getBitWidth(type) > (isFloat(type) ? 32 : 16) ? DType::F64
                                                       : DType::F32;
}

/// Converts interpolated values back to `type`. Integers round and saturate.
inline Tensor fromInterpolationType(const Tensor &values, DType type) {
  if (!isInteger(type))
    return values.cast(type);
  double end = std::ldexp(isUnsigned(type) ? 1.0 : 0.5,
                          static_cast<int>(getBitWidth(type)));
  double highest = std::floor(std::nextafter(end, 0.0));
  return clamp(round(values), isUnsigned(type) ? 0.0 : -end, highest)
      .cast(type);
}

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_INTERPOLATION_H
