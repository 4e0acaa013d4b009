// Activation functions.

#include "Activation.h"

#include "Numerics.h"
#include "OperatorTable.h"

#include <numbers>

using namespace mlir;
using namespace mlir::onnx_lite;

static Tensor elu(const Tensor &x, double alpha) {
  return where(x < 0, expm1(x) * alpha, x);
}

static Tensor hardSigmoid(const Tensor &x, double alpha, double beta) {
  return clamp(x * alpha + beta, 0, 1);
}

static Tensor softplus(const Tensor &x) {
  return relu(x) + log1p(exp(-abs(x)));
}

static Tensor gelu(const Tensor &x) {
  return x * 0.5 * (1 + erf(x * (1 / std::numbers::sqrt2)));
}

static Tensor tanhGelu(const Tensor &x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
  constexpr double scale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double cubic = 0.044715;
  return x * sigmoid(x * (x * x * (scale * cubic) + scale));
}

Activation
onnx_lite::getActivation(StringRef name,
                         function_ref<double(StringRef, double)> getParameter) {
  auto is = [&](StringRef other) { return name.equals_insensitive(other); };
  if (is("Relu"))
    return [](const Tensor &x) { return relu(x); };
  if (is("Tanh"))
    return [](const Tensor &x) { return tanh(x); };
  if (is("Sigmoid"))
    return sigmoid;
  if (is("Softplus"))
    return softplus;
  if (is("Softsign"))
    return [](const Tensor &x) { return x / (1 + abs(x)); };
  if (is("Elu"))
    return [alpha = getParameter("alpha", 1)](const Tensor &x) {
      return elu(x, alpha);
    };
  if (is("LeakyRelu"))
    return [alpha = getParameter("alpha", 0.01)](const Tensor &x) {
      return where(x < 0, x * alpha, x);
    };
  if (is("ThresholdedRelu"))
    return [alpha = getParameter("alpha", 1)](const Tensor &x) {
      return where(x > alpha, x, 0);
    };
  if (is("HardSigmoid")) {
    double alpha = getParameter("alpha", 0.2), beta = getParameter("beta", 0.5);
    return [=](const Tensor &x) { return hardSigmoid(x, alpha, beta); };
  }
  if (is("Affine")) {
    double alpha = getParameter("alpha", 1), beta = getParameter("beta", 0);
    return [=](const Tensor &x) { return x * alpha + beta; };
  }
  if (is("ScaledTanh")) {
    double alpha = getParameter("alpha", 1), beta = getParameter("beta", 1);
    return [=](const Tensor &x) { return tanh(x * beta) * alpha; };
  }
  refuse("the activation \"{0}\" is unknown", name);
}

static Tensor importNamed(Node &node, const Tensor &x) {
  return getActivation(node.opType(), [&](StringRef name, double fallback) {
    return node.attr(name, fallback);
  })(x);
}

static Tensor importPRelu(Node &node) {
  Tensor x = node.input(0), slope = node.input(1);
  // Before NumPy's rules came in, a vector held a slope for each channel.
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 2)
    slope = appendAxes(slope, x.rank() - 1);
  return where(x < 0, x * slope.broadcastTo(x.shape()), x);
}

static Tensor importSelu(Node &node, const Tensor &x) {
  return elu(x, node.attr<double>("alpha")) * node.attr<double>("gamma");
}

static Tensor importCelu(Node &node, const Tensor &x) {
  auto alpha = node.attr<double>("alpha");
  return where(x < 0, expm1(x / alpha) * alpha, x);
}

static Tensor importShrink(Node &node, const Tensor &x) {
  auto bias = node.attr<double>("bias"), limit = node.attr<double>("lambd");
  return where(x < -limit, x + bias, where(x > limit, x - bias, 0));
}

static Tensor importHardSwish(Node &, const Tensor &x) {
  return x * hardSigmoid(x, 1.0 / 6, 0.5);
}

static Tensor importMish(Node &, const Tensor &x) {
  return x * tanh(softplus(x));
}

static Tensor importSwish(Node &node, const Tensor &x) {
  // Swish has a default in its schema. This one is QuickGelu's.
  return x * sigmoid(x * node.attr("alpha", 1.702));
}

static Tensor importGelu(Node &node, const Tensor &x) {
  bool isExact = node.choice("approximate", {"none", "tanh"}) == "none";
  return isExact ? gelu(x) : tanhGelu(x);
}

static Tensor importBiasGelu(Node &node, const Tensor &x) {
  return gelu(addBias(x, node.input(1)));
}

static Tensor importFastGelu(Node &node, const Tensor &x) {
  return tanhGelu(addBias(x, node.optionalInput(1)));
}

static Tensor importBiasSplitGelu(Node &node, const Tensor &x) {
  Dim half = divideEvenly(node.builder(), x.dim(-1), 2, "the last size");
  Tensor sum = addBias(x, node.input(1));
  return sum.slice(-1, 0, half) * gelu(sum.slice(-1, half, half));
}

static void addOperators(OperatorTable &table) {
  table.add("Relu", 1, [](Node &node) { return relu(node.input(0)); });
  table.add("Sigmoid", 1, [](Node &node) { return sigmoid(node.input(0)); });
  table.add("PRelu", 1, importPRelu);
  for (StringRef name :
       {"Elu", "HardSigmoid", "LeakyRelu", "Softplus", "Softsign"})
    table.add(name, 1, formula(importNamed));
  table.add("ThresholdedRelu", 10, formula(importNamed));
  table.add("Selu", 1, formula(importSelu));
  table.add("Celu", 12, formula(importCelu));
  table.add("Shrink", 9, formula(importShrink));
  table.add("HardSwish", 14, formula(importHardSwish));
  table.add("Mish", 18, formula(importMish));
  table.add("Swish", 24, formula(importSwish));
  table.add("Gelu", 20, formula(importGelu));

  table.add(kMicrosoftDomain, "Gelu", 1, formula(importGelu));
  table.add(kMicrosoftDomain, "BiasGelu", 1, formula(importBiasGelu));
  table.add(kMicrosoftDomain, "FastGelu", 1, formula(importFastGelu));
  table.add(kMicrosoftDomain, "QuickGelu", 1, formula(importSwish));
  table.add(kMicrosoftDomain, "BiasSplitGelu", 1, formula(importBiasSplitGelu));
}

static const OperatorFamily family(addOperators);
