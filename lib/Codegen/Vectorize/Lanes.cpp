// The vector lanes of a tile, and which of them hold real elements.

#include "Vectorize/Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Value onnx_lite::spread(ImplicitLocOpBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return builder.createOrFold<vector::BroadcastOp>(type, value);
}

static Value both(ImplicitLocOpBuilder &builder, Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return arith::AndIOp::create(builder, lhs, rhs);
}

Type Lanes::getType(Type element) const {
  return lane ? VectorType::get({width}, element) : element;
}

Value Lanes::getActive(ImplicitLocOpBuilder &builder) const {
  Value active = both(builder, tail, mask);
  if (!condition)
    return active;
  auto type = VectorType::get({width}, builder.getI1Type());
  return both(builder, active, spread(builder, condition, type));
}

Value onnx_lite::createPrefixMask(ImplicitLocOpBuilder &builder,
                                  IndexAlgebra &algebra, int64_t width,
                                  const IndexExpr &count) {
  auto type = VectorType::get({width}, builder.getI1Type());
  // Clamped, so that the lowering may compare 32-bit lanes.
  IndexExpr clamped = minOf(maxOf(count, 0), width);
  if (std::optional<int64_t> constant = clamped.getConstant())
    return vector::ConstantMaskOp::create(builder, type,
                                          ArrayRef<int64_t>{*constant});
  return vector::CreateMaskOp::create(
      builder, type, algebra.materialize(builder, builder.getLoc(), clamped));
}

Lanes onnx_lite::createLanes(ImplicitLocOpBuilder &builder,
                             IndexAlgebra &algebra, int64_t width,
                             const IndexExpr &count) {
  // The range covers the real lanes only: what the others compute is unused.
  int64_t most = std::min(count.getRange().max, width);
  if (most <= 1)
    return {};
  Value step = vector::StepOp::create(
      builder, VectorType::get({width}, builder.getIndexType()));
  Lanes lanes{algebra.createSymbol(step, {0, most - 1}).getAtom(), width};
  if (!isAtMost(width, count))
    lanes.tail = createPrefixMask(builder, algebra, width, count);
  return lanes;
}

/// Whether `index` holds a vector other than `except`.
static bool holdsVector(const IndexExpr &index, const IndexAtom *except) {
  for (const IndexExpr::Term &term : index.getTerms())
    for (const IndexAtom *atom : term.factors)
      if (atom->holdsVector && atom != except &&
          (!except || atom->value || holdsVector(atom->lhs, except) ||
           holdsVector(atom->rhs, except)))
        return true;
  return false;
}

bool onnx_lite::isVarying(const IndexExpr &index) {
  return holdsVector(index, nullptr);
}

std::optional<IndexExpr> onnx_lite::getLaneStride(const IndexExpr &index,
                                                  const Lanes &lanes) {
  if (holdsVector(index, lanes.lane))
    return std::nullopt;
  return lanes.lane ? index.getStride(lanes.lane) : 0;
}

Lanes onnx_lite::restrictLanes(ImplicitLocOpBuilder &builder,
                               IndexAlgebra &algebra, Lanes lanes,
                               const IndexExpr &index, const IndexExpr &size) {
  bool mayUnderrun = !isAtMost(0, index);
  bool mayOverrun = !isAtMost(index + 1, size);
  if (!mayUnderrun && !mayOverrun)
    return lanes;

  if (getLaneStride(index, lanes) == IndexExpr(1)) {
    IndexExpr first = index - lanes.getOffset();
    Value inside =
        createPrefixMask(builder, algebra, lanes.width, size - first);
    if (mayUnderrun) {
      // The lanes before the start are among those before the end.
      Value before = createPrefixMask(builder, algebra, lanes.width, -first);
      inside = arith::XOrIOp::create(builder, inside, before);
    }
    lanes.mask = both(builder, lanes.mask, inside);
    return lanes;
  }

  if (lanes.lane)
    for (int64_t lane : llvm::seq(lanes.width))
      if (isAtMost(size, index.substitute(lanes.lane, lane)))
        lanes.excluded |= uint64_t{1} << lane;
  // A negative index is a huge unsigned one.
  Value position = algebra.materialize(builder, builder.getLoc(), index);
  Value bound = algebra.materialize(builder, builder.getLoc(), size);
  Value inside = builder.createOrFold<arith::CmpIOp>(
      arith::CmpIPredicate::ult, position,
      spread(builder, bound, position.getType()));
  Value &predicate = isVarying(index) ? lanes.mask : lanes.condition;
  predicate = both(builder, predicate, inside);
  return lanes;
}
