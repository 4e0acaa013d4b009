// The geometry that convolutions and pools share.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_WINDOW_H
#define ONNX_LITE_LIB_IMPORT_OPS_WINDOW_H

#include "Node.h"

namespace mlir::onnx_lite {

/// How a window slides along each spatial axis of an image.
struct Window {
  Shape input, kernel, output;
  Ints strides, dilations;
  /// The declared padding. With `ceil_mode` the last window may overhang it.
  Shape low, high;
  bool mayOverhang = false;

  /// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`, for a
  /// channels-last `image`.
  static Window read(Node &node, const Tensor &image, ArrayRef<Dim> kernel);

  int64_t rank() const { return std::ssize(kernel); }
  /// The distance from a window's first element to just past its last.
  Dim extent(int64_t axis) const {
    return (kernel[axis] - 1) * dilations[axis] + 1;
  }
  /// The channels-last image with the padding that the windows cover.
  Tensor pad(const Tensor &image, const Tensor &value) const;
  /// The coordinate along `axis` of each element of each window, counted in
  /// the unpadded image. It broadcasts to `[output..., kernel...]`.
  Tensor coordinates(GraphBuilder &builder, int64_t axis) const;
};

/// The sizes of a channels-last image between its batch and its channels.
Shape getSpatialShape(const Tensor &image);
/// Pads those axes. Negative amounts crop.
Tensor padSpatial(const Tensor &image, ArrayRef<Dim> low, ArrayRef<Dim> high,
                  const Tensor &value);

Tensor toChannelsLast(const Tensor &image);
Tensor toChannelsFirst(const Tensor &image);

/// An attribute of `count` numbers of at least `least`, which is the default.
Ints getAxisAttr(Node &node, StringRef name, int64_t count, int64_t least);

/// How `auto_pad` chooses the padding.
enum class AutoPad : uint8_t { Explicit, Valid, SameUpper, SameLower };
AutoPad getAutoPad(Node &node);
/// The part of the `total` padding that goes at the start.
Dim getLowPadding(const Dim &total, AutoPad mode);

/// A convolution's geometry, and its operands as the dialect takes them.
struct Convolution {
  /// `image` is channels-last, and `filters` is `[m, c / groups, window...]`.
  Convolution(Node &node, const Tensor &image, const Tensor &filters);

  /// Convolves an image that has its padding.
  Tensor apply(const Tensor &padded, DType type) const {
    return conv(padded, weights, window.strides, window.dilations, groups,
                type);
  }

  Window window;
  Tensor weights;
  int64_t groups;
};

/// AveragePool of a channels-last image of floats.
Tensor averagePool(Node &node, const Tensor &image);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_WINDOW_H
