// The order of the code generator's passes.

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"
#include "onnx-lite/Codegen/Passes.h"

using namespace mlir;
using namespace mlir::onnx_lite;

void onnx_lite::buildKernelFormationPipeline(OpPassManager &pm, Tuning tuning) {
  OpPassManager &entry = pm.nest<func::FuncOp>();
  // These decide the weights' formats, so they come before weights are folded;
  // Winograd's products are packed like any others.
  if (tuning == Tuning::Full) {
    entry.addPass(createShareConcats());
    entry.addPass(createUseWinograd());
    entry.addPass(createPackOperands());
    entry.addPass(createCSEPass());
  }
  entry.addPass(createFuseStages({.fuse = tuning != Tuning::None}));
  if (tuning != Tuning::None)
    entry.addPass(createGroupStages());
  pm.addPass(createOutlineKernels());
  // Before tiling, so that equal layers are compiled once.
  pm.addPass(func::createDuplicateFunctionEliminationPass());
}

void onnx_lite::buildKernelCodegenPipeline(OpPassManager &pm, Tuning tuning) {
  pm.addPass(createChooseSchedules(
      {.tune = tuning != Tuning::None, .reorder = tuning == Tuning::Full}));
  OpPassManager &kernel = pm.nest<func::FuncOp>();
  kernel.addPass(createBufferizeKernelSignatures());
  kernel.addPass(createTileAndVectorize({.allowFma = tuning == Tuning::Full}));
  kernel.addPass(createLowerToLoops());
}
