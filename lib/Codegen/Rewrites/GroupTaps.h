// Runs a convolution's dot products along its taps instead of its channels.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_GROUPTAPS_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_GROUPTAPS_H

#include "Analysis/Contraction.h"

namespace mlir::onnx_lite {

/// The few channels of a picture would leave each dot product part empty, and
/// would have to be transposed, while the taps along a row are neighbours as
/// they are. This makes those the innermost loop, padded to whole dot products.
/// It fails on any other contraction, or if that takes more products.
LogicalResult groupTaps(Contraction &contraction, Shapes &shapes);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_GROUPTAPS_H
