// Operators on sequences and optionals. Where a sequence's tensors are known,
// as when an exporter splits and then indexes, no sequence is built.

#include "Boxed.h"
#include "Indices.h"
#include "Limits.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Datum getSequence(Node &node) {
  Datum sequence = node.anyInput(0);
  DatumType type = getType(sequence);
  if (!type.isSequence || type.isOptional)
    refuse("the input is a {0}, but must be a sequence", type.str());
  return sequence;
}

/// The type of a sequence that holds `item` beside what `sequence` does.
static DatumType addItem(GraphBuilder &builder, const DatumType &sequence,
                         const Datum &item) {
  DatumType type = join(builder, sequence.getItemType(), getType(item));
  type.isSequence = true;
  return type;
}

static Datum construct(GraphBuilder &builder, DType element,
                       const Results &items) {
  DatumType type{.element = element, .isSequence = true};
  for (const Datum &item : items)
    type = addItem(builder, type, item);
  return withItems(createCall(builder, "sequence_construct", items, type)[0],
                   items);
}

/// The operands, with the position that is input `index` as one i64.
static Results getOperands(Node &node, int64_t index) {
  Results operands{getSequence(node)};
  if (index == 2)
    operands.push_back(node.anyInput(1));
  if (node.hasInput(index))
    operands.push_back(node.input(index).reshape({}).cast(DType::I64));
  return operands;
}

/// That position among the known tensors and `extra` more, if it is a constant.
static std::optional<int64_t> findPosition(Node &node, int64_t index,
                                           int64_t extra = 0) {
  const std::optional<Results> &items = getSequence(node).boxed->items;
  if (!items)
    return std::nullopt;
  int64_t length = std::ssize(*items);
  std::optional<int64_t> given = length + extra - 1;
  if (node.hasInput(index))
    given = node.input(index).item().getConstant();
  if (!given)
    return std::nullopt;
  int64_t position = *given < 0 ? *given + length : *given;
  check(position >= 0 && position < length + extra,
        "position {0} is out of range for a sequence of length {1}", *given,
        length);
  return position;
}

static Results importInsert(Node &node) {
  Results operands = getOperands(node, 2);
  const Boxed &sequence = *operands[0].boxed;
  Datum result =
      createCall(node.builder(), "sequence_insert", operands,
                 addItem(node.builder(), sequence.type, operands[1]))[0];
  std::optional<int64_t> position = findPosition(node, 2, 1);
  if (!position)
    return result;
  Results items = *sequence.items;
  items.insert(items.begin() + *position, operands[1]);
  return withItems(result, items);
}

static Results importErase(Node &node) {
  Results operands = getOperands(node, 1);
  const Boxed &sequence = *operands[0].boxed;
  std::optional<int64_t> position = findPosition(node, 1);
  if (!position)
    return createCall(node.builder(), "sequence_erase", operands,
                      sequence.type);
  Results items = *sequence.items;
  items.erase(items.begin() + *position);
  return construct(node.builder(), sequence.type.element, items);
}

static Results importAt(Node &node) {
  Results operands = getOperands(node, 1);
  const Boxed &sequence = *operands[0].boxed;
  if (std::optional<int64_t> position = findPosition(node, 1))
    return (*sequence.items)[*position];
  return createCall(node.builder(), "sequence_at", operands,
                    sequence.type.getItemType());
}

static Results importLength(Node &node) {
  Datum sequence = getSequence(node);
  if (const std::optional<Results> &items = sequence.boxed->items)
    return node.builder().scalar(DType::I64, std::ssize(*items));
  return createCall(node.builder(), "sequence_length", sequence,
                    DatumType::ofTensor(DType::I64, {}));
}

static Results importConcat(Node &node) {
  Datum sequence = getSequence(node);
  auto axis = node.attr<int64_t>("axis");
  bool stacks = node.attr<bool>("new_axis");
  if (const std::optional<Results> &items = sequence.boxed->items;
      items && llvm::none_of(*items, [](const Datum &x) { return !x.tensor; }))
    return concat(llvm::map_to_vector(*items,
                                      [&](const Datum &item) {
                                        return stacks ? item.tensor.unsqueeze(
                                                            {axis})
                                                      : item.tensor;
                                      }),
                  axis);

  DatumType type = sequence.boxed->type.getItemType();
  for (auto [rank, shape] : std::exchange(type.shapes, {})) {
    int64_t position = axis < 0 ? axis + rank + stacks : axis;
    if (position < 0 || position >= rank + stacks)
      continue;
    if (stacks)
      shape.insert(shape.begin() + position, std::nullopt);
    shape[position].reset();
    type.shapes[rank + stacks] = shape;
  }
  OpBuilder &ops = node.builder().ops();
  return createCall(node.builder(), "sequence_concat", sequence, type,
                    {{"axis", ops.getI64IntegerAttr(axis)},
                     {"new_axis", ops.getBoolAttr(stacks)}});
}

