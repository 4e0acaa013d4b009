// Ops that compute each element from the operands' elements at its position.

#ifndef ONNX_LITE_DIALECT_ELEMENTWISEOPS_H
#define ONNX_LITE_DIALECT_ELEMENTWISEOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/ElementwiseOps.h.inc"

#endif // ONNX_LITE_DIALECT_ELEMENTWISEOPS_H
