// Recognises matrix products and convolutions.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_CONTRACTION_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_CONTRACTION_H

#include "Analysis/Shapes.h"
#include "onnx-lite/Target/Cpu.h"

namespace mlir::onnx_lite {

/// With no more columns than this, dot products along the reduction waste fewer
/// lanes than a register tile does.
constexpr int64_t kMaxDotColumns = 3;

/// A sum of products in which the left operand does not depend on the result's
/// last dimension, the columns.
struct Contraction {
  static std::optional<Contraction> match(linalg::GenericOp op, Shapes &shapes);

  linalg::GenericOp op;
  OpOperand *lhs, *rhs;
  /// The largest run of dimensions that the right operand does not depend on.
  int64_t firstRow, endRow;
  /// The number of rows, of columns, and of products in each sum.
  IndexExpr rows, columns, depth;
  /// The width of the right operand's panels, if it is packed.
  std::optional<int64_t> panelWidth;
  /// How many consecutive products one instruction adds to a lane. The right
  /// operand is packed so that these are neighbours.
  int64_t dotLength = 1;
  /// See `countHalves`.
  int64_t halves = 1;
  /// The value of `onnx_lite.narrow_steps`, or 0.
  int64_t narrowSteps = 0;
  /// Whether it has `onnx_lite.matrices`.
  bool usesMatrices = false;
};

/// 2 if each step of the contraction `op` reads both operands twice, and
/// otherwise 1; see PairProducts.h. The inputs are left and right in turn.
inline int64_t countHalves(linalg::GenericOp op) {
  return op.getNumDpsInputs() / 2;
}

/// The op by which the body of `op` widens its input `number`, if any.
Operation *getExtension(linalg::GenericOp op, unsigned number);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_CONTRACTION_H
