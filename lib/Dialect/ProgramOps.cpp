// Verifiers of the ops that call kernels and outside functions.

#include "onnx-lite/Dialect/ProgramOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::onnx_lite;

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/ProgramOps.cpp.inc"

void OnnxLiteDialect::registerProgramOps() {
  addOperations<
#define GET_OP_LIST
#include "onnx-lite/Dialect/ProgramOps.cpp.inc"
      >();
}

int32_t CallOp::getOnnxElementType(size_t index) {
  if (std::optional<ArrayRef<int32_t>> codes = getOnnxTypes())
    return (*codes)[index];
  return onnx_lite::getOnnxElementType(
      index < getNumOperands() ? getOperand(index).getType()
                               : getResult(index - getNumOperands()).getType());
}

LogicalResult CallOp::verify() {
  if (failed(verifyPassable(*this, getOperandTypes())) ||
      failed(verifyPassable(*this, getResultTypes())))
    return failure();
  size_t count = getNumOperands() + getNumResults();
  if (getOnnxTypes() && getOnnxTypes()->size() != count)
    return emitOpError("needs ") << count << " onnx_types";
  for (size_t index : llvm::seq(count))
    if (getOnnxElementType(index) == 0)
      return emitOpError("passes a type that ONNX does not have");
  return success();
}

/// Kernels are bufferized before the entry function is.
static Type asTensor(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer
             ? RankedTensorType::get(buffer.getShape(), buffer.getElementType())
             : type;
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getKernelAttr());
  if (!kernel || kernel.isExternal())
    return emitOpError() << "names no function with a body: "
                         << getKernelAttr();
  if (!llvm::equal(llvm::map_range(kernel.getArgumentTypes(), asTensor),
                   getOperandTypes()))
    return emitOpError() << "passes " << getOperandTypes() << ", but "
                         << getKernelAttr() << " takes "
                         << kernel.getArgumentTypes();
  return success();
}
