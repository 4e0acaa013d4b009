// Registers what the compiler uses of MLIR, and nothing more.

#ifndef ONNX_LITE_DRIVER_REGISTRATION_H
#define ONNX_LITE_DRIVER_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::onnx_lite {

/// Adds the dialects and the interface models that any stage needs.
void registerDialects(DialectRegistry &registry);

/// Gives every pass and every stage a name for the command line.
void registerPasses();

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DRIVER_REGISTRATION_H
