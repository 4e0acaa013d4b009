// Sums a contraction's tiles in matrix registers. Vectors then fetch the sums
// from scratch memory, for the epilogue.

#include "Tiling/StageTiler.h"

#include "Analysis/RegisterTile.h"
#include "mlir/Dialect/AMX/AMXDialect.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// So many rows at a time give the epilogue independent chains.
static constexpr int64_t kVectorRows = 4;

/// The left operand at `row` and `step`, if that is an element of a leaf.
std::optional<StageTiler::Element>
StageTiler::locateLeft(const IndexExpr &row, const Span &middle,
                       const IndexExpr &step) {
  Element found;
  // If the vectorizer hands this back, it computed nothing from the leaf.
  Value placeholder;
  Vectorizer rehearsal(
      builder, shapes,
      [&](Value leaf, const Point &point) {
        found = {leaf, memory.getPosition(leaf, point.indices)};
        return placeholder = arith::ConstantIntOp::create(builder, 0, CHAR_BIT);
      },
      /*allowFma=*/false);
  Point point = createTile(row, 1, middle, Vector{}, {}).points.front();
  point.indices.append(delinearize(step, reduction));
  linalg::GenericOp op = stage.reduction;
  if (rehearsal.readInput(op.getDpsInputOperand(0), point) != placeholder)
    return std::nullopt;
  return found;
}

void StageTiler::emitMatrices(const Span &middle) {
  auto emitVectors = [&] {
    TileSchedule vectors = schedule;
    vectors.rows = kVectorRows;
    vectors.matrices = vectors.prefetches = 0;
    TaskBounds own = bounds;
    own.middle = middle;
    StageTiler(builder, shapes, memory, stage, tasks, vectors, own, allowFma)
        .emit();
  };
  IndexExpr row = shapes.algebra.createSymbol(
                {}, {0, std::max<int64_t>(bounds.rows.total.getRange().max - 1,
                                          1)}),
            step = shapes.algebra.createSymbol(
                {}, {0, product(reduction).getConstantTerm() - 1});
  std::optional<Element> left = locateLeft(row, middle, step);
  std::optional<IndexExpr> stride =
      left ? left->position.getStride(row.getAtom()) : std::nullopt;
  // The packing sees to both, unless a view has come between since.
  if (!stride || left->position.getStride(step.getAtom()) != IndexExpr(1))
    return emitVectors();

  int64_t height = memory.cpu.matrixRows;
  auto emitTiles = [&](ArrayRef<Vector> columns) {
    loops.repeat(ceilDiv(bounds.rows.count, schedule.rows),
                 [&](const IndexExpr &number) {
                   Span rows = bounds.rows.getPart(number, schedule.rows);
                   auto multiply = [&](int64_t count) {
                     multiplyMatrices(rows.begin, count, middle, columns,
                                      left->tensor, *stride);
                   };
                   loops.ifAtMost(
                       rows.count, height, [&] { multiply(1); },
                       [&] { multiply(kMatricesPerSide); });
                   finishMatrices(rows, middle, columns);
                 });
  };
  // A register always loads all its rows.
  loops.ifAtMost(
      height, bounds.rows.total, [&] { forEachColumnTile(emitTiles); },
      emitVectors);
}

/// Row `first` of the tile lies after a margin, where the rows before it go.
IndexExpr StageTiler::locateSum(const IndexExpr &first, const IndexExpr &row,
                                int64_t vector) const {
  return (memory.cpu.matrixRows + row - first) * schedule.getWidth() +
         vector * schedule.lanes;
}

/// Computes `count` registers of rows from `first` on, for each of `columns`.
/// The rows of the left operand lie in `lhs`, `stride` apart.
void StageTiler::multiplyMatrices(const IndexExpr &first, int64_t count,
                                  const Span &middle, ArrayRef<Vector> columns,
                                  Value lhs, const IndexExpr &stride) {
  linalg::GenericOp op = stage.reduction;
  int64_t height = memory.cpu.matrixRows, length = memory.cpu.vectorBytes;
  auto bytes = amx::TileType::get({height, length}, builder.getI8Type());
  auto words =
      amx::TileType::get({height, schedule.lanes}, builder.getI32Type());
  // The last register moves back to end with the buffer.
  Indices starts;
  for (int64_t number : llvm::seq(count))
    starts.push_back(maxOf(
        minOf(first + number * height, memory.getRowLimit(lhs) - height), 0));

  Tile tile = createTile(first, 1, middle, columns,
                         Span::whole(reduction[blockedLoop]));
  Carried sums;
  while (sums.size() < count * columns.size())
    sums.push_back(amx::TileZeroOp::create(builder, words));
  loops.repeat(
      floorDiv(product(reduction), length), sums, [&](const IndexExpr &number) {
        Indices counters = delinearize(number * length, reduction);
        if (schedule.prefetches)
          prefetchWeights(tile, counters, length);
        auto loadRight = [&](const Point &point) {
          Indices at = point.indices;
          at.back() = at.back() - point.lanes.getOffset();
          at.append(counters);
          Value rhs = op.getInputs()[1];
          return memory.getBuffer(rhs).loadMatrix(
              builder, bytes,
              memory.getPosition(rhs,
                                 applyMap(op.getIndexingMapsArray()[1], at)),
              schedule.getWidth() * schedule.dotLength);
        };
        SmallVector<Value> rights;
        Value *sum = sums.begin();
        for (const IndexExpr &start : starts) {
          Value left = memory.getBuffer(lhs).loadMatrix(
              builder, bytes,
              locateLeft(start, middle, number * length).value().position,
              stride);
          for (auto [column, point] : llvm::enumerate(tile.points)) {
            if (column == rights.size())
              rights.push_back(loadRight(point));
            *sum = amx::TileMulIOp::create(builder, words, left, rights[column],
                                           *sum, /*isZextLhs=*/true,
                                           /*isZextRhs=*/false);
            ++sum;
          }
        }
      });
  for (auto [number, sum] : llvm::enumerate(sums))
    partialSums->storeMatrix(
        builder, sum,
        locateSum(first, starts[number / columns.size()],
                  static_cast<int64_t>(number % columns.size())),
        schedule.getWidth());
}

void StageTiler::finishMatrices(const Span &rows, const Span &middle,
                                ArrayRef<Vector> columns) {
  Carried none;
  loops.tile(rows, kVectorRows, {1}, /*peels=*/false, none,
             [&](const IndexExpr &first, int64_t count) {
               vectorizer.forget();
               Tile tile = createTile(first, count, middle, columns, {});
               int64_t number = 0, width = std::ssize(columns);
               for (const Point &point : tile.points) {
                 write(point, partialSums->load(
                                  builder,
                                  locateSum(rows.begin, first + number / width,
                                            number % width) +
                                      point.lanes.getOffset(),
                                  {point.lanes.lane, point.lanes.width}));
                 ++number;
               }
             });
}
