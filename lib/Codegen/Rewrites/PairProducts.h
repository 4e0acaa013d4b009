// Halves the multiplications of a contraction of 16-bit integers.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_PAIRPRODUCTS_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_PAIRPRODUCTS_H

#include "Analysis/Contraction.h"

namespace mlir::onnx_lite {

/// Whether pairing is exact, and saves more than its corrections cost. The
/// right operand must be constant.
bool isWorthPairing(const Contraction &contraction, Shapes &shapes);

/// Replaces `contraction` by Winograd's inner product. With the innermost
/// reduction loop cut into the halves 0 and 1,
///
///     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1,
///
/// where the last two terms are summed once for each row and each column. A
/// core that adds on more ports than it multiplies on is then a fifth faster.
/// The result takes the operands a0, b0, a1 and b1, whose maps have the halves'
/// numbers as constants.
Contraction pairProducts(const Contraction &contraction, Shapes &shapes);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_PAIRPRODUCTS_H
