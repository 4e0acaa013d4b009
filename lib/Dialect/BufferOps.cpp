// Ops that manage the entry function's buffers after bufferization.

#include "onnx-lite/Dialect/BufferOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::onnx_lite;

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/BufferOps.cpp.inc"

void OnnxLiteDialect::registerBufferOps() {
  addOperations<
#define GET_OP_LIST
#include "onnx-lite/Dialect/BufferOps.cpp.inc"
      >();
}

FailureOr<func::FuncOp> onnx_lite::findEntry(ModuleOp module) {
  auto entries = llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                        std::mem_fn(&func::FuncOp::isPublic));
  if (entries.size() != 1)
    return emitError(module.getLoc(), "a model has one public function, not ")
           << entries.size();
  return entries.front();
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

bool onnx_lite::isCounted(Type type) {
  return isa<MemRefType>(type) || isBoxed(type);
}

Value onnx_lite::getViewedBuffer(Value value) {
  while (auto view = value.getDefiningOp<ViewOp>())
    value = view->getOperand(0);
  return value;
}

int64_t onnx_lite::getStaticBytes(ShapedType type) {
  uint64_t bytes = getElementBytes(type.getElementType());
  for (int64_t size : type.getShape())
    if (ShapedType::isStatic(size))
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX));
}

static LogicalResult verifySizes(Operation *op, MemRefType type, size_t count) {
  if (type.getNumDynamicDims() != count || !type.getLayout().isIdentity())
    return op->emitOpError("needs a plain layout and a size for each dynamic "
                           "dimension, but has ")
           << count << " for " << type;
  return success();
}

LogicalResult AllocOp::verify() {
  if (getOffset() && !getSizes().empty())
    return emitOpError("has run-time sizes, so it cannot be in the arena");
  return verifySizes(*this, getType(), getSizes().size());
}

LogicalResult ViewOp::verify() {
  return verifySizes(*this, getType(), getSizes().size());
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  // The range of tasks, and the scratch memory.
  constexpr size_t kAddedArguments = 3;
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel ||
      kernel.getNumArguments() != getArguments().size() + kAddedArguments ||
      !llvm::equal(kernel.getArgumentTypes().drop_back(kAddedArguments),
                   getArguments().getTypes()))
    return emitOpError("has arguments that do not suit ") << getKernelAttr();
  return success();
}
