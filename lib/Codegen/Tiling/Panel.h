// Computes a block of a contraction's right operand once, for all the rows
// that read it. That widens compressed weights, or transposes keys.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_PANEL_H
#define ONNX_LITE_LIB_CODEGEN_TILING_PANEL_H

#include "Tiling/Transposer.h"

namespace mlir::onnx_lite {

class Panel {
public:
  /// Takes scratch memory for `depth` steps of the reduction.
  Panel(ImplicitLocOpBuilder &builder, Shapes &shapes, linalg::GenericOp op,
        const TileSchedule &schedule, int64_t depth);

  /// Computes `block` of the reduction, for the columns that `row` has.
  void fill(ArrayRef<Point> row, const Span &block, Vectorizer &vectorizer,
            Transposer &transposer);
  /// The right operand at `point`, which must lie in that block.
  Value load(const Point &point) const;

private:
  std::vector<Point> getRow(ArrayRef<Point> columns, const IndexExpr &row);
  IndexExpr locate(const Point &point) const;
  /// Packed weights have the panel and the row first, and then these sizes.
  Shape getPackedSizes() const;

  ImplicitLocOpBuilder &builder;
  Shapes &shapes;
  linalg::GenericOp op;
  Value rhs;
  TileSchedule schedule;
  /// The operand is either packed weights, or else to be transposed.
  bool isPacked;
  Buffer buffer;
  IndexExpr firstRow;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_PANEL_H
