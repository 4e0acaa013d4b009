// What ONNX's schemas say of a node: whether it is well formed, and its body.

#include "Importer.h"

#include "onnx/defs/schema.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using Parameter = onnx::OpSchema::FormalParameter;

static void checkCount(StringRef what, int64_t count, int64_t fewest,
                       int64_t most) {
  if (count < fewest || count > most)
    refuse("it has {0} {1}, but takes at {2} {3}", count, what,
           count < fewest ? "least" : "most", count < fewest ? fewest : most);
}

void onnx_lite::checkSchema(const Node::State &node) {
  const onnx::OpSchema &schema = *node.schema;
  checkCount("inputs", node.proto.input_size(), schema.min_input(),
             schema.max_input());
  checkCount("outputs", node.proto.output_size(), schema.min_output(),
             schema.max_output());
  llvm::StringMap<std::string> bound;
  for (auto [index, input] : llvm::enumerate(node.inputs)) {
    const Parameter &formal =
        schema.inputs()[std::min(index, schema.inputs().size() - 1)];
    if (!input && formal.GetOption() == onnx::OpSchema::Single)
      refuse("input {0} ({1}) is missing", index, formal.GetName());
    if (!input)
      continue;
    std::string type = getType(input).str();
    if (llvm::none_of(formal.GetTypes(),
                      [&](onnx::DataType known) { return *known == type; }))
      refuse("input {0} ({1}) cannot have the type {2}", index,
             formal.GetName(), type);
    const std::string &first =
        bound.try_emplace(formal.GetTypeStr(), type).first->second;
    if (formal.GetIsHomogeneous() && type != first)
      refuse("input {0} ({1}) has the type {2}, but must be {3} like an "
             "earlier one",
             index, formal.GetName(), type, first);
  }
  for (StringRef name : llvm::make_first_range(node.attributes))
    if (!schema.attributes().contains(name.str()))
      refuse("attribute \"{0}\" is unknown", name);
  for (const auto &[name, formal] : schema.attributes())
    if (formal.required && !node.attributes.contains(name))
      refuse("attribute \"{0}\" is missing", name);
}

static onnx::TypeProto writeType(const DatumType &type) {
  onnx::TypeProto proto, *inner = &proto;
  if (type.isOptional)
    inner = inner->mutable_optional_type()->mutable_elem_type();
  if (type.isSequence)
    inner = inner->mutable_sequence_type()->mutable_elem_type();
  onnx::TypeProto::Tensor &tensor = *inner->mutable_tensor_type();
  tensor.set_elem_type(std::to_underlying(type.element));
  if (type.hasAnyRank || type.shapes.size() != 1)
    return proto;
  onnx::TensorShapeProto &shape = *tensor.mutable_shape();
  for (const std::optional<Dim> &size : type.shapes.begin()->second)
    if (auto *dim = shape.add_dim(); size && size->isConstant())
      dim->set_dim_value(size->getConstantTerm());
  return proto;
}

DatumType onnx_lite::readType(const onnx::TypeProto &type) {
  DatumType result;
  const onnx::TypeProto *inner = &type;
  result.isOptional = inner->has_optional_type();
  if (result.isOptional)
    inner = &inner->optional_type().elem_type();
  result.isSequence = inner->has_sequence_type();
  if (result.isSequence)
    inner = &inner->sequence_type().elem_type();
  if (!inner->has_tensor_type())
    refuse("the type is not a tensor, a sequence of tensors or an optional");
  const onnx::TypeProto::Tensor &tensor = inner->tensor_type();
  result.element = toDType(tensor.elem_type());
  result.hasAnyRank = !tensor.has_shape();
  if (int64_t rank = tensor.shape().dim_size(); tensor.has_shape())
    result.shapes[rank].resize(rank);
  return result;
}

bool onnx_lite::hasBody(const onnx::OpSchema *schema) {
  return schema &&
         (schema->HasFunction() || schema->HasContextDependentFunction());
}

Results Importer::expand(Node::State &node) {
  const onnx::OpSchema &schema = *node.schema;
  // A body may exist only for opsets later than the operator's own.
  auto chooseVersion = [&](std::vector<int> versions) {
    llvm::sort(versions);
    auto next = llvm::upper_bound(versions, node.opset);
    return next == versions.begin() ? *next : *std::prev(next);
  };
  if (schema.HasFunction())
    return callFunction(
        *schema.GetFunction(chooseVersion(schema.function_opset_versions())),
        node, /*isBuiltIn=*/true);

  onnx::NodeProto resolved = node.proto;
  resolved.clear_attribute();
  for (const auto &[name, attribute] : node.attributes) {
    (*resolved.add_attribute() = *attribute.proto).set_name(name.str());
    // The body of SequenceMap is built from these types.
    for (const onnx::ValueInfoProto &output : attribute.proto->g().output())
      if (!output.type().has_tensor_type())
        refuse("output \"{0}\" of the graph \"{1}\" must declare a tensor type",
               output.name(), name);
  }

  std::vector<onnx::TypeProto> types;
  for (const Datum &input : node.inputs)
    types.push_back(input ? writeType(getType(input)) : onnx::TypeProto());
  onnx::FunctionProto &body = bodies.emplace_back();
  if (!schema.BuildContextDependentFunction(
          onnx::FunctionBodyBuildContextImpl(resolved, types), body,
          chooseVersion(schema.context_dependent_function_opset_versions())))
    refuse("ONNX defines no result for these operands and attributes");
  return callFunction(body, node, /*isBuiltIn=*/true);
}
