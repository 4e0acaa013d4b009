// Creates tensors, run-time checks, calls and control flow for the operators.

#ifndef ONNX_LITE_LIB_IMPORT_GRAPHBUILDER_H
#define ONNX_LITE_LIB_IMPORT_GRAPHBUILDER_H

#include "ImportError.h"
#include "Tensor.h"

namespace mlir::onnx_lite {

using Tensors = SmallVector<Tensor>;

/// Conditions on sizes, as expressions that are 0 or 1, and a choice by one.
Dim isLess(const Dim &lhs, const Dim &rhs);
Dim isEqual(const Dim &lhs, const Dim &rhs);
Dim select(const Dim &condition, const Dim &onTrue, const Dim &onFalse);

/// The type of a call's result. A size left empty is the callee's choice.
struct ResultType {
  DType type;
  SmallVector<std::optional<Dim>> shape;
};

class GraphBuilder {
public:
  struct State;

  explicit GraphBuilder(State &state) : state(state) {}

  /// A tensor of rank 0 from a number or a size.
  Tensor scalar(DType type, const Operand &value);
  /// A tensor whose elements all equal a number, a size or a tensor's only one.
  Tensor full(ArrayRef<Dim> shape, DType type, const Operand &value);
  /// Tensors of rank 1.
  Tensor ints(ArrayRef<int64_t> values, DType type = DType::I64);
  Tensor floats(ArrayRef<double> values, DType type = DType::F32);
  Tensor strings(ArrayRef<std::string> values);
  Tensor fromDims(ArrayRef<Dim> values, DType type = DType::I64);
  /// A copy of row-major elements. Types narrower than a byte take a byte each.
  Tensor fromBytes(DType type, ArrayRef<int64_t> shape, ArrayRef<char> bytes);
  /// The i64 vector 0, 1, ..., `size` - 1.
  Tensor iota(const Dim &size);
  /// Each element's position along `axis` of `shape`, as an i64 tensor of that
  /// rank whose other sizes are 1.
  Tensor iota(ArrayRef<Dim> shape, int64_t axis);

  // A requirement that cannot hold is a misfit. One that may not hold fails the
  // call at run time, with the node's name and `cause`. In a cause, `{0}` and
  // `{1}` stand for the sizes.

  /// Returns the simpler of the two, which from here on replaces the other.
  Dim requireEqual(const Dim &lhs, const Dim &rhs, const Twine &cause);
  void requireAtMost(const Dim &lhs, const Dim &rhs, const Twine &cause);
  /// Requires every element of a bool tensor to be true.
  void require(const Tensor &condition, const Twine &cause);
  /// Requires `value` not to be negative, and returns it with a size's range.
  Dim requireSize(const Dim &value, const Twine &cause);
  /// Requires `tensor` to have `shape`, and returns it under that shape. `what`
  /// names the tensor, as in "the bias".
  Tensor requireShape(const Tensor &tensor, ArrayRef<Dim> shape,
                      const Twine &what);
  /// The one element of an integer tensor, such as a count, as a size.
  Dim readSize(const Tensor &tensor);

  /// Calls a function of the runtime.
  Tensors call(StringRef callee, ArrayRef<Tensor> inputs,
               ArrayRef<ResultType> results,
               ArrayRef<NamedAttribute> parameters = {});

  // Carried values and results keep each size on which all paths agree. To find
  // those, a body may be called more than once. Only what it returns may leave
  // it.

  Tensors forLoop(const Dim &count, ArrayRef<Tensor> initial,
                  function_ref<Tensors(const Dim &, ArrayRef<Tensor>)> body);
  Tensors whileLoop(ArrayRef<Tensor> initial,
                    function_ref<Tensor(ArrayRef<Tensor>)> condition,
                    function_ref<Tensors(ArrayRef<Tensor>)> body);
  /// Builds only the taken branch if the one bool in `condition` is known.
  Tensors ifThenElse(const Tensor &condition, function_ref<Tensors()> onTrue,
                     function_ref<Tensors()> onFalse);

  /// MLIR's builder, at the current position.
  OpBuilder &ops();
  State &getState() const { return state; }

private:
  State &state;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_GRAPHBUILDER_H
