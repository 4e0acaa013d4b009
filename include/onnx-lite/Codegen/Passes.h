// Passes that turn linalg on tensors into kernels on buffers.

#ifndef ONNX_LITE_CODEGEN_PASSES_H
#define ONNX_LITE_CODEGEN_PASSES_H

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::onnx_lite {

/// How far the code generator goes.
enum class Tuning : uint8_t {
  /// One kernel of plain loops for each op.
  None,
  /// Fused and vectorized, but with the same rounding on every CPU.
  Exact,
  Full,
};

/// From linalg on tensors to launches of outlined kernels.
void buildKernelFormationPipeline(OpPassManager &pm, Tuning tuning);
/// From kernels on tensors to loops on buffers.
void buildKernelCodegenPipeline(OpPassManager &pm, Tuning tuning);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "onnx-lite/Codegen/Passes.h.inc"

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_CODEGEN_PASSES_H
