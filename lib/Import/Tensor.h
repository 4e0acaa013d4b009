// Tensor expressions: the language in which operators are written.
//
// Operands broadcast as in NumPy, axes may be negative, and sizes are symbolic.
// What cannot be proved at compile time is checked at run time. Misuse, such as
// shapes that can never agree, throws an ImportError.

#ifndef ONNX_LITE_LIB_IMPORT_TENSOR_H
#define ONNX_LITE_LIB_IMPORT_TENSOR_H

#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "onnx-lite/Support/IndexExpr.h"

#include <memory>
#include <variant>

namespace mlir::onnx_lite {

class GraphBuilder;
struct Quantized;

using Dim = IndexExpr;
using Shape = SmallVector<Dim>;
using Axes = SmallVector<int64_t>;

/// Element types, with the codes of ONNX's TensorProto.DataType.
enum class DType : uint8_t {
  Undefined,
  F32,
  U8,
  I8,
  U16,
  I16,
  I32,
  I64,
  String,
  Bool,
  F16,
  F64,
  U32,
  U64,
  Complex64,
  Complex128,
  BF16,
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
  U4,
  I4,
  F4E2M1,
  F8E8M0,
  U2,
  I2,
  F6E2M3,
  F6E3M2,
};

/// Integers exclude bool, and both classes include their narrow types.
bool isFloat(DType type);
bool isInteger(DType type);
bool isUnsigned(DType type);
int64_t getBitWidth(DType type);
/// Of a float, with the implicit one.
int64_t countSignificantBits(GraphBuilder &builder, DType type);
/// ONNX's name for the type, such as `float` or `int64`.
StringRef getName(DType type);

/// A ranked tensor: a cheap handle, null by default. A small integer or bool
/// tensor also knows its contents where they follow from sizes and constants,
/// so that arithmetic on shapes leaves no ops behind.
class Tensor {
public:
  struct State;

  Tensor() = default;
  explicit Tensor(std::shared_ptr<State> state) : state(std::move(state)) {}
  explicit operator bool() const { return state != nullptr; }

  GraphBuilder &builder() const;
  DType type() const;
  const Shape &shape() const;
  int64_t rank() const { return static_cast<int64_t>(shape().size()); }
  const Dim &dim(int64_t axis) const { return shape()[this->axis(axis)]; }
  Dim size() const { return product(shape()); }
  /// `axis` counted from the front. Throws if there is no such axis.
  int64_t axis(int64_t axis) const;
  /// The same for several, which must be distinct.
  Axes axes(ArrayRef<int64_t> axes) const;
  /// The SSA value, usable at the builder's position.
  Value value() const;

  /// The elements, if they depend on constants alone.
  std::optional<SmallVector<int64_t>> constantInts() const;
  std::optional<SmallVector<double>> constantFloats() const;
  /// The elements of an integer or bool tensor of static size: constants or
  /// expressions where those are known, and otherwise read at run time.
  Shape dims() const;
  /// The same, for a tensor of one element.
  Dim item() const;

  /// ONNX's Cast between bool, the integers of 8 bits or more, and the floats
  /// of 16 bits or more. NarrowTypes.h has the rest.
  Tensor cast(DType type) const;
  /// The same for an operator's result, which was computed in a wider type. It
  /// may stay unrounded on its way to the next operator.
  Tensor roundTo(DType type) const;
  Tensor bitcast(DType type) const;

  /// The sizes are literal: neither 0 nor -1 has a special meaning.
  Tensor reshape(ArrayRef<Dim> shape) const;
  /// Merges the axes from `first` to `last`, both included.
  Tensor flatten(int64_t first = 0, int64_t last = -1) const;
  /// Replaces one axis by several.
  Tensor unflatten(int64_t axis, ArrayRef<Dim> sizes) const;
  Tensor squeeze(ArrayRef<int64_t> axes) const;
  /// The axes count in the result.
  Tensor unsqueeze(ArrayRef<int64_t> axes) const;
  Tensor transpose(ArrayRef<int64_t> permutation) const;
  Tensor moveAxis(int64_t from, int64_t to) const;
  Tensor broadcastTo(ArrayRef<Dim> shape) const;
  /// Element `i` is `start + i * step`. All must exist; nothing is clamped.
  Tensor slice(int64_t axis, const Dim &start, const Dim &size,
               const Dim &step = 1) const;
  /// One position along `axis`, which is dropped.
  Tensor at(int64_t axis, const Dim &index) const;
  /// Pads every axis with the one element of `value`. Negative amounts crop.
  Tensor pad(ArrayRef<Dim> low, ArrayRef<Dim> high, const Tensor &value) const;

  Tensor reduce(Combiner combiner, ArrayRef<int64_t> axes,
                bool keepDims = true) const;
  Tensor sum(ArrayRef<int64_t> axes, bool keepDims = true) const {
    return reduce(Combiner::Sum, axes, keepDims);
  }
  /// The inclusive running sum or product.
  Tensor scan(Combiner combiner, int64_t axis) const;

  /// What DequantizeLinear made this tensor of, if it did.
  const Quantized *getQuantizedSource() const;
  void setQuantizedSource(std::shared_ptr<const Quantized> source);

