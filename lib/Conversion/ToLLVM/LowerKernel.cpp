// Makes a kernel callable by the runtime.
//
// The kernel itself takes bare pointers that do not alias. A function of its
// old name unpacks them from the runtime's array of words. That follows it in
// the module, which is how `generateCode` keeps the two together.

#include "DescriptorBuilder.h"
#include "LowerFunctions.h"

#include "onnx-lite/Dialect/BufferOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

LogicalResult onnx_lite::lowerKernel(func::FuncOp kernel,
                                     const LLVMTypeConverter &converter) {
  std::array tail = getTaskTypes(kernel.getContext());
  if (kernel.getArgumentTypes().take_back(tail.size()) != ArrayRef<Type>(tail))
    return kernel.emitOpError(
        "takes no range of tasks; dispatch the tasks first");
  DescriptorBuilder b(kernel.getLoc(), converter);
  Block &body = kernel.front();
  b.setInsertionPointToStart(&body);
  unsigned count = body.getNumArguments();
  Type word = b.getI64Type();
  auto add = [&](Type type) { return body.addArgument(type, b.getLoc()); };
  for (unsigned index : llvm::seq(count)) {
    Value argument = body.getArgument(index);
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type) {
      argument.replaceAllUsesWith(b.fromLLVM(add(word), argument.getType()));
      continue;
    }
    BufferParts parts{nullptr, add(b.pointerType)};
    // Nothing asks for the size of the scratch memory, which comes last.
    while (parts.sizes.size() < type.getNumDynamicDims())
      parts.sizes.push_back(index + 1 == count ? b.getWord(0) : add(word));
    argument.replaceAllUsesWith(b.pack(type, parts));
  }
  body.eraseArguments(0, count);
  kernel.removeArgAttrsAttr();
  kernel.setType(b.getFunctionType(body.getArgumentTypes(), {}));
  for (BlockArgument argument : body.getArguments())
    if (argument.getType() == b.pointerType)
      kernel.setArgAttr(argument.getArgNumber(),
                        LLVM::LLVMDialect::getNoAliasAttrName(),
                        b.getUnitAttr());

  b.setInsertionPointAfter(kernel);
  auto unpacker = func::FuncOp::create(
      b, kernel.getName(),
      b.getFunctionType({b.pointerType, word, word, b.pointerType}, {}));
  unpacker->setDiscardableAttrs(kernel->getDiscardableAttrDictionary());
  kernel.setName((kernel.getName() + ".tasks").str());
  kernel->setAttr("llvm.linkage",
                  b.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
  b.setInsertionPointToStart(unpacker.addEntryBlock());
  ValueRange passed = unpacker.getArguments().drop_front();
  SmallVector<Value> operands;
  for (Type type : kernel.getArgumentTypes().drop_back(passed.size()))
    operands.push_back(b.load(type, unpacker.getArgument(0),
                              std::ssize(operands) * sizeof(int64_t)));
  llvm::append_range(operands, passed);
  func::CallOp::create(b, kernel, operands);
  func::ReturnOp::create(b);
  return success();
}
