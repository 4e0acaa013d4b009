// RNN, GRU and LSTM. The products with the inputs of all steps are one matrix
// product ahead of the loop, which leaves only the recurrence inside it.

#include "Activation.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// The inputs that the three operators have in common, and then LSTM's own.
enum Input : uint8_t {
  Sequence,
  InputWeights,
  StateWeights,
  Bias,
  Lengths,
  InitialState,
  Peepholes = InitialState + 2,
};

/// One direction of a layer, as its cell sees it.
struct Direction {
  /// Gate `gate` of a tensor that has all gates along its last axis.
  Tensor getGate(const Tensor &gates, int64_t gate, int64_t count = 1) const {
    return gates.slice(-1, hidden * gate, hidden * count);
  }
  /// Applies the activation `which` to a gate's input, within `clip`.
  Tensor activate(size_t which, const Tensor &x) const {
    return activations[which](clip ? clamp(x, -*clip, *clip) : x);
  }
  /// The direction's part of an input that is `[directions, shape...]`.
  Tensor getPart(int64_t input, Shape shape, StringRef what) const {
    shape.insert(shape.begin(), count);
    return widen(node.builder().requireShape(node.input(input), shape, what))
        .at(0, index);
  }

  Node &node;
  int64_t index, count;
  Dim hidden;
  ArrayRef<Activation> activations;
  std::optional<double> clip;
};

/// Computes the next states from the last ones and from the step's input times
/// its weights. The first state is also the step's output.
using Step = std::function<Tensors(const Tensor &, ArrayRef<Tensor>)>;

/// A cell's step, and what it adds to the input's product.
struct Recurrence {
  Step step;
  Tensor bias;
};

/// Multiplies by a direction's weights.
using Linear = std::function<Tensor(const Tensor &)>;

struct Cell {
  int64_t gates, states;
  SmallVector<StringRef, 3> activations;
  Recurrence (*create)(const Direction &, const Linear &recur);
  /// Whether the weights are 8-bit and transposed, and each operand is
  /// quantized before it meets them.
  bool isQuantized = false;
};
} // namespace

/// The biases of the input's and the state's products, as two rows.
static Tensor getBiases(const Direction &direction, int64_t gates) {
  Dim width = direction.hidden * gates;
  Node &node = direction.node;
  if (!node.hasInput(Bias))
    return node.builder().full({2, width}, widen(node.input(0).type()), 0);
  return direction.getPart(Bias, {2 * width}, "B").reshape({2, width});
}

static Tensor sumBiases(const Direction &direction, int64_t gates) {
  return getBiases(direction, gates).sum({0}, /*keepDims=*/false);
}

static Recurrence createRnn(const Direction &direction, const Linear &recur) {
  auto step = [=](const Tensor &input, ArrayRef<Tensor> state) -> Tensors {
    return {direction.activate(0, input + recur(state[0]))};
  };
  return {step, sumBiases(direction, 1)};
}

static Recurrence createGru(const Direction &direction, const Linear &recur) {
  enum Gate : uint8_t { Update, Reset, Candidate, Count };
  auto finish = [=](const Tensor &update, const Tensor &candidate,
                    const Tensor &last) -> Tensors {
    Tensor keep = direction.activate(0, update);
    return {(1 - keep) * direction.activate(1, candidate) + keep * last};
  };

  if (direction.node.attr("linear_before_reset", false)) {
    Tensor biases = getBiases(direction, Count);
    auto step = [=, bias = biases.at(0, 1)](const Tensor &input,
                                            ArrayRef<Tensor> state) {
      Tensor recurrent = recur(state[0]) + bias;
      auto sum = [&](Gate gate) {
        return direction.getGate(input, gate) +
               direction.getGate(recurrent, gate);
      };
      Tensor candidate = direction.getGate(input, Candidate) +
                         direction.activate(0, sum(Reset)) *
                             direction.getGate(recurrent, Candidate);
      return finish(sum(Update), candidate, state[0]);
    };
    return {step, biases.at(0, 0)};
  }

  // The candidate's product needs the reset gate, so it comes second.
  const Dim &hidden = direction.hidden;
  Tensor weights =
      direction.getPart(StateWeights, {Count * hidden, hidden}, "R")
          .transpose({1, 0});
  auto step = [=, first = direction.getGate(weights, Update, 2),
               second = direction.getGate(weights, Candidate)](
                  const Tensor &input, ArrayRef<Tensor> state) {
    Tensor gates =
        direction.getGate(input, Update, 2) + matmul(state[0], first);
    Tensor reset = direction.activate(0, direction.getGate(gates, Reset));
    Tensor candidate =
        direction.getGate(input, Candidate) + matmul(reset * state[0], second);
    return finish(direction.getGate(gates, Update), candidate, state[0]);
  };
  return {step, sumBiases(direction, Count)};
}

