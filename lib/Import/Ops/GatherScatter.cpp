// Operators that read or write elements at positions that a tensor gives.

#include "Indices.h"
#include "OperatorTable.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

static Results importGather(Node &node) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t axis = x.axis(node.attr<int64_t>("axis"));
  if (indices.size() != 1)
    return take(x, axis, checkIndices(indices, x.dim(axis)));
  // A single index is a slice, which reads contiguously and keeps sizes known.
  Dim index = checkIndex(node.builder(), indices.item(), x.dim(axis), "index");
  return x.at(axis, index)
      .unsqueeze(llvm::to_vector(llvm::seq(axis, axis + indices.rank())));
}

/// The subscripts of GatherElements and ScatterElements.
static SmallVector<Subscript> getElementSubscripts(Node &node) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t axis = x.axis(node.attr<int64_t>("axis"));
  check(indices.rank() == x.rank(),
        "the indices have rank {0}, but the data has rank {1}", indices.rank(),
        x.rank());
  for (int64_t other : llvm::seq(x.rank()))
    if (other != axis)
      node.builder().requireAtMost(indices.dim(other), x.dim(other),
                                   "along axis " + Twine(other) +
                                       " the indices have size {0}, but the "
                                       "data has only {1}");
  SmallVector<Subscript> subscripts = ownPositions(x.rank());
  subscripts[axis] = checkIndices(indices, x.dim(axis));
  return subscripts;
}

static Results importGatherElements(Node &node) {
  return gather(node.input(0), getElementSubscripts(node),
                node.input(1).shape());
}

/// The mean of each element of `x` and its updates. No sum overflows.
static Tensor scatterMean(const Tensor &x, ArrayRef<Subscript> subscripts,
                          const Tensor &updates) {
  DType type = x.type();
  check(isFloat(type) || isInteger(type), "elements of {0} have no mean", type);
  auto sum = [&](function_ref<Tensor(const Tensor &)> term) {
    return scatter(term(x), subscripts, term(updates), Combiner::Sum);
  };
  Tensor count = sum([](const Tensor &of) {
    return of.builder().full(of.shape(), DType::I64, 1);
  });
  if (isFloat(type)) {
    auto average = [&](double scale) {
      return sum([&](const Tensor &of) {
               return of.cast(DType::F64) * scale;
             }) /
             count.cast(DType::F64) / scale;
    };
    Tensor mean = average(1);
    if (type != DType::F64)
      return mean.cast(type);
    // Scaling down would lose small numbers, so it serves only large ones.
    return where(abs(mean) < INFINITY, mean, average(0x1p-64));
  }

  // Long division, in two digits, rounding down.
  constexpr int64_t kDigitBits = 32;
  DType wide = isUnsigned(type) ? DType::U64 : DType::I64;
  Tensor high = sum([&](const Tensor &of) {
    return (of.cast(wide) >> kDigitBits).cast(DType::I64);
  });
  Tensor low =
      sum([](const Tensor &of) { return of.cast(DType::I64) & UINT32_MAX; });
  Tensor first = high / count - (high % count < 0).cast(DType::I64);
  Tensor rest = ((high - first * count) << kDigitBits) + low;
  return ((first << kDigitBits) + rest / count).cast(type);
}

/// Updates the first input by the node's `reduction`.
static Tensor applyUpdates(Node &node, ArrayRef<Subscript> subscripts,
                           const Tensor &updates) {
  StringRef name =
      node.choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (name == "mean" && node.opset() < 29)
    refuse("the reduction \"mean\" needs opset 29");
  if (name == "mean")
    return scatterMean(node.input(0), subscripts, updates);
  return scatter(node.input(0), subscripts, updates,
                 llvm::StringSwitch<std::optional<Combiner>>(name)
                     .Case("add", Combiner::Sum)
                     .Case("mul", Combiner::Product)
                     .Case("min", Combiner::Min)
                     .Case("max", Combiner::Max)
                     .Default(std::nullopt));
}

static Results importScatterElements(Node &node) {
  Tensor updates = node.builder().requireShape(
      node.input(2), node.input(1).shape(), "the tensor of updates");
  return applyUpdates(node, getElementSubscripts(node), updates);
}

namespace {
/// The elements that the tuples of GatherND and ScatterND select.
struct Selection {
  SmallVector<Subscript> subscripts;
  Shape shape;
};
} // namespace

