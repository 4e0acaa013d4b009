// Random tensors, as functions of a key and each element's position.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_RANDOM_H
#define ONNX_LITE_LIB_IMPORT_OPS_RANDOM_H

#include "GraphBuilder.h"

namespace mlir::onnx_lite {

/// Floats drawn uniformly from [0, 1), afresh each time that the node runs. The
/// draws follow from the node's `seed`, or else from that of the context.
Tensor randomUniform(GraphBuilder &builder, ArrayRef<Dim> shape, DType type,
                     std::optional<double> seed);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_RANDOM_H
