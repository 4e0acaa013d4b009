// The matrices of Winograd's minimal filtering forms for three taps.
//
// An m x m tile of results is A^T [(G g G^T) * (B^T d B)] A, where g is the
// filter, d the (m + 2) x (m + 2) tile of inputs, and the elementwise product
// is summed over the input channels. The matrices are those of Lavin and Gray,
// "Fast Algorithms for Convolutional Neural Networks".

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_WINOGRADFORMS_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_WINOGRADFORMS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"

namespace mlir::onnx_lite {

/// F(tile, 3), with row-major matrices.
struct WinogradForm {
  static constexpr int64_t kTaps = 3;

  /// F(2,3) and F(4,3).
  static SmallVector<WinogradForm, 2> getAll();

  int64_t getSide() const { return tile + kTaps - 1; }

  /// The same with whole numbers alone. From bytes, a transformed input and a
  /// transformed filter each fit in 16 bits, and so does their sum.
  WinogradForm toIntegers() const;

  int64_t tile;
  /// B^T, A^T and G.
  SmallVector<double, 0> input, output, filter;
  /// The results are this many times too large.
  int64_t gain = 1;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_WINOGRADFORMS_H
