// Computes a block of a contraction's right operand once, for all the rows
// that read it. That widens compressed weights, or transposes keys.

#include "Tiling/StageTiler.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value getRhs(linalg::GenericOp op) { return op.getInputs().back(); }

void StageTiler::allocatePanel() {
  if (!schedule.rowsInnermost || !stage.reduction->hasAttr(kPanelAttr) ||
      isLeaf(getRhs(stage.reduction)) ||
      isAtMost(bounds.rows.total, schedule.rows))
    return;
  int64_t depth =
      schedule.block != 0 ? schedule.block : reduction.back().getConstantTerm();
  linalg::GenericOp op = stage.reduction;
  int64_t halves = op.getNumDpsInputs() / 2;
  auto flat =
      MemRefType::get({depth * halves * schedule.vectors * schedule.lanes},
                      getElementTypeOrSelf(getRhs(stage.reduction)));
  panel.emplace(memref::AllocOp::create(builder, flat), shapes.algebra);
}

/// The operand's vectors in one row of the panel.
std::vector<Point> StageTiler::getPanelRow(const Tile &tile,
                                           const IndexExpr &row) {
  linalg::GenericOp op = stage.reduction;
  std::vector<Point> points;
  if (schedule.transposes) {
    for (Point point : tile.points) {
      point.indices.push_back(row);
      points.push_back(
          {applyMap(op.getIndexingMapsArray()[1], point.indices), point.lanes});
    }
    return points;
  }
  // Packed weights are padded, and have the panel and the row first.
  int64_t width = schedule.lanes * schedule.dotLength;
  Lanes lanes = createLanes(builder, shapes.algebra, width, width);
  Shape sizes(ArrayRef<IndexExpr>(shapes.of(getRhs(op))).drop_front(2));
  IndexExpr number = floorDiv(tile.points.front().indices.back(),
                              schedule.vectors * schedule.lanes);
  for (int64_t first = 0; first < product(sizes).getConstantTerm();
       first += width) {
    points.push_back({{number, row}, lanes});
    points.back().indices.append(delinearize(first + lanes.getOffset(), sizes));
  }
  return points;
}

void StageTiler::fillPanel(const Tile &tile) {
  Value rhs = getRhs(stage.reduction);
  int64_t length = schedule.dotLength;
  Span rows{floorDiv(tile.block.begin, length),
            floorDiv(tile.block.count, length),
            floorDiv(tile.block.total, length)};
  // Four rows of weights most often share their scales, which are then loaded
  // once. Only the last block may have a remainder.
  int64_t step = std::gcd(schedule.transposes ? schedule.lanes : 4,
                          schedule.block / length);
  panelBegin = rows.begin;
  Carried none;
  loops.tile(rows, step, {1}, /*peels=*/false, none,
             [&](const IndexExpr &first, int64_t count) {
               std::vector<Point> points;
               for (int64_t row : llvm::seq(count))
                 llvm::append_range(points, getPanelRow(tile, first + row));
               vectorizer.forget();
               if (schedule.transposes)
                 announceLoads([&](Vectorizer &rehearsal) {
                   for (const Point &point : points)
                     rehearsal.read(rhs, point);
                 });
               for (const Point &point : points)
                 panel->store(builder, vectorizer.read(rhs, point),
                              locateInPanel(point),
                              {point.lanes.lane, point.lanes.width});
             });
}

IndexExpr StageTiler::locateInPanel(const Point &point) const {
  ArrayRef<IndexExpr> indices = point.indices;
  if (schedule.transposes) {
    int64_t width = schedule.vectors * schedule.lanes;
    return (indices.end()[-2] - panelBegin) * width +
           floorMod(indices.back(), width);
  }
  Shape sizes(
      ArrayRef<IndexExpr>(shapes.of(getRhs(stage.reduction))).drop_front(2));
  return (indices[1] - panelBegin) * product(sizes) +
         linearize(indices.drop_front(2), sizes);
}

Value StageTiler::readPanel(const Point &point) {
  return panel->load(builder, locateInPanel(point),
                     {point.lanes.lane, point.lanes.width});
}

/// The elements of each column are neighbours in memory, so vectors lie along
/// them.
void StageTiler::emitDotProducts(const Span &middle) {
  constexpr int64_t kColumns = 4;
  llvm::SaveAndRestore dots(schedule, {.firstColumn = schedule.firstColumn,
                                       .vectors = 2,
                                       .lanes = schedule.lanes,
                                       .vectorLoops = 1});
  Carried none;
  loops.tile(bounds.columns, kColumns, {1}, /*peels=*/false, none,
             [&](const IndexExpr &first, int64_t count) {
               SmallVector<Vector> columns;
               for (int64_t column : llvm::seq(count))
                 columns.push_back({first + column});
               emitTile(createTile(bounds.rows.begin, 1, middle, columns,
                                   Span::whole(reduction[blockedLoop])));
             });
}

void StageTiler::emitWithPanel(const Span &middle) {
  OpBuilder::InsertionGuard guard(builder);
  // A decoder's step has one row, which reads the operand where it is.
  if (!bounds.rows.total.isConstant()) {
    Value isSingle =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                              shapes.algebra.materialize(
                                  builder, builder.getLoc(), bounds.rows.count),
                              arith::ConstantIndexOp::create(builder, 1));
    auto branch = scf::IfOp::create(builder, isSingle, /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.thenBlock());
    if (schedule.transposes)
      emitDotProducts(middle);
    else
      forEachBlock([&](ArrayRef<Vector> columns, const Span &block) {
        emitTile(createTile(bounds.rows.begin, 1, middle, columns, block));
      });
    builder.setInsertionPointToStart(branch.elseBlock());
  }
  forEachBlock([&](ArrayRef<Vector> columns, const Span &block) {
    fillPanel(createTile(bounds.rows.begin, 1, middle, columns, block));
    vectorizer.setExtraLeaf(getRhs(stage.reduction));
    forEachRowTile([&](const IndexExpr &row, int64_t rows) {
      emitTile(createTile(row, rows, middle, columns, block));
    });
    vectorizer.setExtraLeaf({});
  });
}
