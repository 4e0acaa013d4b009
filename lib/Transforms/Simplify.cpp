// Removes data movement, and replaces arithmetic by cheaper arithmetic.

#include "Requantize.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "onnx-lite/Dialect/ElementwiseOps.h"
#include "onnx-lite/Dialect/Splats.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Transforms/Passes.h"
#include "llvm/Support/Endian.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_SIMPLIFY
#include "onnx-lite/Transforms/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// A transpose that moves only axes of size 1 moves no element.
static LogicalResult reshapeUnitAxes(TransposeOp op,
                                     PatternRewriter &rewriter) {
  RankedTensorType input = op.getInput().getType();
  if (!llvm::is_sorted(
          llvm::filter_to_vector(op.getPermutation(), [&](int64_t axis) {
            return input.getDimSize(axis) != 1;
          })))
    return failure();
  rewriter.replaceOpWithNewOp<ReshapeOp>(
      op, op.getType(), op.getInput(),
      tensor::createDynamicDimValues(rewriter, op.getLoc(), op.getInput()));
  return success();
}

static LogicalResult composeBroadcasts(BroadcastOp op,
                                       PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<BroadcastOp>();
  if (!inner)
    return failure();
  rewriter.replaceOpWithNewOp<BroadcastOp>(
      op, op.getType(), inner.getInput(),
      llvm::map_to_vector(inner.getDims(),
                          [&](int64_t dim) { return op.getDims()[dim]; }),
      op.getSizes());
  return success();
}

namespace {
/// Computes on the few elements before a broadcast, not on the many after it.
struct ComputeBeforeBroadcast : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    BroadcastOp first;
    for (Value operand : op->getOperands()) {
      if (matchSplat(operand))
        continue;
      auto broadcast = operand.getDefiningOp<BroadcastOp>();
      first = first ? first : broadcast;
      if (!broadcast || broadcast.getDims() != first.getDims() ||
          broadcast.getInput().getType().getShape() !=
              first.getInput().getType().getShape())
        return failure();
    }
    if (!first || !isa<OnnxLiteDialect>(op->getDialect()))
      return failure();
    auto inputs =
        llvm::map_to_vector(op->getOperands(), [&](Value operand) -> Value {
          if (SplatElementsAttr splat = matchSplat(operand))
            return createSplat(rewriter, splat, first.getInput());
          return operand.getDefiningOp<BroadcastOp>().getInput();
        });
    Type type = op->getResult(0).getType();
    Operation *small = clone(
        rewriter, op,
        first.getInput().getType().clone(getElementTypeOrSelf(type)), inputs);
    rewriter.replaceOpWithNewOp<BroadcastOp>(op, type, small->getResult(0),
                                             first.getDims(), first.getSizes());
    return success();
  }
};
} // namespace

static LogicalResult expandPower(PowOp op, PatternRewriter &rewriter) {
  // Each product rounds, and more would pass the error that Pow is allowed.
  constexpr double kMaxMultiplied = 4;
  std::optional<double> exponent = matchNumber(op.getRhs());
  if (!exponent || *exponent != std::trunc(*exponent) || *exponent < 1 ||
      *exponent > kMaxMultiplied)
    return failure();
  Value result = op.getLhs();
  for (int count = 1; count < *exponent; ++count)
    result = MulOp::create(rewriter, op.getLoc(), result, op.getLhs());
  rewriter.replaceOp(op, result);
  return success();
}

/// The product can be a unit in the last place off. That matters unless it is
/// exact, or goes into a function whose own error is larger.
static LogicalResult multiplyByReciprocal(DivOp op, PatternRewriter &rewriter) {
  std::optional<double> divisor = matchInvertibleDivisor(op);
  if (!divisor ||
      (!APFloat(*divisor).getExactInverse(nullptr) &&
       !llvm::all_of(op->getUsers(), llvm::IsaPred<ErfOp, SigmoidOp, TanhOp>)))
    return failure();
  rewriter.replaceOpWithNewOp<MulOp>(
      op, op.getLhs(), createNumber(rewriter, 1 / *divisor, op.getLhs()));
  return success();
}

/// A copy with a border is several times faster than a transposing one, and a
/// convolution reads its input in any layout.
static LogicalResult padBeforeTranspose(PadOp op, PatternRewriter &rewriter) {
  // More channels than this are worth making contiguous.
  constexpr int64_t kFewChannels = 4;
  auto source = op.getInput().getDefiningOp<TransposeOp>();
  if (!source || op.getType().isDynamicDim(op.getType().getRank() - 1) ||
      op.getType().getShape().back() > kFewChannels)
    return failure();
  SmallVector<int64_t> inverse =
      invertPermutationVector(source.getPermutation());
  Value padded = PadOp::create(
      rewriter, op.getLoc(),
      op.getType().clone(applyPermutation(op.getType().getShape(), inverse)),
      source.getInput(), op.getValue(),
      applyPermutation(op.getMixedLow(), inverse),
      applyPermutation(op.getMixedHigh(), inverse));
  rewriter.replaceOpWithNewOp<TransposeOp>(op, padded, source.getPermutation());
  return success();
}

