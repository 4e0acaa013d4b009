// Elementwise functions of one operand. Those that the dialect lacks are built
// in forms that neither cancel near zero nor overflow before the result does.

#include "NarrowTypes.h"
#include "Numerics.h"
#include "OperatorTable.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::onnx_lite;

using Unary = Tensor (*)(const Tensor &);

/// From here on, `x * x + 1` rounds to `x * x` even in double.
static constexpr double kLargeArgument = 0x1p28;

static Handler unary(Unary function) {
  return [function](Node &node) { return function(node.input(0)); };
}

/// `magnitude` with the sign of `x`, or `x` itself where that is zero or NaN.
static Tensor withSignOf(const Tensor &x, const Tensor &magnitude) {
  return where(x > 0, magnitude, where(x < 0, -magnitude, x));
}

static Tensor sign(const Tensor &x) {
  return withSignOf(x, x.builder().scalar(x.type(), 1));
}

static Tensor reciprocal(const Tensor &x) { return 1 / x; }

static Tensor tangent(const Tensor &x) { return sin(x) / cos(x); }

static Tensor arcSine(const Tensor &x) {
  return atan(x / sqrt((1 - x) * (1 + x)));
}

static Tensor arcCosine(const Tensor &x) {
  return 2 * atan(sqrt((1 - x) / (1 + x)));
}

static Tensor hyperbolicSine(const Tensor &x) {
  Tensor up = expm1(x * 0.5), down = expm1(x * -0.5);
  return (up - down) * ((up + down) * 0.5 + 1);
}

static Tensor hyperbolicCosine(const Tensor &x) {
  Tensor root = exp(abs(x) * 0.5);
  return root * 0.5 * root + 0.5 / (root * root);
}

static Tensor areaSine(const Tensor &x) {
  Tensor size = abs(x), square = x * x;
  return withSignOf(x,
                    where(size > kLargeArgument, log(size) + std::numbers::ln2,
                          log1p(size + square / (1 + sqrt(1 + square)))));
}

static Tensor areaCosine(const Tensor &x) {
  Tensor excess = x - 1;
  return where(x > kLargeArgument, log(x) + std::numbers::ln2,
               log1p(excess + sqrt(excess) * sqrt(x + 1)));
}

static Tensor areaTangent(const Tensor &x) {
  return (log1p(x) - log1p(-x)) * 0.5;
}

static Tensor importIsInf(Node &node) {
  Tensor x = decode(node.input(0));
  Tensor result = node.builder().full(x.shape(), DType::Bool, 0);
  if (node.attr("detect_positive", true))
    result = result | equal(x, INFINITY);
  if (node.attr("detect_negative", true))
    result = result | equal(x, -INFINITY);
  return result;
}

static void addOperators(OperatorTable &table) {
  table.add("Abs", 1, unary(abs));
  table.add("Neg", 1, [](Node &node) { return -node.input(0); });
  table.add("Not", 1, [](Node &node) { return ~node.input(0); });
  table.add("BitwiseNot", 18, [](Node &node) { return ~node.input(0); });
  table.add("Sign", 9, unary(sign));
  table.add("Floor", 1, unary(floor));
  table.add("Ceil", 1, unary(ceil));
  table.add("Round", 11, unary(round));
  table.add("Reciprocal", 1, unary(reciprocal));
  table.add("Sqrt", 1, unary(sqrt));
  table.add("Exp", 1, unary(exp));
  table.add("Expm1", 29, unary(expm1));
  table.add("Log", 1, unary(log));
  table.add("Log1p", 29, unary(log1p));
  table.add("Erf", 9, formula(erf));

  table.add("Sin", 7, unary(sin));
  table.add("Cos", 7, unary(cos));
  table.add("Tan", 7, formula(tangent));
  table.add("Asin", 7, formula(arcSine));
  table.add("Acos", 7, formula(arcCosine));
  table.add("Atan", 7, unary(atan));
  table.add("Sinh", 9, formula(hyperbolicSine));
  table.add("Cosh", 9, formula(hyperbolicCosine));
  table.add("Tanh", 1, unary(tanh));
  table.add("Asinh", 9, formula(areaSine));
  table.add("Acosh", 9, formula(areaCosine));
  table.add("Atanh", 9, formula(areaTangent));

  table.add("IsInf", 10, importIsInf);
  table.add("IsNaN", 9,
            [](Node &node) { return isNaN(decode(node.input(0))); });
}

static const OperatorFamily family(addOperators);
