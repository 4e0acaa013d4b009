// Covers one task's share of a stage with register tiles.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_STAGETILER_H
#define ONNX_LITE_LIB_CODEGEN_TILING_STAGETILER_H

#include "Tiling/Panel.h"

namespace mlir::onnx_lite {

/// The part of a stage's anchor that one task computes.
struct TaskBounds {
  Indices batch;
  Span rows, middle, columns;
};

class StageTiler {
public:
  StageTiler(ImplicitLocOpBuilder &builder, Shapes &shapes,
             KernelMemory &memory, const Stage &stage,
             const TaskSchedule &tasks, const TileSchedule &schedule,
             TaskBounds bounds, bool allowFma);

  /// Takes the scratch memory that `emit` needs.
  void allocate();
  void emit();

private:
  using Vector = LoopBuilder::Vector;
  struct Tile {
    IndexExpr firstRow;
    /// Row by row.
    std::vector<Point> points;
    /// The part of the outermost reduction loop to run.
    Span block;
  };
  struct Element {
    Value tensor;
    IndexExpr position;
  };

  void forEachRowTile(function_ref<void(IndexExpr, int64_t)> body);
  void forEachColumnTile(function_ref<void(ArrayRef<Vector>)> body);
  /// Each tile of columns, in each block of the reduction.
  void forEachBlock(function_ref<void(ArrayRef<Vector>, const Span &)> body);
  Tile createTile(const IndexExpr &firstRow, int64_t rows, const Span &middle,
                  ArrayRef<Vector> columns, const Span &block);
  void emitWithPanel(const Span &middle);
  void emitSingleRow(const Span &middle);
  void emitTile(const Tile &tile);
  void emitBlockedTile(const Tile &tile);
  void write(Point point, Value value);

  // In DotProducts.cpp.
  Value readGroups(unsigned number, const Point &point,
                   ArrayRef<IndexExpr> counters, const Lanes &lanes);
  void addDotProducts(const Tile &tile, const Indices &counters, Carried &sums);

  // In MatrixTiles.cpp.
  void emitMatrices(const Span &middle);
  std::optional<Element> locateLeft(const IndexExpr &row, const Span &middle,
                                    const IndexExpr &step);
  IndexExpr locateSum(const IndexExpr &first, const IndexExpr &row,
                      int64_t vector) const;
  void multiplyMatrices(const IndexExpr &first, int64_t count,
                        const Span &middle, ArrayRef<Vector> columns, Value lhs,
                        const IndexExpr &stride);
  void finishMatrices(const Span &rows, const Span &middle,
                      ArrayRef<Vector> columns);

  // In Reduce.cpp.
  Carried startSums(const Tile &tile);
  void reduce(const Tile &tile, Indices counters, Carried &sums);
  SmallVector<IndexRun> findRuns(const Tile &tile, const Indices &counters);
  void reduceWindow(const Tile &tile, Carried &sums);
  void reduceGuarded(const Tile &tile, const Indices &counters, Carried &sums);
  void reduceAlongLanes(const Tile &tile, const Indices &counters,
                        Carried &sums);
  Carried sumLanes(const Tile &tile, ArrayRef<Value> sums);
  int64_t getUnrollFactor(const Tile &tile, size_t loop) const;

  // In Prefetch.cpp.
  void prefetchWeights(const Tile &tile, Indices counters, int64_t steps);
  void prefetchEpilogue(const Tile &tile, ArrayRef<Value> sums);

  ImplicitLocOpBuilder &builder;
  Shapes &shapes;
  KernelMemory &memory;
  const Stage &stage;
  const TaskSchedule tasks;
  const TileSchedule schedule;
  const TaskBounds bounds;
  const bool allowFma;
  LoopBuilder loops;
  Transposer transposer;
  Vectorizer vectorizer;
  Shape shape, reduction;
  /// The outermost reduction loop that has more than one iteration.
  size_t blockedLoop = 0;
  /// Holds a panel's sums between the blocks of the reduction, or a tile's on
  /// their way from matrix registers.
  std::optional<Buffer> partialSums;
  std::optional<Panel> panel;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_STAGETILER_H
