// Passes that turn linalg on tensors into kernels on buffers.

#ifndef ONNX_LITE_CODEGEN_PASSES_TD
#define ONNX_LITE_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ShareConcats : Pass<"onnx-lite-share-concats", "func::FuncOp"> {
  let summary = "Puts a concatenation that begins a later one in its buffer";
  let description = [{
    Densely connected networks join ever more tensors. The shorter results
    become slices of the longest, so that each part is written once.
  }];
}

def UseWinograd : Pass<"onnx-lite-use-winograd", "func::FuncOp"> {
  let summary = "Rewrites convolutions to Winograd's form where it is faster";
  let description = [{
    A convolution becomes an input transform, a batch of matrix products and an
    output transform. The cost model counts the bytes of the enlarged weights as
    well as the multiplications, and picks a tile for each of up to three axes, or
    none, within a bound on the rounding error. Any filter, stride, dilation and
    groups will do. Convolutions of bytes are rewritten in whole numbers, and stay
    exact.
  }];
}

def PackOperands : Pass<"onnx-lite-pack-operands", "func::FuncOp"> {
  let summary = "Lays out the operands of contractions for the register tile";
  let description = [{
    The right operand becomes `[n / p][k...][p]`, where `p` is the width of the
    tile, if it is constant, large or not contiguous along `n`. The left operand
    is read in place, unless it is padded or transposed.

    Weights that are converted or dequantized from narrower ones are packed in
    that form, and an op marked `onnx_lite.decode` widens them in registers.

    Bytes are multiplied four at a time if the CPU can do so exactly, or if the
    weights can be arranged so that it does. Otherwise they become 16-bit
    integers, whose products Winograd's inner product halves. A convolution of few
    channels takes its groups from neighbouring taps.

    A product of bytes that fills the CPU's matrix registers is marked
    `onnx_lite.matrices`. Its windows, or rows of uneven length, are copied out.
  }];
}

def FuseStages : Pass<"onnx-lite-fuse-stages", "func::FuncOp"> {
  let summary = "Decides which tensors are stored";
  let description = [{
    Marks with `onnx_lite.store` the ops whose results go to memory. Every other
    op is computed where it is read. A stored op with all that it computes is a
    stage: at most one reduction, what feeds that, and its elementwise epilogue.
    The marks that the rewrites above left on their own ops stay.
  }];
  let options = [Option<"fuse", "fuse", "bool", "true",
                        "If false, every op is a stage of its own">];
}

def GroupStages : Pass<"onnx-lite-group-stages", "func::FuncOp"> {
  let summary = "Runs consecutive stages on a block of rows at a time";
  let description = [{
    A stage joins the kernel of its readers if each row of theirs needs only the
    same row of its result, which then stays in a thread's scratch memory. This
    one rule fuses softmax, the normalizations, attention and Winograd.
  }];
}

def OutlineKernels : Pass<"onnx-lite-outline-kernels", "ModuleOp"> {
  let summary = "Moves each group of stages into a function, and launches it";
  let dependentDialects = ["::mlir::onnx_lite::OnnxLiteDialect"];
}

def ChooseSchedules : Pass<"onnx-lite-choose-schedules", "ModuleOp"> {
  let summary = "Chooses each kernel's tasks and each stage's register tile";
  let description = [{
    Records the cost model's choices as `onnx_lite.tile` on each stage and
    `onnx_lite.tasks` on the last.
  }];
  let options = [
    Option<"tune", "tune", "bool", "true",
           "If false, schedule only what linalg cannot say, as scalar loops">,
    Option<"reorder", "reorder", "bool", "true",
           "Allow sums to be reordered across vector lanes">
  ];
}

def BufferizeKernelSignatures
    : Pass<"onnx-lite-bufferize-kernel-signatures", "func::FuncOp"> {
  let summary = "Makes kernels take buffers and write their results to them";
  let dependentDialects = [
    "bufferization::BufferizationDialect", "memref::MemRefDialect"
  ];
}

def TileAndVectorize : Pass<"onnx-lite-tile-and-vectorize", "func::FuncOp"> {
  let summary = "Applies a kernel's schedule";
  let description = [{
    Replaces the linalg ops by an `scf.forall` over tasks, loops over register
    tiles, and vector ops on buffers. Kernels with no schedule are left alone.
  }];
  let options = [Option<"allowFma", "allow-fma", "bool", "true",
                        "Allow fused multiply-add">];
  let dependentDialects = [
    "amx::AMXDialect", "LLVM::LLVMDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "vector::VectorDialect"
  ];
}

def InterleaveChains : Pass<"onnx-lite-interleave-chains", "func::FuncOp"> {
  let summary = "Interleaves the arithmetic that leads to consecutive stores";
  let description = [{
    Each vector of a tile passes a long chain of dependent instructions, of
    which a core sees only two or three at once. LLVM keeps the order that it is
    given, so this pass advances several chains a step at a time.
  }];
}

def LowerToLoops : Pass<"onnx-lite-lower-to-loops", "func::FuncOp"> {
  let summary = "Lowers a kernel to plain loops with upstream's passes alone";
  let description = [{
    One-shot bufferization and linalg's own loops share no code with the tuned
    path, which makes them its oracle. Linalg cannot say `scatter` and `scan`,
    so those two are tiled even at `-O0`, an element at a time.
  }];
  let dependentDialects = [
    "affine::AffineDialect", "bufferization::BufferizationDialect",
    "linalg::LinalgDialect", "memref::MemRefDialect", "scf::SCFDialect"
  ];
}

def BufferizeEntry : Pass<"onnx-lite-bufferize-entry", "ModuleOp"> {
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

def PlanMemory : Pass<"onnx-lite-plan-memory", "ModuleOp"> {
  let summary = "Gives buffers of static size their offsets in one arena";
  let description = [{
    Buffers whose lifetimes do not overlap share memory, and the memory that was
    freed last is preferred, since it is the likeliest to be in a cache. A buffer
    that leaves its block or that a runtime function sees stays on the heap.

    Weights get their offsets too, in the order in which they are first used.
  }];
}

def DispatchTasks : Pass<"onnx-lite-dispatch-tasks", "ModuleOp"> {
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

#endif // ONNX_LITE_CODEGEN_PASSES_TD
