// Operators that select or order elements by their values. The searches are
// functions of the runtime that return positions; tensor expressions prepare
// their keys and fetch the elements.

#include "Selection.h"
#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Maps numbers to i32 or i64 in the same order, so that the runtime needs no
/// other types. Both zeros are equal, and so are all NaNs, which come last.
static Tensor toOrderedKeys(const Tensor &x) {
  if (x.type() == DType::U64)
    return x.bitcast(DType::I64) ^ INT64_MIN;
  bool isWide = getBitWidth(x.type()) == 64 || x.type() == DType::U32;
  DType key = isWide ? DType::I64 : DType::I32;
  if (!isFloat(x.type()))
    return x.cast(key);
  int64_t highest = isWide ? INT64_MAX : INT32_MAX;
  Tensor real = x.cast(widen(x.type())), bits = real.bitcast(key);
  return where(equal(real, real), where(bits < 0, -(bits & highest), bits),
               highest);
}

/// Strings as they are, and numbers as ordered i64 keys.
static Tensor toWideKeys(const Tensor &x) {
  return x.type() == DType::String ? x : toOrderedKeys(x).cast(DType::I64);
}

/// The coordinates of the true elements, as `[rank, count]`.
static Tensor findTrue(const Tensor &mask) {
  return mask.builder().call("nonzero", {mask},
                             {{DType::I64, {mask.rank(), std::nullopt}}})[0];
}

Tensor onnx_lite::compress(const Tensor &x, int64_t axis, const Tensor &mask) {
  Tensor positions = findTrue(mask).squeeze({0});
  // A mask may be longer than the axis, so long as the rest is false.
  if (!isAtMost(mask.dim(0), x.dim(axis)))
    positions = checkIndices(positions, x.dim(axis));
  return take(x, axis, positions);
}

Tensor onnx_lite::findKeys(const Tensor &x, const Tensor &keys) {
  check(x.type() == keys.type() ||
            (isInteger(x.type()) && isInteger(keys.type())),
        "the input has type {0}, but the keys have type {1}", x.type(),
        keys.type());
  return x.builder().call("find_keys", {toWideKeys(x), toWideKeys(keys)},
                          {shapedLike(x, DType::I64)})[0];
}

static Results importNonZero(Node &node) {
  Tensor x = node.input(0);
  return findTrue(x.type() == DType::Bool ? x : ~equal(x, 0));
}

static Results importCompress(Node &node) {
  Tensor x = node.input(0), mask = node.input(1);
  expectRank(mask, 1, "the condition");
  std::optional<int64_t> axis = node.findAttr<int64_t>("axis");
  return compress(axis ? x : x.reshape({x.size()}), axis.value_or(0), mask);
}

static Results importUnique(Node &node) {
  GraphBuilder &builder = node.builder();
  std::optional<int64_t> named = node.findAttr<int64_t>("axis");
  Tensor x =
      named ? node.input(0) : node.input(0).reshape({node.input(0).size()});
  int64_t axis = named.value_or(0);
  Tensors found = builder.call(
      "unique", {toWideKeys(x).moveAxis(axis, 0)},
      {{DType::I64, {2, std::nullopt}}, {DType::I64, {x.dim(axis)}}},
      {{"sorted", builder.ops().getBoolAttr(node.attr<bool>("sorted"))}});
  Tensor firsts = found[0].at(0, 0), counts = found[0].at(0, 1);
  return Tensors{take(x, axis, firsts), firsts, found[1], counts};
}

static Results importTopK(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  int64_t axis = x.axis(node.attr<int64_t>("axis"));
  Dim k = builder.requireSize(node.attrOrInput("k", 1).item(),
                              "k must not be negative");
  builder.requireAtMost(k, x.dim(axis), "k is {0}, but the axis has size {1}");
  node.ignoreAttr("sorted");

  Tensor keys = toOrderedKeys(x).moveAxis(axis, -1);
  ResultType result = shapedLike(keys, DType::I64);
  result.shape.back() = k;
  Tensor indices = builder
                       .call("find_smallest",
                             {node.attr("largest", true) ? ~keys : keys,
                              builder.scalar(DType::I64, k)},
                             {result})[0]
                       .moveAxis(-1, axis);
  SmallVector<Subscript> subscripts = ownPositions(x.rank());
  subscripts[axis] = indices;
  return Tensors{gather(x, subscripts, indices.shape()), indices};
}

static Results importNonMaxSuppression(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor scores = node.input(1);
  expectRank(scores, 3, "the scores");
  Tensor boxes = builder.requireShape(
      node.input(0), {scores.dim(0), scores.dim(2), 4}, "the tensor of boxes");
  if (node.attr<bool>("center_point_box")) {
    Tensor centers = boxes.slice(2, 0, 2), radii = boxes.slice(2, 2, 2) / 2;
    boxes = concat({centers - radii, centers + radii}, 2);
  }
  auto getScalar = [&](int64_t index, DType type, double fallback) {
    Tensor given = node.optionalInput(index);
    return given && given.size() != 0 ? given.reshape({})
                                      : builder.scalar(type, fallback);
  };
  Tensor overlap = getScalar(3, DType::F32, 0);
  builder.require((overlap >= 0) & (overlap <= 1),
                  "iou_threshold is not between 0 and 1");
  return builder.call("suppress_boxes",
                      {boxes, scores, getScalar(2, DType::I64, 0), overlap,
                       getScalar(4, DType::F32, NAN)},
                      {{DType::I64, {std::nullopt, 3}}});
}

static void addOperators(OperatorTable &table) {
  table.add("NonZero", 9, importNonZero);
  table.add("Compress", 9, importCompress);
  table.add("Unique", 11, importUnique);
  table.add("TopK", 1, importTopK);
  table.add("NonMaxSuppression", 10, importNonMaxSuppression);
}

static const OperatorFamily family(addOperators);
