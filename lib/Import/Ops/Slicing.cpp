// Operators that cut, join and pad tensors.

#include "Indices.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Results importConcat(Node &node) {
  return concat(node.inputs(), node.attr<int64_t>("axis", 1));
}

static Shape getSplitSizes(Node &node, const Dim &total) {
  GraphBuilder &builder = node.builder();
  int64_t count = node.numOutputs();
  if (Tensor list = node.attrOrInput("split", 1); list && list.size() != 0) {
    Shape sizes = requireSizes(
        builder, readList(list.cast(DType::I64), count, "the list of sizes"),
        "a size");
    builder.requireEqual(llvm::accumulate(sizes, Dim()), total,
                         "the sizes add up to {0}, but the axis has size {1}");
    return sizes;
  }
  if (node.opset() < 18) {
    builder.requireEqual(floorMod(total, count), 0,
                         "the axis does not split into " + Twine(count) +
                             " equal parts");
    return Shape(count, floorDiv(total, count));
  }
  auto declared = node.attr<int64_t>("num_outputs");
  check(declared == count, "num_outputs is {0}, but there are {1} outputs",
        declared, count);
  Dim part = ceilDiv(total, count);
  Shape sizes(count - 1, part);
  sizes.push_back(builder.requireSize(total - part * (count - 1),
                                      "the axis is too short for " +
                                          Twine(count) + " parts"));
  return sizes;
}

static Results importSplit(Node &node) {
  Tensor x = node.input(0);
  auto axis = node.attr<int64_t>("axis", 0);
  Tensors parts;
  Dim start;
  for (const Dim &size : getSplitSizes(node, x.dim(axis))) {
    parts.push_back(x.slice(axis, start, size));
    start += size;
  }
  return parts;
}

/// Counts a negative bound from the end. The result may be out of range.
static Dim resolveBound(const Dim &bound, const Dim &size) {
  if (isAtMost(0, bound))
    return bound;
  if (bound.isConstant())
    return bound + size;
  Dim limited = clampTo(bound, -size - 1, size);
  return limited + isLess(limited, 0) * size;
}

static Tensor sliceAxis(const Tensor &x, int64_t axis, Dim start, Dim end,
                        Dim step) {
  const Dim &size = x.dim(axis);
  start = resolveBound(start, size);
  end = resolveBound(end, size);
  step = clampTo(step, -Interval::ofSize().max, Interval::ofSize().max);
  x.builder().requireAtMost(1, absOf(step), "a step is 0");

  // Of the forms of `min(end, size) - max(start, 0)`, this one simplifies best.
  Dim forwardEnd = minOf(end, size);
  Dim forward = isAtMost(start, 0) || isAtMost(0, start)
                    ? forwardEnd - maxOf(start, 0)
                    : minOf(forwardEnd - start, forwardEnd);
  Dim backwardStart = clampTo(start, 0, size - 1);
  Dim isBackward = isLess(step, 0);
  Dim distance = select(isBackward, backwardStart - maxOf(end, -1), forward);
  Dim count = ceilDiv(maxOf(distance, 0), absOf(step));
  Dim first = select(isBackward, backwardStart, maxOf(start, 0));
  return x.slice(axis, count == 0 ? 0 : first, count, step);
}

static Results importSlice(Node &node) {
  Tensor x = node.input(0), starts = node.attrOrInput("starts", 1);
  AxisList axes(node.builder(), node.attrOrInput("axes", 3), starts.size(),
                x.rank());
  Shape first = axes.spread(starts, Shape(x.rank(), 0), "the list of starts");
  Shape last =
      axes.spread(node.attrOrInput("ends", 2), x.shape(), "the list of ends");
  Shape steps(x.rank(), 1);
  if (node.hasInput(4))
    steps = axes.spread(node.input(4), steps, "the list of steps");
  for (int64_t axis : llvm::seq(x.rank()))
    if (axes.contains(axis) != 0)
      x = sliceAxis(x, axis, first[axis], last[axis], steps[axis]);
  return x;
}

