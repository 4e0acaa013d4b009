// Runs the compiler's passes and stages on an MLIR file.

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "onnx-lite/Driver/Registration.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::onnx_lite::registerDialects(registry);
  mlir::onnx_lite::registerPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(
      argc, argv, "Runs onnx-lite's passes on an MLIR file\n", registry));
}
