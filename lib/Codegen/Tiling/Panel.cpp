// Computes a block of a contraction's right operand once, for all the rows
// that read it. That widens compressed weights, or transposes keys.

#include "Tiling/Panel.h"

#include "Analysis/Contraction.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Panel::Panel(ImplicitLocOpBuilder &builder, Shapes &shapes,
             linalg::GenericOp op, const TileSchedule &schedule, int64_t depth)
    : builder(builder), shapes(shapes), op(op), rhs(op.getInputs().back()),
      schedule(schedule), isPacked(!schedule.transposes),
      buffer(memref::AllocOp::create(
                 builder, MemRefType::get(
                              {depth * countHalves(op) * schedule.getWidth()},
                              getElementTypeOrSelf(rhs))),
             shapes.algebra, Cpu::of(op)) {}

Shape Panel::getPackedSizes() const {
  return Shape(ArrayRef<IndexExpr>(shapes.of(rhs)).drop_front(2));
}

/// The operand's vectors in one row of the panel.
std::vector<Point> Panel::getRow(ArrayRef<Point> columns,
                                 const IndexExpr &row) {
  std::vector<Point> points;
  if (!isPacked) {
    for (Point point : columns) {
      point.indices.push_back(row);
      points.push_back(
          {applyMap(op.getIndexingMapsArray()[1], point.indices), point.lanes});
    }
    return points;
  }
  // Packed weights are padded, so every lane is real.
  int64_t width = schedule.lanes * schedule.dotLength;
  Lanes lanes = createLanes(builder, shapes.algebra, width, width);
  Shape sizes = getPackedSizes();
  IndexExpr number =
      floorDiv(columns.front().indices.back(), schedule.getWidth());
  for (int64_t first = 0; first < product(sizes).getConstantTerm();
       first += width) {
    points.push_back({{number, row}, lanes});
    points.back().indices.append(delinearize(first + lanes.getOffset(), sizes));
  }
  return points;
}

void Panel::fill(ArrayRef<Point> row, const Span &block, Vectorizer &vectorizer,
                 Transposer &transposer) {
  // So many rows of weights most often share their scales, which are then
  // loaded once.
  constexpr int64_t kRowsOfOneScale = 4;
  int64_t length = schedule.dotLength;
  Span rows{floorDiv(block.begin, length), floorDiv(block.count, length),
            floorDiv(block.total, length), block.unit / length};
  int64_t step =
      std::gcd(isPacked ? kRowsOfOneScale : schedule.lanes, rows.unit);
  firstRow = rows.begin;
  Carried none;
  LoopBuilder(builder, shapes.algebra)
      .tile(rows, step, {1}, /*peels=*/false, none,
            [&](const IndexExpr &first, int64_t count) {
              std::vector<Point> points;
              for (int64_t offset : llvm::seq(count))
                llvm::append_range(points, getRow(row, first + offset));
              vectorizer.forget();
              if (!isPacked)
                transposer.announce(shapes, [&](Vectorizer &rehearsal) {
                  for (const Point &point : points)
                    rehearsal.read(rhs, point);
                });
              for (const Point &point : points)
                buffer.store(builder, vectorizer.read(rhs, point),
                             locate(point),
                             {point.lanes.lane, point.lanes.width});
            });
}

IndexExpr Panel::locate(const Point &point) const {
  ArrayRef<IndexExpr> indices = point.indices;
  if (!isPacked)
    return (indices.end()[-2] - firstRow) * schedule.getWidth() +
           floorMod(indices.back(), schedule.getWidth());
  Shape sizes = getPackedSizes();
  return (indices[1] - firstRow) * product(sizes) +
         linearize(indices.drop_front(2), sizes);
}

Value Panel::load(const Point &point) const {
  return buffer.load(builder, locate(point),
                     {point.lanes.lane, point.lanes.width});
}
