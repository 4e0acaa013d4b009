// Adds a model's C interface to its LLVM module.
//
// The constants here list the fields of the structs in Runtime/Interface.h and
// Runtime/Program.h in order, and so have their layout.

#include "Interface.h"

#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Runtime/Program.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::onnx_lite;
using llvm::Constant;
using llvm::GlobalValue;
using llvm::GlobalVariable;
using ::onnx_lite::runtime::CallSite;
using ::onnx_lite::runtime::Program;

namespace {
class InterfaceBuilder {
public:
  InterfaceBuilder(llvm::Module &module, const ModelInfo &model,
                   StringRef features)
      : module(module), model(model), features(features),
        b(module.getContext()) {}

  void build();

private:
  Constant *i32(int32_t value) { return b.getInt32(value); }
  Constant *i64(int64_t value) { return b.getInt64(value); }
  Constant *null() { return Constant::getNullValue(b.getPtrTy()); }
  Constant *join(ArrayRef<Constant *> fields) {
    return llvm::ConstantStruct::getAnon(module.getContext(), fields);
  }
  template <typename Struct>
  Constant *record(ArrayRef<Constant *> fields) {
    Constant *result = join(fields);
    assert(module.getDataLayout().getTypeAllocSize(result->getType()) ==
               sizeof(Struct) &&
           "a field is missing");
    return result;
  }
  /// A pointer to `value`.
  Constant *store(Constant *value);
  /// A pointer to what `convert` makes of each item.
  Constant *list(auto &&items, auto convert) {
    return store(
        join(llvm::to_vector_of<Constant *>(llvm::map_range(items, convert))));
  }
  /// Equal texts have equal pointers.
  Constant *text(StringRef value);
  /// A symbol of the runtime, or of another part of the model.
  Constant *declare(const Twine &name);

  Constant *describe(const ModelInfo::Port &port);
  Constant *describe(const ModelInfo::Call &call);
  Constant *describe(const ModelInfo::Operator &custom);
  Constant *describeValue(int32_t kind, int32_t type, Constant *data,
                          ArrayRef<int64_t> shape);
  Constant *describeParameter(Attribute attr);
  Constant *describeModel(Constant *program);
  /// Exports a function that passes its arguments, and `extra`, to the runtime.
  Constant *forward(StringRef name, llvm::Type *result, unsigned numArguments,
                    Constant *extra = nullptr);

  llvm::Module &module;
  const ModelInfo &model;
  StringRef features;
  llvm::IRBuilder<> b;
  llvm::StringMap<Constant *> texts;
};
} // namespace

Constant *InterfaceBuilder::store(Constant *value) {
  auto *global =
      new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                         GlobalValue::PrivateLinkage, value);
  global->setAlignment(llvm::Align(alignof(int64_t)));
  return global;
}

Constant *InterfaceBuilder::text(StringRef value) {
  Constant *&pointer = texts[value];
  if (!pointer)
    pointer =
        store(llvm::ConstantDataArray::getString(module.getContext(), value));
  return pointer;
}

Constant *InterfaceBuilder::declare(const Twine &name) {
  if (GlobalValue *known = module.getNamedValue(name.str()))
    return known;
  auto *global =
      new GlobalVariable(module, b.getInt8Ty(), /*isConstant=*/true,
                         GlobalValue::ExternalLinkage, nullptr, name);
  global->setVisibility(GlobalValue::HiddenVisibility);
  return global;
}

Constant *InterfaceBuilder::describe(const ModelInfo::Port &port) {
  return record<OnnxLitePort>(
      {text(port.name),
       i32(port.isSequence ? ONNX_LITE_SEQUENCE : ONNX_LITE_TENSOR),
       i32(port.onnxType), i32(port.isOptional),
       i32(port.defaultOffset.has_value()),
       i64(port.shape ? std::ssize(*port.shape) : -1),
       port.shape ? list(*port.shape, [&](int64_t size) { return i64(size); })
                  : null(),
       list(port.dimNames, [&](StringRef name) { return text(name); })});
}

