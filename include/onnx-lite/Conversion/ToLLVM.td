// Conversions from buffers, tasks and calls to the LLVM dialect.

#ifndef ONNX_LITE_CONVERSION_TO_LLVM_TD
#define ONNX_LITE_CONVERSION_TO_LLVM_TD

include "mlir/Pass/PassBase.td"

#endif // ONNX_LITE_CONVERSION_TO_LLVM_TD
