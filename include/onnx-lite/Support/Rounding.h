// Rounding to an integer by one addition.

#ifndef ONNX_LITE_SUPPORT_ROUNDING_H
#define ONNX_LITE_SUPPORT_ROUNDING_H

namespace mlir::onnx_lite {

/// Adding this leaves a small float's nearest integer in the sum's low bits.
constexpr float kRounder = 0x1.8p23F;
constexpr double kDoubleRounder = 0x1.8p52;

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_SUPPORT_ROUNDING_H
