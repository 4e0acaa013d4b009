// The cost model's choice of a contraction's register tile.

#include "Analysis/RegisterTile.h"

#include "onnx-lite/Dialect/OnnxLiteDialect.h"

using namespace mlir;
using namespace mlir::onnx_lite;

int64_t onnx_lite::getLaneCount(const Cpu &cpu, Type type) {
  // Narrow types are widened for nearly all arithmetic.
  return cpu.vectorBytes / std::max<int64_t>(getElementBytes(type), 4);
}

/// The cycles that one step of the reduction takes, on a core that starts two
/// multiply-adds and two loads a cycle, and waits four cycles for a sum.
static double getStepCycles(const Cpu &cpu, int64_t rows, int64_t vectors) {
  // A tile that needs more of L2 stalls whenever another thread shares it.
  constexpr double kL2BytesPerCycle = 24;
  double fetch =
      std::max(2.0, static_cast<double>(cpu.vectorBytes) / kL2BytesPerCycle);
  if (rows == 0 || vectors == 0)
    return 0;
  auto loads = static_cast<double>(rows + vectors);
  // Loads are never quite free, which breaks ties in favour of square tiles.
  return std::max({static_cast<double>(rows * vectors) / 2, loads / 2, 4.0,
                   fetch * static_cast<double>(vectors)}) +
         loads / 16;
}

RegisterTile onnx_lite::chooseRegisterTile(const Cpu &cpu,
                                           const Contraction &contraction) {
  // A wide panel crowds the caches.
  constexpr int64_t kMaxVectors = 8;
  // Stands for an unknown size, and is a multiple of every tile's.
  constexpr int64_t kMany = 840;
  linalg::GenericOp op = contraction.op;
  int64_t lanes = getLaneCount(cpu, getElementTypeOrSelf(op.getResult(0)));
  int64_t rows = contraction.rows.getConstant().value_or(kMany);
  int64_t vectors =
      ceilDiv(contraction.columns, lanes).getConstant().value_or(kMany);
  if (contraction.usesMatrices)
    return {kMatricesPerSide * cpu.matrixRows,
            contraction.panelWidth
                ? *contraction.panelWidth / lanes
                : std::clamp<int64_t>(vectors, 1, kMatricesPerSide)};

  RegisterTile best{1, 1};
  double fewest = std::numeric_limits<double>::infinity();
  for (int64_t width = 1; width <= kMaxVectors; ++width) {
    if (contraction.panelWidth ? width * lanes != *contraction.panelWidth
                               : width > std::max<int64_t>(vectors, 1))
      continue;
    // A run-time remainder goes a vector at a time, so panels should divide the
    // usual sizes.
    if (!contraction.columns.isConstant() && !llvm::isPowerOf2_64(width))
      continue;
    for (int64_t height = 1;
         height <= std::clamp<int64_t>(rows, 1, kMaxTileRows); ++height) {
      // The sums, a row of the right operand, a broadcast left element, and a
      // product, unless one instruction adds it too.
      bool isFused =
          (contraction.dotLength > 2 && contraction.narrowSteps == 0) ||
          (cpu.hasFusedMultiplyAdd &&
           isa<FloatType>(getElementTypeOrSelf(op.getResult(0))));
      // Narrow sums are widened by a vector of ones, which a longer step has
      // time to load.
      int64_t others = std::max(contraction.halves, contraction.narrowSteps) *
                           (width + (isFused ? 1 : 2)) +
                       (contraction.narrowSteps == 1);
      if (height * width + others > cpu.vectorRegisters)
        break;
      auto getPanelCycles = [&](int64_t count) {
        int64_t tiles = rows / height;
        return static_cast<double>(tiles) * getStepCycles(cpu, height, count) +
               getStepCycles(cpu, rows % height, count);
      };
      int64_t panels = vectors / width;
      double cycles = static_cast<double>(panels) * getPanelCycles(width) +
                      getPanelCycles(vectors % width);
      if (cycles < fewest)
        std::tie(fewest, best) = std::pair(cycles, RegisterTile{height, width});
    }
  }
  assert(std::isfinite(fewest) && "the weights were packed for another CPU");
  return best;
}
