// Elementwise operators of several operands: arithmetic, comparison and logic.

#include "Numerics.h"
#include "OperatorTable.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <numeric>

using namespace mlir;
using namespace mlir::onnx_lite;

using Binary = std::function<Tensor(const Tensor &, const Tensor &)>;

/// Before opset 7, `axis` says where the second operand's axes begin.
static Tensor getSecondOperand(Node &node) {
  Tensor lhs = node.input(0), rhs = node.input(1);
  std::optional<int64_t> axis = node.findAttr<int64_t>("axis");
  if (!node.attr("broadcast", false) || !axis)
    return rhs;
  return appendAxes(rhs, lhs.rank() - lhs.axis(*axis));
}

static Handler binary(Binary function) {
  return [function = std::move(function)](Node &node) {
    return function(node.input(0), getSecondOperand(node));
  };
}

static Tensor fold(ArrayRef<Tensor> operands, const Binary &function) {
  return std::accumulate(operands.begin() + 1, operands.end(), operands.front(),
                         function);
}

static Tensor sumInputs(Node &node) {
  return fold(llvm::map_to_vector(node.inputs(),
                                  [](const Tensor &x) { return widen(x); }),
              add);
}

static Tensor checkDivisor(const Tensor &divisor) {
  if (isInteger(divisor.type()))
    divisor.builder().require(~equal(divisor, 0), "integer division by zero");
  return divisor;
}

static Tensor importMod(Node &node) {
  Tensor divisor = checkDivisor(node.input(1));
  Tensor rest = node.input(0) % divisor;
  if (node.attr("fmod", false) || isUnsigned(rest.type()))
    return rest;
  Tensor signsDiffer = ~equal(rest, 0) & ((rest < 0) ^ (divisor < 0));
  rest = where(signsDiffer, rest + divisor, rest);
  if (!isFloat(rest.type()))
    return rest;
  // A zero too has the divisor's sign.
  return where(equal(rest, 0) & (divisor < 0), -0.0,
               where(equal(rest, 0), 0, rest));
}

/// The exponent may have any type, and the result has that of the base.
static Tensor raiseTo(const Tensor &base, const Tensor &exponent) {
  DType type = base.type();
  if (isInteger(type) && isInteger(exponent.type()))
    return pow(base.cast(DType::I64), exponent.cast(DType::I64)).cast(type);

  if (exponent.size() == 1)
    if (auto value = exponent.cast(DType::F64).constantFloats();
        value && static_cast<float>(value->front()) == value->front())
      return power(toReal(base), value->front())
          .cast(type)
          .broadcastTo(
              broadcastShapes(base.builder(), base.shape(), exponent.shape()));

  bool fitsFloat =
      widen(type) == DType::F32 && widen(exponent.type()) == DType::F32;
  DType common = fitsFloat ? DType::F32 : DType::F64;
  return pow(base.cast(common), exponent.cast(common)).cast(type);
}

static Tensor importClip(Node &node) {
  Tensor x = node.input(0);
  if (Tensor low = node.attrOrInput("min", 1))
    x = maximum(x, low.reshape({}).cast(x.type()));
  if (Tensor high = node.attrOrInput("max", 2))
    x = minimum(x, high.reshape({}).cast(x.type()));
  return x;
}

static void addOperators(OperatorTable &table) {
  table.add("Add", 1, binary(add));
  table.add("Sub", 1, binary(subtract));
  table.add("Mul", 1, binary(multiply));
  table.add("Div", 1, binary([](const Tensor &lhs, const Tensor &rhs) {
              return lhs / checkDivisor(rhs);
            }));
  table.add("Mod", 10, importMod);
  table.add("Pow", 1, binary(raiseTo));

  table.add("Equal", 1, binary(equal));
  table.add("Less", 1, binary(less));
  table.add("LessOrEqual", 12, binary(lessOrEqual));
  table.add("Greater", 1, binary(greater));
  table.add("GreaterOrEqual", 12, binary(greaterOrEqual));

  table.add("And", 1, binary(bitwiseAnd));
  table.add("Or", 1, binary(bitwiseOr));
  table.add("Xor", 1, binary(bitwiseXor));
  table.add("BitwiseAnd", 18, binary(bitwiseAnd));
  table.add("BitwiseOr", 18, binary(bitwiseOr));
  table.add("BitwiseXor", 18, binary(bitwiseXor));
  table.add("BitShift", 11, [](Node &node) {
    bool isLeft = node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
    return (isLeft ? shiftLeft : shiftRight)(node.input(0), node.input(1));
  });

  table.add("Min", 1, [](Node &node) { return fold(node.inputs(), minimum); });
  table.add("Max", 1, [](Node &node) { return fold(node.inputs(), maximum); });
  table.add("Sum", 1, [](Node &node) {
    return sumInputs(node).roundTo(node.input(0).type());
  });
  table.add("Mean", 1, [](Node &node) {
    return (sumInputs(node) / node.numInputs()).roundTo(node.input(0).type());
  });

  table.add("Clip", 1, importClip);
  table.add("Where", 9, [](Node &node) {
    return where(node.input(0), node.input(1), node.input(2));
  });
}

static const OperatorFamily family(addOperators);
