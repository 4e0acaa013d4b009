// Loads and stores of vectors at symbolic positions in a flat buffer.

#include "Tiling/Buffer.h"

#include "Vectorize/Branches.h"
#include "mlir/Dialect/AMX/AMXDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value createZero(ImplicitLocOpBuilder &builder, Type type) {
  return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
}

Buffer::Buffer(Value memref, IndexAlgebra &algebra, const Cpu &cpu)
    : memref(cast<TypedValue<MemRefType>>(memref)), algebra(&algebra),
      hasMasks(getElementBytes(getElementTypeOrSelf(memref)) >=
               cpu.smallestMaskedBytes) {}

Value Buffer::get(ImplicitLocOpBuilder &builder, const IndexExpr &index) const {
  return algebra->materialize(builder, builder.getLoc(), index);
}

bool Buffer::isWithin(const IndexExpr &first, int64_t count) const {
  MemRefType type = memref.getType();
  return type.hasStaticShape() &&
         isAtMost(first + count, type.getNumElements());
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
  auto load = [&]() -> Value {
    return memref::LoadOp::create(builder, memref, get(builder, position));
  };
  if (!lanes.mask)
    return load();
  Type type = memref.getType().getElementType();
  return createChoice(builder,
                      vector::ReductionOp::create(builder,
                                                  vector::CombiningKind::OR,
                                                  lanes.getActive(builder)),
                      type, load, [&] { return createZero(builder, type); });
}

std::optional<Shuffle> Shuffle::match(const IndexExpr &position,
                                      const Lanes &lanes) {
  // A window costs a load and a shuffle, and a gather about a load a lane.
  constexpr size_t kMaxWindows = 4;
  if (!lanes.lane || isVarying(position.substitute(lanes.lane, 0)))
    return std::nullopt;
  Shuffle shuffle{position.substitute(lanes.lane, 0)};
  for (int64_t lane = 0; lane <= lanes.lane->range.max; ++lane) {
    std::optional<int64_t> offset =
        (position.substitute(lanes.lane, lane) - shuffle.base).getConstant();
    if (!offset)
      return std::nullopt;
    shuffle.offsets.push_back(*offset);
  }
  // A window for excluded lanes alone could lie outside any mapping.
  SmallVector<int64_t> sorted;
  for (auto [lane, offset] : llvm::enumerate(shuffle.offsets))
    if (lane == 0 || !(lanes.excluded >> lane & 1))
      sorted.push_back(offset);
  llvm::sort(sorted);
  for (int64_t offset : sorted)
    if (shuffle.windows.empty() ||
        offset >= shuffle.windows.back() + lanes.width)
      shuffle.windows.push_back(offset);
  if (shuffle.windows.size() > kMaxWindows)
    return std::nullopt;
  // An element that several lanes share has no one lane to take its mask from.
  bool hasRunTimeMask =
      lanes.mask ||
      (lanes.tail && !lanes.tail.getDefiningOp<vector::ConstantMaskOp>());
  if (hasRunTimeMask && llvm::unique(sorted) != sorted.end())
    return std::nullopt;
  return shuffle;
}

