// Convolutions: plain, transposed and deformable.

#include "Activation.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"
#include "Window.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// The filters, with the sizes that `kernel_shape` gives if it is there.
static Tensor checkFilters(Node &node, const Tensor &filters, int64_t rank) {
  expectRank(filters, rank, "the weights");
  if (!node.hasAttr("kernel_shape"))
    return filters;
  Shape shape{filters.dim(0), filters.dim(1)};
  llvm::append_range(shape, getAxisAttr(node, "kernel_shape", rank - 2, 1));
  return node.builder().requireShape(filters, shape, "the weights");
}

static Shape getKernelShape(const Tensor &filters) {
  return Shape(ArrayRef(filters.shape()).drop_front(2));
}

static int64_t getGroups(Node &node, StringRef name = "group") {
  auto groups = node.attr<int64_t>(name, 1);
  if (groups < 1)
    refuse("\"{0}\" must be positive, not {1}", name, groups);
  return groups;
}

Convolution::Convolution(Node &node, const Tensor &image, const Tensor &filters)
    : weights(checkFilters(node, filters, image.rank())),
      groups(getGroups(node)) {
  GraphBuilder &builder = node.builder();
  builder.requireEqual(
      weights.dim(1) * groups, image.dim(-1),
      "weights have {0} input channels, but the input has {1}");
  divideEvenly(builder, weights.dim(0), groups, "the output channels");
  window = Window::read(node, image, getKernelShape(weights));
  Axes permutation = axesFrom(weights, 2);
  permutation.append({1, 0});
  weights = weights.transpose(permutation);
}

/// Conv's result, before it is rounded to the operands' type.
static Tensor computeConv(Node &node) {
  auto image = Quantized::findSource(node.input(0)),
       filters = Quantized::findSource(node.input(1), 0);
  if (image && filters &&
      sumsFit(product(ArrayRef(filters->values.shape()).drop_front()))) {
    image->values = toChannelsLast(image->values);
    return toChannelsFirst(addBias(
        convolve(node, *image, *filters).dequantize(), node.optionalInput(2)));
  }
  Tensor x = toChannelsLast(node.input(0));
  Convolution convolution(node, x, node.input(1));
  Tensor padded = convolution.window.pad(x, node.builder().scalar(x.type(), 0));
  // One weight for each channel is a scale, which any layout suits.
  bool isScale = product(convolution.weights.shape()) == convolution.groups &&
                 convolution.window.strides == Ints(x.rank() - 2, 1);
  Tensor y = isScale ? widen(padded) * widen(convolution.weights)
                     : convolution.apply(padded, widen(x.type()));
  return toChannelsFirst(addBias(y, node.optionalInput(2)));
}

static Tensor importFusedConv(Node &node) {
  Tensor y = computeConv(node);
  if (Tensor residual = node.optionalInput(3))
    y = y + widen(residual).broadcastTo(y.shape());

  auto name = node.attr<StringRef>("activation", "");
  Floats parameters = node.attr("activation_params", Floats());
  auto getParameter = [&](StringRef which, double /*fallback*/) {
    size_t index = which == "alpha" ? 0 : 1;
    if (index >= parameters.size())
      refuse("\"activation_params\" has too few values for {0}", name);
    return parameters[index];
  };
  if (name == "Clip")
    y = clamp(y, getParameter("alpha", 0), getParameter("beta", 0));
  else if (!name.empty())
    y = getActivation(name, getParameter)(y);
  return y.roundTo(node.input(0).type());
}

/// Which part of the full transposed convolution the node asks for: it starts
/// at `low` and has the size `output`.
static Window readTransposedWindow(Node &node, const Tensor &image,
                                   ArrayRef<Dim> kernel) {
  Window window;
  window.input = getSpatialShape(image);
  window.kernel = Shape(kernel);
  int64_t rank = window.rank();
  window.strides = getAxisAttr(node, "strides", rank, 1);
  window.dilations = getAxisAttr(node, "dilations", rank, 1);
  Ints pads = getAxisAttr(node, "pads", 2 * rank, 0);
  Ints extra = getAxisAttr(node, "output_padding", rank, 0);
  AutoPad mode = getAutoPad(node);
  if (mode == AutoPad::Valid)
    pads.assign(2 * rank, 0);
  // Some exporters include the batch and the channels.
  Ints given = node.attr("output_shape", Ints());
  check(given.empty() || std::ssize(given) == rank ||
            std::ssize(given) == rank + 2,
        "\"output_shape\" has {0} values, but needs {1}", given.size(), rank);

  for (int64_t axis : llvm::seq(rank)) {
    const Dim &size = window.input[axis];
    Dim full =
        (size - 1) * window.strides[axis] + window.extent(axis) + extra[axis];
    Dim low = pads[axis], output = full - low - pads[rank + axis];
    if (!given.empty() || mode == AutoPad::SameUpper ||
        mode == AutoPad::SameLower) {
      output = given.empty() ? size * window.strides[axis]
                             : Dim(ArrayRef(given).take_back(rank)[axis]);
      low = getLowPadding(maxOf(full - output, 0), mode);
    }
    node.builder().requireAtMost(0, output,
                                 "the result would have the size {1}");
    window.low.push_back(low);
    window.output.push_back(output);
  }
  return window;
}

