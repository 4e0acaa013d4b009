// Wraps a model's weights as an object, which LLVM then never has to hold.

#ifndef ONNX_LITE_LIB_TARGET_WEIGHTS_H
#define ONNX_LITE_LIB_TARGET_WEIGHTS_H

#include "onnx-lite/Target/Emit.h"

namespace mlir::onnx_lite {

/// `machine` is ELF's number for the architecture.
void writeWeightsObject(const ModelInfo &model, uint16_t machine,
                        raw_ostream &out);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_TARGET_WEIGHTS_H