/// `getRank` gives the selection's rank, should the tuples' length be symbolic.
static Selection selectTuples(const Tensor &x, Tensor indices, int64_t batch,
                              function_ref<int64_t()> getRank) {
  check(batch >= 0 && batch < std::min(x.rank(), indices.rank()),
        "data of rank {0} and indices of rank {1} do not suit {2} batch axes",
        x.rank(), indices.rank(), batch);
  int64_t outer = indices.rank() - 1;
  int64_t length = indices.dim(-1).isConstant()
                       ? indices.dim(-1).getConstantTerm()
                       : outer + x.rank() - batch - getRank();
  check(length >= 0 && batch + length <= x.rank(),
        "each index has {0} elements, but there are {1} axes to index", length,
        x.rank() - batch);
  Shape shape = indices.shape();
  std::copy_n(x.shape().begin(), batch, shape.begin());
  shape.back() = length;
  indices = x.builder().requireShape(indices, shape, "the tensor of indices");

  shape.pop_back();
  shape.append(x.shape().begin() + batch + length, x.shape().end());
  int64_t rank = std::ssize(shape);
  SmallVector<Subscript> subscripts = ownPositions(batch);
  for (int64_t part : llvm::seq(length))
    subscripts.push_back(placeAt(
        checkIndices(indices.at(-1, part), x.dim(batch + part)), 0, rank));
  llvm::append_range(subscripts, llvm::seq(outer, rank));
  return {subscripts, shape};
}

static Results importGatherND(Node &node) {
  Tensor x = node.input(0);
  Selection selection =
      selectTuples(x, node.input(1), node.attr<int64_t>("batch_dims", 0), [&] {
        return getDeclaredRank(node, "the last size of the indices");
      });
  return gather(x, selection.subscripts, selection.shape);
}

static Results importScatterND(Node &node) {
  Tensor x = node.input(0), updates = node.input(2);
  Selection selection =
      selectTuples(x, node.input(1), 0, [&] { return updates.rank(); });
  return applyUpdates(node, selection.subscripts,
                      node.builder().requireShape(updates, selection.shape,
                                                  "the tensor of updates"));
}

static Results importTensorScatter(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor cache = node.input(0), update = node.input(1);
  int64_t axis = cache.axis(node.attr<int64_t>("axis"));
  check(axis != 0, "the sequence axis cannot be the batch axis");
  const Dim &capacity = cache.dim(axis), length = update.dim(axis);
  Shape shape = cache.shape();
  shape[axis] = length;
  update = builder.requireShape(update, shape, "the update");
  builder.requireAtMost(length, capacity,
                        "the update has {0} positions, but the cache has {1}");

  bool isCircular = node.choice("mode", {"linear", "circular"}) == "circular";
  Tensor positions = builder.iota(shape, axis);
  if (node.hasInput(2)) {
    Tensor starts = builder.requireShape(node.input(2), {cache.dim(0)},
                                         "the list of write indices");
    positions = positions + placeAt(starts, 0, cache.rank());
    if (isCircular)
      positions = wrapIndices(positions, capacity);
    else
      builder.require((starts >= 0) & (starts <= capacity - length),
                      "the update does not fit in the cache at a write index");
  }
  SmallVector<Subscript> subscripts = ownPositions(cache.rank());
  subscripts[axis] = positions;
  return scatter(cache, subscripts, update);
}

static Results importReverseSequence(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  int64_t batch = x.axis(node.attr<int64_t>("batch_axis"));
  int64_t time = x.axis(node.attr<int64_t>("time_axis"));
  check(batch != time, "batch_axis and time_axis are both {0}", time);
  Tensor lengths = placeAt(builder.requireShape(node.input(1), {x.dim(batch)},
                                                "the list of lengths"),
                           batch, x.rank());
  builder.require((lengths >= 0) & (lengths <= x.dim(time)),
                  "a sequence's length is out of range");
  Tensor step = builder.iota(x.shape(), time);
  SmallVector<Subscript> subscripts = ownPositions(x.rank());
  subscripts[time] = where(step < lengths, lengths - 1 - step, step);
  return gather(x, subscripts, x.shape());
}

static void addOperators(OperatorTable &table) {
  table.add("Gather", 1, importGather);
  table.add("GatherElements", 11, importGatherElements);
  table.add("GatherND", 11, importGatherND);
  table.add("Scatter", 9, importScatterElements);
  table.add("ScatterElements", 11, importScatterElements);
  table.add("ScatterND", 11, importScatterND);
  table.add("TensorScatter", 24, importTensorScatter);
  table.add("ReverseSequence", 10, importReverseSequence);
}

static const OperatorFamily family(addOperators);
