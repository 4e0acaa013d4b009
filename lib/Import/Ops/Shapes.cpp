// Operators that read or change a shape, or repeat or permute the elements.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Regions.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Results importShape(Node &node) {
  Tensor x = node.input(0);
  auto bound = [&](StringRef name, int64_t fallback) {
    auto axis = node.attr<int64_t>(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  int64_t start = bound("start", 0);
  int64_t end = std::max(start, bound("end", x.rank()));
  return node.builder().fromDims(ArrayRef(x.shape()).slice(start, end - start));
}

static Results importSize(Node &node) {
  return node.builder().scalar(DType::I64, node.input(0).size());
}

/// The shape that `target` denotes, if it provably has `count` elements when
/// its sizes are taken literally and a -1 is cancelled symbolically.
static std::optional<Shape> resolveExactly(Shape target, const Dim &count) {
  Dim *inferred = llvm::find(target, Dim(-1));
  if (inferred != target.end())
    *inferred = 1;
  if (!llvm::all_of(target, [](const Dim &size) { return isAtMost(0, size); }))
    return std::nullopt;
  if (inferred == target.end())
    return product(target) == count ? std::optional(target) : std::nullopt;
  std::optional<Dim> rest = count.divideExactly(product(target));
  if (!rest || product(target) == 0)
    return std::nullopt;
  *inferred = *rest;
  return target;
}

/// Replaces a -1, wherever it turns out to be, by the size that is left over.
static Shape inferSize(GraphBuilder &builder, Shape target, const Dim &count) {
  Dim numInferred, others = 1;
  for (const Dim &size : target) {
    builder.requireAtMost(-1, size, "the shape has the size {1}");
    numInferred += isLess(size, 0);
    others *= absOf(size);
  }
  builder.requireAtMost(numInferred, 1, "the shape has {0} sizes of -1");
  builder.requireAtMost(numInferred, others,
                        "a size of -1 is ambiguous beside a size of 0");
  // A maximum is one atom, where a choice would be a sum in every later
  // product.
  for (Dim &size : target)
    size = maxOf(size, isLess(size, 0) * floorDiv(count, others));
  return requireSizes(builder, target, "a size");
}

static Results importReshape(Node &node) {
  Tensor x = node.input(0);
  Tensor list = node.attrOrInput("shape", 1);
  check(static_cast<bool>(list), "the shape is missing");
  Shape target = readShape(node, list);
  bool copiesZeros = !node.attr<bool>("allowzero", false);
  if (copiesZeros) {
    for (auto [axis, size] : llvm::enumerate(target)) {
      if (size != 0)
        continue;
      check(axis < x.shape().size(),
            "the 0 at position {0} of the shape copies a size, but the input "
            "has rank {1}",
            axis, x.rank());
      size = x.shape()[axis];
    }
  }
  // Here a symbolic size can be 0 only if the input is empty. It then stays 0,
  // as in the program that was exported, which keeps every later size simple.
  if (std::optional<Shape> shape = resolveExactly(target, x.size()))
    return x.reshape(*shape);

  if (copiesZeros)
    for (auto [size, original] : llvm::zip_first(
             MutableArrayRef(target).take_front(x.rank()), x.shape()))
      size = select(isEqual(size, 0), original, size);
  return x.reshape(inferSize(node.builder(), target, x.size()));
}

static Results importFlatten(Node &node) {
  Tensor x = node.input(0);
  auto axis = node.attr<int64_t>("axis");
  axis = axis == x.rank() ? axis : x.axis(axis);
  ArrayRef<Dim> shape = x.shape();
  return x.reshape(
      {product(shape.take_front(axis)), product(shape.drop_front(axis))});
}

/// Drops the axes for which `isDropped` is 1, which must leave `rank` of them.
static Tensor dropAxes(const Tensor &x, ArrayRef<Dim> isDropped, int64_t rank) {
  // A kept axis follows every axis up to which too few have been kept.
  Shape sources(rank);
  Dim numKept;
  for (const Dim &dropped : isDropped) {
    numKept += 1 - dropped;
    for (int64_t axis : llvm::seq(rank))
      sources[axis] += isLess(numKept, axis + 1);
  }
  x.builder().requireEqual(
      numKept, rank,
      "the result does not have rank {1}; correct its shape in the model");
  return x.reshape(llvm::map_to_vector(
      sources, [&](const Dim &source) { return pick(x.shape(), source); }));
}

static Results importSqueeze(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0), axes = node.attrOrInput("axes", 1);
  Shape isDropped;
  Dim rank = x.rank();
  if (axes && axes.size() != 0) {
    AxisList list(builder, axes.flatten(), axes.size(), x.rank());
    for (int64_t axis : llvm::seq(x.rank())) {
      isDropped.push_back(list.contains(axis));
      builder.requireEqual(select(isDropped.back(), x.dim(axis), 1), 1,
                           "axis " + Twine(axis) + " has size {0}, not 1");
    }
    rank = rank - axes.size();
  } else {
    for (const Dim &size : x.shape()) {
      isDropped.push_back(isEqual(size, 1));
      rank = rank - isDropped.back();
    }
  }
  if (rank.isConstant() || node.declaredRank(0))
    return dropAxes(
        x, isDropped,
        rank.getConstant().value_or(node.declaredRank(0).value_or(0)));
  // The result's rank varies, and its users are built for each.
  auto buildFrom = [&](auto &self, int64_t candidate) -> Results {
    auto drop = [&] { return Results(dropAxes(x, isDropped, candidate)); };
    if (candidate >= std::min(rank.getRange().max, x.rank()))
      return drop();
    return buildBranch(builder, isEqual(rank, candidate), drop,
                       [&] { return self(self, candidate + 1); });
  };
  return buildFrom(buildFrom, std::max<int64_t>(rank.getRange().min, 0));
}

