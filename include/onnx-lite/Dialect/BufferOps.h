// Ops that manage the entry function's buffers after bufferization.

#ifndef ONNX_LITE_DIALECT_BUFFEROPS_H
#define ONNX_LITE_DIALECT_BUFFEROPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/BufferOps.h.inc"

#endif // ONNX_LITE_DIALECT_BUFFEROPS_H
