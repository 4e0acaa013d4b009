// Searches whose results depend on the values of a tensor's elements.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_SELECTION_H
#define ONNX_LITE_LIB_IMPORT_OPS_SELECTION_H

#include "Tensor.h"

namespace mlir::onnx_lite {

/// The slices of `x` along `axis` for which the vector `mask` is true.
Tensor compress(const Tensor &x, int64_t axis, const Tensor &mask);

/// For each element of `x`, the last position at which the vector `keys` holds
/// it, or else the number of keys. NaN matches NaN.
Tensor findKeys(const Tensor &x, const Tensor &keys);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_SELECTION_H
