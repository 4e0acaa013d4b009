// Raises the exceptions of the Python package from C++.

#ifndef ONNX_LITE_PYTHON_ERRORS_H
#define ONNX_LITE_PYTHON_ERRORS_H

#include <nanobind/nanobind.h>

namespace onnx_lite {
namespace nb = nanobind;

/// Raises the class named `type` in onnx_lite._errors. `format` is Python's.
template <typename... Args>
[[noreturn]] void raise(const char *type, const char *format, Args &&...args) {
  nb::object error = nb::module_::import_("onnx_lite._errors").attr(type);
  nb::str message = nb::str(format).format(std::forward<Args>(args)...);
  PyErr_SetObject(error.ptr(), message.ptr());
  throw nb::python_error();
}

/// Takes over the result of a call into Python's C API, or throws its error.
inline nb::object checked(PyObject *result) {
  if (!result)
    throw nb::python_error();
  return nb::steal(result);
}

} // namespace onnx_lite

#endif // ONNX_LITE_PYTHON_ERRORS_H
