// The onnx_lite dialect and its types, without its ops.

#ifndef ONNX_LITE_DIALECT_ONNXLITEDIALECT_H
#define ONNX_LITE_DIALECT_ONNXLITEDIALECT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"

#include "onnx-lite/Dialect/OnnxLiteDialect.h.inc"
#include "onnx-lite/Dialect/OnnxLiteEnums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "onnx-lite/Dialect/OnnxLiteTypes.h.inc"

namespace mlir::onnx_lite {

/// On the entry function's arguments and results: the name in the model.
constexpr llvm::StringLiteral kNameAttr = "onnx_lite.name";
/// On the same: one string for each dimension, empty if it has no name. Inputs'
/// dimensions that share a name are checked to be equal on each call.
constexpr llvm::StringLiteral kDimsAttr = "onnx_lite.dims";
/// On the same, once lowering has erased signedness: the type that users see.
constexpr llvm::StringLiteral kTypeAttr = "onnx_lite.type";
/// On an argument that the caller may leave out: its default, as elements.
constexpr llvm::StringLiteral kDefaultAttr = "onnx_lite.default";

/// On the module: how many nodes of each operator the model's graph has.
constexpr llvm::StringLiteral kOperatorCountsAttr = "onnx_lite.operators";

/// The highest rank that a model's tensors may have.
constexpr int64_t kMaxRank = 16;

/// Whether values of `type` are descriptors whose rank is known only at run
/// time: sequences, optionals and unranked tensors.
bool isBoxed(Type type);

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

/// Erases the ops in `root` that nothing needs, whole chains at a time.
void eraseDeadOps(Operation *root);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_ONNXLITEDIALECT_H
