// Operators that sample images at points or in regions, or assemble them.

#include "Indices.h"
#include "Interpolation.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Window.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// One neighbour of each point along one axis.
struct Tap {
  Tensor index;
  /// Null if the neighbour is the only one.
  Tensor weight;
  /// Null if every index stands for an element.
  Tensor isInside;
};
using Taps = SmallVector<Tap, 4>;
} // namespace

/// The neighbours of `points`, which span an axis of `size` from -1 to 1.
static Taps getTaps(Node &node, const Tensor &points, const Dim &size,
                    std::optional<Filter> filter) {
  bool alignsCorners = node.attr<bool>("align_corners");
  StringRef padding =
      node.choice("padding_mode", {"zeros", "border", "reflection"});
  Tensor x = alignsCorners ? (points + 1) / 2 * (size - 1)
                           : ((points + 1) * size - 1) / 2;
  // Any point must convert to an integer. One that is NaN counts as far off.
  constexpr int64_t kFar = Interval::ofSize().max;
  x = where(x > -kFar, minimum(x, kFar), -kFar);

  Taps taps;
  if (filter) {
    Tensor base = floor(x), fraction = x - base, index = base.cast(DType::I64);
    for (int64_t offset : llvm::seq(1 - filter->radius, 1 + filter->radius))
      taps.push_back({index + offset, (*filter)(fraction - offset)});
  } else {
    taps.push_back({round(x).cast(DType::I64)});
  }
  for (Tap &tap : taps) {
    if (padding == "zeros")
      tap.isInside = (tap.index >= 0) & (tap.index < size);
    else if (padding == "reflection")
      tap.index = reflectIndices(tap.index, size, !alignsCorners);
  }
  return taps;
}

/// The weighted sum over `axes` of what `read` gives for each choice of taps.
static Tensor sumTaps(ArrayRef<Taps> axes, SmallVector<Subscript> subscripts,
                      function_ref<Tensor(SmallVector<Subscript>)> read) {
  if (axes.empty())
    return read(subscripts);
  Tensor sum;
  subscripts.emplace_back();
  for (const Tap &tap : axes.front()) {
    subscripts.back() = tap.index;
    Tensor term = sumTaps(axes.drop_front(), subscripts, read);
    if (tap.isInside)
      term = where(tap.isInside, term, 0);
    if (tap.weight)
      term = term * tap.weight.cast(term.type());
    sum = sum ? sum + term : term;
  }
  return sum;
}

static Results importGridSample(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0), grid = node.input(1);
  check(x.rank() >= 3 && grid.rank() == x.rank(),
        "the input and the grid have ranks {0} and {1}, but need one rank of "
        "at least 3",
        x.rank(), grid.rank());
  int64_t numAxes = x.rank() - 2;
  Shape shape = grid.shape();
  shape.front() = x.dim(0);
  shape.back() = numAxes;
  grid = builder.requireShape(grid, shape, "the grid")
             .cast(getInterpolationType(grid.type()));
  shape = grid.shape();
  shape.pop_back();
  // With the channels last, each tap reads whole vectors. A picture's colours
  // would fill at most half of one.
  constexpr int64_t kFewChannels = 4;
  int64_t channelAxis = isAtMost(x.dim(1), kFewChannels) ? 1 : numAxes + 1;
  shape.insert(shape.begin() + channelAxis, x.dim(1));

  StringRef mode = node.choice(
      "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  std::optional<Filter> filter;
  if (mode != "nearest")
    filter = Filter{mode.ends_with("cubic") ? 2 : 1};
  // The terms are written out, and their number is exponential in the rank.
  constexpr int64_t kMaxTermsLog2 = 8;
  if (filter && filter->radius * numAxes > kMaxTermsLog2)
    refuse("{0} sampling supports at most {1} spatial axes", mode,
           kMaxTermsLog2 / filter->radius);

  SmallVector<Taps> axes;
  for (int64_t axis : llvm::seq(numAxes)) {
    builder.requireAtMost(1, x.dim(axis + 2), "the image is empty");
    Tensor points = grid.at(-1, numAxes - 1 - axis).unsqueeze({channelAxis});
    axes.push_back(getTaps(node, points, x.dim(axis + 2), filter));
  }
  Tensor image = x.cast(filter ? getInterpolationType(x.type()) : x.type())
                     .moveAxis(1, channelAxis);
  Tensor y =
      sumTaps(axes, ownPositions(1), [&](SmallVector<Subscript> subscripts) {
        subscripts.insert(subscripts.begin() + channelAxis,
                          Subscript(channelAxis));
        return gather(image, subscripts, shape);
      }).moveAxis(channelAxis, 1);
  return filter ? fromInterpolationType(y, x.type()) : y;
}

