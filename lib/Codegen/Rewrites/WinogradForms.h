// The matrices of Winograd's minimal filtering forms, along one axis.
//
// A tile of results is A^T [(G g) * (B^T d)], where g is the filter, d the
// inputs under the tile, and the elementwise product is summed over the input
// channels. Several axes nest. The matrices are those of Toom and Cook: they
// evaluate two polynomials at a few points, and interpolate their product.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_WINOGRADFORMS_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_WINOGRADFORMS_H

#include "Analysis/Convolution.h"

namespace mlir::onnx_lite {

/// A row-major matrix.
struct Coefficients {

  Coefficients(int64_t rows, int64_t columns)
      : rows(rows), columns(columns), entries(rows * columns) {}

  double &at(int64_t row, int64_t column) {
    return entries[row * columns + column];
  }
  ArrayRef<double> getRow(int64_t row) const {
    return ArrayRef(entries).slice(row * columns, columns);
  }

  int64_t rows, columns;
  SmallVector<double, 0> entries;
};

struct WinogradForm {
  /// More points than this would cost floats too much accuracy, and integers
  /// too many bits.
  static constexpr int64_t kMaxPoints = 8, kMaxWholePoints = 6;

  /// The form for `tile` results. The filter is cut into pieces, by its stride
  /// and so that none needs more than `points`, each with products of its own.
  /// With `isWhole`, every entry is an integer.
  static WinogradForm create(FilterAxis axis, int64_t tile, int64_t points,
                             bool isWhole);

  int64_t getTile() const { return output.rows; }
  int64_t getProducts() const { return input.rows; }
  /// How many times the direct sum's rounding error a result has, if inputs and
  /// taps are independent.
  double getErrorGrowth() const;

  /// B^T, A^T and G.
  Coefficients input, output, filter;
  /// The results are this many times too large.
  int64_t gain = 1;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_WINOGRADFORMS_H