/// Splits an axis of filters into `[taps, stride]`, so that each column is the
/// filter of the outputs at one offset within a stride.
static Tensor splitPhases(Tensor filters, int64_t axis, int64_t stride,
                          int64_t dilation) {
  if (dilation > 1)
    filters =
        padAxis(filters.unsqueeze({axis + 1}), axis + 1, 0, dilation - 1, 0)
            .flatten(axis, axis + 1)
            .slice(axis, 0, (filters.dim(axis) - 1) * dilation + 1);
  Dim taps = ceilDiv(filters.dim(axis), stride);
  filters = padAxis(filters, axis, 0, taps * stride - filters.dim(axis), 0);
  return reverse(filters.unflatten(axis, {taps, stride}), axis);
}

/// The outputs at one offset within a stride, a phase, are a plain convolution
/// of the input. All phases are computed as channels, and then interleaved.
/// `filters` is `[taps..., c, groups, m]`. The result's channels are
/// `[groups, m]`.
static Tensor convolvePhases(const Tensor &x, const Tensor &filters,
                             const Ints &dilations) {
  auto apply = [&](const Tensor &part) {
    return conv(x, part.flatten(-2), Ints(dilations.size(), 1), dilations,
                filters.dim(-2).getConstantTerm(), widen(x.type()));
  };
  // So few results of one channel would leave most of a vector empty, while a
  // depthwise convolution for each has vectors along the groups. More would
  // fill a vector of AVX2.
  constexpr int64_t kMostApart = 8;
  std::optional<int64_t> count = filters.dim(-1).getConstant();
  if (filters.dim(-3) != 1 || !count || *count < 2 || *count > kMostApart ||
      filters.dim(-2).getConstantTerm() <= *count)
    return apply(filters);
  Tensors parts;
  for (int64_t index : llvm::seq(*count))
    parts.push_back(apply(filters.slice(-1, index, 1)).unsqueeze({-2}));
  return concat(parts, -2).moveAxis(-1, -2).flatten(-2);
}

static Tensor importConvTranspose(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = toChannelsLast(node.input(0));
  Tensor filters = checkFilters(node, node.input(1), x.rank());
  int64_t groups = getGroups(node);
  Dim channels = builder.requireEqual(
      filters.dim(0), x.dim(-1),
      "weights have {0} input channels, but the input has {1}");
  Dim features = filters.dim(1);
  Window window = readTransposedWindow(node, x, getKernelShape(filters));
  int64_t rank = window.rank();

  // The filters become [groups, c, m, taps, phases, taps, phases, ...].
  filters = filters.unflatten(
      0, {groups, divideEvenly(builder, channels, groups, "the channels")});
  Ints dilations;
  Shape low, high, starts;
  Axes tapAxes, phaseAxes;
  for (int64_t axis : llvm::seq(rank)) {
    int64_t stride = window.strides[axis], tapAxis = 3 + 2 * axis;
    // Without a stride there is one phase, which keeps its dilation.
    dilations.push_back(stride == 1 ? window.dilations[axis] : 1);
    filters = splitPhases(filters, tapAxis, stride,
                          window.dilations[axis] / dilations.back());
    tapAxes.push_back(tapAxis);
    phaseAxes.push_back(tapAxis + 1);

    Dim first = floorDiv(window.low[axis], stride);
    Dim end = ceilDiv(window.low[axis] + window.output[axis], stride);
    low.push_back((filters.dim(tapAxis) - 1) * dilations.back() - first);
    high.push_back(end - window.input[axis]);
    starts.push_back(window.low[axis] - first * stride);
  }
  Axes order = tapAxes;
  order.append({1, 0});
  order.append(phaseAxes);
  order.push_back(2);
  Tensor y =
      convolvePhases(padSpatial(x, low, high, builder.scalar(x.type(), 0)),
                     filters.transpose(order).flatten(rank + 2), dilations);

  Shape parts{groups}, interleaved{y.dim(0)};
  Axes shuffle{0};
  for (int64_t axis : llvm::seq(rank)) {
    parts.push_back(window.strides[axis]);
    shuffle.append({1 + axis, rank + 2 + axis});
    interleaved.push_back(y.dim(1 + axis) * window.strides[axis]);
  }
  parts.push_back(features);
  shuffle.append({rank + 1, 2 * rank + 2});
  interleaved.push_back(features * groups);
  y = y.unflatten(-1, parts).transpose(shuffle).reshape(interleaved);
  for (int64_t axis : llvm::seq(rank))
    y = y.slice(1 + axis, starts[axis], window.output[axis]);
  return toChannelsFirst(addBias(y, node.optionalInput(2))).cast(x.type());
}

