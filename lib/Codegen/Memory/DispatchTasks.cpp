// Lets the runtime choose which thread runs each of a kernel's tasks.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Runtime/Program.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_DISPATCHTASKS
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// Values in a kernel that depend on its arguments alone.
struct Extent {
  Value tasks, scratchBytes;
};
} // namespace

/// Puts the kernel's buffers side by side in `scratch`, and returns their size.
static Value placeInScratch(func::FuncOp kernel, Value scratch) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value offset = constant(0);
  kernel.walk([&](memref::AllocOp alloc) {
    b.setInsertionPoint(kernel.front().findAncestorOpInBlock(*alloc));
    Value bytes = constant(getStaticBytes(alloc.getType()));
    for (Value size : alloc.getDynamicSizes())
      bytes = b.createOrFold<arith::MulIOp>(bytes, size);
    bytes =
        b.createOrFold<arith::AddIOp>(bytes, constant(ONNX_LITE_ALIGNMENT - 1));
    bytes =
        b.createOrFold<arith::AndIOp>(bytes, constant(-ONNX_LITE_ALIGNMENT));
    Value view = memref::ViewOp::create(b, alloc.getType(), scratch, offset,
                                        alloc.getDynamicSizes());
    offset = b.createOrFold<arith::AddIOp>(offset, bytes);
    IRRewriter(b).replaceOp(alloc, view);
  });
  return offset;
}

static Extent splitIntoTasks(func::FuncOp kernel) {
  Block &body = kernel.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &body);

  unsigned first = kernel.getNumArguments();
  for (Type type : getTaskTypes(b.getContext()))
    (void)kernel.insertArgument(kernel.getNumArguments(), type, {}, b.getLoc());

  Value one = arith::ConstantIndexOp::create(b, 1);
  Extent extent{one, placeInScratch(kernel, body.getArguments().back())};
  if (auto loops = body.getOps<scf::ForallOp>(); !loops.empty()) {
    scf::ForallOp tasks = *loops.begin();
    IRRewriter rewriter(tasks);
    extent.tasks = tasks.getUpperBound(rewriter).front();
    auto loop =
        scf::ForOp::create(rewriter, b.getLoc(), body.getArgument(first),
                           body.getArgument(first + 1), one);
    rewriter.eraseOp(tasks.getTerminator());
    rewriter.inlineBlockBefore(tasks.getBody(), loop.getBody()->getTerminator(),
                               loop.getInductionVar());
    rewriter.eraseOp(tasks);
  }
  for (auto [name, value] : {std::pair(kTaskCountAttr, extent.tasks),
                             {kScratchBytesAttr, extent.scratchBytes}})
    if (std::optional<int64_t> known = getConstantIntValue(value))
      kernel->setAttr(name, b.getI64IntegerAttr(*known));
  return extent;
}

/// Repeats, at the builder's position, the ops that compute `value`.
static Value recompute(OpBuilder &builder, Value value, IRMapping &mapping) {
  if (!mapping.contains(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      recompute(builder, operand, mapping);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookup(value);
}

namespace {
struct DispatchTasksPass
    : mlir::onnx_lite::impl::DispatchTasksBase<DispatchTasksPass> {
  void runOnOperation() override {
    llvm::StringMap<std::pair<func::FuncOp, Extent>> kernels;
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (kernel.isPrivate() && !kernel.isExternal())
        kernels[kernel.getName()] = {kernel, splitIntoTasks(kernel)};

    WalkResult result =
        getOperation().walk([&](func::CallOp call) -> WalkResult {
          auto [kernel, extent] = kernels.lookup(call.getCallee());
          if (!kernel)
            return call.emitOpError("calls a function that is not a kernel");
          IRRewriter rewriter(call);
          IRMapping mapping;
          mapping.map(kernel.getArguments(), call.getOperands());
          Value tasks = recompute(rewriter, extent.tasks, mapping);
          DispatchOp::create(rewriter, call.getLoc(), call.getCalleeAttr(),
                             tasks,
                             recompute(rewriter, extent.scratchBytes, mapping),
                             call.getOperands())
              ->setDiscardableAttrs(call->getDiscardableAttrDictionary());
          rewriter.eraseOp(call);
          return success();
        });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
