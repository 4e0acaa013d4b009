// Passes that turn linalg on tensors into kernels on buffers.

#ifndef ONNX_LITE_CODEGEN_PASSES_TD
#define ONNX_LITE_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"
include "onnx-lite/Codegen/Memory.td"

#endif // ONNX_LITE_CODEGEN_PASSES_TD
