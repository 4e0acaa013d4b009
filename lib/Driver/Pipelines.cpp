// The compiler's phases, each as a pipeline of passes.

#include "onnx-lite/Driver/Pipelines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"
#include "onnx-lite/Conversion/Passes.h"
#include "onnx-lite/Driver/Passes.h"
#include "onnx-lite/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::onnx_lite;

// Upstream's canonicalizer runs nowhere here. It would move sizes between types
// and operands, and so lose the proof that two of them are equal.

const Pipeline onnx_lite::kToLinalg{
    "onnx-lite-to-linalg", "Simplify the graph, and lower it to linalg",
    [](OpPassManager &pm, Tuning tuning) {
      if (tuning == Tuning::Full) {
        OpPassManager &entry = pm.nest<func::FuncOp>();
        entry.addPass(createCSEPass());
        // Before transposes of unit axes become reshapes, which hide a layout.
        entry.addPass(createPropagateTransposes());
        entry.addPass(createSimplify());
        entry.addPass(createCSEPass());
      }
      pm.addPass(createConvertToLinalg());
    }};

const Pipeline onnx_lite::kToKernels{
    "onnx-lite-to-kernels", "Form kernels, and run those on weights alone",
    [](OpPassManager &pm, Tuning tuning) {
      buildKernelFormationPipeline(pm, tuning);
      if (tuning == Tuning::Full)
        pm.addPass(createFoldWeightsPass());
    }};

const Pipeline onnx_lite::kToVectors{
    "onnx-lite-to-vectors",
    "Schedule, tile, vectorize and bufferize each kernel",
    buildKernelCodegenPipeline};

const Pipeline onnx_lite::kToBuffers{
    "onnx-lite-to-buffers",
    "Bufferize the entry, plan memory and dispatch tasks",
    [](OpPassManager &pm, Tuning) {
      pm.addPass(createBufferizeEntry());
      pm.addPass(createPlanMemory());
      pm.addPass(createDispatchTasks());
    }};

const Pipeline onnx_lite::kToLLVM{
    "onnx-lite-to-llvm", "Expand math functions, and convert to LLVM's dialect",
    [](OpPassManager &pm, Tuning tuning) {
      if (tuning == Tuning::Full) {
        OpPassManager &kernel = pm.nest<func::FuncOp>();
        kernel.addPass(createExpandMath());
        kernel.addPass(createInterleaveChains());
      }
      pm.addPass(createConvertToLLVM());
    }};

namespace {
struct Options : PassPipelineOptions<Options> {
  Option<bool> optimize{*this, "optimize", llvm::cl::init(true),
                        llvm::cl::desc("If false, do what -O0 does")};
};
} // namespace

void onnx_lite::registerPipelines() {
  for (const Pipeline *pipeline :
       {&kToLinalg, &kToKernels, &kToVectors, &kToBuffers, &kToLLVM})
    PassPipelineRegistration<Options>(
        pipeline->name, pipeline->description,
        [=](OpPassManager &pm, const Options &options) {
          pipeline->build(pm, options.optimize ? Tuning::Full : Tuning::None);
        });
}
