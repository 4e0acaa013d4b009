// Widens a block of compressed weights once, for all the rows that read it.

#include "Rewrites/CompressedWeights.h"
#include "Tiling/StageTiler.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value getWeights(linalg::GenericOp op) { return op.getInputs().back(); }

void StageTiler::allocatePanel() {
  if (!schedule.rowsInnermost || isAtMost(bounds.rows.total, schedule.rows))
    return;
  Value weights = getWeights(stage.reduction);
  if (isLeaf(weights) || !weights.getDefiningOp()->hasAttr(kDecodeAttr))
    return;
  auto type = cast<ShapedType>(weights.getType());
  int64_t depth = schedule.block != 0 ? schedule.block : type.getDimSize(1);
  auto flat =
      MemRefType::get({depth * type.getDimSize(2)}, type.getElementType());
  panel.emplace(memref::AllocOp::create(builder, flat), shapes.algebra);
}

void StageTiler::widenPanel(ArrayRef<Vector> columns, const Span &block) {
  // These rows most often share their scales, which are then loaded once. Only
  // the last block may have a remainder.
  int64_t step = std::gcd(4, schedule.block);
  int64_t width = schedule.vectors * schedule.lanes;
  panelBegin = block.begin;
  Carried none;
  loops.tile(block, step, {1}, /*peels=*/false, none,
             [&](const IndexExpr &first, int64_t rows) {
               vectorizer.forget();
               for (int64_t row : llvm::seq(rows)) {
                 for (const Vector &column : columns) {
                   Lanes lanes{column.lanes.lane, column.lanes.width};
                   IndexExpr place = floorMod(column.position, width);
                   Value value = vectorizer.read(
                       getWeights(stage.reduction),
                       {{floorDiv(column.position, width), first + row, place},
                        lanes});
                   panel->store(builder, value,
                                (first + row - panelBegin) * width + place,
                                lanes);
                 }
               }
             });
}

Value StageTiler::readPanel(const Point &point) {
  int64_t width = schedule.vectors * schedule.lanes;
  return panel->load(builder,
                     (point.indices[1] - panelBegin) * width + point.indices[2],
                     {point.lanes.lane, point.lanes.width});
}

void StageTiler::emitWithPanel(const Span &middle, ArrayRef<Vector> columns,
                               const Span &block) {
  OpBuilder::InsertionGuard guard(builder);
  // A decoder's step has one row, which widens the weights as it reads them.
  if (!bounds.rows.total.isConstant()) {
    Value isSingle =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                              shapes.algebra.materialize(
                                  builder, builder.getLoc(), bounds.rows.count),
                              arith::ConstantIndexOp::create(builder, 1));
    auto branch = scf::IfOp::create(builder, isSingle, /*withElseRegion=*/true);
    builder.setInsertionPointToStart(branch.thenBlock());
    emitTile(createTile(bounds.rows.begin, 1, middle, columns, block));
    builder.setInsertionPointToStart(branch.elseBlock());
  }
  widenPanel(columns, block);
  vectorizer.setExtraLeaf(getWeights(stage.reduction));
  forEachRowTile([&](const IndexExpr &row, int64_t rows) {
    emitTile(createTile(row, rows, middle, columns, block));
  });
  vectorizer.setExtraLeaf({});
}
