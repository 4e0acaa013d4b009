// Elementwise tensor expressions. On integers whose contents are known they
// compute symbolically, which is what folds arithmetic on shapes.

#include "BuilderState.h"

#include "onnx-lite/Dialect/ElementwiseOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// The element types that an op takes.
enum class Accepts : uint8_t { Floats, Bits, Numbers, NumbersAndStrings };

using Folded = std::optional<Dim>;
/// Computes an element of the result from those of the operands, if it can.
using Folder = function_ref<Folded(ArrayRef<Dim>)>;
} // namespace

static bool accepts(Accepts accepted, DType type) {
  if (isFloat(type))
    return getBitWidth(type) >= 16 && accepted != Accepts::Bits;
  if (type == DType::String)
    return accepted == Accepts::NumbersAndStrings;
  return getBitWidth(type) >= 8 && accepted != Accepts::Floats;
}

void onnx_lite::checkArithmetic(DType type) {
  if (!accepts(Accepts::Numbers, type))
    refuse("arithmetic on the type {0} is not supported", type);
}

/// Applies `fold` to operands of one shape, if all their contents are known.
static Tensor foldElements(ArrayRef<Tensor> operands, DType type, Folder fold) {
  size_t count = 1;
  for (const Tensor &operand : operands) {
    if (!operand.getState().contents)
      return {};
    count = std::max(count, operand.getState().contents->size());
  }
  Shape contents;
  for (size_t index : llvm::seq(count)) {
    Folded element = fold(llvm::map_to_vector(operands, [&](const Tensor &x) {
      const Shape &elements = *x.getState().contents;
      return elements[index % elements.size()];
    }));
    if (!element)
      return {};
    contents.push_back(*element);
  }
  return getBuilderState(operands[0])
      .fromContents(type, operands[0].shape(), contents);
}

static Tensors broadcastAll(Tensors tensors) {
  Shape shape = tensors.front().shape();
  for (const Tensor &tensor : llvm::drop_begin(tensors))
    shape = broadcastShapes(tensor.builder(), shape, tensor.shape());
  for (Tensor &tensor : tensors)
    tensor = tensor.broadcastTo(shape);
  return tensors;
}

/// Two operands as tensors of one type.
static Tensors toTensors(const Operand &lhs, const Operand &rhs) {
  const auto *left = std::get_if<Tensor>(&lhs.value);
  const auto *right = std::get_if<Tensor>(&rhs.value);
  if (!left && !right)
    refuse("two operands are numbers, and so have no type");
  if (!left)
    return {right->builder().scalar(right->type(), lhs), *right};
  if (!right)
    return {*left, left->builder().scalar(left->type(), rhs)};
  check(left->type() == right->type(), "operands have the types {0} and {1}",
        left->type(), right->type());
  return {*left, *right};
}

static Tensor createOp(StringRef name, ArrayRef<Tensor> operands, DType type) {
  GraphBuilder::State &state = getBuilderState(operands[0]);
  const Shape &shape = operands[0].shape();
  Operation *op = state.ops.create(
      state.loc, state.ops.getStringAttr(name),
      llvm::map_to_vector(operands, std::mem_fn(&Tensor::value)),
      state.getType(type, shape));
  return state.wrap(op->getResult(0), shape);
}

/// `foldInteger` serves the integers that int64_t can hold, and `foldBool` the
/// bools. A comparison gives bools.
static Tensor apply(StringRef name, Accepts accepted, const Tensors &unaligned,
                    Folder foldInteger = {}, Folder foldBool = {},
                    bool isComparison = false) {
  DType type = unaligned[0].type();
  if (!accepts(accepted, type))
    refuse("'{0}' is not supported for the type {1}", name.split('.').second,
           type);
  Tensors operands = broadcastAll(unaligned);
  DType resultType = isComparison ? DType::Bool : type;
  Folder fold = type == DType::Bool                     ? foldBool
                : isInteger(type) && type != DType::U64 ? foldInteger
                                                        : Folder();
  auto foldAndWrap = [&](ArrayRef<Dim> elements) -> Folded {
    Folded element = fold ? fold(elements) : std::nullopt;
    return element ? wrapInteger(operands[0].builder(), resultType, *element)
                   : std::nullopt;
  };
  if (Tensor folded = foldElements(operands, resultType, foldAndWrap))
    return folded;
  return createOp(name, operands, resultType);
}

static Folded foldMin(ArrayRef<Dim> x) { return minOf(x[0], x[1]); }
static Folded foldMax(ArrayRef<Dim> x) { return maxOf(x[0], x[1]); }

