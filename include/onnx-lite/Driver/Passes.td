// Passes that need the whole compiler, or that set it up.

#ifndef ONNX_LITE_DRIVER_PASSES_TD
#define ONNX_LITE_DRIVER_PASSES_TD

include "mlir/Pass/PassBase.td"

def AttachCpuPass : Pass<"onnx-lite-attach-cpu", "::mlir::ModuleOp"> {
  let summary = "Record the CPU that later passes compile for";
  let description = [{
    Describes the CPU in the module's attribute `onnx_lite.cpu`. Without that
    attribute, passes compile for the machine that they run on.
  }];
  let options = [
    Option<"triple", "mtriple", "std::string", "", "The target triple">,
    Option<"cpuName", "mcpu", "std::string", "", "The CPU's name in LLVM">,
    Option<"features", "mattr", "std::string", "", "Features to add or remove">
  ];
}

def FoldWeightsPass : Pass<"onnx-lite-fold-weights", "::mlir::ModuleOp"> {
  let summary = "Runs the kernels whose inputs are all constants";
  let description = [{
    Those kernels are compiled for this machine, with no fused multiply-add and
    no reordered sums, and their launches become constants. A result that is far
    larger than its inputs is left to be computed when the model runs.
  }];
}

#endif // ONNX_LITE_DRIVER_PASSES_TD
