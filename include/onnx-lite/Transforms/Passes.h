// Graph rewrites on the onnx_lite dialect.

#ifndef ONNX_LITE_TRANSFORMS_PASSES_H
#define ONNX_LITE_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::onnx_lite {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "onnx-lite/Transforms/Passes.h.inc"

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TRANSFORMS_PASSES_H
