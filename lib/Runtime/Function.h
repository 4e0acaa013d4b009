// What a runtime function, the callee of an `onnx_lite.call`, is written with.
//
// The runtime has libc and libm, but no C++ library, exceptions or mutable
// globals. `fail` leaves by longjmp, so nothing may rely on a destructor; all
// memory comes from the call, which frees it on every path.
//
//     ONNX_LITE_FUNCTION(reverse) {
//       const Value &x = call.input(0);
//       int64_t size = getSize(x);
//       auto *y = call.allocate<float>(0, x.type, {size});
//       for (int64_t i = 0; i < size; ++i)
//         y[i] = getData<float>(x)[size - 1 - i];
//     }
//
// Ops/ holds the functions of particular operators. The general ones follow,
// with parameters in braces. A position is an i64 tensor of one element, and
// counts from the end if it is negative.
//
//   identity(x) -> x
//       Checks x against the result's type, so it fails for an absent optional
//       unless the result is optional too.
//   rank(x) -> tensor<i64>
//   optional_none() -> optional
//   optional_has_value(optional) -> tensor<i1>
//   random_state() -> tensor<2xui64>
//       The context's seed, and how often this was called before.
//   sequence_construct(tensors...) -> sequence
//   sequence_insert(sequence, tensor [, position]) -> sequence
//   sequence_erase(sequence [, position]) -> sequence
//       Both default to the end. Appending takes amortized constant time.
//   sequence_at(sequence, position) -> tensor
//   sequence_length(sequence) -> tensor<i64>
//   sequence_concat(sequence [, empty]) {axis, new_axis = 0} -> tensor
//       An empty sequence gives the tensor `empty`, or fails without it.
//   sequence_split(tensor [, split]) {axis = 0, keepdims = 1} -> sequence
//       As ONNX's SplitToSequence. `split` is an i64 tensor of rank 0 or 1.

#ifndef ONNX_LITE_LIB_RUNTIME_FUNCTION_H
#define ONNX_LITE_LIB_RUNTIME_FUNCTION_H

#include "onnx-lite/Runtime/Interface.h"

namespace onnx_lite::runtime {

using Context = OnnxLiteContext;
using Value = OnnxLiteValue;

/// A string tensor's element. Those in operands and results are interned, so
/// equal strings are equal pointers, and the empty string is null. Those in
/// parameters are not interned.
using String = const OnnxLiteString *;

inline const char *getData(String string) { return string ? string->data : ""; }
inline int64_t getSize(String string) { return string ? string->size : 0; }

template <typename T>
const T *getData(const Value &value) {
  return static_cast<const T *>(value.data);
}

/// The product of the sizes from `first` up to, but not including, `last`.
inline int64_t getSize(const Value &value, int64_t first, int64_t last) {
  int64_t size = 1;
  for (int64_t axis = first; axis < last; ++axis)
    size *= value.shape[axis];
  return size;
}

/// The number of a tensor's elements, or of a sequence's tensors.
inline int64_t getSize(const Value &value) {
  return getSize(value, 0, value.rank);
}

/// A tensor's elements take this many bytes.
inline int64_t getBytes(const Value &tensor) {
  return getSize(tensor) * onnx_lite_type_size(tensor.type);
}

/// A view of consecutive elements.
template <typename T>
struct Span {
  T *data = nullptr;
  int64_t size = 0;

  T *begin() const { return data; }
  T *end() const { return data + size; }
  T &operator[](int64_t index) const { return data[index]; }
};

inline Span<const int64_t> getShape(const Value &value) {
  return {value.shape, value.rank};
}

inline Span<const Value> getItems(const Value &sequence) {
  return {getData<Value>(sequence), sequence.shape[0]};
}

template <typename T>
constexpr T min(T lhs, T rhs) {
  return rhs < lhs ? rhs : lhs;
}

template <typename T>
constexpr T max(T lhs, T rhs) {
  return lhs < rhs ? rhs : lhs;
}

struct Block;

/// One call of a runtime function. Inputs are borrowed and must not be changed.
struct Call {
  Context &context;
  const OnnxLiteNode &node;
  const Value *inputs;
  Value *outputs;
  Block *temporaries = nullptr;

  int64_t numInputs() const { return node.num_inputs; }
  int64_t numOutputs() const { return node.num_outputs; }
  const Value &input(int64_t index) const { return inputs[index]; }

  /// Ends the model's call with an error that names the node.
  [[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void
  fail(const char *format, ...) const;

  /// A parameter, or null. Integers and bools are int64, and floats are float
  /// or double as their attributes' types are.
  const Value *findParameter(const char *name) const;
  int64_t getInt(const char *name, int64_t fallback = 0) const;

  String getString(const char *name) const;
  /// A list or tensor parameter's elements; none if it is absent.
  template <typename T>
  Span<const T> getList(const char *name) const {
    const Value *list = findParameter(name);
    return list ? Span<const T>{getData<T>(*list), getSize(*list)}
                : Span<const T>{};
  }

  /// Makes an output a new tensor, and returns its uninitialized elements.
  template <typename T = void>
  T *allocate(int64_t output, int32_t type, Span<const int64_t> shape) {
    return static_cast<T *>(allocateTensor(outputs[output], type, shape));
  }
  template <typename T = void, int64_t Rank>
  T *allocate(int64_t output, int32_t type, const int64_t (&shape)[Rank]) {
    return allocate<T>(output, type, Span<const int64_t>{shape, Rank});
  }
  template <typename T>
  void setScalar(int64_t output, int32_t type, T value) {
    *allocate<T>(output, type, Span<const int64_t>{}) = value;
  }
  /// Makes an output share `value`'s memory. Its sizes may then be changed to
  /// any that hold no more elements.
  void forward(int64_t output, const Value &value);

  /// Uninitialized memory that lasts until the function returns.
  template <typename T>
  T *temporary(int64_t count) {
    return static_cast<T *>(allocateTemporary(count, sizeof(T)));
  }

  /// The interned copy of `size` bytes.
  String intern(const char *data, int64_t size);

  void *allocateTensor(Value &tensor, int32_t type, Span<const int64_t> shape);
  void *allocateTemporary(int64_t count, int64_t elementBytes);
};

} // namespace onnx_lite::runtime

/// Defines the callee of `onnx_lite.call "name"`.
#define ONNX_LITE_FUNCTION(name)                                               \
  extern "C" void onnx_lite_function_##name(::onnx_lite::runtime::Call &call)

#endif // ONNX_LITE_LIB_RUNTIME_FUNCTION_H