/// Interpolates linearly along each of the next axes of `image`, which is
/// `[n, spatial..., groups, c]` and zero outside. `chosen` indexes the axes
/// before those, and `shape` is `[n, points, taps, groups, c]`.
static Tensor interpolate(const Tensor &image, ArrayRef<Tensor> positions,
                          SmallVector<Subscript> chosen, ArrayRef<Dim> shape) {
  if (positions.empty()) {
    chosen.append({int64_t{3}, int64_t{4}});
    return gather(image, chosen, shape);
  }
  const Dim &size = image.dim(std::ssize(chosen));
  Tensor position = clamp(positions.front(), -2, size + 1);
  Tensor below = floor(position), fraction = position - below;
  auto sample = [&](const Tensor &index) {
    SmallVector<Subscript> next = chosen;
    next.emplace_back(index.cast(DType::I64));
    return where((index >= 0) & (index < size),
                 interpolate(image, positions.drop_front(), next, shape), 0);
  };
  return sample(below) * (1 - fraction) + sample(below + 1) * fraction;
}

/// Samples each window's elements into a row, and convolves the rows.
static Tensor importDeformConv(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = toChannelsLast(widen(node.input(0)));
  Convolution convolution(node, x, widen(node.input(1)));
  const Window &window = convolution.window;
  int64_t rank = window.rank(), groups = getGroups(node, "offset_group");
  Dim batch = x.dim(0), taps = product(window.kernel);
  Dim points = product(window.output);
  Dim channels = divideEvenly(builder, x.dim(-1), groups, "the channels");

  // Both become [n, points, taps, groups, count].
  auto perSample = [&](const Tensor &values, int64_t count, StringRef what) {
    Shape shape{batch, taps * groups * count};
    shape.append(window.output);
    return builder.requireShape(widen(values), shape, what)
        .reshape({batch, groups, taps, count, points})
        .transpose({0, 4, 2, 1, 3});
  };
  Tensor offsets = perSample(node.input(2), rank, "the offsets");
  Shape gridShape = window.output;
  gridShape.append(window.kernel);
  Tensors positions;
  for (int64_t axis : llvm::seq(rank)) {
    Tensor grid = window.coordinates(builder, axis).broadcastTo(gridShape);
    positions.push_back(grid.reshape({points, taps, 1, 1}).cast(x.type()) +
                        offsets.slice(-1, axis, 1));
  }
  Tensor samples =
      interpolate(x.unflatten(-1, {groups, channels}), positions, {int64_t{0}},
                  {batch, points, taps, groups, channels});
  if (Tensor mask = node.optionalInput(4))
    samples = samples * perSample(mask, 1, "the mask");

  Tensor weights = convolution.weights.flatten(0, rank - 1).unsqueeze({0});
  Tensor y =
      conv(samples.flatten(3), weights, {1, 1}, {1, 1}, convolution.groups)
          .squeeze({2})
          .unflatten(1, window.output);
  return toChannelsFirst(addBias(y, node.optionalInput(3)))
      .roundTo(node.input(0).type());
}

static void addOperators(OperatorTable &table) {
  table.add("Conv", 1, [](Node &node) {
    return computeConv(node).roundTo(node.input(0).type());
  });
  table.add("ConvTranspose", 1, importConvTranspose);
  table.add("DeformConv", 19, importDeformConv);

  table.add(kMicrosoftDomain, "FusedConv", 1, importFusedConv);
}

static const OperatorFamily family(addOperators);
