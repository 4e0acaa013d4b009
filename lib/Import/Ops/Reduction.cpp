// Reductions, the positions of extremes, and running sums and products.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

/// Reduces the given axes, which keep the size 1.
using Reducer = std::function<Tensor(const Tensor &, ArrayRef<int64_t>)>;

/// `x` as `[before, along, after]`, around an axis that only the call knows.
static Tensor viewAround(const Tensor &x, const Tensor &axis) {
  GraphBuilder &builder = x.builder();
  Tensor index = checkIndices(axis.reshape({}), x.rank());
  ArrayRef<Dim> shape = x.shape();
  Shape before, after;
  for (int64_t candidate : llvm::seq(x.rank())) {
    before.push_back(product(shape.take_front(candidate)));
    after.push_back(product(shape.drop_front(candidate + 1)));
  }
  auto choose = [&](ArrayRef<Dim> sizes) {
    return builder.readSize(gather(builder.fromDims(sizes), {index}, {}));
  };
  return x.reshape({choose(before), choose(shape), choose(after)});
}

/// Where in `x` the elements are of its leading corner, of the shape `sizes`.
static Tensor listOffsets(const Tensor &x, const Tensor &sizes) {
  GraphBuilder &builder = x.builder();
  Tensor rest =
      builder.iota(builder.readSize(sizes.reduce(Combiner::Product, {0})));
  Tensor offsets = builder.full(rest.shape(), DType::I64, 0);
  for (int64_t axis : llvm::reverse(llvm::seq(x.rank()))) {
    Tensor size = sizes.at(0, axis);
    offsets = offsets +
              rest % size * product(ArrayRef(x.shape()).drop_front(axis + 1));
    rest = rest / size;
  }
  return offsets;
}

/// Reduces axes that only the call knows, as the second of two or three.
static Tensor reduceRunTimeAxes(Node &node, const Reducer &reducer,
                                const Tensor &x, const Tensor &axes,
                                bool keepDims, bool emptyMeansAll) {
  GraphBuilder &builder = node.builder();
  int64_t rank = x.rank();
  Tensor mentions =
      equal(checkIndices(axes, rank).unsqueeze({1}), builder.iota(rank))
          .cast(DType::I64)
          .sum({0}, /*keepDims=*/false);
  builder.require(mentions <= 1, "an axis is given twice");
  Tensor isReduced = mentions > 0;
  if (emptyMeansAll)
    isReduced = isReduced | equal(builder.scalar(DType::I64, axes.dim(0)), 0);

  auto readShape = [&](const Tensor &sizes, int64_t count) {
    Shape shape;
    for (int64_t axis : llvm::seq(count))
      shape.push_back(builder.readSize(sizes.at(0, axis)));
    return shape;
  };
  Tensor sizes = builder.fromDims(x.shape());
  Tensor kept = where(isReduced, 1, sizes), arranged;
  if (axes.dim(0) == 1) {
    arranged = viewAround(x, axes);
  } else {
    Tensor outer = listOffsets(x, kept);
    Tensor inner = listOffsets(x, where(isReduced, sizes, 1));
    arranged = take(x.reshape({x.size()}), 0,
                    outer.unsqueeze({1}) + inner.unsqueeze({0}));
  }
  Tensor result = reducer(arranged, {1});
  if (keepDims)
    return result.reshape(readShape(kept, rank));

  std::optional<int64_t> count = axes.dim(0).getConstant();
  int64_t newRank =
      count ? rank - *count : getDeclaredRank(node, "the number of axes");
  check(newRank >= 0, "the shape {0} has too few axes", x.shape());
  Tensor isKept = (~isReduced).cast(DType::I64);
  builder.require(equal(isKept.sum({0}), newRank),
                  "the axes do not leave the result's declared rank");
  Tensor newAxis = isKept.scan(Combiner::Sum, 0) - 1;
  Tensor remaining = scatter(builder.full({newRank}, DType::I64, 0),
                             {where(isReduced, rank, newAxis)}, sizes);
  return result.reshape(readShape(remaining, newRank));
}

static Tensor importReduction(Node &node, const Reducer &reducer) {
  Tensor x = node.input(0), given = node.attrOrInput("axes", 1);
  bool keepDims = node.attr("keepdims", true);
  bool emptyMeansAll = !node.attr("noop_with_empty_axes", false);
  Axes axes;
  if (given && given.size() != 0) {
    std::optional<Ints> known = given.constantInts();
    if (!known)
      return reduceRunTimeAxes(node, reducer, x, given.reshape({given.size()}),
                               keepDims, emptyMeansAll);
    axes = x.axes(*known);
  } else if (emptyMeansAll) {
    axes = axesFrom(x, 0);
  }
  Tensor result = reducer(x, axes);
  return keepDims ? result : result.squeeze(axes);
}