/// The parts' lengths, if their number is known and moderate.
static std::optional<Shape> findLengths(const Tensor &split, const Dim &size) {
  if (split && split.rank() != 0)
    return isAtMost(split.size(), kMaxKnownItems) && split.size().isConstant()
               ? std::optional(requireSizes(split.builder(), split.dims(),
                                            "a part's length"))
               : std::nullopt;
  std::optional<int64_t> length = split ? split.item().getConstant() : 1;
  std::optional<int64_t> total = size.getConstant();
  if (!length || !total || *length <= 0 || *total / *length > kMaxKnownItems)
    return std::nullopt;
  Shape lengths(*total / *length, *length);
  if (*total % *length != 0)
    lengths.push_back(*total % *length);
  return lengths;
}

static Results importSplit(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0), split = node.optionalInput(1);
  int64_t axis = x.axis(node.attr<int64_t>("axis"));
  bool keepsAxis = node.attr<bool>("keepdims") || split;
  if (std::optional<Shape> lengths = findLengths(split, x.dim(axis))) {
    builder.requireEqual(llvm::accumulate(*lengths, Dim(0)), x.dim(axis),
                         "the parts add up to {0}, but the axis has size {1}");
    Results items;
    Dim start = 0;
    for (const Dim &length : *lengths) {
      items.push_back(keepsAxis ? x.slice(axis, start, length)
                                : x.at(axis, start));
      start += length;
    }
    return construct(builder, x.type(), items);
  }

  Results operands(x);
  OpenShape shape(x.shape().begin(), x.shape().end());
  shape[axis] = split ? std::nullopt : std::optional<Dim>(1);
  if (!keepsAxis)
    shape.erase(shape.begin() + axis);
  if (split)
    operands.push_back(split.cast(DType::I64));
  DatumType type = DatumType::ofTensor(x.type(), shape);
  type.isSequence = true;
  return createCall(builder, "sequence_split", operands, type,
                    {{"axis", builder.ops().getI64IntegerAttr(axis)},
                     {"keepdims", builder.ops().getBoolAttr(keepsAxis)}});
}

static Results importOptional(Node &node) {
  std::optional<DatumType> declared = node.findAttr<DatumType>("type");
  if (node.hasInput(0)) {
    DatumType type = getType(node.anyInput(0));
    type.isOptional = true;
    return withItems(narrow(node.builder(), node.anyInput(0), type),
                     node.anyInput(0));
  }
  if (!declared)
    refuse("it has neither an input nor a type");
  return createNone(node.builder(), *declared);
}

static Results importHasElement(Node &node) {
  GraphBuilder &builder = node.builder();
  if (!node.hasInput(0) || !getType(node.anyInput(0)).isOptional)
    return builder.scalar(DType::Bool, node.hasInput(0));
  if (const std::optional<Results> &items = node.anyInput(0).boxed->items)
    return builder.scalar(DType::Bool, !items->empty());
  return createCall(builder, "optional_has_value", node.anyInput(0),
                    DatumType::ofTensor(DType::Bool, {}));
}

static void addOperators(OperatorTable &table) {
  table.add("SequenceEmpty", 11, [](Node &node) {
    return construct(node.builder(), node.attr("dtype", DType::F32), {});
  });
  table.add("SequenceConstruct", 11, [](Node &node) {
    return construct(node.builder(), getType(node.anyInput(0)).element,
                     node.anyInputs());
  });
  table.add("SequenceInsert", 11, importInsert);
  table.add("SequenceErase", 11, importErase);
  table.add("SequenceAt", 11, importAt);
  table.add("SequenceLength", 11, importLength);
  table.add("ConcatFromSequence", 11, importConcat);
  table.add("SplitToSequence", 11, importSplit);
  table.add("Optional", 15, importOptional);
  table.add("OptionalHasElement", 15, importHasElement);
  table.add("OptionalGetElement", 15, [](Node &node) {
    return unwrapOptional(node.builder(), node.anyInput(0));
  });
}

static const OperatorFamily family(addOperators);
