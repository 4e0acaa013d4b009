// How the importer gives up. These exceptions never leave lib/Import: they are
// caught at the node, which adds its name, and end as a diagnostic.

#ifndef ONNX_LITE_LIB_IMPORT_IMPORTERROR_H
#define ONNX_LITE_LIB_IMPORT_IMPORTERROR_H

#include "Tensor.h"

#include "llvm/Support/FormatVariadic.h"

#include <stdexcept>

namespace mlir::onnx_lite {

struct ImportError : std::runtime_error {
  enum class Kind : uint8_t {
    /// The operands do not suit the operator. In a branch or a loop that may
    /// never run, this becomes a failure at run time.
    Misfit,
    /// The file is malformed or needs what is not implemented, wherever it is.
    Refusal,
  };

  ImportError(Kind kind, const std::string &message)
      : std::runtime_error(message), kind(kind) {}

  Kind kind;
  /// Whether the message already names its node.
  bool isLocated = false;
};

/// `error` with `label` before its message, unless it names its node already.
ImportError locate(const ImportError &error, StringRef label);

/// Throws a misfit. Messages are llvm::formatv's, and may hold a Dim, a Shape
/// or a DType.
template <typename... Args>
[[noreturn]] void fail(const char *format, const Args &...args) {
  throw ImportError(ImportError::Kind::Misfit, llvm::formatv(format, args...));
}

template <typename... Args>
void check(bool condition, const char *format, const Args &...args) {
  if (!condition)
    fail(format, args...);
}

/// Throws a refusal.
template <typename... Args>
[[noreturn]] void refuse(const char *format, const Args &...args) {
  throw ImportError(ImportError::Kind::Refusal, llvm::formatv(format, args...));
}

/// Text such as `[batch, 3, 224]`.
std::string toString(ArrayRef<Dim> shape);

} // namespace mlir::onnx_lite

template <>
struct llvm::format_provider<mlir::onnx_lite::Dim> {
  static void format(const mlir::onnx_lite::Dim &dim, raw_ostream &os,
                     StringRef /*style*/) {
    os << dim.str();
  }
};

template <>
struct llvm::format_provider<mlir::onnx_lite::Shape> {
  static void format(const mlir::onnx_lite::Shape &shape, raw_ostream &os,
                     StringRef /*style*/) {
    os << mlir::onnx_lite::toString(shape);
  }
};

template <>
struct llvm::format_provider<mlir::onnx_lite::DType> {
  static void format(const mlir::onnx_lite::DType &type, raw_ostream &os,
                     StringRef /*style*/) {
    os << getName(type);
  }
};

#endif // ONNX_LITE_LIB_IMPORT_IMPORTERROR_H