static Handler reduction(Reducer reducer) {
  return [reducer = std::move(reducer)](Node &node) {
    return importReduction(node, reducer).roundTo(node.input(0).type());
  };
}

static Reducer combineBy(Combiner combiner) {
  return [combiner](const Tensor &x, ArrayRef<int64_t> axes) {
    bool isBool = x.type() == DType::Bool;
    return (isBool ? x.cast(DType::U8) : x).reduce(combiner, axes);
  };
}

static Tensor reduceMean(const Tensor &x, ArrayRef<int64_t> axes) {
  // The mean of integers fits their type even where their sum does not.
  bool isShort = isInteger(x.type()) && getBitWidth(x.type()) < 64;
  return mean(isShort ? x.cast(DType::I64) : widen(x), axes);
}

static Tensor reduceL1(const Tensor &x, ArrayRef<int64_t> axes) {
  return abs(x).sum(axes);
}

static Tensor reduceSumSquare(const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor wide = widen(x);
  return (wide * wide).sum(axes);
}

static Tensor reduceL2(const Tensor &x, ArrayRef<int64_t> axes) {
  return sqrt(reduceSumSquare(toReal(x), axes));
}

static Tensor reduceLogSum(const Tensor &x, ArrayRef<int64_t> axes) {
  return log(toReal(x).sum(axes));
}

static Tensor reduceLogSumExp(const Tensor &input, ArrayRef<int64_t> axes) {
  Tensor x = toReal(input);
  Tensor largest = x.reduce(Combiner::Max, axes);
  Tensor shift = where(abs(largest) < INFINITY, largest, 0);
  return log(exp(x - shift).sum(axes)) + shift;
}

static Handler position(Combiner combiner) {
  return [combiner](Node &node) {
    Tensor x = node.input(0);
    auto axis = node.attr<int64_t>("axis");
    node.builder().requireAtMost(1, x.dim(axis), "the axis is empty");
    Tensor result =
        argExtreme(combiner, x, axis, node.attr("select_last_index", false));
    return node.attr("keepdims", true) ? result : result.squeeze({axis});
  };
}

static Tensor importScan(Node &node, Combiner combiner) {
  Tensor input = node.input(0);
  check(input.rank() > 0, "the input has no axis");
  std::optional<Ints> known = node.input(1).reshape({}).constantInts();
  int64_t axis = known ? known->front() : 1;
  Tensor x = widen(known ? input : viewAround(input, node.input(1)));

  bool isBackward = node.attr("reverse", false);
  if (isBackward)
    x = reverse(x, axis);
  if (node.attr("exclusive", false))
    x = padAxis(x, axis, 1, 0, combiner == Combiner::Sum ? 0 : 1)
            .slice(axis, 0, x.dim(axis));
  x = x.scan(combiner, axis);
  if (isBackward)
    x = reverse(x, axis);
  return x.reshape(input.shape()).cast(input.type());
}

static void addOperators(OperatorTable &table) {
  table.add("ReduceSum", 1, reduction(combineBy(Combiner::Sum)));
  table.add("ReduceProd", 1, reduction(combineBy(Combiner::Product)));
  table.add("ReduceMin", 1, reduction(combineBy(Combiner::Min)));
  table.add("ReduceMax", 1, reduction(combineBy(Combiner::Max)));
  table.add("ReduceMean", 1, reduction(reduceMean));
  table.add("ReduceL1", 1, reduction(reduceL1));
  table.add("ReduceL2", 1, reduction(reduceL2));
  table.add("ReduceSumSquare", 1, reduction(reduceSumSquare));
  table.add("ReduceLogSum", 1, reduction(reduceLogSum));
  table.add("ReduceLogSumExp", 1, reduction(reduceLogSumExp));
  table.add("ArgMin", 1, position(Combiner::Min));
  table.add("ArgMax", 1, position(Combiner::Max));
  table.add("CumSum", 11,
            [](Node &node) { return importScan(node, Combiner::Sum); });
  table.add("CumProd", 26,
            [](Node &node) { return importScan(node, Combiner::Product); });
}

static const OperatorFamily family(addOperators);