Constant *InterfaceBuilder::describeValue(int32_t kind, int32_t type,
                                          Constant *data,
                                          ArrayRef<int64_t> shape) {
  SmallVector<int64_t> sizes(shape);
  sizes.resize(ONNX_LITE_MAX_RANK);
  return record<OnnxLiteValue>(
      {i32(kind), i32(type), data, i64(std::ssize(shape)),
       llvm::ConstantDataArray::get(module.getContext(), sizes), i64(0),
       null()});
}

Constant *InterfaceBuilder::describeParameter(Attribute attr) {
  auto tensor = [&](int32_t type, Constant *data,
                    ArrayRef<int64_t> shape = {}) {
    return describeValue(ONNX_LITE_TENSOR, type, data, shape);
  };
  auto bytes = [&](ArrayRef<char> data) {
    return text({data.data(), data.size()});
  };
  auto string = [&](Attribute item) {
    StringRef value = cast<StringAttr>(item);
    return store(record<OnnxLiteString>({text(value), i64(std::ssize(value))}));
  };
  return TypeSwitch<Attribute, Constant *>(attr)
      .Case([&](IntegerAttr number) {
        return tensor(ONNX_LITE_INT64,
                      store(i64(isa<BoolAttr>(number)
                                    ? number.getValue().getBoolValue()
                                    : number.getValue().getSExtValue())));
      })
      .Case([&](FloatAttr number) {
        return tensor(getOnnxType(number.getType()),
                      store(llvm::ConstantFP::get(module.getContext(),
                                                  number.getValue())));
      })
      .Case([&](StringAttr) {
        return tensor(ONNX_LITE_STRING, store(string(attr)));
      })
      .Case([&](DenseArrayAttr array) {
        return tensor(getOnnxType(array.getElementType()),
                      bytes(array.getRawData()), array.size());
      })
      .Case([&](ArrayAttr items) {
        int64_t count = std::ssize(items);
        if (llvm::all_of(items, llvm::IsaPred<StringAttr>))
          return tensor(ONNX_LITE_STRING, list(items, string), count);
        return describeValue(
            ONNX_LITE_SEQUENCE, ONNX_LITE_UNDEFINED,
            list(items,
                 [&](Attribute item) { return describeParameter(item); }),
            count);
      })
      .Case<DenseElementsAttr, DenseResourceElementsAttr>(
          [&](ElementsAttr elements) {
            SmallVector<char> storage;
            return tensor(getOnnxType(elements.getElementType()),
                          bytes(getBytes(elements, storage)),
                          elements.getShapedType().getShape());
          })
      .Default([&](Attribute) {
        return describeValue(ONNX_LITE_NONE, ONNX_LITE_UNDEFINED, null(), {});
      });
}

Constant *InterfaceBuilder::describe(const ModelInfo::Call &call) {
  ArrayRef<NamedAttribute> parameters;
  if (call.parameters)
    parameters = call.parameters.getValue();
  StringRef domain =
      call.operatorIndex ? model.operators[*call.operatorIndex].domain : "";
  return record<CallSite>(
      {text(call.nodes), text(domain), text(call.callee), i64(call.numInputs),
       i64(std::ssize(call.outputs)), i64(std::ssize(parameters)),
       list(call.outputs, [&](const auto &port) { return describe(port); }),
       list(parameters,
            [&](NamedAttribute parameter) {
              return record<OnnxLiteAttribute>(
                  {text(parameter.getName()),
                   describeParameter(parameter.getValue())});
            }),
       call.operatorIndex ? null() : declare(getRuntimeSymbol(call.callee)),
       i64(call.operatorIndex.value_or(-1))});
}

Constant *InterfaceBuilder::describe(const ModelInfo::Operator &custom) {
  // Weak, since the function may instead be bound as a context is created.
  auto *function = cast<GlobalValue>(
      module
          .getOrInsertFunction(custom.getSymbol(), b.getInt32Ty(), b.getPtrTy())
          .getCallee());
  function->setLinkage(GlobalValue::ExternalWeakLinkage);
  return record<OnnxLiteBinding>(
      {text(custom.domain), text(custom.type), function, null()});
}