static bool isFiniteConstant(Value tensor) {
  while (isa_and_present<SliceOp, TransposeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  auto constant = tensor.getDefiningOp<ConstantOp>();
  if (!constant || !getElementTypeOrSelf(tensor).isF32())
    return false;
  SmallVector<char> storage;
  ArrayRef<char> bytes = getBytes(constant.getValue(), storage);
  for (; !bytes.empty(); bytes = bytes.drop_front(sizeof(float)))
    if (!std::isfinite(llvm::support::endian::read<float>(
            bytes.data(), llvm::endianness::native)))
      return false;
  return true;
}

/// The outer taps of a widely dilated filter may see nothing but padding.
static LogicalResult dropPaddedTaps(ConvOp op, PatternRewriter &rewriter) {
  auto pad = op.getInput().getDefiningOp<PadOp>();
  RankedTensorType filter = op.getWeights().getType();
  if (!pad || matchNumber(pad.getValue()) != 0 || !filter.hasStaticShape() ||
      !pad.getLow().empty() || !pad.getHigh().empty())
    return failure();
  SmallVector<int64_t> low(pad.getStaticLow()), high(pad.getStaticHigh());
  SmallVector<int64_t> padded(pad.getType().getShape()),
      taps(filter.getShape());
  SmallVector<int64_t> first(taps.size(), 0);
  for (const auto &[axis, stride, dilation] :
       llvm::enumerate(op.getStrides(), op.getDilations())) {
    int64_t outputs = op.getType().getDimSize(axis + 1);
    for (int64_t *amount : {&low[axis + 1], &high[axis + 1]})
      while (outputs > 0 && taps[axis] > 1 &&
             *amount >= std::max(dilation, outputs * stride)) {
        *amount -= dilation;
        if (ShapedType::isStatic(padded[axis + 1]))
          padded[axis + 1] -= dilation;
        --taps[axis];
        first[axis] += amount == &low[axis + 1];
      }
  }
  if (ArrayRef(taps) == filter.getShape() || !isFiniteConstant(op.getWeights()))
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto fold = [&](ArrayRef<int64_t> list) {
    return getAsIndexOpFoldResult(b.getContext(), list);
  };
  Value image = PadOp::create(b, pad.getType().clone(padded), pad.getInput(),
                              pad.getValue(), fold(low), fold(high));
  Value weights = SliceOp::create(b, op.getWeights(), fold(first), fold(taps),
                                  fold(SmallVector<int64_t>(taps.size(), 1)));
  rewriter.modifyOpInPlace(op, [&] { op->setOperands({image, weights}); });
  return success();
}

/// x * sigmoid(y) is x / (1 + exp(-y)), with one rounding fewer.
static LogicalResult divideByOdds(MulOp op, PatternRewriter &rewriter) {
  if (getElementTypeOrSelf(op).getIntOrFloatBitWidth() < 32)
    return failure();
  for (auto [x, gate] :
       {std::pair(op.getLhs(), op.getRhs()), {op.getRhs(), op.getLhs()}}) {
    auto sigmoid = gate.getDefiningOp<SigmoidOp>();
    if (!sigmoid || !sigmoid->hasOneUse())
      continue;
    ImplicitLocOpBuilder b(
        rewriter.getFusedLoc({sigmoid.getLoc(), op.getLoc()}), rewriter);
    Value odds = ExpOp::create(b, NegOp::create(b, sigmoid.getInput()));
    rewriter.replaceOp(
        op,
        DivOp::create(b, x, AddOp::create(b, odds, createNumber(b, 1, odds))));
    return success();
  }
  return failure();
}

namespace {
struct SimplifyPass : onnx_lite::impl::SimplifyBase<SimplifyPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(reshapeUnitAxes);
    patterns.add(composeBroadcasts);
    patterns.add(expandPower);
    patterns.add(divideByOdds);
    patterns.add(dropPaddedTaps);
    patterns.add(padBeforeTranspose);
    patterns.add(multiplyByReciprocal);
    populateRequantizePatterns(patterns);
    patterns.add<ComputeBeforeBroadcast>(&getContext());
    // Only our own ops: folding sizes would make types and operands disagree.
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<OnnxLiteDialect>(op->getDialect()))
        ops.push_back(op);
    });
    (void)applyOpPatternsGreedily(
        ops, std::move(patterns),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
    eraseDeadOps(getOperation());
  }
};
} // namespace
