// Tensors of numbers that are read from files, generated, compared and saved.

#ifndef ONNX_LITE_TOOLS_RUN_ARRAYS_H
#define ONNX_LITE_TOOLS_RUN_ARRAYS_H

#include "mlir/Support/LLVM.h"
#include "onnx-lite/Runtime/Interface.h"
#include "llvm/ADT/SmallVector.h"

#include <random>
#include <vector>

namespace mlir::onnx_lite {

struct Array {
  /// Reads a .npy or .pb file. Exits if that fails. NumPy saves the types that
  /// it
  /// lacks as plain bytes, which are taken to be of type `wanted`.
  static Array read(StringRef path, int32_t wanted);
  /// Floats between -1 and 1, and integers that are 0 or 1.
  static Array generate(int32_t type, ArrayRef<int64_t> shape,
                        std::mt19937 &random);
  static Array copy(const OnnxLiteValue &tensor);

  OnnxLiteValue getValue();
  void writeNpy(raw_ostream &out) const;
  std::vector<double> toDoubles() const;
  /// The type and shape, as in `float[1,10]`.
  std::string describe() const;

  int32_t type = ONNX_LITE_UNDEFINED;
  SmallVector<int64_t> shape;
  std::vector<char> bytes;
};

/// How `actual` differs from `expected`, or nothing. Only floats have
/// tolerances.
std::string findDifference(const Array &actual, const Array &expected,
                           double relative, double absolute);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TOOLS_RUN_ARRAYS_H
