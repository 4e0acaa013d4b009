// Describes a compiled model.

#ifndef ONNX_LITE_TOOLS_RUN_SUMMARY_H
#define ONNX_LITE_TOOLS_RUN_SUMMARY_H

#include "mlir/Support/LLVM.h"
#include "onnx-lite/Runtime/Interface.h"

namespace mlir::onnx_lite {

void printSummary(const OnnxLiteModel &model, raw_ostream &out);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TOOLS_RUN_SUMMARY_H
