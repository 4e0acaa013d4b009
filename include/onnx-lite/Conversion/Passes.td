// Conversions from onnx_lite to linalg, and from buffers to LLVM.

#ifndef ONNX_LITE_CONVERSION_PASSES_TD
#define ONNX_LITE_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"


def ConvertToLinalg : Pass<"convert-onnx-lite-to-linalg", "::mlir::ModuleOp"> {
  let summary = "Lowers the dialect to linalg on tensors of storage types";
  let description = [{
    Each op that computes becomes a `linalg.generic` with one result. Its loops
    are the result's dimensions and then the reductions, and it writes into a
    `tensor.empty`, or into a `linalg.fill` of one if it reduces. Slices, pads
    and concatenations become ops of the `tensor` dialect. `constant`,
    `reshape`, `scatter`, `scan` and `call` remain.

    Signedness is erased, and bool becomes an `i8` that holds 0 or 1. Arguments,
    results, calls and scatters keep what they need of it in attributes. Floats
    of 16 bits are computed in `f32`. No input makes the scalar code trap or
    give poison.

    Afterwards `tensor.dim` reads only arguments and the results of calls and of
    control flow. Every other size is computed from those by `arith`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::onnx_lite::OnnxLiteDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def ExpandMath : Pass<"onnx-lite-expand-math", "::mlir::func::FuncOp"> {
  let summary = "Expands float32's math functions into arithmetic";
  let description = [{
    Replaces transcendental functions of scalars and vectors by polynomials that
    are accurate to a few units in the last place, and that treat infinities,
    NaN and signed zeros as C does. Functions that it leaves alone, and those of
    float64, become calls to libm.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
  ];
}

def ConvertToLLVM : Pass<"convert-onnx-lite-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Converts a module whose tasks are dispatched to LLVM's dialect";
  let description = [{
    Buffers, dispatches, calls and failed checks become calls of the runtime.
    The entry function and the kernels get the signatures that it expects.
    If the module has `onnx_lite.profile`, each dispatch is timed.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::onnx_lite::OnnxLiteDialect", "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect", "::mlir::vector::VectorDialect"
  ];
}

#endif // ONNX_LITE_CONVERSION_PASSES_TD
