// The compiler's phases, each as a pipeline of passes.

#ifndef ONNX_LITE_DRIVER_PIPELINES_H
#define ONNX_LITE_DRIVER_PIPELINES_H

#include "onnx-lite/Codegen/Passes.h"

namespace mlir::onnx_lite {

struct Pipeline {
  StringLiteral name, description;
  void (*build)(OpPassManager &, Tuning);
};

/// In the order in which they run.
extern const Pipeline kToLinalg, kToKernels, kToVectors, kToBuffers, kToLLVM;

void registerPipelines();

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DRIVER_PIPELINES_H
