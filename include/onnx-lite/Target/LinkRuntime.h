// Completes a model's LLVM module with the runtime and the C interface.

#ifndef ONNX_LITE_TARGET_LINKRUNTIME_H
#define ONNX_LITE_TARGET_LINKRUNTIME_H

#include "onnx-lite/Target/Cpu.h"
#include "onnx-lite/Target/ModelInfo.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace mlir::onnx_lite {

/// A file that holds the weights area and then the 8 bytes of `checksum`, in
/// little-endian order, by which a context tells that it belongs to the code.
struct WeightsFile {
  /// Without a folder: it is looked for beside the program or library.
  std::string name;
  uint64_t checksum = 0;
};

/// Adds the `OnnxLiteModel` and the parts of the runtime that `module` needs,
/// and makes every symbol internal that is not in the C interface. `module`
/// must have its triple and data layout.
///
/// Call this between the optimizer and the code generator. The runtime is
/// optimized already, and its functions keep the architecture's baseline
/// instructions, so that they can report a CPU that lacks the model's.
llvm::Error linkRuntime(llvm::Module &module, const ModelInfo &model,
                        const Cpu &cpu,
                        const std::optional<WeightsFile> &weightsFile = {});

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TARGET_LINKRUNTIME_H
