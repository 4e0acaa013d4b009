// Turns a model's bytes into Python's strings.

#ifndef ONNX_LITE_PYTHON_TEXT_H
#define ONNX_LITE_PYTHON_TEXT_H

#include "Errors.h"

#include <string_view>

namespace onnx_lite {

/// Models hold arbitrary bytes. Those that are not UTF-8 survive a round trip
/// as lone surrogates, as they do in Python's file names.
inline constexpr const char *kByteEscape = "surrogateescape";

inline nb::object decode(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), text.size(), kByteEscape));
}

} // namespace onnx_lite

#endif // ONNX_LITE_PYTHON_TEXT_H