static Recurrence createLstm(const Direction &direction, const Linear &recur) {
  enum Gate : uint8_t { In, Out, Forget, Candidate, Count };
  Tensor peepholes;
  if (direction.node.hasInput(Peepholes))
    peepholes = direction.getPart(Peepholes, {3 * direction.hidden}, "P");
  bool isCoupled = direction.node.attr("input_forget", false);

  auto step = [=](const Tensor &input, ArrayRef<Tensor> state) -> Tensors {
    Tensor gates = input + recur(state[0]);
    auto open = [&](Gate gate, const Tensor &cell) {
      Tensor x = direction.getGate(gates, gate);
      return direction.activate(
          0, peepholes ? x + direction.getGate(peepholes, gate) * cell : x);
    };
    Tensor in = open(In, state[1]);
    Tensor cell =
        (isCoupled ? 1 - in : open(Forget, state[1])) * state[1] +
        in * direction.activate(1, direction.getGate(gates, Candidate));
    return {open(Out, cell) * direction.activations[2](cell), cell};
  };
  return {step, sumBiases(direction, Count)};
}

/// The activations of each direction in turn. Each takes the next values of
/// `activation_alpha` and `activation_beta` if it has a use for them.
static SmallVector<Activation> getActivations(Node &node, const Cell &cell,
                                              int64_t directions) {
  Strings names = node.attr("activations", Strings());
  size_t count = cell.activations.size() * directions;
  if (names.empty())
    for (size_t index : llvm::seq(count))
      names.emplace_back(cell.activations[index % cell.activations.size()]);
  if (names.size() < count)
    refuse("\"activations\" has {0} names, but needs {1}", names.size(), count);

  Floats alphas = node.attr("activation_alpha", Floats());
  Floats betas = node.attr("activation_beta", Floats());
  ArrayRef<double> nextAlphas = alphas, nextBetas = betas;
  SmallVector<Activation> activations;
  for (StringRef name : names)
    activations.push_back(
        getActivation(name, [&](StringRef which, double fallback) {
          ArrayRef<double> &next = which == "alpha" ? nextAlphas : nextBetas;
          return next.empty() ? fallback : next.consume_front();
        }));
  return activations;
}

static Linear getLinear(const Cell &cell, const Direction &direction,
                        Input input, const Dim &features) {
  StringRef what = input == InputWeights ? "W" : "R";
  Dim width = direction.hidden * cell.gates;
  if (!cell.isQuantized)
    return [weights = direction.getPart(input, {width, features}, what)
                          .transpose({1, 0})](const Tensor &x) {
      return matmul(x, weights);
    };

  int64_t scale = Peepholes + (input == InputWeights ? 1 : 3);
  Quantized weights{direction.getPart(input, {features, width}, what),
                    direction.node.input(scale).at(0, direction.index),
                    direction.node.input(scale + 1).at(0, direction.index)};
  return [weights](const Tensor &x) {
    return multiplyMatrices(Quantized::fromRangeOf(x), weights).dequantize();
  };
}

/// Runs `step` over `inputs`, which is `[time, batch, gates]`. Returns the last
/// states, and after them all outputs if those are wanted.
static Tensors runSteps(const Step &step, const Tensor &inputs, Tensors carried,
                        const Tensor &lengths, bool isBackward,
                        bool wantsOutputs) {
  GraphBuilder &builder = inputs.builder();
  size_t states = carried.size();
  const Dim &steps = inputs.dim(0);
  if (wantsOutputs)
    carried.push_back(builder.full({steps, inputs.dim(1), carried[0].dim(1)},
                                   inputs.type(), 0));
  return builder.forLoop(
      steps, carried, [&](const Dim &iteration, ArrayRef<Tensor> last) {
        Dim time = isBackward ? steps - 1 - iteration : iteration;
        Tensors next = step(inputs.at(0, time), last.take_front(states));
        Tensor output = next[0];
        // Past its length, a sequence keeps its state and puts out zeros.
        if (lengths) {
          Tensor isActive = lengths > time;
          output = where(isActive, output, 0);
          for (size_t state : llvm::seq(states))
            next[state] = where(isActive, next[state], last[state]);
        }
        if (wantsOutputs)
          next.push_back(scatter(
              last.back(),
              {builder.scalar(DType::I64, time), int64_t{0}, int64_t{1}},
              output));
        return next;
      });
}

