// Passes that give the entry function's tensors their memory.

#ifndef ONNX_LITE_CODEGEN_MEMORY_TD
#define ONNX_LITE_CODEGEN_MEMORY_TD

include "mlir/Pass/PassBase.td"

#endif // ONNX_LITE_CODEGEN_MEMORY_TD
