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
static LogicalResult multiplySums(QuantizeOp op, PatternRewriter &rewriter) {
  auto quotient = op.getSteps().getDefiningOp<DivOp>();
  std::optional<double> divisor =
      quotient ? matchInvertibleDivisor(quotient) : std::nullopt;
  if (!divisor || !quotient->hasOneUse() ||
      !scalesIntegerSums(quotient.getLhs()))
    return failure();
  Value sum = quotient.getLhs();
  rewriter.replaceOp(
      quotient, absorbsFactor(sum)
                    ? absorbFactor(rewriter, sum, 1 / *divisor)
                    : MulOp::create(rewriter, quotient.getLoc(), sum,
                                    createNumber(rewriter, 1 / *divisor, sum)));
  return success();
}

/// The one user of `op`, if it is an `OpT`.
template <typename OpT>
static OpT getOnlyUser(Operation *op) {
  return op && op->hasOneUse() ? dyn_cast<OpT>(*op->user_begin()) : nullptr;
}

/// What is quantized only to be dequantized again is rounded, but stays a
/// float.
static LogicalResult skipIntegers(QuantizeOp op, PatternRewriter &rewriter) {
  auto shift = getOnlyUser<SubOp>(getOnlyUser<CastOp>(op));
  std::optional<double> zero = matchNumber(op.getZero());
  if (!shift || !getElementTypeOrSelf(shift).isF32() || !zero ||
      matchNumber(shift.getRhs()) != zero)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value x = op.getSteps();
  auto [least, greatest] = op.getRange();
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
  // First, since the other removes the `quantize`.
  patterns.add(multiplySums, /*benefit=*/2);
  patterns.add(skipIntegers);
}