/// The quotient, rounded toward zero.
static Folded foldDivision(ArrayRef<Dim> x) {
  const Dim &dividend = x[0], &divisor = x[1];
  if (divisor == 0 || divisor == INT64_MIN || dividend == INT64_MIN)
    return std::nullopt;
  if (dividend.isConstant() && divisor.isConstant())
    return dividend.getConstantTerm() / divisor.getConstantTerm();
  if (!isAtMost(0, divisor) || hasSignedSymbol(dividend))
    return std::nullopt;
  if (Folded exact = dividend.divideExactly(divisor))
    return exact;
  return floorDiv(maxOf(dividend, 0), divisor) -
         floorDiv(maxOf(-dividend, 0), divisor);
}

static Folded foldRemainder(ArrayRef<Dim> x) {
  Folded quotient = foldDivision(x);
  if (!quotient)
    return std::nullopt;
  return isAtMost(0, x[0]) && isAtMost(0, x[1]) ? floorMod(x[0], x[1])
                                                : x[0] - *quotient * x[1];
}

#define ONNX_LITE_DEFINE_BINARY(name, Op, ...)                                 \
  Tensor onnx_lite::name(const Operand &lhs, const Operand &rhs) {             \
    return applyBinary(Op::getOperationName(), lhs, rhs, __VA_ARGS__);         \
  }

static Tensor applyBinary(StringRef name, const Operand &lhs,
                          const Operand &rhs, Accepts accepted,
                          Folder foldInteger = {}, Folder foldBool = {}) {
  return apply(name, accepted, toTensors(lhs, rhs), foldInteger, foldBool);
}

static Folded foldSum(ArrayRef<Dim> x) { return x[0] + x[1]; }
static Folded foldDifference(ArrayRef<Dim> x) { return x[0] - x[1]; }
static Folded foldProduct(ArrayRef<Dim> x) { return x[0] * x[1]; }
static Folded foldXor(ArrayRef<Dim> x) { return 1 - isEqual(x[0], x[1]); }

ONNX_LITE_DEFINE_BINARY(add, AddOp, Accepts::Numbers, foldSum)
ONNX_LITE_DEFINE_BINARY(subtract, SubOp, Accepts::Numbers, foldDifference)
ONNX_LITE_DEFINE_BINARY(multiply, MulOp, Accepts::Numbers, foldProduct)
ONNX_LITE_DEFINE_BINARY(divide, DivOp, Accepts::Numbers, foldDivision)
ONNX_LITE_DEFINE_BINARY(remainder, RemOp, Accepts::Numbers, foldRemainder)
ONNX_LITE_DEFINE_BINARY(pow, PowOp, Accepts::Numbers)
ONNX_LITE_DEFINE_BINARY(minimum, MinOp, Accepts::Numbers, foldMin, foldMin)
ONNX_LITE_DEFINE_BINARY(maximum, MaxOp, Accepts::Numbers, foldMax, foldMax)
ONNX_LITE_DEFINE_BINARY(bitwiseAnd, AndOp, Accepts::Bits, {}, foldMin)
ONNX_LITE_DEFINE_BINARY(bitwiseOr, OrOp, Accepts::Bits, {}, foldMax)
ONNX_LITE_DEFINE_BINARY(bitwiseXor, XorOp, Accepts::Bits, {}, foldXor)
ONNX_LITE_DEFINE_BINARY(shiftLeft, ShiftLeftOp, Accepts::Bits)
ONNX_LITE_DEFINE_BINARY(shiftRight, ShiftRightOp, Accepts::Bits)
#undef ONNX_LITE_DEFINE_BINARY

static Tensor compare(StringRef name, Accepts accepted, const Operand &lhs,
                      const Operand &rhs, Folder fold) {
  return apply(name, accepted, toTensors(lhs, rhs), fold, fold,
               /*isComparison=*/true);
}

Tensor onnx_lite::equal(const Operand &lhs, const Operand &rhs) {
  return compare(EqualOp::getOperationName(), Accepts::NumbersAndStrings, lhs,
                 rhs, [](ArrayRef<Dim> x) { return isEqual(x[0], x[1]); });
}

Tensor onnx_lite::less(const Operand &lhs, const Operand &rhs) {
  return compare(LessOp::getOperationName(), Accepts::Numbers, lhs, rhs,
                 [](ArrayRef<Dim> x) { return isLess(x[0], x[1]); });
}

Tensor onnx_lite::lessOrEqual(const Operand &lhs, const Operand &rhs) {
  return compare(LessOrEqualOp::getOperationName(), Accepts::Numbers, lhs, rhs,
                 [](ArrayRef<Dim> x) { return 1 - isLess(x[1], x[0]); });
}

Tensor onnx_lite::greater(const Operand &lhs, const Operand &rhs) {
  return less(rhs, lhs);
}

Tensor onnx_lite::greaterOrEqual(const Operand &lhs, const Operand &rhs) {
  return lessOrEqual(rhs, lhs);
}

Tensor onnx_lite::clamp(const Tensor &x, const Operand &low,
                        const Operand &high) {
  return minimum(maximum(x, low), high);
}

