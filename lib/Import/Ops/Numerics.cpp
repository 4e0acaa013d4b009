// Small tensor expressions that several families of operators use.

#include "Numerics.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

DType onnx_lite::widen(DType type) {
  return type == DType::F16 || type == DType::BF16 ? DType::F32 : type;
}

Tensor onnx_lite::widen(const Tensor &x) { return x.cast(widen(x.type())); }

Tensor onnx_lite::toReal(const Tensor &x) {
  return isFloat(x.type()) ? widen(x) : x.cast(DType::F64);
}

Handler
onnx_lite::formula(std::function<Tensor(Node &, const Tensor &)> function) {
  return [function = std::move(function)](Node &node) {
    Tensor x = node.input(0);
    return function(node, toReal(x)).roundTo(x.type());
  };
}

Handler onnx_lite::formula(Tensor (*function)(const Tensor &)) {
  return formula([function](Node &, const Tensor &x) { return function(x); });
}

Tensor onnx_lite::isNaN(const Tensor &x) { return ~equal(x, x); }

Tensor onnx_lite::power(const Tensor &x, double exponent) {
  if (exponent == 1)
    return x;
  if (exponent == 2)
    return x * x;
  if (exponent == 3)
    return x * x * x;
  if (exponent == -1)
    return 1 / x;
  // A power and a root differ at negative zero and negative infinity.
  if (exponent == 0.5)
    return where(equal(x, -INFINITY), INFINITY, abs(sqrt(x)));
  return pow(x, exponent);
}

Interval onnx_lite::getIntegerRange(DType type) {
  int64_t bits = getBitWidth(type);
  if (isUnsigned(type))
    return {0, llvm::maxIntN(std::min<int64_t>(bits + 1, 64))};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

Tensor onnx_lite::lowest(const Tensor &x) {
  if (isFloat(x.type()))
    return x.builder().scalar(x.type(), -INFINITY);
  return x.builder().scalar(x.type(), getIntegerRange(x.type()).min);
}

Axes onnx_lite::axesFrom(const Tensor &x, int64_t first) {
  return llvm::to_vector(llvm::seq(std::min(first, x.rank()), x.rank()));
}

Dim onnx_lite::countAlong(const Tensor &x, ArrayRef<int64_t> axes) {
  Dim count = 1;
  for (int64_t axis : axes)
    count *= x.dim(axis);
  return count;
}

Tensor onnx_lite::mean(const Tensor &x, ArrayRef<int64_t> axes) {
  return x.sum(axes) / countAlong(x, axes);
}

Tensor onnx_lite::argExtreme(Combiner combiner, const Tensor &x, int64_t axis,
                             bool last) {
  Tensor isExtreme = equal(x, x.reduce(combiner, {axis}));
  if (isFloat(x.type()))
    isExtreme = isExtreme | isNaN(x);
  Tensor position = x.builder().iota(x.shape(), x.axis(axis));
  if (last)
    return where(isExtreme, position, 0).reduce(Combiner::Max, {axis});
  return where(isExtreme, position, x.dim(axis)).reduce(Combiner::Min, {axis});
}

Tensor onnx_lite::softmax(const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor weights = exp(x - x.reduce(Combiner::Max, axes));
  return weights * (1 / weights.sum(axes));
}

Axes onnx_lite::getSoftmaxAxes(const Tensor &x, int64_t axis, int64_t opset) {
  return opset < 13 ? axesFrom(x, x.axis(axis)) : Axes{x.axis(axis)};
}

Tensor onnx_lite::expectRank(const Tensor &x, int64_t rank, StringRef what) {
  check(x.rank() == rank, "{0} must have rank {1}, not the shape {2}", what,
        rank, x.shape());
  return x;
}

Dim onnx_lite::divideEvenly(GraphBuilder &builder, const Dim &size,
                            const Dim &parts, const Twine &what) {
  builder.requireAtMost(1, parts, "cannot divide " + what + " into {1} parts");
  Dim quotient = floorDiv(size, parts);
  builder.requireAtMost(size, quotient * parts,
                        "cannot divide " + what + ", {0}, into " + parts.str() +
                            " equal parts");
  return quotient;
}

Tensor onnx_lite::appendAxes(const Tensor &x, int64_t rank) {
  check(x.rank() <= rank, "the shape {0} has more than {1} axes", x.shape(),
        rank);
  return x.unsqueeze(llvm::to_vector(llvm::seq(x.rank(), rank)));
}

Tensor onnx_lite::alongAxis(const Tensor &vector, const Tensor &x, int64_t axis,
                            const Twine &what) {
  return appendAxes(x.builder().requireShape(vector, {x.dim(axis)}, what),
                    x.rank() - x.axis(axis));
}

Tensor onnx_lite::addBias(const Tensor &x, const Tensor &bias) {
  if (!bias)
    return x;
  return x + widen(expectRank(bias, 1, "the bias")).broadcastTo(x.dim(-1));
}

Tensor onnx_lite::reverse(const Tensor &x, int64_t axis) {
  return x.slice(axis, x.dim(axis) - 1, x.dim(axis), -1);
}

Tensor onnx_lite::repeat(const Tensor &x, int64_t axis, const Dim &count) {
  axis = x.axis(axis);
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, count);
  return x.unsqueeze({axis + 1}).broadcastTo(shape).flatten(axis, axis + 1);
}

Tensor onnx_lite::padAxis(const Tensor &x, int64_t axis, const Dim &low,
                          const Dim &high, const Operand &value) {
  Shape lows(x.rank(), 0), highs(x.rank(), 0);
  lows[x.axis(axis)] = low;
  highs[x.axis(axis)] = high;
  return x.pad(lows, highs, x.builder().scalar(x.type(), value));
}