/// Pads with the tensor's own elements, after cropping by the negative amounts.
static Tensor padFromWithin(Tensor x, ArrayRef<Dim> low, ArrayRef<Dim> high,
                            StringRef mode) {
  GraphBuilder &builder = x.builder();
  Shape shape = x.shape();
  SmallVector<Subscript> subscripts = ownPositions(x.rank());
  bool grows = false;
  for (int64_t axis : llvm::seq(x.rank())) {
    Dim before = maxOf(low[axis], 0), after = maxOf(high[axis], 0);
    Dim kept = builder.requireSize(
        shape[axis] + minOf(low[axis], 0) + minOf(high[axis], 0),
        "negative pads remove more than all of axis " + Twine(axis));
    x = x.slice(axis, maxOf(-low[axis], 0), kept);
    shape[axis] = builder.requireSize(before + kept + after,
                                      "a padded size is out of range");
    if (before + after == 0)
      continue;
    grows = true;
    builder.requireAtMost(minOf(before + after, 1), kept,
                          "axis " + Twine(axis) +
                              " has no elements to pad with");
    Tensor positions = builder.iota(shape, axis) - before;
    subscripts[axis] = mode == "reflect" ? reflectIndices(positions, kept)
                       : mode == "wrap"  ? wrapIndices(positions, kept)
                                         : positions;
  }
  // The inside of a long row is read as whole vectors, apart from its ends.
  // One of three vectors of AVX2 has hardly any inside.
  constexpr int64_t kShortRow = 24;
  if (!grows)
    return x;
  const auto *last = std::get_if<Tensor>(&subscripts.back());
  if (!last || isAtMost(x.dim(-1), kShortRow))
    return gather(x, subscripts, shape);
  Tensor positions = *last;
  Dim before = maxOf(low.back(), 0), end = before + x.dim(-1);
  auto gatherPart = [&](const Subscript &subscript, const Dim &size) {
    Shape part = shape;
    part.back() = size;
    subscripts.back() = subscript;
    return gather(x, subscripts, part);
  };
  Dim after = maxOf(high.back(), 0);
  return concat({gatherPart(positions.slice(-1, 0, before), before),
                 gatherPart(x.rank() - 1, x.dim(-1)),
                 gatherPart(positions.slice(-1, end, after), after)},
                -1);
}

static Results importPad(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0), axesInput = node.optionalInput(3);
  Dim length = axesInput ? axesInput.size() : x.rank();
  AxisList axes(builder, axesInput, length, x.rank());
  Tensor pads = builder.requireShape(
      node.attrOrInput(node.opset() < 2 ? "paddings" : "pads", 1), {2 * length},
      "the list of pads");
  Shape none(x.rank(), 0);
  Shape low = axes.spread(pads.slice(0, 0, length), none, "the list of pads");
  Shape high =
      axes.spread(pads.slice(0, length, length), none, "the list of pads");

  Tensor value = node.attrOrInput("value", 2);
  StringRef mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode != "constant")
    return padFromWithin(x, low, high, mode);
  if (!value || value.size() == 0)
    value = builder.scalar(x.type(), 0);
  return x.pad(low, high, value.reshape({}).cast(x.type()));
}

static Results importCenterCropPad(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  std::optional<Ints> named = node.findAttr<Ints>("axes");
  AxisList axes(builder, named ? builder.ints(*named) : Tensor(),
                named ? std::ssize(*named) : x.rank(), x.rank());
  Shape shape = requireSizes(
      builder, axes.spread(node.input(1), x.shape(), "the shape"), "a size");
  Shape low, high;
  for (auto [from, to] : llvm::zip_equal(x.shape(), shape)) {
    low.push_back(floorDiv(maxOf(to - from, 0), 2) -
                  floorDiv(maxOf(from - to, 0), 2));
    high.push_back(to - from - low.back());
  }
  return x.pad(low, high, builder.scalar(x.type(), 0));
}

static void addOperators(OperatorTable &table) {
  table.add("Concat", 1, importConcat);
  table.add("Split", 1, importSplit);
  table.add("Slice", 1, importSlice);
  table.add("Pad", 1, importPad);
  table.add("CenterCropPad", 18, importCenterCropPad);
}

static const OperatorFamily family(addOperators);
