// What an operator's handler sees of its node.

#include "BuilderState.h"
#include "Importer.h"

#include "onnx/defs/schema.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using Proto = onnx::AttributeProto;

GraphBuilder &Node::builder() const { return state.importer.builder; }
StringRef Node::opType() const { return state.proto.op_type(); }
int64_t Node::opset() const { return state.opset; }
int64_t Node::numInputs() const { return std::ssize(state.inputs); }
int64_t Node::numOutputs() const { return state.proto.output_size(); }

bool Node::hasInput(int64_t index) const {
  state.numKnownInputs = std::max(state.numKnownInputs, index + 1);
  return index < numInputs() && state.inputs[index];
}

Datum Node::anyInput(int64_t index) const {
  if (!hasInput(index))
    refuse("input {0} is missing", index);
  GraphBuilder::State &graph = builder().getState();
  Datum datum = state.inputs[index];
  if (auto known = graph.facts.unboxed.find(datum.boxed);
      known != graph.facts.unboxed.end())
    datum = known->second;
  return datum.tensor ? graph.refine(datum.tensor) : datum;
}

Tensor Node::input(int64_t index) const {
  Datum datum = anyInput(index);
  if (datum.tensor)
    return datum.tensor;
  DatumType type = datum.boxed->type;
  if (type.isSequence || type.isOptional)
    refuse("input {0} is a {1}, but must be a tensor", index, type.str());
  if (!type.hasAnyRank)
    throw NeedsRank{datum};
  for (const Scope *scope = &state.scope; scope; scope = scope->parent)
    if (const auto *declared = scope->declared.lookup(state.proto.input(index)))
      if (type = readType(*declared); type.isRankedTensor())
        return narrow(builder(), datum, type).tensor;
  refuse("nothing says what rank \"{0}\" has; declare its shape in the model",
         state.proto.input(index));
}

Tensor Node::optionalInput(int64_t index) const {
  return hasInput(index) ? input(index) : Tensor();
}

Tensors Node::inputs(int64_t first) const {
  Tensors tensors;
  for (int64_t index = first; index < numInputs(); ++index)
    tensors.push_back(input(index));
  return tensors;
}

Results Node::anyInputs(int64_t first) const {
  Results data;
  for (int64_t index = first; index < numInputs(); ++index)
    data.push_back(anyInput(index));
  return data;
}

bool Node::wantsOutput(int64_t index) const {
  return index < numOutputs() && !state.proto.output(index).empty();
}

const onnx::TypeProto *Node::State::findDeclared(int64_t output) const {
  return output < proto.output_size()
             ? scope.declared.lookup(proto.output(output))
             : nullptr;
}

std::optional<int64_t> Node::declaredRank(int64_t index) const {
  const onnx::TypeProto *type = state.findDeclared(index);
  if (!type || !type->tensor_type().has_shape())
    return std::nullopt;
  return type->tensor_type().shape().dim_size();
}

bool Node::hasAttr(StringRef name) const {
  return state.attributes.contains(name);
}

void Node::ignoreAttr(StringRef name) {
  if (auto *found = state.attributes.find(name);
      found != state.attributes.end())
    found->second.isRead = true;
}

/// The node's attribute or the schema's default, which has one of `types`.
static const Proto *find(Node &node, StringRef name,
                         ArrayRef<Proto::AttributeType> types) {
  Node::State &state = node.getState();
  node.ignoreAttr(name);
  const Proto *proto = state.attributes.lookup(name).proto;
  if (!proto && state.schema)
    if (auto formal = state.schema->attributes().find(name.str());
        formal != state.schema->attributes().end() &&
        formal->second.default_value.has_type())
      proto = &formal->second.default_value;
  if (proto && !llvm::is_contained(types, proto->type()))
    refuse("attribute \"{0}\" is {1}, but must be {2}", name,
           Proto::AttributeType_Name(proto->type()),
           Proto::AttributeType_Name(types.front()));
  return proto;
}

