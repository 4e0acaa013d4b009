// Ops that create, rearrange, index, reduce and contract tensors.

#ifndef ONNX_LITE_DIALECT_TENSOROPS_H
#define ONNX_LITE_DIALECT_TENSOROPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/TensorOps.h.inc"

namespace mlir::onnx_lite {
/// `tensor` before any reshapes.
Value skipReshapes(Value tensor);
} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_TENSOROPS_H
