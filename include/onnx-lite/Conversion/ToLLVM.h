// The pipeline that takes a module on buffers to the LLVM dialect.

#ifndef ONNX_LITE_CONVERSION_TOLLVM_H
#define ONNX_LITE_CONVERSION_TOLLVM_H

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

namespace mlir::onnx_lite {

struct ToLLVMOptions : PassPipelineOptions<ToLLVMOptions> {
  Option<bool> singleThreaded{
      *this, "single-threaded",
      llvm::cl::desc("Run every task on the calling thread")};
  Option<bool> profile{*this, "profile", llvm::cl::desc("Time each launch")};
};

/// Lowers a module whose memory is planned. The result calls the runtime, and
/// has the attributes from which `ModelInfo` is read. Its name as a pipeline is
/// `convert-onnx-lite-to-llvm`.
void buildToLLVMPipeline(OpPassManager &manager, const ToLLVMOptions &options);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_CONVERSION_TOLLVM_H