static Results importAffineGrid(Node &node) {
  GraphBuilder &builder = node.builder();
  Shape sizes = requireSizes(builder, readShape(node, node.input(1)), "a size");
  int64_t rank = std::ssize(sizes), numAxes = rank - 2;
  check(rank == 4 || rank == 5, "there are {0} sizes, not 4 or 5", rank);
  DType type = node.input(0).type(), wide = widen(type);
  Tensor theta =
      builder
          .requireShape(node.input(0), {sizes[0], numAxes, numAxes + 1},
                        "theta")
          .cast(wide)
          .unsqueeze(llvm::to_vector(llvm::seq<int64_t>(1, rank - 1)));
  bool alignsCorners = node.attr<bool>("align_corners");
  Tensor grid = theta.at(-1, numAxes);
  for (int64_t axis : llvm::seq(numAxes)) {
    const Dim &size = sizes[axis + 2];
    Tensor twice = 2 * builder.iota(size).cast(wide);
    Tensor points =
        alignsCorners ? twice / maxOf(size - 1, 1) - 1 : (twice + 1) / size - 1;
    grid = grid +
           placeAt(points, axis + 1, rank) * theta.at(-1, numAxes - 1 - axis);
  }
  return grid.cast(type);
}

/// Calls a runtime function that pools each of `regions` to `bins`, with the
/// channels last, where they are contiguous in every sample.
static Tensor poolRegions(Node &node, StringRef callee, const Tensor &regions,
                          const Tensor &images, ArrayRef<int64_t> bins,
                          SmallVector<NamedAttribute> parameters = {}) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  expectRank(x, 4, "the input");
  check(bins.size() == 2 && bins[0] > 0 && bins[1] > 0,
        "the pooled shape must be two positive sizes");
  builder.require((images >= 0) & (images < x.dim(0)),
                  "a region's batch index is out of range");
  DType wide = widen(x.type());
  parameters.emplace_back("bins", builder.ops().getDenseI64ArrayAttr(bins));
  return builder
      .call(callee,
            {x.cast(wide).moveAxis(1, 3),
             regions.cast(wide) * node.attr<double>("spatial_scale"),
             images.cast(DType::I64)},
            {{wide, {regions.dim(0), bins[0], bins[1], x.dim(1)}}},
            parameters)[0]
      .moveAxis(3, 1)
      .cast(x.type());
}

static Results importRoiAlign(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor images = node.input(2).flatten();
  Tensor regions = builder.requireShape(node.input(1), {images.dim(0), 4},
                                        "the tensor of regions");
  bool isHalfPixel =
      node.opset() >= 16 &&
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"}) == "half_pixel";
  auto samples = node.attr<int64_t>("sampling_ratio");
  OpBuilder &ops = builder.ops();
  return poolRegions(
      node, "roi_align", regions, images,
      {node.attr<int64_t>("output_height"), node.attr<int64_t>("output_width")},
      {{"half_pixel", ops.getBoolAttr(isHalfPixel)},
       {"max", ops.getBoolAttr(node.choice("mode", {"avg", "max"}) == "max")},
       {"samples", ops.getI64IntegerAttr(samples)}});
}

static Results importMaxRoiPool(Node &node) {
  Tensor regions = node.builder().requireShape(
      node.input(1), {node.input(1).dim(0), 5}, "the tensor of regions");
  return poolRegions(node, "max_roi_pool", regions.slice(1, 1, 4),
                     regions.at(1, 0), node.attr<Ints>("pooled_shape"));
}

static Results importCol2Im(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  expectRank(x, 3, "the input");
  int64_t numAxes = node.input(1).size().isConstant()
                        ? node.input(1).size().getConstantTerm()
                        : getDeclaredRank(node, "the image's rank") - 2;
  check(numAxes >= 1, "the image has no axes");
  Shape image = requireSizes(
      builder, readList(node.input(1), numAxes, "the image's shape"), "a size");
  Shape block = requireSizes(
      builder, readList(node.input(2), numAxes, "the block's shape"), "a size");
  Ints strides = getAxisAttr(node, "strides", numAxes, 1),
       dilations = getAxisAttr(node, "dilations", numAxes, 1),
       pads = getAxisAttr(node, "pads", 2 * numAxes, 0);

  // The columns are [batch, channel, position in the block..., block...].
  Shape columns{x.dim(0), floorDiv(x.dim(1), product(block))};
  columns.append(block);
  for (int64_t axis : llvm::seq(numAxes)) {
    builder.requireAtMost(1, block[axis], "the block is empty");
    Dim room =
        builder.requireSize(image[axis] + pads[axis] + pads[numAxes + axis] -
                                1 - dilations[axis] * (block[axis] - 1),
                            "the block is larger than the image");
    columns.push_back(floorDiv(room, strides[axis]) + 1);
  }
  x = builder.requireShape(x,
                           {x.dim(0), columns[1] * product(block),
                            product(ArrayRef(columns).take_back(numAxes))},
                           "the input");
  SmallVector<Subscript> subscripts = ownPositions(2);
  for (int64_t axis : llvm::seq(numAxes))
    subscripts.push_back(
        builder.iota(columns, 2 + axis) * dilations[axis] - pads[axis] +
        builder.iota(columns, 2 + numAxes + axis) * strides[axis]);
  image.insert(image.begin(), {columns[0], columns[1]});
  DType wide = widen(x.type());
  return scatter(builder.full(image, wide, 0), subscripts,
                 x.cast(wide).reshape(columns), Combiner::Sum)
      .cast(x.type());
}

static void addOperators(OperatorTable &table) {
  table.add("GridSample", 16, importGridSample);
  table.add("AffineGrid", 20, importAffineGrid);
  table.add("RoiAlign", 10, importRoiAlign);
  table.add("MaxRoiPool", 1, importMaxRoiPool);
  table.add("Col2Im", 18, importCol2Im);
}

static const OperatorFamily family(addOperators);
