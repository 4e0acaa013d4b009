// Ops that manage the entry function's buffers after bufferization.

#include "onnx-lite/Dialect/BufferOps.h"

using namespace mlir::onnx_lite;

void OnnxLiteDialect::registerBufferOps() {}
