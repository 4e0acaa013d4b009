// Reads constant weights of one byte each, for rewrites that their values
// allow.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_BYTESLICES_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_BYTESLICES_H

#include "mlir/IR/Value.h"

namespace mlir::onnx_lite {

/// For each position along one dimension, the elements there. All slices have
/// theirs in the same order.
using ByteSlices = std::vector<std::vector<int8_t>>;

/// Empty unless `tensor` is a constant, or a transpose of one.
ByteSlices readByteSlices(Value tensor, int64_t dim);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_BYTESLICES_H
