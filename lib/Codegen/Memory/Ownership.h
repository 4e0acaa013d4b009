// Decides who holds each of the entry function's buffers, and until when.

#ifndef ONNX_LITE_LIB_CODEGEN_MEMORY_OWNERSHIP_H
#define ONNX_LITE_LIB_CODEGEN_MEMORY_OWNERSHIP_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::onnx_lite {

/// Balances the references in `entry`, which has no `retain` or `release` yet
/// and a `unique` before every update. Those that can be decided now become a
/// copy or nothing, and the buffers that are returned are marked as outputs.
void assignOwnership(func::FuncOp entry);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_MEMORY_OWNERSHIP_H
