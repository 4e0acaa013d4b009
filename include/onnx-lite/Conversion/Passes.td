// Conversions from onnx_lite to linalg, and from buffers to LLVM.

#ifndef ONNX_LITE_CONVERSION_PASSES_TD
#define ONNX_LITE_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"
include "onnx-lite/Conversion/ToLLVM.td"

#endif // ONNX_LITE_CONVERSION_PASSES_TD
