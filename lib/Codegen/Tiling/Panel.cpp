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
  auto flat = MemRefType::get({depth * schedule.vectors * schedule.lanes},
                              getElementTypeOrSelf(getRhs(stage.reduction)));
  panel.emplace(memref::AllocOp::create(builder, flat), shapes.algebra);
}

void StageTiler::fillPanel(const Span &middle, ArrayRef<Vector> columns,
                           const Span &block) {
  linalg::GenericOp op = stage.reduction;
  Tile tile = createTile(bounds.rows.begin, 1, middle, columns, block);
  auto forEachVector = [&](const IndexExpr &first, int64_t rows,
                           function_ref<void(Point)> visit) {
    for (int64_t row : llvm::seq(rows)) {
      for (Point point : tile.points) {
        point.indices.append(reduction.size() - 1, 0);
        point.indices.push_back(first + row);
        // Packed weights are padded.
        visit({applyMap(op.getIndexingMapsArray()[1], point.indices),
               schedule.transposes
                   ? point.lanes
                   : Lanes{point.lanes.lane, point.lanes.width}});
      }
    }
  };
  // Four rows of weights most often share their scales, which are then loaded
  // once. Only the last block may have a remainder.
  int64_t step =
      std::gcd(schedule.transposes ? schedule.lanes : 4, schedule.block);
  panelBegin = block.begin;
  Carried none;
  loops.tile(block, step, {1}, /*peels=*/false, none,
             [&](const IndexExpr &first, int64_t rows) {
               vectorizer.forget();
               if (schedule.transposes)
                 announceLoads([&](Vectorizer &rehearsal) {
                   forEachVector(first, rows, [&](const Point &point) {
                     rehearsal.read(getRhs(op), point);
                   });
                 });
               forEachVector(first, rows, [&](const Point &point) {
                 panel->store(builder, vectorizer.read(getRhs(op), point),
                              locateInPanel(point),
                              {point.lanes.lane, point.lanes.width});
               });
             });
}

IndexExpr StageTiler::locateInPanel(const Point &point) const {
  int64_t width = schedule.vectors * schedule.lanes;
  return (point.indices.end()[-2] - panelBegin) * width +
         floorMod(point.indices.back(), width);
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
    fillPanel(middle, columns, block);
    vectorizer.setExtraLeaf(getRhs(stage.reduction));
    forEachRowTile([&](const IndexExpr &row, int64_t rows) {
      emitTile(createTile(row, rows, middle, columns, block));
    });
    vectorizer.setExtraLeaf({});
  });
}