  State &getState() const { return *state; }

private:
  std::shared_ptr<State> state;
};

/// A tensor, or a number or size that takes the type of the tensor beside it.
struct Operand {
  Operand(Tensor tensor) : value(std::move(tensor)) {}
  Operand(Dim size) : value(std::move(size)) {}
  Operand(std::floating_point auto number) : value(double{number}) {}
  Operand(std::integral auto number)
      : value(Dim(static_cast<int64_t>(number))) {}

  std::variant<Tensor, Dim, double> value;
};

// The operands of an elementwise function have one type, and at least one is a
// tensor. Each means what the dialect's op of that name does: for integers `/`
// and `%` truncate, and `&`, `|`, `^` and `~` are logical on bool.
template <typename Lhs, typename Rhs>
concept TensorOperands = std::same_as<Lhs, Tensor> || std::same_as<Rhs, Tensor>;

#define ONNX_LITE_BINARY(name, symbol)                                         \
  Tensor name(const Operand &lhs, const Operand &rhs);                         \
  template <typename Lhs, typename Rhs>                                        \
    requires TensorOperands<Lhs, Rhs>                                          \
  Tensor operator symbol(const Lhs &lhs, const Rhs &rhs) {                     \
    return name(lhs, rhs);                                                     \
  }
ONNX_LITE_BINARY(add, +)
ONNX_LITE_BINARY(subtract, -)
ONNX_LITE_BINARY(multiply, *)
ONNX_LITE_BINARY(divide, /)
ONNX_LITE_BINARY(remainder, %)
ONNX_LITE_BINARY(bitwiseAnd, &)
ONNX_LITE_BINARY(bitwiseOr, |)
ONNX_LITE_BINARY(bitwiseXor, ^)
ONNX_LITE_BINARY(shiftLeft, <<)
ONNX_LITE_BINARY(shiftRight, >>)
ONNX_LITE_BINARY(less, <)
ONNX_LITE_BINARY(lessOrEqual, <=)
ONNX_LITE_BINARY(greater, >)
ONNX_LITE_BINARY(greaterOrEqual, >=)
#undef ONNX_LITE_BINARY

Tensor equal(const Operand &lhs, const Operand &rhs);
Tensor pow(const Operand &base, const Operand &exponent);
Tensor minimum(const Operand &lhs, const Operand &rhs);
Tensor maximum(const Operand &lhs, const Operand &rhs);
Tensor clamp(const Tensor &x, const Operand &low, const Operand &high);
Tensor where(const Tensor &condition, const Operand &onTrue,
             const Operand &onFalse);

/// The dialect's `quantize`, to integers of 8 or 16 bits.
Tensor quantize(const Tensor &steps, const Tensor &zero, DType type);

Tensor operator-(const Tensor &x);
Tensor operator~(const Tensor &x);
Tensor abs(const Tensor &x);
Tensor relu(const Tensor &x);
Tensor floor(const Tensor &x);
Tensor ceil(const Tensor &x);
Tensor round(const Tensor &x);
Tensor sqrt(const Tensor &x);
Tensor exp(const Tensor &x);
Tensor expm1(const Tensor &x);
Tensor log(const Tensor &x);
Tensor log1p(const Tensor &x);
Tensor sigmoid(const Tensor &x);
Tensor tanh(const Tensor &x);
Tensor erf(const Tensor &x);
Tensor sin(const Tensor &x);
Tensor cos(const Tensor &x);
Tensor atan(const Tensor &x);

/// The shape to which `lhs` and `rhs` broadcast.
Shape broadcastShapes(GraphBuilder &builder, ArrayRef<Dim> lhs,
                      ArrayRef<Dim> rhs);

Tensor concat(ArrayRef<Tensor> tensors, int64_t axis);

/// Indexes one axis in `gather` and `scatter`: by an integer tensor, or by the
/// result's own position along the axis that the number names.
using Subscript = std::variant<Tensor, int64_t>;

/// A tensor of `shape` whose elements are `input[subscripts...]`. Index tensors
/// broadcast to `shape`. Indices out of range are clamped.
Tensor gather(const Tensor &input, ArrayRef<Subscript> subscripts,
              ArrayRef<Dim> shape);
/// A copy of `input` with `updates` written to `[subscripts...]`, in order.
/// Index tensors broadcast to the updates. Indices out of range are dropped.
Tensor scatter(const Tensor &input, ArrayRef<Subscript> subscripts,
               const Tensor &updates,
               std::optional<Combiner> combiner = std::nullopt);
/// A user's indices into an axis of `size`, as i64 with negative ones counted
/// from the end. One out of range fails the call.
Tensor checkIndices(const Tensor &indices, const Dim &size);

/// NumPy's matmul. The result has `type`, to which narrower operands widen, or
/// else that of the operands.
Tensor matmul(const Tensor &lhs, const Tensor &rhs,
              DType type = DType::Undefined);
/// The dialect's `conv` and `pool`: channels-last, and without padding.
Tensor conv(const Tensor &input, const Tensor &weights,
            ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations,
            int64_t groups = 1, DType type = DType::Undefined);
Tensor pool(Combiner combiner, const Tensor &input, ArrayRef<int64_t> window,
            ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_TENSOR_H
