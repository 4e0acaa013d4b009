// Rearranges a contraction of bytes so that 16-bit sums of it cannot saturate.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_AVOIDSATURATION_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_AVOIDSATURATION_H

#include "Analysis/Contraction.h"

namespace mlir::onnx_lite {

/// For unsigned bytes times signed, constant ones, on a CPU that sums such
/// products only into 16 bits. That is exact if the weights of one sign that
/// meet there add up to at most 128, as most trained ones do. The rows of
/// weights that break this are moved to the end of the reduction, among zeros,
/// with copies of the left operand's columns. Fails if too many must move.
LogicalResult avoidSaturation(Contraction &contraction, Shapes &shapes);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_AVOIDSATURATION_H
