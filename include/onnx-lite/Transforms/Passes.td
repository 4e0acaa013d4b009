// Graph rewrites on the onnx_lite dialect.

#ifndef ONNX_LITE_TRANSFORMS_PASSES_TD
#define ONNX_LITE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // ONNX_LITE_TRANSFORMS_PASSES_TD
