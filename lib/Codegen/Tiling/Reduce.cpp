// The reduction loops around a register tile, whose sums they carry.

#include "Tiling/StageTiler.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "onnx-lite/Target/Cpu.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A loop is unrolled whole if it is this short, such as a window's side, and
/// the body then has at most this many steps.
static constexpr int64_t kMaxUnrolledTrips = 9, kMaxUnrolledSteps = 96;
/// A long loop is unrolled until its own instructions are small beside this
/// many steps.
static constexpr int64_t kMinSteps = 48;

Carried StageTiler::startSums(const Tile &tile) {
  // The initial value is the combiner's identity, so every lane can start so.
  Value initial = vectorizer.getInitial(stage.reduction);
  if (schedule.vectorLoops != 0)
    return Carried(
        tile.points.size() * schedule.vectors,
        spread(builder, initial,
               VectorType::get({schedule.lanes}, initial.getType())));
  return llvm::map_to_vector(tile.points, [&](const Point &point) {
    return spread(builder, initial, point.lanes.getType(initial.getType()));
  });
}

int64_t StageTiler::getUnrollFactor(const Tile &tile, size_t loop) const {
  if (schedule.vectorLoops != 0)
    return 1;
  auto steps = static_cast<int64_t>(tile.points.size());
  Shape counts = reduction;
  counts[blockedLoop] = tile.block.count;
  counts.back() = floorDiv(counts.back(), schedule.getStride());
  std::optional<int64_t> trips = counts[loop].getConstant();
  IndexExpr inner = product(ArrayRef(counts).drop_front(loop + 1));
  if (!trips || *trips == 0)
    return 1;
  if (*trips <= kMaxUnrolledTrips && isAtMost(inner, kMaxUnrolledTrips) &&
      isAtMost(inner * *trips * steps, kMaxUnrolledSteps))
    return *trips;
  int64_t factor = 1;
  // LLVM would regroup the separate additions of pairs, and run out of
  // registers.
  if (inner == 1 && schedule.dotLength != 2 && schedule.narrowSteps == 0 &&
      steps >= schedule.rows * schedule.vectors)
    while (factor < 4 && factor * steps < kMinSteps &&
           *trips % (factor * 2) == 0)
      factor *= 2;
  return factor;
}

/// Spreads the lines of the right operand's next block evenly over the steps
/// that the task's rows take through this one. The blocks of a packed operand
/// follow each other in memory.
void StageTiler::prefetch(const Tile &tile, Indices counters, int64_t steps) {
  linalg::GenericOp op = stage.reduction;
  Value rhs = getStoredForm(op.getInputs()[1]);
  int64_t width = schedule.vectors * schedule.lanes * op.getNumDpsInputs() / 2;
  Shape block = reduction;
  block[blockedLoop] = schedule.block != 0 ? schedule.block : tile.block.total;

  const Point &first = tile.points.front();
  Indices start = first.indices;
  start.back() = start.back() - first.lanes.getOffset();
  start.append(reduction.size(), 0);
  start[shape.size() + blockedLoop] = tile.block.begin;
  IndexExpr next =
      memory.getPosition(rhs, applyMap(op.getIndexingMapsArray()[1], start)) +
      product(block) * width;

  counters[blockedLoop] = counters[blockedLoop] - tile.block.begin;
  IndexExpr step = floorDiv(tile.firstRow - bounds.rows.begin, schedule.rows) *
                       product(block) +
                   linearize(counters, block);
  IndexExpr rows = tasks.rows == 0 ? bounds.rows.total
                                   : minOf(bounds.rows.total, tasks.rows);
  IndexExpr tiles = ceilDiv(rows, schedule.rows);
  // Code for any number of rows has to choose how many prefetches it holds.
  constexpr int64_t kFewestUnknownTiles = 4;
  if (!tiles.isConstant())
    tiles = maxOf(tiles, kFewestUnknownTiles);
  IndexExpr stride = ceilDiv(width, tiles);
  int64_t widest = llvm::divideCeilSigned(width, tiles.getRange().min);
  int64_t line =
      Cpu::kCacheLineBytes / getElementBytes(getElementTypeOrSelf(rhs));
  // Memory serves two runs faster than one. More would take the tile's slots.
  constexpr int64_t kRuns = 2;
  for (int64_t run : llvm::seq(kRuns))
    for (int64_t offset = 0; offset * kRuns < widest * steps; offset += line)
      memory.getBuffer(rhs).prefetch(
          builder, next + product(block) * (width / kRuns) * run +
                       floorDiv(step * stride, kRuns) + offset);
}

/// Emits the reduction loops after those that `counters` has.
void StageTiler::reduce(const Tile &tile, Indices counters, Carried &sums) {
  size_t loop = counters.size();
  if (schedule.vectorLoops != 0 &&
      loop + schedule.vectorLoops == reduction.size())
    return reduceAlongLanes(tile, counters, sums);
  if (loop == reduction.size() && schedule.dotLength > 1)
    return addDotProducts(tile, counters, sums);
  if (loop == reduction.size()) {
    for (auto [point, sum] : llvm::zip_equal(tile.points, sums)) {
      Point all = point;
      all.indices.append(counters);
      sum = spread(builder, vectorizer.step(stage.reduction, all, sum),
                   sum.getType());
    }
    return;
  }

  Span span = loop == blockedLoop ? tile.block : Span::whole(reduction[loop]);
  int64_t stride = loop + 1 == reduction.size() ? schedule.getStride() : 1;
  int64_t factor = getUnrollFactor(tile, loop) * stride;
  counters.emplace_back();
  if (std::optional<IndexExpr> part =
          span.count.divideExactly(schedule.streams * stride);
      part && schedule.streams > 1 &&
      ArrayRef(tile.points.front().indices).drop_back() ==
          ArrayRef(tile.points.back().indices).drop_back())
    return loops.repeat(*part, sums, [&](const IndexExpr &number) {
      for (int64_t stream : llvm::seq(schedule.streams)) {
        counters.back() = span.begin + (*part * stream + number) * stride;
        reduce(tile, counters, sums);
      }
    });
  loops.repeat(floorDiv(span.count, factor), sums,
               [&](const IndexExpr &number) {
                 counters.back() = span.begin + number * factor;
                 if (schedule.prefetches && counters.size() == reduction.size())
                   prefetch(tile, counters, factor);
                 for (int64_t step = 0; step < factor; step += stride) {
                   reduceGuarded(tile, counters, sums);
                   counters.back() += stride;
                 }
               });
}

