// The cost model's choice of a register tile for one stage.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_CHOOSETILE_H
#define ONNX_LITE_LIB_CODEGEN_TILING_CHOOSETILE_H

#include "Analysis/RegisterTile.h"
#include "Analysis/Schedule.h"
#include "Vectorize/Tracer.h"

namespace mlir::onnx_lite {

/// A stage, with what the cost model knows and has decided of it.
struct StagePlan {
  Stage stage;
  /// The anchor's sizes, and the trip counts of the reduction.
  Shape shape, reduction;
  std::optional<Contraction> contraction;
  TileSchedule tile;
  /// The dimension along which the stage's strided loads are contiguous.
  std::optional<int64_t> transposedRow;
};

/// Chooses where the vectors lie, from dimension `firstColumn` on, and how many
/// make a tile. Vectors lie along a reduction only if `mayReorder`.
StagePlan chooseTile(const Stage &stage, int64_t firstColumn, Tracer &tracer,
                     const Cpu &cpu, bool mayReorder);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_CHOOSETILE_H
