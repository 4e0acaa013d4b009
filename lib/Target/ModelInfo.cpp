// Reads what the C interface says of a model from its entry function.

#include "onnx-lite/Target/ModelInfo.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Runtime/Program.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace mlir::onnx_lite;
namespace runtime = ::onnx_lite::runtime;

std::string mlir::onnx_lite::toIdentifier(StringRef text) {
  std::string name = text.empty() || llvm::isDigit(text[0]) ? "_" : "";
  for (char c : text)
    name += llvm::isAlnum(c) ? c : '_';
  return name;
}

std::string ModelInfo::Operator::getSymbol() const {
  return toIdentifier(("onnx_lite_op_" + domain + "_" + type).str());
}

bool ModelInfo::Port::isStaticTensor() const {
  return !isSequence && !isOptional && onnxType != ONNX_LITE_STRING && shape &&
         !llvm::is_contained(*shape, -1);
}

int64_t ModelInfo::getWorkspaceBytes() const {
  return runtime::getStateBytes(std::ssize(inputs) + std::ssize(outputs),
                                std::ssize(operators)) +
         arenaBytes;
}

int64_t ModelInfo::getThreadBytes() const {
  return scratchBytes + runtime::kWorkerBytes;
}

/// `name` serves if `attrs` has none.
static ModelInfo::Port describePort(Type type, DictionaryAttr attrs,
                                    const Twine &name) {
  ModelInfo::Port port{.name = name.str(),
                       .onnxType = getOnnxElementType(type)};
  if (auto optional = dyn_cast<OptionalType>(type)) {
    port.isOptional = true;
    type = optional.getValueType();
  }
  if (auto sequence = dyn_cast<SequenceType>(type)) {
    port.isSequence = true;
    type = sequence.getElementType();
  }
  if (auto shaped = dyn_cast<ShapedType>(type); shaped && shaped.hasRank()) {
    port.shape = llvm::map_to_vector(shaped.getShape(), [](int64_t size) {
      return std::max<int64_t>(size, -1);
    });
    port.dimNames.resize(shaped.getRank());
  }
  if (!attrs)
    return port;
  if (auto given = attrs.getAs<StringAttr>(kNameAttr))
    port.name = given.str();
  if (auto names = attrs.getAs<ArrayAttr>(kDimsAttr))
    for (auto [dimName, attr] : llvm::zip(port.dimNames, names))
      if (auto text = dyn_cast<StringAttr>(attr))
        dimName = text;
  return port;
}

static void addCall(ModelInfo &model, CallOp op) {
  ModelInfo::Call call{describeNodes(op.getLoc()),
                       op.getCallee(),
                       std::nullopt,
                       op.getNumOperands(),
                       {},
                       op.getParametersAttr()};
  if (std::optional<StringRef> domain = op.getDomain()) {
    ModelInfo::Operator custom{*domain, op.getCallee()};
    call.operatorIndex =
        llvm::find(model.operators, custom) - model.operators.begin();
    if (call.operatorIndex == std::ssize(model.operators))
      model.operators.push_back(custom);
  }
  for (OpResult result : op->getResults()) {
    call.outputs.push_back(describePort(result.getType(), nullptr, ""));
    call.outputs.back().onnxType =
        op.getOnnxElementType(op.getNumOperands() + result.getResultNumber());
  }
  model.calls.push_back(call);
  model.usesHeap = true;
}

static void addLaunch(ModelInfo &model, DispatchOp op) {
  auto schedule = op->getAttrOfType<StringAttr>(kScheduleAttr);
  auto flops = op->getAttrOfType<IntegerAttr>(kFlopsAttr);
  model.launches.push_back({op.getKernel(), getNodeNames(op.getLoc()),
                            schedule ? schedule.getValue() : "",
                            flops ? flops.getInt() : 0});
  std::optional<int64_t> scratch = getConstantIntValue(op.getScratch());
  model.scratchBytes = std::max(model.scratchBytes, scratch.value_or(0));
  model.usesHeap |= !scratch;
  model.isParallel |= !isConstantIntValue(op.getTasks(), 1);
}

FailureOr<ModelInfo> ModelInfo::read(ModuleOp module) {
  FailureOr<func::FuncOp> entry = findEntry(module);
  if (failed(entry))
    return failure();
  ModelInfo model{entry->getName().str()};
  model.operatorCounts =
      module->getAttrOfType<DictionaryAttr>(kOperatorCountsAttr);
  if (auto bytes = module->getAttrOfType<IntegerAttr>(kArenaBytesAttr))
    model.arenaBytes = bytes.getInt();
  std::map<int64_t, ElementsAttr> weights;
  entry->walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](CallOp call) { addCall(model, call); })
        .Case([&](DispatchOp dispatch) { addLaunch(model, dispatch); })
        .Case([&](AllocOp alloc) {
          model.usesHeap |= !alloc.getOffset() && !alloc.getOutput();
        })
        .Case([&](UniqueOp unique) { model.usesHeap |= !unique.getOutput(); })
        .Case([&](WeightOp weight) {
          if (weight.getOffset() && weight.getType().getNumElements() != 0)
            weights[weight.getOffsetAttr().getInt()] = weight.getValue();
        });
  });
  auto addWeight = [&](int64_t offset, ElementsAttr value) {
    model.weights.push_back({offset, value});
    model.weightsBytes =
        offset + runtime::alignUp(getStaticBytes(value.getShapedType()));
    return offset;
  };
  for (auto [offset, value] : weights)
    addWeight(offset, value);

  for (unsigned index : llvm::seq(entry->getNumArguments())) {
    Type type = getDeclaredArgumentType(*entry, index);
    model.inputs.push_back(describePort(type, entry->getArgAttrDict(index),
                                        "input" + Twine(index)));
    if (auto value =
            entry->getArgAttrOfType<ElementsAttr>(index, kDefaultAttr)) {
      if (value.getType() != type)
        return entry->emitOpError("has a default of another type for ") << type;
      model.inputs.back().defaultOffset = addWeight(model.weightsBytes, value);
    }
  }
  for (unsigned index : llvm::seq(entry->getNumResults()))
    model.outputs.push_back(describePort(getDeclaredResultType(*entry, index),
                                         entry->getResultAttrDict(index),
                                         "output" + Twine(index)));
  for (const Port &port : llvm::concat<Port>(model.inputs, model.outputs))
    model.usesHeap |= !port.isStaticTensor();
  return model;
}
