// The reduction loops around a register tile, whose sums they carry.

#include "Tiling/StageTiler.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A loop is unrolled whole if it is this short, such as a window's side, and
/// the body then has at most this many steps.
static constexpr int64_t kMaxUnrolledTrips = 9, kMaxUnrolledSteps = 96;
/// A long loop is unrolled until its own instructions are small beside this
/// many steps, but no more often than this.
static constexpr int64_t kMinSteps = 48, kMaxUnrollFactor = 4;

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
  if (inner == 1 && steps >= schedule.rows * schedule.vectors)
    while (factor < kMaxUnrollFactor && factor * steps < kMinSteps &&
           *trips % (factor * 2) == 0)
      factor *= 2;
  return factor;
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
                   prefetchWeights(tile, counters, factor);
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
            active =
                createPrefixMask(builder, shapes.algebra, schedule.lanes, 1);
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
  // The cost model lays vectors along no other reduction.
  vector::CombiningKind kind = getCombiningKind(stage.reduction).value();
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
