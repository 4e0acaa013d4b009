// Loads and stores of vectors at symbolic positions in a flat buffer.

#include "Tiling/Buffer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value createZero(ImplicitLocOpBuilder &builder, Type type) {
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

static Value createPrefix(ImplicitLocOpBuilder &builder, int64_t width,
                          int64_t count) {
  return vector::ConstantMaskOp::create(
      builder, VectorType::get({width}, builder.getI1Type()),
      ArrayRef<int64_t>{count});
}

Value Buffer::get(ImplicitLocOpBuilder &builder, const IndexExpr &index) const {
  return algebra->materialize(builder, builder.getLoc(), index);
}

Value Buffer::loadVector(ImplicitLocOpBuilder &builder, const IndexExpr &first,
                         int64_t width, Value mask) const {
  auto type = VectorType::get({width}, memref.getType().getElementType());
  Value index = get(builder, first);
  if (!mask)
    return vector::LoadOp::create(builder, type, memref, index);
  return vector::MaskedLoadOp::create(builder, type, memref, index, mask,
                                      createZero(builder, type));
}

Value Buffer::loadScalar(ImplicitLocOpBuilder &builder,
                         const IndexExpr &position, const Lanes &lanes) const {
  Value condition = lanes.condition;
  if (lanes.mask)
    condition = vector::ReductionOp::create(builder, vector::CombiningKind::OR,
                                            lanes.getActive(builder));
  if (!condition)
    return memref::LoadOp::create(builder, memref, get(builder, position));
  Lanes single{.condition = condition};
  return vector::ExtractOp::create(
      builder, loadVector(builder, position, 1, single.getActive(builder)), 0);
}

Value Buffer::loadStrided(ImplicitLocOpBuilder &builder, const IndexExpr &first,
                          int64_t stride, const Lanes &lanes) const {
  // The span from the lowest lane to the highest, under a mask that selects
  // just the active lanes' elements.
  int64_t step = std::abs(stride), span = lanes.width * step;
  auto place = [&](int64_t lane) {
    return (stride > 0 ? lane : lanes.width - 1 - lane) * step;
  };
  SmallVector<int64_t> toSpan(span, lanes.width), toLanes;
  for (int64_t lane = 0; lane < lanes.width; ++lane) {
    toSpan[place(lane)] = lane;
    toLanes.push_back(place(lane));
  }
  Value mask;
  if (Value active = lanes.getActive(builder))
    mask = vector::ShuffleOp::create(
        builder, active, createZero(builder, active.getType()), toSpan);
  else if (step > 1)
    mask = createPrefix(builder, span, span - step + 1);
  Value loaded = loadVector(builder, first - place(0), span, mask);
  return vector::ShuffleOp::create(builder, loaded, loaded, toLanes);
}

Buffer::Scattered Buffer::getScattered(ImplicitLocOpBuilder &builder,
                                       const IndexExpr &position,
                                       const Lanes &lanes) const {
  IndexExpr varying;
  for (const IndexExpr::Term &term : position.getTerms())
    if (isVarying(IndexExpr(term)))
      varying += IndexExpr(term);
  Value offsets = get(builder, varying);
  // Narrow offsets fit one register, and so one instruction.
  Interval range = varying.getRange();
  if (llvm::isInt<32>(range.min) && llvm::isInt<32>(range.max))
    offsets = arith::IndexCastOp::create(
        builder, lanes.getType(builder.getI32Type()), offsets);
  Value mask = lanes.getActive(builder);
  return {get(builder, position - varying), offsets,
          mask ? mask : createPrefix(builder, lanes.width, lanes.width)};
}

Value Buffer::gather(ImplicitLocOpBuilder &builder, const IndexExpr &position,
                     const Lanes &lanes) const {
  auto [base, offsets, mask] = getScattered(builder, position, lanes);
  auto type =
      cast<VectorType>(lanes.getType(memref.getType().getElementType()));
  return vector::GatherOp::create(builder, type, memref, base, offsets, mask,
                                  createZero(builder, type));
}

Value Buffer::load(ImplicitLocOpBuilder &builder, const IndexExpr &position,
                   const Lanes &lanes) const {
  std::optional<IndexExpr> stride = getLaneStride(position, lanes);
  if (!stride)
    return gather(builder, position, lanes);
  IndexExpr first = position - *stride * lanes.getOffset();
  if (*stride == 0)
    return loadScalar(builder, first, lanes);
  if (*stride == 1) {
    // Packed weights are padded, so that a tail needs no mask.
    Lanes needed = lanes;
    MemRefType type = memref.getType();
    if (type.hasStaticShape() &&
        isAtMost(first + lanes.width, type.getNumElements()))
      needed.tail = {};
    return loadVector(builder, first, lanes.width, needed.getActive(builder));
  }
  if (std::optional<int64_t> constant = stride->getConstant())
    return std::abs(*constant) <= kMaxShuffledStride
               ? loadStrided(builder, first, *constant, lanes)
               : gather(builder, position, lanes);

  // A run-time stride is usually a broadcast that may or may not happen.
  Type type = lanes.getType(memref.getType().getElementType());
  auto ifStrideIs = [&](int64_t value, function_ref<Value()> then,
                        function_ref<Value()> otherwise) {
    Value matches =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                              get(builder, *stride), get(builder, value));
    auto branch = scf::IfOp::create(builder, type, matches, true);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(builder, spread(builder, then(), type));
    builder.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(builder, otherwise());
    return branch.getResult(0);
  };
  return ifStrideIs(
      1, [&] { return load(builder, first + lanes.getOffset(), lanes); },
      [&] {
        return ifStrideIs(
            0, [&] { return loadScalar(builder, first, lanes); },
            [&] { return gather(builder, position, lanes); });
      });
}

void Buffer::store(ImplicitLocOpBuilder &builder, Value value,
                   const IndexExpr &position, const Lanes &lanes) const {
  if (!lanes.lane && !lanes.condition) {
    memref::StoreOp::create(builder, value, memref, get(builder, position));
    return;
  }
  value =
      spread(builder, value,
             VectorType::get({lanes.width}, memref.getType().getElementType()));
  if (lanes.lane && getLaneStride(position, lanes) != IndexExpr(1)) {
    auto [base, offsets, mask] = getScattered(builder, position, lanes);
    vector::ScatterOp::create(builder, Type(), memref, base, offsets, mask,
                              value);
    return;
  }
  Value first = get(builder, position - lanes.getOffset());
  if (Value mask = lanes.getActive(builder))
    vector::MaskedStoreOp::create(builder, memref, first, mask, value);
  else
    vector::StoreOp::create(builder, value, memref, first);
}

void Buffer::prefetch(ImplicitLocOpBuilder &builder,
                      const IndexExpr &position) const {
  constexpr uint32_t kSecondLevel = 2;
  memref::PrefetchOp::create(builder, memref, get(builder, position),
                             /*isWrite=*/false, kSecondLevel,
                             /*isDataCache=*/true);
}
