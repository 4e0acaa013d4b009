// Serves a custom operator with a Python callable.

#ifndef ONNX_LITE_PYTHON_CUSTOMOPERATOR_H
#define ONNX_LITE_PYTHON_CUSTOMOPERATOR_H

#include "Values.h"

#include <exception>

namespace onnx_lite {

struct CustomOperator {
  /// An OnnxLiteOperator, for a binding whose `user` is a CustomOperator.
  static OnnxLiteStatus call(OnnxLiteCall *call);

  nb::handle callable;
  /// Receives what the callable raises, which cannot unwind through the model.
  std::exception_ptr *failure;
};

} // namespace onnx_lite

#endif // ONNX_LITE_PYTHON_CUSTOMOPERATOR_H
