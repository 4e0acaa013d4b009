// Passes that give the entry function's tensors their memory.

#ifndef ONNX_LITE_CODEGEN_MEMORY_TD
#define ONNX_LITE_CODEGEN_MEMORY_TD

include "mlir/Pass/PassBase.td"

def BufferizeEntry : Pass<"onnx-lite-bufferize-entry", "::mlir::ModuleOp"> {
  let summary = "Turns the entry's tensors into buffers and launches into calls";
  let description = [{
    The kernels must take buffers already. Reshapes become views, and each
    buffer is released after its last use. A launch updates its output in place
    if nothing else can read that: where this is not known, as for a value that
    a loop carries, the reference count decides at run time. Results are
    computed in the caller's buffers.
  }];
  let dependentDialects = [
    "::mlir::memref::MemRefDialect", "::mlir::onnx_lite::OnnxLiteDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def PlanMemory : Pass<"onnx-lite-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Gives buffers of static size their offsets in one arena";
  let description = [{
    Buffers whose lifetimes do not overlap share memory, and the memory that was
    freed last is preferred, since it is the likeliest to be in a cache. A buffer
    that leaves its block or that a runtime function sees stays on the heap.

    Weights get their offsets too, in the order in which they are first used.
  }];
}

def DispatchTasks : Pass<"onnx-lite-dispatch-tasks", "::mlir::ModuleOp"> {
  let summary = "Makes kernels run a range of tasks in given scratch memory";
  let description = [{
    A kernel's `scf.forall` becomes a loop over a range, and its allocations
    become parts of the thread's scratch memory. Each call becomes a `dispatch`,
    which computes how many tasks there are and how much memory they need.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::onnx_lite::OnnxLiteDialect", "::mlir::scf::SCFDialect"
  ];
}

#endif // ONNX_LITE_CODEGEN_MEMORY_TD
