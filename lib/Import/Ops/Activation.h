// Activation functions that other operators name in an attribute.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_ACTIVATION_H
#define ONNX_LITE_LIB_IMPORT_OPS_ACTIVATION_H

#include "Tensor.h"

#include <functional>

namespace mlir::onnx_lite {

using Activation = std::function<Tensor(const Tensor &)>;

/// The function of floats called `name`, in either case. `getParameter` is
/// asked for its "alpha" and then its "beta", if it has them, and is given
/// their defaults.
Activation getActivation(StringRef name,
                         function_ref<double(StringRef, double)> getParameter);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_ACTIVATION_H