static Results importUnsqueeze(Node &node) {
  Tensor x = node.input(0), axes = node.attrOrInput("axes", 1);
  int64_t rank = axes.size().isConstant()
                     ? x.rank() + axes.size().getConstantTerm()
                     : getDeclaredRank(node, "the number of axes");
  check(rank >= x.rank(), "the file declares a result of rank {0}", rank);
  AxisList list(node.builder(), axes.flatten(), rank - x.rank(), rank);
  Shape shape;
  Dim source;
  for (int64_t axis : llvm::seq(rank)) {
    shape.push_back(select(list.contains(axis), 1, pick(x.shape(), source)));
    source += 1 - list.contains(axis);
  }
  return x.reshape(requireSizes(node.builder(), shape, "a size"));
}

static Results importTranspose(Node &node) {
  Tensor x = node.input(0);
  return x.transpose(
      node.attr("perm", llvm::to_vector(llvm::reverse(llvm::seq(x.rank())))));
}

static Results importExpand(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  Shape target =
      requireSizes(builder, readShape(node, node.input(1)), "a size");
  return x.broadcastTo(broadcastShapes(builder, x.shape(), target));
}

static Results importTile(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0), counts = node.input(1).cast(DType::I64);
  Shape repeats =
      node.opset() >= 6
          ? readList(counts, x.rank(), "the list of repeats")
          : AxisList(builder, node.input(2).cast(DType::I64).flatten(), 1,
                     x.rank())
                .spread(counts.flatten(), Shape(x.rank(), 1), "the count");
  Shape single, repeated, merged;
  for (auto [count, size] :
       llvm::zip_equal(requireSizes(builder, repeats, "a count"), x.shape())) {
    if (count != 1) {
      single.push_back(1);
      repeated.push_back(count);
    }
    single.push_back(size);
    repeated.push_back(size);
    merged.push_back(count * size);
  }
  return x.reshape(single).broadcastTo(repeated).reshape(merged);
}

static int64_t getBlockSize(Node &node, const Tensor &x) {
  auto size = node.attr<int64_t>("blocksize");
  check(size > 0 && llvm::isInt<32>(size), "blocksize {0} is out of range",
        size);
  expectRank(x, 4, "the input");
  return size;
}

static Results importDepthToSpace(Node &node) {
  Tensor x = node.input(0);
  int64_t block = getBlockSize(node, x);
  Dim depth =
      divideEvenly(node.builder(), x.dim(1), block * block, "the channels");
  Tensor blocks =
      node.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? x.unflatten(1, {block, block, depth}).transpose({0, 3, 4, 1, 5, 2})
          : x.unflatten(1, {depth, block, block}).transpose({0, 1, 4, 2, 5, 3});
  return blocks.flatten(4, 5).flatten(2, 3);
}

static Results importSpaceToDepth(Node &node) {
  Tensor x = node.input(0);
  int64_t block = getBlockSize(node, x);
  Dim height = divideEvenly(node.builder(), x.dim(2), block, "the height");
  Dim width = divideEvenly(node.builder(), x.dim(3), block, "the width");
  bool isDepthLast = node.choice("mode", {"DCR", "CRD"}) == "DCR";
  return x.reshape({x.dim(0), x.dim(1), height, block, width, block})
      .transpose(isDepthLast ? Axes{0, 3, 5, 1, 2, 4} : Axes{0, 1, 3, 5, 2, 4})
      .flatten(1, 3);
}

static void addOperators(OperatorTable &table) {
  table.add("Identity", 1, [](Node &node) { return node.anyInput(0); });
  table.add("Shape", 1, importShape);
  table.add("Size", 1, importSize);
  table.add("Reshape", 1, importReshape);
  table.add("Flatten", 1, importFlatten);
  table.add("Squeeze", 1, importSqueeze);
  table.add("Unsqueeze", 1, importUnsqueeze);
  table.add("Transpose", 1, importTranspose);
  table.add("Expand", 8, importExpand);
  table.add("Tile", 1, importTile);
  table.add("DepthToSpace", 1, importDepthToSpace);
  table.add("SpaceToDepth", 1, importSpaceToDepth);
}

static const OperatorFamily family(addOperators);
