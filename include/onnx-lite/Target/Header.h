// Writes the C header that declares a compiled model.

#ifndef ONNX_LITE_TARGET_HEADER_H
#define ONNX_LITE_TARGET_HEADER_H

#include "onnx-lite/Target/ModelInfo.h"

namespace mlir::onnx_lite {

/// The header is C99 and includes only standard headers.
void writeHeader(const ModelInfo &model, llvm::raw_ostream &out);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TARGET_HEADER_H
