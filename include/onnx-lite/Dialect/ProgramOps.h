// Ops by which a model's entry function calls kernels and outside functions.

#ifndef ONNX_LITE_DIALECT_PROGRAMOPS_H
#define ONNX_LITE_DIALECT_PROGRAMOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/ProgramOps.h.inc"

#endif // ONNX_LITE_DIALECT_PROGRAMOPS_H
