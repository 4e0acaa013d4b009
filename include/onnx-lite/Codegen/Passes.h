// Passes that turn linalg on tensors into kernels on buffers.

#ifndef ONNX_LITE_CODEGEN_PASSES_H
#define ONNX_LITE_CODEGEN_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::onnx_lite {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "onnx-lite/Codegen/Passes.h.inc"

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_CODEGEN_PASSES_H
