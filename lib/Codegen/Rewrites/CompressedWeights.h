// Packs weights that are computed from narrow ones without widening them.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_COMPRESSEDWEIGHTS_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_COMPRESSEDWEIGHTS_H

#include "Analysis/Contraction.h"

namespace mlir::onnx_lite {

/// If the constant right operand is a short formula of narrower tensors, such
/// as integers and their blocks' scales, packs those into panels of `width`
/// columns and leaves the formula to the register tile. Integers that fit in
/// four bits share a byte with the one `lanes` columns on.
LogicalResult packCompressedWeights(const Contraction &contraction,
                                    int64_t width, int64_t lanes,
                                    Shapes &shapes);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_COMPRESSEDWEIGHTS_H