static Tensor toTensor(Node &node, const Proto &proto) {
  GraphBuilder &builder = node.builder();
  ModelFile &file = node.getState().importer.file;
  switch (proto.type()) {
  case Proto::INT:
    return builder.scalar(DType::I64, proto.i());
  case Proto::FLOAT:
    return builder.scalar(DType::F32, proto.f());
  case Proto::STRING:
    return builder.strings(proto.s()).reshape({});
  case Proto::INTS:
    return builder.ints(llvm::to_vector(proto.ints()));
  case Proto::FLOATS:
    return builder.floats(llvm::to_vector_of<double>(proto.floats()));
  case Proto::STRINGS:
    return builder.strings(llvm::to_vector(proto.strings()));
  case Proto::SPARSE_TENSOR:
    return file.read(builder, proto.sparse_tensor());
  default:
    return file.read(builder, proto.t());
  }
}

#define ONNX_LITE_DEFINE_FIND_ATTR(T, value, ...)                              \
  template <>                                                                  \
  std::optional<T> Node::findAttr<T>(StringRef name) {                         \
    if (const Proto *proto = find(*this, name, {__VA_ARGS__}))                 \
      return value;                                                            \
    return std::nullopt;                                                       \
  }
ONNX_LITE_DEFINE_FIND_ATTR(int64_t, proto->i(), Proto::INT)
ONNX_LITE_DEFINE_FIND_ATTR(bool, proto->i() != 0, Proto::INT)
ONNX_LITE_DEFINE_FIND_ATTR(DType, toDType(proto->i()), Proto::INT)
ONNX_LITE_DEFINE_FIND_ATTR(double, proto->f(), Proto::FLOAT)
ONNX_LITE_DEFINE_FIND_ATTR(StringRef, proto->s(), Proto::STRING)
ONNX_LITE_DEFINE_FIND_ATTR(Ints, llvm::to_vector(proto->ints()), Proto::INTS)
ONNX_LITE_DEFINE_FIND_ATTR(Floats, llvm::to_vector_of<double>(proto->floats()),
                           Proto::FLOATS)
ONNX_LITE_DEFINE_FIND_ATTR(Strings, llvm::to_vector(proto->strings()),
                           Proto::STRINGS)
ONNX_LITE_DEFINE_FIND_ATTR(DatumType, readType(proto->tp()), Proto::TYPE_PROTO)
ONNX_LITE_DEFINE_FIND_ATTR(Tensor, toTensor(*this, *proto), Proto::TENSOR,
                           Proto::SPARSE_TENSOR, Proto::INT, Proto::FLOAT,
                           Proto::STRING, Proto::INTS, Proto::FLOATS,
                           Proto::STRINGS)
#undef ONNX_LITE_DEFINE_FIND_ATTR

StringRef Node::choice(StringRef name, ArrayRef<StringRef> choices) {
  StringRef value = attr(name, choices.front());
  if (!llvm::is_contained(choices, value))
    refuse("attribute \"{0}\" is \"{1}\", but must be one of {2}", name, value,
           llvm::join(choices, ", "));
  return value;
}

Tensor Node::attrOrInput(StringRef name, int64_t index) {
  if (hasInput(index))
    return input(index);
  return findAttr<Tensor>(name).value_or(Tensor());
}

std::optional<Shape> Node::attrOrInputDims(StringRef name, int64_t index) {
  if (Tensor tensor = attrOrInput(name, index))
    return tensor.dims();
  return std::nullopt;
}

int64_t Node::countGraphOutputs(StringRef name) {
  const Proto *proto = find(*this, name, Proto::GRAPH);
  if (!proto)
    refuse("attribute \"{0}\" is missing", name);
  return proto->g().output_size();
}

Results Node::callGraph(StringRef name, ArrayRef<Datum> inputs) {
  countGraphOutputs(name);
  return state.importer.importSubgraph(state.attributes.lookup(name), inputs);
}