Value Buffer::loadShuffled(ImplicitLocOpBuilder &builder,
                           const Shuffle &shuffle, const Lanes &lanes) const {
  int64_t width = lanes.width;
  Value active = lanes.getActive(builder);
  Value result;
  for (int64_t window : shuffle.windows) {
    // Only the elements that active lanes want are known to exist.
    SmallVector<int64_t> wanted(width, width);
    auto picks = llvm::to_vector(llvm::seq(width));
    for (auto [lane, offset] : llvm::enumerate(shuffle.offsets)) {
      if (offset < window || offset >= window + width ||
          (lanes.excluded >> lane & 1))
        continue;
      wanted[offset - window] = static_cast<int64_t>(lane);
      picks[lane] = width + offset - window;
    }
    Value mask;
    // The first of a window is wanted, unless only by a lane past the end.
    if (lanes.tail || !isWithin(shuffle.base + window, width) || lanes.mask) {
      mask =
          active ? active : createPrefixMask(builder, *algebra, width, width);
      mask = vector::ShuffleOp::create(
          builder, mask, createZero(builder, mask.getType()), wanted);
    }
    Value loaded = loadVector(builder, shuffle.base + window, width, mask);
    result = vector::ShuffleOp::create(builder, result ? result : loaded,
                                       loaded, picks);
  }
  return result;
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
          mask ? mask
               : createPrefixMask(builder, *algebra, lanes.width, lanes.width)};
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
  // A masked load from outside any mapping is very slow. LLVM 22 can also drop
  // a mask that is the conjunction of a splat and a constant.
  if (lanes.condition && (lanes.mayStray || lanes.tail || lanes.mask ||
                          stride != IndexExpr(1) || !hasMasks)) {
    Lanes rest = lanes;
    Type type = memref.getType().getElementType();
    type = stride == IndexExpr(0) ? type : lanes.getType(type);
    return createChoice(
        builder, std::exchange(rest.condition, {}), type,
        [&] { return load(builder, position, rest); },
        [&] { return createZero(builder, type); });
  }
  if (!stride || (stride->isConstant() && *stride != 0 && *stride != 1)) {
    std::optional<Shuffle> shuffle = Shuffle::match(position, lanes);
    return shuffle ? loadShuffled(builder, *shuffle, lanes)
                   : gather(builder, position, lanes);
  }
  IndexExpr first = position - *stride * lanes.getOffset();
  if (*stride == 0)
    return loadScalar(builder, first, lanes);
  if (*stride == 1) {
    // Packed weights are padded, so that a tail needs no mask.
    Lanes needed = lanes;
    if (isWithin(first, lanes.width) && !(hasGaps && hasMasks))
      needed.tail = {};
    return loadVector(builder, first, lanes.width, needed.getActive(builder));
  }
  // A run-time stride is usually a broadcast that may or may not happen.
  Type type = lanes.getType(memref.getType().getElementType());
  auto ifStrideIs = [&](int64_t value, function_ref<Value()> then,
                        function_ref<Value()> otherwise) {
    Value matches = createEqual(builder, *algebra, *stride, value);
    return createChoice(builder, matches, type, then, otherwise);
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
  OpBuilder::InsertionGuard guard(builder);
  Lanes rest = lanes;
  // A store under a mask is slow on some CPUs that load so at full speed.
  if (Value condition = std::exchange(rest.condition, {}))
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, condition, /*withElseRegion=*/false)
            .thenBlock());
  auto storeUnder = [&](Value mask) {
    if (mask)
      vector::MaskedStoreOp::create(builder, memref, first, mask, value);
    else
      vector::StoreOp::create(builder, value, memref, first);
  };
  auto prefix = rest.tail && !rest.mask
                    ? rest.tail.getDefiningOp<vector::CreateMaskOp>()
                    : nullptr;
  if (!prefix)
    return storeUnder(rest.getActive(builder));
  createIf(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                            prefix.getOperand(0), get(builder, lanes.width)),
      [&] { storeUnder({}); }, [&] { storeUnder(prefix); });
}

Value Buffer::loadMatrix(ImplicitLocOpBuilder &builder, Type type,
                         const IndexExpr &position,
                         const IndexExpr &stride) const {
  Value index = get(builder, position);
  return amx::TileLoadOp::create(builder, type, memref, index,
                                 get(builder, stride));
}

void Buffer::storeMatrix(ImplicitLocOpBuilder &builder, Value value,
                         const IndexExpr &position,
                         const IndexExpr &stride) const {
  Value index = get(builder, position);
  amx::TileStoreOp::create(builder, memref, index, value, get(builder, stride));
}

void Buffer::prefetch(ImplicitLocOpBuilder &builder,
                      const IndexExpr &position) const {
  constexpr uint32_t kSecondLevel = 2;
  memref::PrefetchOp::create(builder, memref, get(builder, position),
                             /*isWrite=*/false, kSecondLevel,
                             /*isDataCache=*/true);
}
