// Asks for the memory that a register tile will soon read.

#include "Tiling/StageTiler.h"

#include "Analysis/Contraction.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Spreads the lines of the right operand's next block evenly over the steps
/// that the task's rows take through this one. The blocks of a packed operand
/// follow each other in memory.
void StageTiler::prefetchWeights(const Tile &tile, Indices counters,
                                 int64_t steps) {
  linalg::GenericOp op = stage.reduction;
  Value rhs = getStoredForm(op.getInputs()[1]);
  int64_t width = schedule.getWidth() * countHalves(op);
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

/// A tile touches a few lines in each of several rows, which the hardware does
/// not foresee. Their addresses come from an epilogue that is dead code.
void StageTiler::prefetchEpilogue(const Tile &tile, ArrayRef<Value> sums) {
  int64_t count = 0;
  auto fetch = [&](Value tensor, const Point &point) {
    IndexExpr position = memory.getPosition(tensor, point.indices);
    Operation *source = tensor.getDefiningOp();
    int64_t bytes =
        schedule.lanes * getElementBytes(getElementTypeOrSelf(tensor));
    // An operand much smaller than the result, such as a bias, stays in cache.
    if (getStorage(source) == Storage::Scratch ||
        getLaneStride(position, point.lanes) != IndexExpr(1) ||
        2 * shapes.estimateBytes(tensor) < shapes.estimateProduct(shape) ||
        count % schedule.vectors * bytes % Cpu::kCacheLineBytes != 0)
      return;
    memory.getBuffer(tensor).prefetch(builder,
                                      position - point.lanes.getOffset());
  };
  Vectorizer rehearsal(
      builder, shapes,
      [&](Value leaf, const Point &point) {
        fetch(leaf, point);
        return memory.load(builder, leaf, point);
      },
      /*allowFma=*/false);
  for (auto [place, sum] : llvm::zip_equal(tile.points, sums)) {
    Point point = place;
    rehearsal.finish(stage, sum, point);
    ++count;
  }
}
