// Text for the importer's messages.

#include "ImportError.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::onnx_lite;

ImportError onnx_lite::locate(const ImportError &error, StringRef label) {
  ImportError located(error.kind,
                      ((error.isLocated ? "" : label) + error.what()).str());
  located.isLocated = true;
  return located;
}

std::string onnx_lite::toString(ArrayRef<Dim> shape) {
  auto sizes = llvm::map_range(shape, [](const Dim &dim) { return dim.str(); });
  return "[" + llvm::join(sizes, ", ") + "]";
}
