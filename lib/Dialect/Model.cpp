// What a module says of its model: the entry function, attributes and nodes.

#include "onnx-lite/Dialect/Model.h"

#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::onnx_lite;

FailureOr<func::FuncOp> onnx_lite::findEntry(ModuleOp module) {
  auto entries = llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                        std::mem_fn(&func::FuncOp::isPublic));
  if (entries.size() != 1)
    return emitError(module.getLoc(), "a model has one public function, not ")
           << entries.size();
  func::FuncOp entry = entries.front();
  if (failed(verifyPassable(entry, entry.getArgumentTypes())) ||
      failed(verifyPassable(entry, entry.getResultTypes())))
    return failure();
  return entry;
}

Type onnx_lite::getDeclaredArgumentType(func::FuncOp entry, unsigned index) {
  auto declared = entry.getArgAttrOfType<TypeAttr>(index, kTypeAttr);
  return declared ? declared.getValue() : entry.getArgumentTypes()[index];
}

Type onnx_lite::getDeclaredResultType(func::FuncOp entry, unsigned index) {
  auto declared = entry.getResultAttrOfType<TypeAttr>(index, kTypeAttr);
  return declared ? declared.getValue() : entry.getResultTypes()[index];
}

std::string onnx_lite::getNodeNames(Location loc) {
  llvm::SetVector<StringRef> names;
  loc->walk([&](Location part) {
    if (auto named = dyn_cast<NameLoc>(part))
      names.insert(named.getName());
    return WalkResult::advance();
  });
  return llvm::join(names, ", ");
}

std::string onnx_lite::describeNodes(Location loc) {
  auto named = loc->findInstanceOf<NameLoc>();
  return named ? "node \"" + named.getName().str() + "\"" : "the model";
}
