// The onnx_lite dialect and its types, without its ops.

#ifndef ONNX_LITE_DIALECT_ONNXLITEDIALECT_H
#define ONNX_LITE_DIALECT_ONNXLITEDIALECT_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"

#include "onnx-lite/Dialect/OnnxLiteDialect.h.inc"
#include "onnx-lite/Dialect/OnnxLiteEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "onnx-lite/Dialect/OnnxLiteTypes.h.inc"

namespace mlir::onnx_lite {

/// The highest rank that a model's tensors may have.
constexpr int64_t kMaxRank = 16;

/// Whether values of `type` are descriptors whose rank is known only at run
/// time: sequences, optionals and unranked tensors.
bool isBoxed(Type type);

/// Checks that the descriptors of the C interface can hold each of `types`.
LogicalResult verifyPassable(Operation *op, TypeRange types);

/// The signless type that holds an element of `type` in memory: bool and the
/// types narrower than 16 bits are i8, and strings are i64.
Type getStorageType(Type type);

/// The number of bytes that an element of `type` takes in memory.
int64_t getElementBytes(Type type);

/// Converts between element types and the codes of ONNX's TensorProto.DataType.
/// A type or code with no counterpart gives 0 or null.
int32_t getOnnxType(Type type);
Type getTypeFromOnnx(MLIRContext *context, int32_t code);

/// The code of the elements in a tensor, a buffer, a sequence or an optional.
int32_t getOnnxElementType(Type type);

/// The arithmetic by which `combiner` joins two elements of `type`.
arith::AtomicRMWKind getArithKind(Combiner combiner, Type type,
                                  bool isUnsigned);

/// Erases the ops in `root` that nothing needs, whole chains at a time.
void eraseDeadOps(Operation *root);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_ONNXLITEDIALECT_H
