// Constants, and operators whose elements follow from their positions.

#include "Facts.h"
#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Results importConstant(Node &node) {
  for (StringRef name :
       {"value", "sparse_value", "value_float", "value_floats", "value_int",
        "value_ints", "value_string", "value_strings"})
    if (node.hasAttr(name))
      return node.attr<Tensor>(name);
  refuse("it has no value");
}

static Results importConstantOfShape(Node &node) {
  GraphBuilder &builder = node.builder();
  Shape shape = requireSizes(builder, readShape(node, node.input(0)), "a size");
  std::optional<Tensor> value = node.findAttr<Tensor>("value");
  return value ? builder.full(shape, value->type(), *value)
               : builder.full(shape, DType::F32, 0);
}

/// An experimental operator that ONNX has dropped, and old exporters wrote.
static Results importConstantFill(Node &node) {
  Shape shape;
  if (node.attr<bool>("input_as_shape", false))
    shape = readShape(node, node.input(0).cast(DType::I64));
  else if (node.hasInput(0))
    shape = node.input(0).shape();
  else
    llvm::append_range(shape, node.attr<Ints>("shape"));
  llvm::append_range(shape, node.attr<Ints>("extra_shape", {}));
  return node.builder().full(requireSizes(node.builder(), shape, "a size"),
                             node.attr("dtype", DType::F32),
                             node.attr("value", 0.0));
}

static Results importRange(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor start = node.input(0).reshape({}), limit = node.input(1).reshape({}),
         delta = node.input(2).reshape({});
  DType type = start.type(), stash = node.attr("stash_type", DType::F32);
  builder.require(~equal(delta, 0), "delta is 0");
  if (isInteger(type)) {
    Dim step = delta.item(), first = start.item(), end = limit.item();
    // The difference of ends that are the wrong way round could overflow.
    if (!isModerate(first) || !isModerate(end))
      end = select(isLess(step, 0), minOf(end, first), maxOf(end, first));
    Dim count = builder.requireSize(
        ceilDiv(maxOf(select(isLess(step, 0), first - end, end - first), 0),
                absOf(step)),
        "the range is too long");
    Tensor positions = builder.iota(count);
    if (step != 1)
      positions = positions * step;
    if (start.item() != 0)
      positions = positions + start.item();
    return positions.cast(type);
  }

  DType wide = getBitWidth(type) < 32 ? stash : type;
  check(wide == DType::F32 || wide == DType::F64,
        "stash_type is {0}, not float or double", wide);
  start = start.cast(wide);
  Tensor steps = ceil((limit.cast(wide) - start).cast(DType::F64) /
                      delta.cast(DType::F64));
  builder.require(steps <= Interval::ofSize().max, "the range is too long");
  Dim count = builder.readSize(maximum(steps, 0).cast(DType::I64));
  return (start + builder.iota(count).cast(wide) * delta.cast(wide)).cast(type);
}

/// For each element of the last two axes, the diagonal that it is on.
static Tensor getDiagonals(const Tensor &x) {
  check(x.rank() >= 2, "the input has rank {0}, but must hold matrices",
        x.rank());
  return x.builder().iota(x.shape(), x.rank() - 1) -
         x.builder().iota(x.shape(), x.rank() - 2);
}

static Results importEyeLike(Node &node) {
  Tensor x = node.input(0);
  expectRank(x, 2, "the input");
  return equal(getDiagonals(x), node.attr<int64_t>("k"))
      .cast(node.attr("dtype", x.type()));
}

static Results importTrilu(Node &node) {
  Tensor x = node.input(0), diagonals = getDiagonals(x);
  Dim k = node.hasInput(1) ? node.input(1).item() : 0;
  return where(node.attr<bool>("upper") ? diagonals >= k : diagonals <= k, x,
               0);
}

static Results importOneHot(Node &node) {
  GraphBuilder &builder = node.builder();
  auto axis = node.attr<int64_t>("axis");
  Tensor indices = node.input(0).cast(DType::I64).unsqueeze({axis});
  Dim depth = builder.requireSize(node.input(1).cast(DType::I64).item(),
                                  "the depth must not be negative");
  Tensor values =
      builder.requireShape(node.input(2), {2}, "the pair of values");
  if (node.opset() >= 11)
    indices = where(indices < 0, indices + depth, indices);
  Tensor classes =
      placeAt(builder.iota(depth), indices.axis(axis), indices.rank());
  return where(equal(indices, classes), values.at(0, 1), values.at(0, 0));
}

static void addOperators(OperatorTable &table) {
  table.add("Constant", 1, importConstant);
  table.add("ConstantOfShape", 9, importConstantOfShape);
  table.add("ConstantFill", 1, importConstantFill);
  table.add("Range", 11, importRange);
  table.add("EyeLike", 9, importEyeLike);
  table.add("Trilu", 14, importTrilu);
  table.add("OneHot", 9, importOneHot);
}

static const OperatorFamily family(addOperators);
