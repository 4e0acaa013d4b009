// Draws the kernels of a model, and the tensors between them.

#ifndef ONNX_LITE_LIB_DRIVER_KERNELGRAPH_H
#define ONNX_LITE_LIB_DRIVER_KERNELGRAPH_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::onnx_lite {

/// Writes Graphviz's language. The module's entry must still be on tensors.
void writeKernelGraph(ModuleOp module, raw_ostream &out);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_DRIVER_KERNELGRAPH_H
