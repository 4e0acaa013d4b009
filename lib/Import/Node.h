// What an operator's handler sees of its node.

#ifndef ONNX_LITE_LIB_IMPORT_NODE_H
#define ONNX_LITE_LIB_IMPORT_NODE_H

#include "GraphBuilder.h"

namespace mlir::onnx_lite {

struct Boxed;

/// What an edge of a graph carries: a ranked tensor, or in a box a sequence, an
/// optional or a tensor whose rank varies. Null stands for an omitted operand.
struct Datum {
  Datum() = default;
  Datum(Tensor tensor) : tensor(std::move(tensor)) {}
  Datum(std::shared_ptr<const Boxed> boxed) : boxed(std::move(boxed)) {}
  explicit operator bool() const { return tensor || boxed; }

  Tensor tensor;
  std::shared_ptr<const Boxed> boxed;
};

/// A node's outputs. Those that it does not want may be null or left off.
struct Results : SmallVector<Datum, 2> {
  using SmallVector::SmallVector;
  explicit Results(ArrayRef<Datum> data) : SmallVector(data) {}
  Results(Tensor tensor) { emplace_back(std::move(tensor)); }
  Results(Datum datum) { push_back(std::move(datum)); }
  Results(const Tensors &tensors) { append(tensors.begin(), tensors.end()); }
};

using Ints = SmallVector<int64_t>;
using Floats = SmallVector<double>;
using Strings = SmallVector<std::string>;

/// The counts and types of the operands, and the names of the attributes, have
/// been checked against the operator's schema. An operator that ONNX does not
/// define has none. For that, it is an error to have an input past the last
/// that the handler asks about.
class Node {
public:
  struct State;

  explicit Node(State &state) : state(state) {}

  GraphBuilder &builder() const;
  StringRef opType() const;
  /// The version of the operator's domain that the model imports.
  int64_t opset() const;

  int64_t numInputs() const;
  bool hasInput(int64_t index) const;
  Tensor input(int64_t index) const;
  /// Null if the input is omitted.
  Tensor optionalInput(int64_t index) const;
  /// The inputs from `first` on.
  Tensors inputs(int64_t first = 0) const;
  /// An input, and those from `first` on, that may be boxed.
  Datum anyInput(int64_t index) const;
  Results anyInputs(int64_t first = 0) const;

  int64_t numOutputs() const;
  bool wantsOutput(int64_t index) const;
  /// The rank that the file declares for an output. Files are often wrong, so a
  /// handler that has no other source for it must check it at run time.
  std::optional<int64_t> declaredRank(int64_t index) const;

  // `T` is int64_t, bool, double, StringRef, DType, Ints, Floats, Strings,
  // DatumType or Tensor, which any list, number or string can be read as. An
  // attribute that the node sets and no call here reads is an error.

  /// Whether the node itself sets the attribute. This does not read it.
  bool hasAttr(StringRef name) const;
  /// The node's value, or else the schema's default.
  template <typename T>
  std::optional<T> findAttr(StringRef name);
  template <typename T>
  T attr(StringRef name, T fallback) {
    return findAttr<T>(name).value_or(std::move(fallback));
  }
  template <typename T>
  T attr(StringRef name) {
    if (std::optional<T> value = findAttr<T>(name))
      return std::move(*value);
    refuse("attribute \"{0}\" is missing", name);
  }
  /// A string that must be one of `choices`. The first is the fallback.
  StringRef choice(StringRef name, ArrayRef<StringRef> choices);
  /// Accepts an attribute that has no bearing on the result.
  void ignoreAttr(StringRef name);

  /// For an attribute that a later opset made an input: whichever is there, or
  /// null. Numbers and their lists become i64 or f32 tensors of rank 0 or 1.
  Tensor attrOrInput(StringRef name, int64_t index);
  /// The elements of the same.
  std::optional<Shape> attrOrInputDims(StringRef name, int64_t index);

  /// Imports the graph that is an attribute, at the builder's position.
  Results callGraph(StringRef name, ArrayRef<Datum> inputs);
  int64_t countGraphOutputs(StringRef name);

  State &getState() const { return state; }

private:
  State &state;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_NODE_H
