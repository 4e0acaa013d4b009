// Conversions to and from the types that the dialect only stores: the float8,
// float6 and float4 kinds, and integers narrower than a byte.

#ifndef ONNX_LITE_LIB_IMPORT_NARROWTYPES_H
#define ONNX_LITE_LIB_IMPORT_NARROWTYPES_H

#include "Tensor.h"

namespace mlir::onnx_lite {

/// How a value becomes a narrow float. The defaults are ONNX's.
struct Rounding {
  enum class Direction : uint8_t { Up, Down, Nearest };

  /// Whether a value out of range becomes the closest finite one.
  bool saturate = true;
  /// For float8e8m0 alone. The other types round to nearest, ties to even.
  Direction direction = Direction::Up;
};

/// ONNX's Cast between any two types of numbers or bools.
Tensor convert(const Tensor &x, DType type, Rounding rounding = {});

/// The same values in a type that the dialect computes with: float for a
/// narrow float, and an 8-bit integer for a narrower one.
Tensor decode(const Tensor &x);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_NARROWTYPES_H
