// Describes a compiled model.

#include "run/Summary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static void printPorts(StringRef role, ArrayRef<OnnxLitePort> ports,
                       raw_ostream &out) {
  for (const OnnxLitePort &port : ports) {
    SmallVector<std::string> sizes;
    for (int64_t axis = 0; axis < port.rank; ++axis)
      sizes.push_back(port.shape[axis] >= 0   ? std::to_string(port.shape[axis])
                      : *port.dim_names[axis] ? port.dim_names[axis]
                                              : "?");
    out << llvm::formatv("{0,-11}{1}: {2}{3}{4}[{5}]{6}\n", role, port.name,
                         port.is_optional ? "optional " : "",
                         port.kind == ONNX_LITE_SEQUENCE ? "sequence of " : "",
                         onnx_lite_type_name(port.type),
                         port.rank < 0 ? "..." : llvm::join(sizes, ","),
                         port.has_default ? ", with a default" : "");
  }
}

void mlir::onnx_lite::printSummary(const OnnxLiteModel &model,
                                   raw_ostream &out) {
  printPorts("input", ArrayRef(model.inputs, model.num_inputs), out);
  printPorts("output", ArrayRef(model.outputs, model.num_outputs), out);
  out << llvm::formatv("operators  {0}\n"
                       "FLOPs      {1:N}, in the kernels of static size\n"
                       "weights    {2:N} bytes{3}{4}\n"
                       "workspace  {5:N} bytes, and {6:N} for each thread\n"
                       "CPU        {7}\n",
                       model.operator_counts, model.flops, model.weights_bytes,
                       model.weights_file ? " in " : "",
                       model.weights_file ? model.weights_file : "",
                       model.workspace_bytes, model.thread_bytes,
                       model.cpu_features);
}
