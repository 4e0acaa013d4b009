// Runs kernels inside the compiler, so that no operator is implemented twice.

#ifndef ONNX_LITE_LIB_DRIVER_EVALUATOR_H
#define ONNX_LITE_LIB_DRIVER_EVALUATOR_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <map>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir::onnx_lite {

class Evaluator {
public:
  Evaluator();
  ~Evaluator();

  /// Compiles a module of kernels on static tensors, for this machine.
  LogicalResult load(OwningOpRef<ModuleOp> kernels);
  /// Runs one of them on the addresses of its inputs and its output.
  void run(StringRef kernel, ArrayRef<const void *> buffers) const;

private:
  struct Kernel;

  std::unique_ptr<llvm::orc::LLJIT> jit;
  std::map<std::string, std::unique_ptr<Kernel>, std::less<>> kernels;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_DRIVER_EVALUATOR_H
