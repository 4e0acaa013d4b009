// Reads a tensor from a file of its own, as ONNX's test data has them.

#include "ModelFile.h"
#include "onnx-lite/Import/Import.h"

#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
using namespace mlir::onnx_lite;

llvm::Expected<ElementsAttr> onnx_lite::importTensor(StringRef path,
                                                     MLIRContext *context) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  onnx::TensorProto proto;
  if ((*file)->getBufferSize() > INT_MAX ||
      !proto.ParseFromArray((*file)->getBufferStart(),
                            static_cast<int>((*file)->getBufferSize())))
    return llvm::createStringError("this is not an ONNX tensor");
  try {
    return takeElements(context, proto, path);
  } catch (const ImportError &error) {
    return llvm::createStringError(error.what());
  }
}