Constant *InterfaceBuilder::forward(StringRef name, llvm::Type *result,
                                    unsigned numArguments, Constant *extra) {
  auto getType = [&](size_t count) {
    return llvm::FunctionType::get(
        result, SmallVector<llvm::Type *>(count, b.getPtrTy()), false);
  };
  auto *function = llvm::Function::Create(getType(numArguments),
                                          GlobalValue::ExternalLinkage,
                                          model.name + "_" + name, module);
  b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  SmallVector<llvm::Value *> arguments(
      llvm::make_pointer_range(function->args()));
  if (extra)
    arguments.push_back(extra);
  llvm::CallInst *call = b.CreateCall(getType(arguments.size()),
                                      declare("onnx_lite_" + name), arguments);
  call->setTailCall();
  b.CreateRet(result->isVoidTy() ? nullptr : call);
  return function;
}

Constant *InterfaceBuilder::describeModel(Constant *program) {
  auto describeAll = [&](const auto &items) {
    return list(items, [&](const auto &item) { return describe(item); });
  };
  ArrayRef<ModelInfo::Launch> launches = model.launches;
  int64_t flops = llvm::sum_of(
      llvm::map_range(launches, std::mem_fn(&ModelInfo::Launch::flops)));
  if (!model.isProfiled)
    launches = {};
  SmallVector<std::string> counts;
  if (model.operatorCounts)
    for (NamedAttribute count : model.operatorCounts)
      if (auto number = dyn_cast<IntegerAttr>(count.getValue()))
        counts.push_back(llvm::formatv("{0} {1}", number.getInt(),
                                       count.getName().getValue()));
  bool embedsWeights = model.weightsBytes != 0 && !model.weightsFile;
  return record<OnnxLiteModel>(
      {i64(ONNX_LITE_INTERFACE_VERSION),
       text(model.name),
       i64(std::ssize(model.inputs)),
       describeAll(model.inputs),
       i64(std::ssize(model.outputs)),
       describeAll(model.outputs),
       i64(std::ssize(model.operators)),
       describeAll(model.operators),
       i64(std::ssize(launches)),
       list(launches,
            [&](const ModelInfo::Launch &launch) {
              return record<OnnxLiteLaunch>(
                  {text(launch.kernel), text(launch.nodes),
                   text(launch.schedule), i64(launch.flops)});
            }),
       i64(flops),
       text(llvm::join(counts, ", ")),
       text(features),
       i64(model.getWorkspaceBytes()),
       i64(model.getThreadBytes()),
       i64(model.weightsBytes),
       embedsWeights ? declare(model.getWeightsSymbol()) : text(""),
       model.weightsFile ? text(model.weightsFile->name) : null(),
       forward("create", b.getInt32Ty(), 3, program),
       forward("destroy", b.getVoidTy(), 1),
       forward("run", b.getInt32Ty(), 3),
       forward("error", b.getPtrTy(), 1),
       forward("take", b.getVoidTy(), 2),
       forward("release", b.getVoidTy(), 1),
       forward("recycle", b.getVoidTy(), 2)});
}

void InterfaceBuilder::build() {
  // The program holds `create`, which refers back to it.
  auto *placeholder = cast<GlobalVariable>(declare("program.placeholder"));
  auto linkIf = [&](bool isNeeded, StringRef name) {
    return isNeeded ? declare("onnx_lite_" + name) : null();
  };
  bool hasFile = model.weightsFile.has_value();
  Constant *fields = record<Program>(
      {describeModel(placeholder), declare(model.name + kEntrySuffix),
       i64(model.arenaBytes),
       list(model.inputs,
            [&](const auto &port) {
              return i64(port.defaultOffset.value_or(0));
            }),
       list(model.calls, [&](const auto &call) { return describe(call); }),
       linkIf(model.usesHeap || !model.isSingleThreaded, "heap"),
       linkIf(model.isParallel && !model.isSingleThreaded, "threading"),
       linkIf(hasFile, "map_weights"), linkIf(hasFile, "unmap_weights"),
       b.getInt64(hasFile ? model.weightsFile->checksum : 0)});
  // A program that links a shared library may hold a copy of an exported
  // variable, so the code itself uses a private name.
  auto *program = cast<GlobalVariable>(store(fields));
  placeholder->replaceAllUsesWith(program);
  placeholder->eraseFromParent();
  llvm::GlobalAlias::create(GlobalValue::ExternalLinkage, model.name + "_model",
                            program);
}

void mlir::onnx_lite::addInterface(llvm::Module &module, const ModelInfo &model,
                                   StringRef features) {
  InterfaceBuilder(module, model, features).build();
}
