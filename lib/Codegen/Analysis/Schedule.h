// The cost model's choices, as attributes that the tiling pass applies.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_SCHEDULE_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_SCHEDULE_H

#include "Analysis/Stage.h"

namespace mlir::onnx_lite {

// The dimensions of a stage's anchor fall into four consecutive groups, each of
// which is flattened: batch, rows, middle and columns. The stages of a kernel
// share the first two. Vectors lie along the columns.

/// How a kernel is cut into tasks: one batch position and a block of rows each.
/// It is the attribute `onnx_lite.tasks` on the kernel's last stage. Grouping
/// sets the dimensions that its stages share, and choose-schedules the rest.
struct TaskSchedule {
  /// The dimensions at which the rows and the middle begin.
  int64_t firstRow = 0, firstMiddle = 0;
  /// The rows and the columns of a task; 0 for all of them. Columns and the
  /// middle can be split only in a kernel of one stage.
  int64_t rows = 0, columns = 0;
  /// Whether each middle position is a task of its own.
  int64_t splitsMiddle = 0;
  /// Whether consecutive tasks differ in their rows rather than their columns.
  int64_t rowsInnermost = 0;
  /// Whether all tasks stay on the calling thread.
  int64_t isSerial = 0;

  static std::optional<TaskSchedule> read(Operation *op);
  void write(Operation *op) const;
};

/// How a stage covers a task with register tiles. It is the attribute
/// `onnx_lite.tile` on the stage's stored op.
struct TileSchedule {
  /// The dimension at which the columns begin.
  int64_t firstColumn = 0;
  /// A tile is `rows` by `vectors` vectors of `lanes` elements.
  int64_t rows = 1, vectors = 1, lanes = 1;
  /// If not 0, there are no columns, and the vectors lie along this many
  /// trailing loops of the reduction.
  int64_t vectorLoops = 0;
  /// Whether a panel of columns passes all rows before the next is begun.
  int64_t rowsInnermost = 0;
  /// The length of the outermost reduction loop's blocks, each of which passes
  /// all rows while it is in cache; 0 for one block.
  int64_t block = 0;
  /// How many steps of the innermost reduction loop one instruction takes.
  int64_t dotLength = 1;
  /// If not 0, so many such instructions sum in 16 bits before that is widened.
  int64_t narrowSteps = 0;
  /// Whether the sums are in matrix registers.
  int64_t matrices = 0;
  /// Whether the right operand's next block is fetched during this one.
  int64_t prefetches = 0;
  /// The same for what the tile's epilogue reads.
  int64_t prefetchesEpilogue = 0;
  /// In how many interleaved parts a tile of one row runs the reduction.
  int64_t streams = 1;
  /// Whether the first and last tiles of rows get code of their own, which
  /// leaves the others free of tests for padding.
  int64_t peels = 0;
  /// Whether strided loads come in squares that are contiguous down their rows:
  /// those of the tile, or in a contraction, of its panel.
  int64_t transposes = 0;

  int64_t getWidth() const { return vectors * lanes; }
  /// How many steps of the innermost reduction loop the tile takes at once.
  int64_t getStride() const {
    return dotLength * std::max<int64_t>(narrowSteps, 1);
  }

  static std::optional<TileSchedule> read(Operation *op);
  void write(Operation *op) const;
};

/// Checks the schedule of `stage`, in a kernel with `tasks`. Users may have
/// edited both.
LogicalResult verifySchedule(const Stage &stage, const TaskSchedule &tasks);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_SCHEDULE_H
