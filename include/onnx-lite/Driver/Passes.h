// Passes that need the whole compiler, or that set it up.

#ifndef ONNX_LITE_DRIVER_PASSES_H
#define ONNX_LITE_DRIVER_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::onnx_lite {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "onnx-lite/Driver/Passes.h.inc"

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DRIVER_PASSES_H
