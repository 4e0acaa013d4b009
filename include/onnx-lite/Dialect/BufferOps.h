// Ops that manage the entry function's buffers after bufferization.

#ifndef ONNX_LITE_DIALECT_BUFFEROPS_H
#define ONNX_LITE_DIALECT_BUFFEROPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/BufferOps.h.inc"

namespace mlir::onnx_lite {

/// Whether values of `type` hold a reference to memory.
bool isCounted(Type type);

/// What a dispatched kernel takes after its arguments: the first task, the end
/// of the range, and the scratch memory.
std::array<Type, 3> getTaskTypes(MLIRContext *context);

/// The buffer of which `value` is a view, or else `value`.
Value getViewedBuffer(Value value);

/// One of a buffer's sizes, taken from the op that defines it if possible.
Value getSize(OpBuilder &builder, Location loc, Value buffer, int64_t dim);

/// The sizes of the dynamic dimensions of `type`, read from the buffer `like`.
SmallVector<Value> getDynamicSizes(OpBuilder &builder, Location loc,
                                   MemRefType type, Value like);

/// The bytes in a buffer's static dimensions, saturating at the largest int64.
int64_t getStaticBytes(ShapedType type);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_BUFFEROPS_H
