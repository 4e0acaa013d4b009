// Ops that manage the entry function's buffers after bufferization.

#ifndef ONNX_LITE_BUFFER_OPS_TD
#define ONNX_LITE_BUFFER_OPS_TD

include "onnx-lite/Dialect/OnnxLiteDialect.td"

#endif // ONNX_LITE_BUFFER_OPS_TD
