// A register tile's step, where one instruction sums several integer products.

#include "Tiling/StageTiler.h"

#include "Analysis/Contraction.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value callIntrinsic(ImplicitLocOpBuilder &builder, StringRef name,
                           Type type, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(builder, type,
                                       builder.getStringAttr(name), operands)
      .getResult(0);
}

/// `sum` plus, in each lane, the two products of 16-bit integers that `lhs` and
/// `rhs` have in that lane's bits.
static Value addPairs(ImplicitLocOpBuilder &builder, const Cpu &cpu, Value sum,
                      Value lhs, Value rhs) {
  // LLVM knows the form below, but not once part of it has left a loop.
  if (!cpu.wordPairIntrinsic.empty())
    return arith::AddIOp::create(builder, sum,
                                 callIntrinsic(builder, cpu.wordPairIntrinsic,
                                               sum.getType(), {lhs, rhs}));
  Type wide = cast<VectorType>(rhs.getType()).clone(getElementTypeOrSelf(sum));
  Value left = arith::ExtSIOp::create(builder, wide, lhs);
  Value products = arith::MulIOp::create(
      builder, left, arith::ExtSIOp::create(builder, wide, rhs));
  auto halves = vector::DeinterleaveOp::create(builder, products);
  return arith::AddIOp::create(
      builder, sum,
      arith::AddIOp::create(builder, halves.getRes1(), halves.getRes2()));
}

/// Input `number` at `point`, with a group of neighbours along the reduction in
/// the bits of each of the sum's lanes.
Value StageTiler::readGroups(unsigned number, const Point &point,
                             ArrayRef<IndexExpr> counters, const Lanes &lanes) {
  linalg::GenericOp op = stage.reduction;
  Indices indices = point.indices;
  indices.back() +=
      floorDiv(lanes.getOffset(), schedule.dotLength) - point.lanes.getOffset();
  llvm::append_range(indices, counters);
  indices.back() += floorMod(lanes.getOffset(), schedule.dotLength);
  OpOperand *operand = op.getDpsInputOperand(number);
  Type element = getElementTypeOrSelf(operand->get());
  Value elements =
      spread(builder, vectorizer.readInput(operand, {indices, lanes}),
             lanes.getType(element));
  if (lanes.width > schedule.dotLength)
    return elements;
  // The left operand's one group is broadcast as a word.
  Type word = getElementTypeOrSelf(stage.anchor);
  Value group =
      vector::BitCastOp::create(builder, VectorType::get({1}, word), elements);
  group = spread(builder, vector::ExtractOp::create(builder, group, 0),
                 VectorType::get({schedule.lanes}, word));
  return vector::BitCastOp::create(
      builder, VectorType::get({schedule.lanes * schedule.dotLength}, element),
      group);
}

void StageTiler::addDotProducts(const Tile &tile, const Indices &counters,
                                Carried &sums) {
  linalg::GenericOp op = stage.reduction;
  const Cpu &cpu = memory.cpu;
  int64_t length = schedule.dotLength, width = schedule.lanes * length;
  Lanes group = createLanes(builder, shapes.algebra, length, length);
  Lanes all = createLanes(builder, shapes.algebra, width, width);
  auto words =
      VectorType::get({schedule.lanes}, getElementTypeOrSelf(stage.anchor));
  auto halves = VectorType::get({2 * schedule.lanes}, builder.getI16Type());
  for (auto [point, sum] : llvm::zip_equal(tile.points, sums)) {
    auto read = [&](unsigned number, int64_t step = 0) {
      Indices at = counters;
      at.back() += step * length;
      return readGroups(number, point, at, number % 2 == 0 ? group : all);
    };
    Value next = spread(builder, sum, words), rhs = read(1), lhs = read(0);
    if (countHalves(op) == 2) {
      lhs = arith::AddIOp::create(builder, lhs, read(3));
      next = addPairs(builder, cpu, next, lhs,
                      arith::AddIOp::create(builder, read(2), rhs));
    } else if (length == 2) {
      next = addPairs(builder, cpu, next, lhs, rhs);
    } else if (schedule.narrowSteps == 0) {
      next =
          callIntrinsic(builder, cpu.byteDotIntrinsic, words, {next, lhs, rhs});
    } else {
      Value narrow =
          callIntrinsic(builder, cpu.bytePairIntrinsic, halves, {lhs, rhs});
      for (int64_t step : llvm::seq<int64_t>(1, schedule.narrowSteps))
        narrow = arith::AddIOp::create(
            builder, narrow,
            callIntrinsic(builder, cpu.bytePairIntrinsic, halves,
                          {read(0, step), read(1, step)}));
      next = addPairs(
          builder, cpu, next, narrow,
          arith::ConstantOp::create(builder, builder.getOneAttr(halves)));
    }
    sum = point.lanes.lane ? next : vector::ExtractOp::create(builder, next, 0);
  }
}
