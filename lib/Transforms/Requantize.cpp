// Shortens the arithmetic between two quantized layers.

#include "Requantize.h"

#include "onnx-lite/Dialect/Splats.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Support/Rounding.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Enough additions for a bias and a residual.
static constexpr int kMaxSumDepth = 2;

std::optional<double> onnx_lite::matchInvertibleDivisor(DivOp op) {
  std::optional<double> divisor = matchNumber(op.getRhs());
  if (!op.getType().getElementType().isF32() || !divisor ||
      !std::isnormal(static_cast<float>(1 / *divisor)))
    return std::nullopt;
  return divisor;
}

/// Whether `tensor` is a few elementwise steps from a product of integers.
static bool scalesIntegerSums(Value tensor) {
  // Enough for a residual sum of layers that were each quantized.
  constexpr size_t kMaxTensors = 48;
  llvm::SetVector<Value> tensors(llvm::from_range, ArrayRef(tensor));
  for (size_t next = 0; next < std::min(tensors.size(), kMaxTensors); ++next) {
    Operation *op = tensors[next].getDefiningOp();
    if (isa_and_present<ConvOp, GemmOp>(op) &&
        getElementTypeOrSelf(tensors[next]).isInteger())
      return true;
    if (op && op->hasTrait<OpTrait::Elementwise>())
      tensors.insert_range(op->getOperands());
  }
  return false;
}

/// Whether each of the few terms of `sum` is a broadcast, or a multiple of one.
static bool absorbsFactor(Value sum, int depth = kMaxSumDepth) {
  Operation *op = sum.getDefiningOp();
  if (isa_and_present<AddOp>(op) && sum.hasOneUse())
    return depth > 0 && llvm::all_of(op->getOperands(), [&](Value term) {
             return absorbsFactor(term, depth - 1);
           });
  if (isa_and_present<MulOp>(op) && sum.hasOneUse())
    op = op->getOperand(1).getDefiningOp();
  return isa_and_present<BroadcastOp>(op);
}

/// Multiplies those broadcasts, which costs nothing for each element.
static Value absorbFactor(OpBuilder &builder, Value sum, double factor) {
  Operation *op = sum.getDefiningOp();
  if (isa<BroadcastOp>(op))
    return MulOp::create(builder, op->getLoc(), sum,
                         createNumber(builder, factor, sum));
  Value lhs = op->getOperand(0),
        rhs = absorbFactor(builder, op->getOperand(1), factor);
  if (isa<MulOp>(op))
    return MulOp::create(builder, op->getLoc(), lhs, rhs);
  return AddOp::create(builder, op->getLoc(),
                       absorbFactor(builder, lhs, factor), rhs);
}

/// Scaling has rounded the sums already, so their requantizing need not divide
/// exactly. Any other quantizing must.
static LogicalResult multiplySums(DivOp op, PatternRewriter &rewriter) {
  std::optional<double> divisor = matchInvertibleDivisor(op);
  Value sum = op.getLhs();
  if (!divisor || !llvm::all_of(op->getUsers(), llvm::IsaPred<QuantizeOp>) ||
      !scalesIntegerSums(sum))
    return failure();
  if (absorbsFactor(sum))
    rewriter.replaceOp(op, absorbFactor(rewriter, sum, 1 / *divisor));
  else
    rewriter.replaceOpWithNewOp<MulOp>(
        op, sum, createNumber(rewriter, 1 / *divisor, sum));
  return success();
}

/// What is quantized only to be dequantized again is rounded, but stays a
/// float.
static LogicalResult skipIntegers(CastOp op, PatternRewriter &rewriter) {
  auto quantize = op.getInput().getDefiningOp<QuantizeOp>();
  if (!quantize || !quantize->hasOneUse() || !op->hasOneUse() ||
      !getElementTypeOrSelf(op).isF32())
    return failure();
  auto shift = dyn_cast<SubOp>(*op->user_begin());
  std::optional<double> zero = matchNumber(quantize.getZero());
  if (!shift || !zero || matchNumber(shift.getRhs()) != zero)
    return failure();
  ImplicitLocOpBuilder b(quantize.getLoc(), rewriter);
  Value x = quantize.getSteps();
  auto [least, greatest] = quantize.getRange();
  Value low = createNumber(b, least - *zero, x),
        high = createNumber(b, greatest - *zero, x),
        rounder = createNumber(b, kRounder, x);
  // Unlike `max`, this takes NaN to the lowest value.
  x = MinOp::create(b, WhereOp::create(b, LessOp::create(b, low, x), x, low),
                    high);
  rewriter.replaceOp(shift,
                     SubOp::create(b, AddOp::create(b, x, rounder), rounder));
  return success();
}

void onnx_lite::populateRequantizePatterns(RewritePatternSet &patterns) {
  // Even an exact reciprocal is better absorbed than multiplied by.
  patterns.add(multiplySums, /*benefit=*/2);
  patterns.add(skipIntegers);
}
