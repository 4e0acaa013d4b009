// Adds a model's C interface to its LLVM module.

#ifndef ONNX_LITE_LIB_TARGET_INTERFACE_H
#define ONNX_LITE_LIB_TARGET_INTERFACE_H

#include "onnx-lite/Target/Emit.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::onnx_lite {

/// Defines the runtime's `Program` as `<name>_model`, and the exported
/// functions. `features` are those that the model checks the CPU for.
void addInterface(llvm::Module &module, const ModelInfo &model,
                  StringRef features);

/// The symbol of the runtime's function `callee`.
inline std::string getRuntimeSymbol(StringRef callee) {
  return ("onnx_lite_function_" + callee).str();
}

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_TARGET_INTERFACE_H
