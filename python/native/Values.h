// Converts between Python objects and the values of the C interface.

#ifndef ONNX_LITE_PYTHON_VALUES_H
#define ONNX_LITE_PYTHON_VALUES_H

#include "Errors.h"
#include "Text.h"
#include "onnx-lite/Runtime/Interface.h"

#include <forward_list>
#include <span>
#include <vector>

namespace onnx_lite {

/// Must be called before anything else in this file.
void importNumPy();

inline std::span<OnnxLiteValue> getElements(const OnnxLiteValue &sequence) {
  return {static_cast<OnnxLiteValue *>(sequence.data),
          static_cast<size_t>(sequence.shape[0])};
}

int64_t getNumElements(const OnnxLiteValue &tensor);

/// Describes Python objects to a model, and keeps alive what the descriptions
/// point to. A contiguous array of numbers is not copied.
class ValueReader {
public:
  /// Checks the element type. The model checks the shape.
  void read(nb::handle object, const OnnxLitePort &port, OnnxLiteValue &value);
  void clear();

private:
  void readTensor(nb::handle object, const OnnxLitePort &port,
                  OnnxLiteValue &value);
  void *readStrings(std::span<PyObject *const> elements,
                    const OnnxLitePort &port);

  std::vector<nb::object> objects;
  std::forward_list<std::vector<OnnxLiteValue>> sequences;
  std::forward_list<std::vector<OnnxLiteString>> strings;
  std::forward_list<std::vector<const OnnxLiteString *>> stringTensors;
};

/// Whether NumPy stores elements of this type exactly as a model does.
bool sharesLayout(int32_t type);

/// Makes an array for an output of static shape, and lends it to `value`.
nb::object lendArray(const OnnxLitePort &port, OnnxLiteValue &value);

/// Makes an array on `tensor`'s memory, which `owner` keeps alive.
nb::object wrapTensor(const OnnxLiteValue &tensor, nb::object owner);

/// Makes an array with a copy of `tensor`'s elements.
nb::object copyTensor(const OnnxLiteValue &tensor);

/// Makes None, an array or a list of arrays, calling `convert` on each tensor.
template <typename Convert>
nb::object toPython(const OnnxLiteValue &value, Convert convert) {
  if (value.kind == ONNX_LITE_NONE)
    return nb::none();
  if (value.kind == ONNX_LITE_TENSOR)
    return convert(value);
  nb::list list;
  for (const OnnxLiteValue &element : getElements(value))
    list.append(convert(element));
  return list;
}

} // namespace onnx_lite

#endif // ONNX_LITE_PYTHON_VALUES_H
