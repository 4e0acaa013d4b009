// Shortens the arithmetic between two quantized layers.

#ifndef ONNX_LITE_LIB_TRANSFORMS_REQUANTIZE_H
#define ONNX_LITE_LIB_TRANSFORMS_REQUANTIZE_H

#include "mlir/IR/PatternMatch.h"
#include "onnx-lite/Dialect/ElementwiseOps.h"

namespace mlir::onnx_lite {

void populateRequantizePatterns(RewritePatternSet &patterns);

/// The constant float32 divisor of `op`, if its reciprocal is a normal number.
std::optional<double> matchInvertibleDivisor(DivOp op);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_TRANSFORMS_REQUANTIZE_H
