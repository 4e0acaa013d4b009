// Dropout and the optimizers. The losses are imported from their function
// bodies.

#include "NarrowTypes.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Random.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static constexpr llvm::StringLiteral kTrainingDomain =
    "ai.onnx.preview.training";

/// Before opset 12 the caller decides whether a model trains, and here it never
/// does.
static Results importInferenceDropout(Node &node) {
  node.ignoreAttr("ratio");
  node.ignoreAttr("is_test");
  Tensor x = node.input(0);
  DType maskType = node.opset() < 10 ? x.type() : DType::Bool;
  return {x, node.builder().full(x.shape(), maskType, 1)};
}

static Results importDropout(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  std::optional<double> seed = node.findAttr<int64_t>("seed");
  auto drop = [&]() -> Tensors {
    Tensor values = widen(decode(x));
    Tensor ratio = node.hasInput(1)
                       ? convert(node.input(1), values.type()).reshape({})
                       : builder.scalar(values.type(), 0.5);
    builder.require((ratio >= 0) & (ratio < 1), "the ratio is not in [0, 1)");
    Tensor mask =
        randomUniform(builder, x.shape(), ratio.type(), seed) >= ratio;
    return {convert(where(mask, values * (1 / (1 - ratio)), 0), x.type()),
            mask};
  };
  auto keep = [&]() -> Tensors {
    return {x, builder.full(x.shape(), DType::Bool, 1)};
  };
  return node.hasInput(2) ? builder.ifThenElse(node.input(2), drop, keep)
                          : keep();
}

namespace {
/// What an optimizer knows of one tensor. The gradient includes that of the
/// penalty on the tensor's norm.
struct Update {
  Tensor rate, step, value, gradient;
  Tensors state;
};
} // namespace

/// The inputs are a rate, a step count, and a list each of values, gradients
/// and `states` kinds of state. `rule` gives a new value and its new state.
static Handler optimizer(int64_t states,
                         Tensors (*rule)(Node &, const Update &)) {
  return [=](Node &node) {
    Tensors lists = node.inputs(2);
    int64_t count = std::ssize(lists) / (states + 2);
    if (std::ssize(lists) != count * (states + 2))
      refuse("{0} tensors do not make {1} lists of one length", lists.size(),
             states + 2);
    Results results(count * (states + 1));
    for (int64_t index : llvm::seq(count)) {
      Tensor value = lists[index];
      Update update{node.input(0).cast(value.type()),
                    node.input(1).cast(value.type()), value,
                    value * node.attr<double>("norm_coefficient") +
                        lists[count + index]};
      for (int64_t state : llvm::seq(states))
        update.state.push_back(lists[(2 + state) * count + index]);
      for (auto [list, result] : llvm::enumerate(rule(node, update)))
        results[list * count + index] = result;
    }
    return results;
  };
}

static Tensors applyAdagrad(Node &node, const Update &update) {
  const auto &[rate, step, value, gradient, state] = update;
  Tensor decayed = rate / (1 + step * node.attr<double>("decay_factor"));
  Tensor squares = state[0] + gradient * gradient;
  return {value - decayed * gradient /
                      (sqrt(squares) + node.attr<double>("epsilon")),
          squares};
}

static Tensors applyMomentum(Node &node, const Update &update) {
  const auto &[rate, step, value, gradient, state] = update;
  auto alpha = node.attr<double>("alpha"), beta = node.attr<double>("beta");
  Tensor momentum =
      state[0] * alpha + where(step > 0, gradient * beta, gradient);
  bool isNesterov = node.choice("mode", {"standard", "nesterov"}) == "nesterov";
  return {value - rate * (isNesterov ? gradient + momentum * alpha : momentum),
          momentum};
}

static Tensors applyAdam(Node &node, const Update &update) {
  const auto &[rate, step, value, gradient, state] = update;
  auto alpha = node.attr<double>("alpha"), beta = node.attr<double>("beta");
  Tensor momentum = state[0] * alpha + gradient * (1 - alpha);
  Tensor squares = state[1] * beta + gradient * gradient * (1 - beta);
  Tensor unbiased =
      where(step > 0, rate * sqrt(1 - pow(beta, step)) / (1 - pow(alpha, step)),
            rate);
  Tensor next = value - unbiased * momentum /
                            (sqrt(squares) + node.attr<double>("epsilon"));
  return {next * (1 - node.attr<double>("norm_coefficient_post")), momentum,
          squares};
}

static void addOperators(OperatorTable &table) {
  table.add("Dropout", 1, importInferenceDropout);
  table.add("Dropout", 12, importDropout);
  table.add(kTrainingDomain, "Adagrad", 1, optimizer(1, applyAdagrad));
  table.add(kTrainingDomain, "Momentum", 1, optimizer(1, applyMomentum));
  table.add(kTrainingDomain, "Adam", 1, optimizer(2, applyAdam));
}

static const OperatorFamily family(addOperators);
