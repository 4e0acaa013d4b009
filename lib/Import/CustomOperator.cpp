// Imports a node as a call of the function that the user binds to it.

#include "Importer.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using Proto = onnx::AttributeProto;

static Attribute toParameter(Node &node, const Proto &proto) {
  OpBuilder &ops = node.builder().ops();
  auto readTensor = [&](const onnx::TensorProto &tensor) -> Attribute {
    return node.getState().importer.file.readElements(ops.getContext(), tensor);
  };
  switch (proto.type()) {
  case Proto::INT:
    return ops.getI64IntegerAttr(proto.i());
  case Proto::FLOAT:
    return ops.getF32FloatAttr(proto.f());
  case Proto::STRING:
    return ops.getStringAttr(proto.s());
  case Proto::INTS:
    return ops.getDenseI64ArrayAttr(llvm::to_vector(proto.ints()));
  case Proto::FLOATS:
    return ops.getDenseF32ArrayAttr(llvm::to_vector(proto.floats()));
  case Proto::STRINGS:
    return ops.getStrArrayAttr(llvm::to_vector_of<StringRef>(proto.strings()));
  case Proto::TENSOR:
    return readTensor(proto.t());
  case Proto::TENSORS:
    return ops.getArrayAttr(llvm::map_to_vector(proto.tensors(), readTensor));
  default:
    refuse("a custom operator cannot be given attribute \"{0}\", which is {1}",
           proto.name(), Proto::AttributeType_Name(proto.type()));
  }
}

Results onnx_lite::importCustomOperator(Node &node) {
  Node::State &state = node.getState();
  Results inputs;
  for (int64_t index : llvm::seq(node.numInputs()))
    inputs.push_back(node.hasInput(index)
                         ? node.anyInput(index)
                         : createNone(node.builder(), {DType::F32}));
  SmallVector<DatumType> types;
  for (int64_t index : llvm::seq(node.numOutputs())) {
    const onnx::TypeProto *declared = state.findDeclared(index);
    if (!declared && node.wantsOutput(index))
      refuse("the model must declare the type of \"{0}\"",
             state.proto.output(index));
    types.push_back(declared
                        ? readType(*declared)
                        : DatumType{.element = DType::F32, .isOptional = true});
  }
  SmallVector<NamedAttribute> parameters;
  for (auto &[name, attribute] : state.attributes) {
    if (name.empty())
      refuse("an attribute has no name");
    attribute.isRead = true;
    parameters.emplace_back(name, toParameter(node, *attribute.proto));
  }
  return createCall(node.builder(), node.opType(), inputs, types, parameters,
                    state.proto.domain());
}