Tensor onnx_lite::where(const Tensor &condition, const Operand &onTrue,
                        const Operand &onFalse) {
  check(condition.type() == DType::Bool, "a condition has the type {0}",
        condition.type());
  Tensors choices = toTensors(onTrue, onFalse);
  Tensors operands = broadcastAll({condition, choices[0], choices[1]});
  if (Folded splat = getSplat(condition); splat && splat->isConstant())
    return operands[*splat == 1 ? 1 : 2];
  DType type = choices[0].type();
  auto fold = [&](ArrayRef<Dim> x) -> Folded {
    if (x[0].isConstant() || x[1] == x[2])
      return x[x[0] == 1 ? 1 : 2];
    if (type == DType::Bool)
      return maxOf(minOf(x[0], x[1]), minOf(1 - x[0], x[2]));
    // A choice is computed from the difference, which must not overflow.
    if ((type == DType::I32 || type == DType::I64) && isModerate(x[1]) &&
        isModerate(x[2]))
      return select(x[0], x[1], x[2]);
    return std::nullopt;
  };
  if (Tensor folded = foldElements(operands, type, fold))
    return folded;
  return createOp(WhereOp::getOperationName(), operands, type);
}

Tensor onnx_lite::quantize(const Tensor &steps, const Tensor &zero,
                           DType type) {
  return createOp(QuantizeOp::getOperationName(), broadcastAll({steps, zero}),
                  type);
}

Tensor onnx_lite::operator-(const Tensor &x) {
  return apply(NegOp::getOperationName(), Accepts::Numbers, {x},
               [](ArrayRef<Dim> x) { return -x[0]; });
}

Tensor onnx_lite::operator~(const Tensor &x) {
  return apply(
      NotOp::getOperationName(), Accepts::Bits, {x},
      [](ArrayRef<Dim> x) { return -1 - x[0]; },
      [](ArrayRef<Dim> x) { return 1 - x[0]; });
}

Tensor onnx_lite::abs(const Tensor &x) {
  return apply(AbsOp::getOperationName(), Accepts::Numbers, {x},
               [](ArrayRef<Dim> x) { return maxOf(x[0], -x[0]); });
}

Tensor onnx_lite::relu(const Tensor &x) {
  return apply(ReluOp::getOperationName(), Accepts::Numbers, {x},
               [](ArrayRef<Dim> x) { return maxOf(x[0], 0); });
}

#define ONNX_LITE_DEFINE_FLOAT_FUNCTION(name, Op)                              \
  Tensor onnx_lite::name(const Tensor &x) {                                    \
    return apply(Op::getOperationName(), Accepts::Floats, {x});                \
  }
ONNX_LITE_DEFINE_FLOAT_FUNCTION(floor, FloorOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(ceil, CeilOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(round, RoundOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(sqrt, SqrtOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(exp, ExpOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(expm1, Expm1Op)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(log, LogOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(log1p, Log1pOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(sigmoid, SigmoidOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(tanh, TanhOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(erf, ErfOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(sin, SinOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(cos, CosOp)
ONNX_LITE_DEFINE_FLOAT_FUNCTION(atan, AtanOp)
#undef ONNX_LITE_DEFINE_FLOAT_FUNCTION

Tensor Tensor::cast(DType to) const {
  if (to == type())
    return *this;
  if (!accepts(Accepts::Numbers, type()) || !accepts(Accepts::Numbers, to))
    refuse("a conversion from {0} to {1} is not supported here", type(), to);
  auto fold = [&](ArrayRef<Dim> x) -> Folded {
    if (std::optional<int64_t> constant = x[0].getConstant())
      return convertElement(builder(), *constant, type(), to);
    return to == DType::Bool ? 1 - isEqual(x[0], 0)
                             : wrapInteger(builder(), to, x[0]);
  };
  if (Tensor folded = foldElements(*this, to, fold))
    return folded;
  return createOp(CastOp::getOperationName(), *this, to);
}

Tensor Tensor::roundTo(DType to) const {
  Tensor result = cast(to);
  if (type() == DType::F32 && isFloat(to) && getBitWidth(to) == 16 &&
      !result.getState().contents)
    result.value().getDefiningOp<CastOp>().setRelaxed(true);
  return result;
}

Tensor Tensor::bitcast(DType to) const {
  if (to == type())
    return *this;
  GraphBuilder::State &graph = getBuilderState(*this);
  check(getElementBytes(graph.getElementType(type())) ==
            getElementBytes(graph.getElementType(to)),
        "{0} and {1} differ in size", type(), to);
  // Bools and the types narrower than a byte do not use every bit pattern.
  auto fold = [&](ArrayRef<Dim> x) -> Folded {
    if (!x[0].isConstant() || getBitWidth(to) < 8 || to == DType::Bool)
      return std::nullopt;
    return wrapInteger(builder(), to, x[0]);
  };
  if (Tensor folded = foldElements(*this, to, fold))
    return folded;
  return createOp(BitcastOp::getOperationName(), *this, to);
}
