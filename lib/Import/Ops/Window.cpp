// The geometry that convolutions and pools share.

#include "Window.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Keeps products of strides, dilations and sizes far from overflow.
static constexpr int64_t kLargestAttribute = int64_t{1} << 30;

Shape onnx_lite::getSpatialShape(const Tensor &image) {
  return Shape(ArrayRef(image.shape()).drop_front().drop_back());
}

Tensor onnx_lite::padSpatial(const Tensor &image, ArrayRef<Dim> low,
                             ArrayRef<Dim> high, const Tensor &value) {
  Shape lows(image.rank(), 0), highs(image.rank(), 0);
  llvm::copy(low, lows.begin() + 1);
  llvm::copy(high, highs.begin() + 1);
  return image.pad(lows, highs, value);
}

Tensor onnx_lite::toChannelsLast(const Tensor &image) {
  check(image.rank() >= 3,
        "the input needs a batch, channels and a spatial axis, but has the "
        "shape {0}",
        image.shape());
  return image.moveAxis(1, -1);
}

Tensor onnx_lite::toChannelsFirst(const Tensor &image) {
  return image.moveAxis(-1, 1);
}

Ints onnx_lite::getAxisAttr(Node &node, StringRef name, int64_t count,
                            int64_t least) {
  Ints values = node.attr(name, Ints());
  if (values.empty())
    values.assign(count, least);
  check(std::ssize(values) == count, "\"{0}\" has {1} values, but needs {2}",
        name, values.size(), count);
  for (int64_t value : values)
    if (value < least || value > kLargestAttribute)
      refuse("\"{0}\" holds {1}, which is not from {2} to {3}", name, value,
             least, kLargestAttribute);
  return values;
}

AutoPad onnx_lite::getAutoPad(Node &node) {
  StringRef mode = node.choice(
      "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""});
  return llvm::StringSwitch<AutoPad>(mode)
      .Case("VALID", AutoPad::Valid)
      .Case("SAME_UPPER", AutoPad::SameUpper)
      .Case("SAME_LOWER", AutoPad::SameLower)
      .Default(AutoPad::Explicit);
}

Dim onnx_lite::getLowPadding(const Dim &total, AutoPad mode) {
  return mode == AutoPad::SameUpper ? floorDiv(total, 2) : ceilDiv(total, 2);
}

Window Window::read(Node &node, const Tensor &image, ArrayRef<Dim> kernel) {
  Window window;
  window.input = getSpatialShape(image);
  window.kernel = Shape(kernel);
  int64_t rank = window.rank();
  window.strides = getAxisAttr(node, "strides", rank, 1);
  window.dilations = getAxisAttr(node, "dilations", rank, 1);
  window.mayOverhang = node.attr("ceil_mode", false);
  Ints pads = getAxisAttr(node, "pads", 2 * rank, 0);
  AutoPad mode = getAutoPad(node);

  for (int64_t axis : llvm::seq(rank)) {
    const Dim &size = window.input[axis];
    int64_t stride = window.strides[axis];
    Dim low, high, output;
    if (mode == AutoPad::SameUpper || mode == AutoPad::SameLower) {
      output = ceilDiv(size, stride);
      Dim total = maxOf((output - 1) * stride + window.extent(axis) - size, 0);
      low = getLowPadding(total, mode);
      high = total - low;
    } else {
      if (mode == AutoPad::Explicit) {
        low = pads[axis];
        high = pads[rank + axis];
      }
      Dim reach = size + low + high + (window.mayOverhang ? stride - 1 : 0);
      node.builder().requireAtMost(
          window.extent(axis), reach,
          "the window spans {0} elements, but the padded input has {1}");
      output = floorDiv(reach - window.extent(axis), stride) + 1;
      // An overhanging window must not start in the padding.
      if (window.mayOverhang)
        output = minOf(output, ceilDiv(size + low, stride));
    }
    window.low.push_back(low);
    window.high.push_back(high);
    window.output.push_back(output);
  }
  return window;
}

Tensor Window::pad(const Tensor &image, const Tensor &value) const {
  Shape covered = high;
  if (mayOverhang)
    for (int64_t axis : llvm::seq(rank()))
      covered[axis] = (output[axis] - 1) * strides[axis] + extent(axis) -
                      input[axis] - low[axis];
  return padSpatial(image, low, covered, value);
}

Tensor Window::coordinates(GraphBuilder &builder, int64_t axis) const {
  Shape shape = output;
  shape.append(kernel);
  return builder.iota(shape, axis) * strides[axis] - low[axis] +
         builder.iota(shape, rank() + axis) * dilations[axis];
}
