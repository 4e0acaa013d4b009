// Lowers a kernel to plain loops, with upstream's transformations alone.

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/Transforms.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_LOWERTOLOOPS
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// Splats were cloned into the kernel, and become fills.
static LogicalResult fillSplat(ConstantOp op, PatternRewriter &rewriter) {
  auto splat = cast<SplatElementsAttr>(op.getValue());
  Location loc = op.getLoc();
  Value scalar = arith::ConstantOp::create(rewriter, loc,
                                           splat.getSplatValue<TypedAttr>());
  Value empty = tensor::EmptyOp::create(rewriter, loc, op.getType(), {});
  rewriter.replaceOpWithNewOp<linalg::FillOp>(op, scalar, empty);
  return success();
}

static LogicalResult bufferize(func::FuncOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  linalg::populateDecomposePadPatterns(patterns);
  patterns.add(fillSplat);
  if (failed(applyPatternsGreedily(
          kernel, std::move(patterns),
          GreedyRewriteConfig().enableFolding(false).enableConstantCSE(false))))
    return failure();

  bufferization::OneShotBufferizationOptions options;
  // memref.copy would call a runtime library for strided buffers.
  options.memCpyFn = [](OpBuilder &builder, Location loc, Value from,
                        Value to) {
    if (from != to)
      linalg::CopyOp::create(builder, loc, from, to);
    return success();
  };
  IRRewriter rewriter(kernel);
  bufferization::BufferizationState state;
  if (failed(bufferization::eliminateEmptyTensors(rewriter, kernel)))
    return failure();
  return bufferization::runOneShotBufferize(kernel, options, state);
}

namespace {
struct LowerToLoopsPass : onnx_lite::impl::LowerToLoopsBase<LowerToLoopsPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (kernel.getOps<bufferization::MaterializeInDestinationOp>().empty())
      return;
    if (failed(bufferize(kernel)))
      return signalPassFailure();

    IRRewriter rewriter(kernel);
    for (auto op : llvm::to_vector(kernel.getOps<linalg::LinalgOp>())) {
      rewriter.setInsertionPoint(op);
      if (failed(linalg::linalgOpToLoops(rewriter, op)))
        return signalPassFailure();
      rewriter.eraseOp(op);
    }
    RewritePatternSet patterns(&getContext());
    memref::populateFoldMemRefAliasOpPatterns(patterns);
    memref::AllocOp::getCanonicalizationPatterns(patterns, &getContext());
    if (failed(applyPatternsGreedily(kernel, std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace
