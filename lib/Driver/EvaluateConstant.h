// Folds one tensor for the importer, which needs it to know a shape.

#ifndef ONNX_LITE_LIB_DRIVER_EVALUATECONSTANT_H
#define ONNX_LITE_LIB_DRIVER_EVALUATECONSTANT_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Value.h"

namespace mlir::onnx_lite {

/// The value of a tensor of the dialect that depends on constants alone.
FailureOr<ElementsAttr> evaluateConstant(Value tensor);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_DRIVER_EVALUATECONSTANT_H
