// Gives the entry function and the kernels the signatures of the runtime.

#ifndef ONNX_LITE_LIB_CONVERSION_TOLLVM_LOWERFUNCTIONS_H
#define ONNX_LITE_LIB_CONVERSION_TOLLVM_LOWERFUNCTIONS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::onnx_lite {

/// Gives `entry` the signature of the runtime's `Entry`, and replaces the ops
/// of our dialect in it. With `profile`, each dispatch is timed.
LogicalResult lowerEntry(func::FuncOp entry, const LLVMTypeConverter &converter,
                         bool profile);

/// Makes `kernel` the runtime's `Kernel`.
LogicalResult lowerKernel(func::FuncOp kernel,
                          const LLVMTypeConverter &converter);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CONVERSION_TOLLVM_LOWERFUNCTIONS_H
