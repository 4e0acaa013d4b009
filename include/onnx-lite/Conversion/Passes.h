// Conversions from onnx_lite to linalg, and from buffers to LLVM.

#ifndef ONNX_LITE_CONVERSION_PASSES_H
#define ONNX_LITE_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::onnx_lite {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "onnx-lite/Conversion/Passes.h.inc"

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_CONVERSION_PASSES_H
