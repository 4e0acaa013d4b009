// Recognises convolutions, and reads their geometry from the indexing maps.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_CONVOLUTION_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_CONVOLUTION_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::onnx_lite {

/// One spatial axis of a convolution.
struct FilterAxis {
  int64_t taps, stride, dilation;
};

/// The spatial axes of `op`, if it is a convolution along at most three, with a
/// filter `[taps..., channels, columns]` of known size.
SmallVector<FilterAxis> matchConvolution(linalg::GenericOp op);

/// The number of groups of such a convolution.
int64_t countGroups(linalg::GenericOp op);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_CONVOLUTION_H