static Tensor getLengths(Node &node, const Tensor &x) {
  if (!node.hasInput(Lengths))
    return {};
  Tensor lengths = alongAxis(node.input(Lengths), x, 1, "sequence_lens");
  node.builder().require((lengths >= 0) & (lengths <= x.dim(0)),
                         "a sequence's length is out of range");
  return lengths;
}

static Results importRecurrent(Node &node, const Cell &cell) {
  GraphBuilder &builder = node.builder();
  bool isBatchFirst = node.attr("layout", false);
  auto swapBatch = [&](const Tensor &x) {
    return isBatchFirst ? x.transpose({1, 0, 2}) : x;
  };
  Tensor x = swapBatch(widen(expectRank(node.input(Sequence), 3, "X")));
  Tensor lengths = getLengths(node, x);
  Dim hidden = node.input(StateWeights).dim(cell.isQuantized ? 1 : 2);
  if (std::optional<int64_t> size = node.findAttr<int64_t>("hidden_size"))
    hidden = builder.requireEqual(hidden, *size,
                                  "R is for {0} units, but hidden_size is {1}");
  // The default in GRU's first schema is misspelled.
  StringRef mode =
      node.hasAttr("direction")
          ? node.choice("direction", {"forward", "reverse", "bidirectional"})
          : "forward";
  int64_t directions = mode == "bidirectional" ? 2 : 1;
  SmallVector<Activation> activations = getActivations(node, cell, directions);
  node.ignoreAttr("output_sequence");

  Shape stateShape{directions, x.dim(1), hidden};
  Tensors initial;
  for (int64_t state : llvm::seq(cell.states)) {
    Tensor given = node.optionalInput(InitialState + state);
    initial.push_back(
        given ? builder.requireShape(
                    swapBatch(widen(expectRank(given, 3, "an initial state"))),
                    stateShape, "an initial state")
              : builder.full(stateShape, x.type(), 0));
  }

  // For each state, and last for the outputs, the part of each direction.
  SmallVector<Tensors> parts(cell.states + 1);
  for (int64_t index : llvm::seq(directions)) {
    Direction direction{
        node,
        index,
        directions,
        hidden,
        ArrayRef(activations).drop_front(index * cell.activations.size()),
        node.findAttr<double>("clip")};
    auto [step, bias] = cell.create(
        direction, getLinear(cell, direction, StateWeights, hidden));
    Tensor inputs =
        getLinear(cell, direction, InputWeights, x.dim(2))(x) + bias;
    Tensors states;
    for (const Tensor &state : initial)
      states.push_back(state.at(0, index));
    Tensors results =
        runSteps(step, inputs, states, lengths, mode == "reverse" || index == 1,
                 node.wantsOutput(0));
    for (auto [part, result] : llvm::zip(parts, results))
      part.push_back(result.unsqueeze({-3}));
  }

  DType type = node.input(Sequence).type();
  Results results(1);
  if (node.wantsOutput(0)) {
    Tensor y = concat(parts.back(), 1).cast(type);
    results[0] = isBatchFirst ? y.moveAxis(2, 0) : y;
  }
  for (const Tensors &state : llvm::drop_end(parts))
    results.emplace_back(swapBatch(concat(state, 0)).cast(type));
  return results;
}

static Handler layerOf(Cell cell) {
  return [cell = std::move(cell)](Node &node) {
    return importRecurrent(node, cell);
  };
}

static void addOperators(OperatorTable &table) {
  table.add("RNN", 1, layerOf({1, 1, {"Tanh"}, createRnn}));
  table.add("GRU", 1, layerOf({3, 1, {"Sigmoid", "Tanh"}, createGru}));
  Cell lstm{4, 2, {"Sigmoid", "Tanh", "Tanh"}, createLstm};
  table.add("LSTM", 1, layerOf(lstm));
  lstm.isQuantized = true;
  table.add(kMicrosoftDomain, "DynamicQuantizeLSTM", 1, layerOf(lstm));
}

static const OperatorFamily family(addOperators);
