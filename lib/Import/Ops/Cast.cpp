// Operators that change the element type.

#include "Indices.h"
#include "NarrowTypes.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Tensor callElementwise(StringRef callee, const Tensor &x, DType type) {
  return x.builder().call(callee, {x}, shapedLike(x, type)).front();
}

static Rounding getRounding(Node &node) {
  using enum Rounding::Direction;
  StringRef mode = node.choice("round_mode", {"up", "down", "nearest"});
  return {node.attr("saturate", true), llvm::StringSwitch<decltype(Up)>(mode)
                                           .Case("up", Up)
                                           .Case("down", Down)
                                           .Default(Nearest)};
}

/// The type that carries `type`'s values to and from the runtime's strings.
static DType getPrintedType(DType type) {
  if (isInteger(type))
    return isUnsigned(type) ? DType::U64 : DType::I64;
  if (type == DType::Bool)
    return DType::I64;
  return type == DType::F64 ? type : DType::F32;
}

static Tensor importCast(Node &node, DType type) {
  Tensor x = node.input(0);
  Rounding rounding = getRounding(node);
  if (x.type() == type)
    return x;
  if (type == DType::String)
    return callElementwise("to_string", convert(x, getPrintedType(x.type())),
                           type);
  if (x.type() == DType::String)
    x = callElementwise("from_string", x, getPrintedType(type));
  return convert(x, type, rounding);
}

/// Before opset 6 the type is given by name.
static DType getNamedType(StringRef name) {
  for (DType type : llvm::enum_seq_inclusive(
           DType::F32, DType::U64, llvm::force_iteration_on_noniterable_enum))
    if (name.equals_insensitive(getName(type)))
      return type;
  refuse("the type \"{0}\" is unknown", name);
}

static Tensor importBitCast(Node &node) {
  Tensor x = node.input(0);
  auto type = node.attr<DType>("to");
  check(type != DType::String && getBitWidth(x.type()) == getBitWidth(type),
        "{0} and {1} differ in width", x.type(), type);
  // A bool is stored as 0 or 1, whatever byte it came from.
  if (type == DType::Bool)
    return x.bitcast(DType::U8).cast(type);
  return (x.type() == DType::Bool ? x.cast(DType::U8) : x).bitcast(type);
}

static void addOperators(OperatorTable &table) {
  table.add("Cast", 1, [](Node &node) {
    return importCast(node, getNamedType(node.attr<StringRef>("to")));
  });
  table.add("Cast", 6, [](Node &node) {
    return importCast(node, node.attr<DType>("to"));
  });
  table.add("CastLike", 15,
            [](Node &node) { return importCast(node, node.input(1).type()); });
  table.add("BitCast", 26, importBitCast);
}

static const OperatorFamily family(addOperators);
