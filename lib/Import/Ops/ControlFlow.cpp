// Operators that run a graph.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Regions.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// The one bool in `datum`, as 0 or 1.
static Dim readCondition(const Datum &datum) {
  check(datum.tensor && datum.tensor.type() == DType::Bool,
        "the condition is a {0}", getType(datum).str());
  return datum.tensor.item();
}

static Results importIf(Node &node) {
  for (StringRef branch : {"then_branch", "else_branch"})
    if (int64_t count = node.countGraphOutputs(branch);
        count != node.numOutputs())
      refuse("{0} has {1} outputs, not {2}", branch, count, node.numOutputs());
  return buildBranch(
      node.builder(), readCondition(node.input(0)),
      [&] { return node.callGraph("then_branch", {}); },
      [&] { return node.callGraph("else_branch", {}); });
}

/// The tensors that a loop collected as its `index`th, along a new first axis.
static Datum stack(GraphBuilder &builder, const LoopResults &loop,
                   size_t index) {
  // Nothing gives the type of what such a body would have collected.
  if (loop.misfit)
    throw ImportError(*loop.misfit);
  const Datum &sequence = loop.collected[index];
  DatumType item = sequence.boxed->type.getItemType();
  if (!item.isRankedTensor())
    refuse("the rank of a scan output varies");
  OpenShape shape = item.shapes.begin()->second;
  Shape none{0};
  for (const std::optional<Dim> &size : shape)
    none.push_back(size.value_or(0));
  shape.insert(shape.begin(), loop.numIterations);
  OpBuilder &ops = builder.ops();
  return createCall(builder, "sequence_concat",
                    {sequence, builder.full(none, item.element, 0)},
                    DatumType::ofTensor(item.element, shape),
                    {{"axis", ops.getI64IntegerAttr(0)},
                     {"new_axis", ops.getI64IntegerAttr(1)}})[0];
}

static Results importLoop(Node &node) {
  GraphBuilder &builder = node.builder();
  Results initial = node.anyInputs(2);
  int64_t numCarried = std::ssize(initial);
  int64_t numCollected = node.countGraphOutputs("body") - 1 - numCarried;
  if (numCollected < 0)
    refuse("the body has too few outputs for {0} carried values", numCarried);
  std::optional<Dim> count;
  if (node.hasInput(0))
    count = node.input(0).item();
  // Exporters write the largest count for none.
  if (count && isAtMost(Interval::ofSize().max, *count))
    count.reset();
  else if (count)
    count = minOf(*count, Interval::ofSize().max);

  // With no condition given, ONNX Runtime still heeds the body's.
  LoopResults loop = buildLoop(
      builder, count, node.hasInput(1) ? readCondition(node.input(1)) : 1,
      initial, [&](const Dim &index, ArrayRef<Datum> carried) {
        Results inputs{builder.scalar(DType::I64, index),
                       builder.scalar(DType::Bool, 1)};
        llvm::append_range(inputs, carried);
        Results outputs = node.callGraph("body", inputs);
        ArrayRef<Datum> rest = ArrayRef<Datum>(outputs).drop_front();
        return Iteration{Results(rest.take_front(numCarried)),
                         Results(rest.drop_front(numCarried)),
                         readCondition(outputs[0])};
      });
  Results results = loop.carried;
  for (int64_t index : llvm::seq(numCollected))
    results.push_back(stack(builder, loop, index));
  return results;
}

/// One number for each of `count` operands, or zeros.
static Ints readPerOperand(Node &node, StringRef name, int64_t count) {
  Ints values = node.attr(name, Ints(count, 0));
  if (std::ssize(values) != count)
    refuse("{0} has {1} entries, not {2}", name, values.size(), count);
  return values;
}