/// What a tile reads along each dimension of a padded left operand, in the
/// reduction loops after `counters`. There is nothing for any other operand.
SmallVector<IndexRun> StageTiler::findRuns(const Tile &tile,
                                           const Indices &counters) {
  linalg::GenericOp op = stage.reduction;
  auto pad = op.getInputs()[0].getDefiningOp<tensor::PadOp>();
  if (!pad || isLeaf(pad) || tile.points.size() == 1)
    return {};
  Indices first = tile.points.front().indices,
          last = tile.points.back().indices;
  for (auto [loop, size] : llvm::enumerate(reduction)) {
    first.push_back(loop < counters.size() ? counters[loop] : 0);
    last.push_back(loop < counters.size() ? counters[loop] : size - 1);
  }
  AffineMap map = op.getIndexingMapsArray()[0];
  SmallVector<IndexRun> runs;
  for (auto [begin, end, low, size] : llvm::zip_equal(
           applyMap(map, first), applyMap(map, last),
           shapes.parse(pad.getMixedLowPad()), shapes.of(pad.getSource())))
    runs.push_back({begin - low, end - low, size});
  return runs;
}

/// Peeling finds the tiles that are clear of padding in a row of known length.
/// In any other, one test does.
void StageTiler::reduceWindow(const Tile &tile, Carried &sums) {
  SmallVector<IndexRun> runs = findRuns(tile, {});
  if (!schedule.peels || bounds.rows.total.isConstant() ||
      runs.size() != shape.size())
    return reduce(tile, {}, sums);
  const IndexRun &run = runs[schedule.firstColumn - 1];
  if (isVarying(run.first) || !(run.last - run.first).isConstant())
    return reduce(tile, {}, sums);
  vectorizer.branchOnPadding(run, sums, [&] { reduce(tile, {}, sums); });
}

/// If the newest counter selects a row of a window that is the same for the
/// whole tile, one test finds whether that row is padding.
void StageTiler::reduceGuarded(const Tile &tile, const Indices &counters,
                               Carried &sums) {
  if (counters.size() == reduction.size())
    return reduce(tile, counters, sums);
  linalg::GenericOp op = stage.reduction;
  AffineMap map = op.getIndexingMapsArray()[0];
  for (auto [subscript, run] :
       llvm::zip(map.getResults(), findRuns(tile, counters)))
    if (subscript.isFunctionOfDim(shape.size() + counters.size() - 1) &&
        run.first == run.last && !isVarying(run.first) &&
        !isAtMost(run.first, -1) && !isAtMost(run.size, run.first))
      return vectorizer.branchOnPadding(run, sums,
                                        [&] { reduce(tile, counters, sums); });
  reduce(tile, counters, sums);
}

void StageTiler::reduceAlongLanes(const Tile &tile, const Indices &counters,
                                  Carried &sums) {
  ArrayRef<IndexExpr> along = ArrayRef(reduction).drop_front(counters.size());
  loops.tileVectors(
      Span::whole(product(along)), schedule.vectors, schedule.lanes, sums,
      [&](ArrayRef<Vector> vectors) {
        for (auto [number, vector] : llvm::enumerate(vectors)) {
          Value active = vector.lanes.tail;
          if (!vector.lanes.lane)
            active = vector::ConstantMaskOp::create(
                builder, VectorType::get({schedule.lanes}, builder.getI1Type()),
                ArrayRef<int64_t>{1});
          for (auto [row, point] : llvm::enumerate(tile.points)) {
            Point all{point.indices, vector.lanes};
            all.indices.append(counters);
            all.indices.append(delinearize(vector.position, along));
            Value &sum = sums[row * schedule.vectors + number];
            Value next = vectorizer.step(stage.reduction, all, sum);
            sum = active ? arith::SelectOp::create(builder, active, next, sum)
                         : next;
          }
        }
      });
}

Carried StageTiler::sumLanes(const Tile &tile, ArrayRef<Value> sums) {
  linalg::GenericOp op = stage.reduction;
  Operation *combiner =
      op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  vector::CombiningKind kind =
      linalg::getCombinerOpKind(combiner).value_or(vector::CombiningKind::ADD);
  auto flags = arith::FastMathFlags::reassoc | arith::FastMathFlags::nsz;
  Carried totals;
  for (size_t row = 0; row < tile.points.size(); ++row) {
    ArrayRef<Value> parts =
        sums.slice(row * schedule.vectors, schedule.vectors);
    Value total = parts.front();
    for (Value part : parts.drop_front())
      total = vector::makeArithReduction(builder, builder.getLoc(), kind, total,
                                         part);
    totals.push_back(vector::ReductionOp::create(builder, kind, total, flags));
  }
  return totals;
}
