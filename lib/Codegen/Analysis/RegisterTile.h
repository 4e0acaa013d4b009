// The cost model's choice of a contraction's register tile.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_REGISTERTILE_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_REGISTERTILE_H

#include "Analysis/Contraction.h"

namespace mlir::onnx_lite {

/// With fewer rows than this, a block reloads its weights too often. It is
/// three of the usual tiles.
constexpr int64_t kMinContractionRows = 18;

/// Each row of a tile of vectors may need an address register.
constexpr int64_t kMaxTileRows = 8;

/// A tile of matrix registers is so many high, and at most so many wide. Its
/// four sums leave the other four registers to the operands.
constexpr int64_t kMatricesPerSide = 2;

struct RegisterTile {
  int64_t rows, vectors;
};

/// The number of elements of `type` that stages put in a vector.
int64_t getLaneCount(const Cpu &cpu, Type type);

/// The tile that computes `contraction` in the fewest cycles.
RegisterTile chooseRegisterTile(const Cpu &cpu, const Contraction &contraction);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_REGISTERTILE_H