/// Runs the body along the first axis of `scanned`, for `length` steps.
static Tensors scan(Node &node, ArrayRef<Tensor> states,
                    ArrayRef<Tensor> scanned, ArrayRef<int64_t> directions,
                    const Dim &length) {
  auto iterate = [&](const Dim &index, ArrayRef<Datum> carried) {
    Results inputs(carried);
    for (auto [x, isReversed] : llvm::zip_equal(scanned, directions))
      inputs.push_back(x.at(0, isReversed ? length - 1 - index : index));
    Results outputs = node.callGraph("body", inputs);
    return Iteration{
        Results(ArrayRef<Datum>(outputs).take_front(states.size())),
        Results(ArrayRef<Datum>(outputs).drop_front(states.size()))};
  };
  LoopResults loop =
      buildLoop(node.builder(), length, 1, Results(Tensors(states)), iterate);
  Results results = loop.carried;
  for (int64_t index : llvm::seq(node.numOutputs() - std::ssize(states)))
    results.push_back(stack(node.builder(), loop, index));
  return getTensors(results);
}

/// The number of states among `inputs`.
static int64_t countStates(Node &node, ArrayRef<Tensor> inputs) {
  auto numScanned = node.attr<int64_t>("num_scan_inputs");
  if (numScanned < 1 || numScanned > std::ssize(inputs) ||
      node.countGraphOutputs("body") != node.numOutputs() ||
      node.numOutputs() < std::ssize(inputs) - numScanned)
    refuse("num_scan_inputs, the operands and the body do not agree");
  return std::ssize(inputs) - numScanned;
}

static Results importScan(Node &node) {
  Tensors inputs = node.inputs();
  int64_t numStates = countStates(node, inputs);
  auto scanned = Tensors(ArrayRef(inputs).drop_front(numStates));
  int64_t numScanned = std::ssize(scanned);
  for (auto [x, axis] : llvm::zip_equal(
           scanned, readPerOperand(node, "scan_input_axes", numScanned))) {
    x = x.moveAxis(axis, 0);
    node.builder().requireEqual(scanned[0].dim(0), x.dim(0),
                                "scanned inputs have the lengths {0} and {1}");
  }
  Tensors results =
      scan(node, ArrayRef(inputs).take_front(numStates), scanned,
           readPerOperand(node, "scan_input_directions", numScanned),
           scanned[0].dim(0));
  int64_t numStacked = node.numOutputs() - numStates;
  for (auto [y, axis, isReversed] : llvm::zip_equal(
           llvm::drop_begin(results, numStates),
           readPerOperand(node, "scan_output_axes", numStacked),
           readPerOperand(node, "scan_output_directions", numStacked)))
    y = (isReversed ? reverse(y, 0) : y).moveAxis(0, axis);
  return results;
}

/// In opset 8 every operand has a batch axis, and each entry its own length.
static Results importBatchedScan(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensors inputs = node.inputs(1);
  int64_t numStates = countStates(node, inputs);
  Ints directions =
      readPerOperand(node, "directions", std::ssize(inputs) - numStates);
  Dim batch = inputs.back().dim(0), longest = inputs.back().dim(1);
  for (auto [index, x] : llvm::enumerate(inputs)) {
    builder.requireEqual(batch, x.dim(0), "batches have the sizes {0} and {1}");
    if (std::cmp_greater_equal(index, numStates))
      builder.requireEqual(longest, x.dim(1),
                           "scanned inputs have the lengths {0} and {1}");
  }
  auto scanEntry = [&](const Dim &entry, ArrayRef<Datum>) {
    Dim length = longest;
    if (node.hasInput(0))
      length = builder.readSize(
          builder.requireShape(node.input(0), {batch}, "sequence_lens")
              .at(0, entry));
    builder.requireAtMost(length, longest, "a sequence is too long");
    auto slices = llvm::map_to_vector(
        inputs, [&](const Tensor &x) { return x.at(0, entry); });
    Tensors results =
        scan(node, ArrayRef(slices).take_front(numStates),
             ArrayRef(slices).drop_front(numStates), directions, length);
    for (Tensor &y : llvm::drop_begin(results, numStates))
      y = padAxis(y, 0, 0, longest - y.dim(0), 0);
    return Iteration{{}, results};
  };
  LoopResults loop = buildLoop(builder, batch, 1, {}, scanEntry);
  Results results;
  for (int64_t index : llvm::seq(node.numOutputs()))
    results.push_back(stack(builder, loop, index));
  return results;
}

static void addOperators(OperatorTable &table) {
  table.add("If", 1, importIf);
  table.add("Loop", 1, importLoop);
  table.add("Scan", 8, importBatchedScan);
  table.add("Scan", 9, importScan);
}

static const OperatorFamily family(addOperators);
