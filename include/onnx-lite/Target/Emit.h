// Turns a module in the LLVM dialect into machine code, and links that.

#ifndef ONNX_LITE_TARGET_EMIT_H
#define ONNX_LITE_TARGET_EMIT_H

#include "onnx-lite/Target/Cpu.h"
#include "onnx-lite/Target/ModelInfo.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::onnx_lite {

enum class CodeFormat : uint8_t { LLVM, Assembly, Object };

/// Generates code for `module`, which is left empty. Objects come in several
/// parts, which are compiled in parallel. The first part also gets the C
/// interface of `model`, if there is one.
llvm::Expected<std::vector<std::string>>
generateCode(ModuleOp module, const Cpu &cpu, const ModelInfo *model,
             CodeFormat format, bool optimize);

/// Links objects with the model's weights and what they need of the runtime.
/// Only the symbols of the C interface are left visible.
llvm::Error link(ArrayRef<std::string> objects, const ModelInfo &model,
                 const Cpu &cpu, bool isShared, raw_ostream &out);

/// Writes the weights, freeing each, and then their checksum, which it returns.
uint64_t writeWeightsFile(const ModelInfo &model, raw_ostream &out);

/// The runtime's archive for `cpu`'s architecture.
llvm::MemoryBufferRef getRuntimeArchive(const Cpu &cpu);

/// Writes C99 that includes only standard headers.
void writeHeader(const ModelInfo &model, raw_ostream &out);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TARGET_EMIT_H
