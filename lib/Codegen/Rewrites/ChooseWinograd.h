// The cost model's choice of Winograd forms for one convolution.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_CHOOSEWINOGRAD_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_CHOOSEWINOGRAD_H

#include "Rewrites/WinogradForms.h"
#include "onnx-lite/Target/Cpu.h"

namespace mlir::onnx_lite {

/// A convolution, with typical values for its open sizes.
struct ConvLayer {
  SmallVector<FilterAxis> axes;
  /// The result's size along each axis.
  SmallVector<int64_t> sizes;
  int64_t batch, channels, columns, groups;
  /// If the operands are bytes, a bound on the magnitude of a result.
  std::optional<int64_t> largestSum;
};

using WinogradForms = SmallVector<WinogradForm, 0>;

/// The results of a tile lie one dilation apart, so this many tiles interleave.
inline int64_t countPhases(FilterAxis axis, const WinogradForm &form) {
  return form.getTile() > 1 ? axis.dilation : 1;
}

/// The fastest forms that are accurate enough, one for each axis. There are
/// none if the direct sum is faster.
WinogradForms chooseWinograd(const ConvLayer &layer, const Cpu &cpu);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_CHOOSEWINOGRAD_H
