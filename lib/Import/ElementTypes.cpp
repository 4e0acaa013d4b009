// Element types, and single elements of them.

#include "BuilderState.h"

#include "onnx-lite/Dialect/Weights.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
enum class Class : uint8_t { Other, Float, Signed, Unsigned };

struct TypeInfo {
  StringLiteral name;
  Class typeClass;
  int64_t bitWidth;
};
} // namespace

static const TypeInfo &getInfo(DType type) {
  using enum Class;
  static constexpr auto kTypes = std::to_array<TypeInfo>({
      {"undefined", Other, 0},      {"float", Float, 32},
      {"uint8", Unsigned, 8},       {"int8", Signed, 8},
      {"uint16", Unsigned, 16},     {"int16", Signed, 16},
      {"int32", Signed, 32},        {"int64", Signed, 64},
      {"string", Other, 64},        {"bool", Other, 8},
      {"float16", Float, 16},       {"double", Float, 64},
      {"uint32", Unsigned, 32},     {"uint64", Unsigned, 64},
      {"complex64", Other, 64},     {"complex128", Other, 128},
      {"bfloat16", Float, 16},      {"float8e4m3fn", Float, 8},
      {"float8e4m3fnuz", Float, 8}, {"float8e5m2", Float, 8},
      {"float8e5m2fnuz", Float, 8}, {"uint4", Unsigned, 4},
      {"int4", Signed, 4},          {"float4e2m1", Float, 4},
      {"float8e8m0", Float, 8},     {"uint2", Unsigned, 2},
      {"int2", Signed, 2},          {"float6e2m3", Float, 6},
      {"float6e3m2", Float, 6},
  });
  return kTypes.at(std::to_underlying(type));
}

bool onnx_lite::isFloat(DType type) {
  return getInfo(type).typeClass == Class::Float;
}

bool onnx_lite::isUnsigned(DType type) {
  return getInfo(type).typeClass == Class::Unsigned;
}

bool onnx_lite::isInteger(DType type) {
  return getInfo(type).typeClass == Class::Signed || isUnsigned(type);
}

int64_t onnx_lite::getBitWidth(DType type) { return getInfo(type).bitWidth; }

StringRef onnx_lite::getName(DType type) { return getInfo(type).name; }

DType onnx_lite::getDType(Type elementType) {
  return static_cast<DType>(getOnnxType(elementType));
}

Type GraphBuilder::State::getElementType(DType type) {
  if (llvm::is_contained(
          {DType::Undefined, DType::Complex64, DType::Complex128}, type))
    refuse("the element type {0} is not supported", type);
  return getTypeFromOnnx(ops.getContext(), std::to_underlying(type));
}

/// The low bits of `bits` that an element of `type` has, extended by its sign.
static int64_t truncate(DType type, int64_t bits) {
  auto width = static_cast<unsigned>(getBitWidth(type));
  if (getInfo(type).typeClass == Class::Signed)
    return llvm::SignExtend64(bits, width);
  return static_cast<int64_t>(bits & llvm::maskTrailingOnes<uint64_t>(width));
}

SmallVector<int64_t> onnx_lite::decodeElements(ElementsAttr elements) {
  SmallVector<char> storage;
  ArrayRef<char> bytes = getBytes(elements, storage);
  DType type = getDType(elements.getElementType());
  int64_t width = getElementBytes(elements.getElementType());
  SmallVector<int64_t> values(elements.getNumElements());
  for (auto [index, value] : llvm::enumerate(values)) {
    std::memcpy(&value, &bytes[index * width], width);
    value = truncate(type, value);
  }
  return values;
}

int64_t onnx_lite::countSignificantBits(GraphBuilder &builder, DType type) {
  return cast<FloatType>(builder.getState().getElementType(type))
      .getFPMantissaWidth();
}

/// Whether `value` is arithmetic of the kind that is done on sizes, and that no
/// tensor is large enough to overflow. A hash of a loop's counter is not.
static bool isOfSizes(const Dim &value, unsigned width) {
  return llvm::isIntN(width - 2, value.getConstantTerm()) &&
         llvm::all_of(value.getTerms(), [&](const Dim::Term &term) {
           return llvm::isIntN(width / 2, term.coefficient) &&
                  llvm::all_of(term.factors, [&](const IndexAtom *atom) {
                    return llvm::count(term.factors, atom) <= 2 &&
                           (atom->range.isBounded() ||
                            !hasSignedSymbol(Dim(*atom)));
                  });
         });
}

std::optional<Dim> onnx_lite::wrapInteger(GraphBuilder &builder, DType type,
                                          const Dim &value) {
  if (std::optional<int64_t> constant = value.getConstant())
    return truncate(type, *constant);
  Interval range = value.getRange();
  // A formula that wraps would leave its range, unless that is all numbers.
  if (type == DType::Bool ||
      (type == DType::I64 && (range.isBounded() || range == Interval() ||
                              value.getAtom() || isOfSizes(value, 64))))
    return value;
  if (type != DType::I32)
    return std::nullopt;
  if (llvm::isInt<32>(range.min) && llvm::isInt<32>(range.max))
    return value;
  if (hasSignedSymbol(value) || !isOfSizes(value, 32))
    return std::nullopt;
  // Exporters keep sizes in int32. One that wrapped would be of no use to them.
  builder.requireAtMost(value, INT32_MAX, "the size {0} does not fit in int32");
  builder.requireAtMost(INT32_MIN, value, "the size {1} does not fit in int32");
  return value;
}

std::optional<int64_t> onnx_lite::convertElement(GraphBuilder &builder,
                                                 int64_t element, DType from,
                                                 DType to) {
  auto getSemantics = [&](DType type) -> const llvm::fltSemantics & {
    return cast<FloatType>(builder.getState().getElementType(type))
        .getFloatSemantics();
  };
  auto getBits = [](const APFloat &number) {
    return static_cast<int64_t>(number.bitcastToAPInt().getZExtValue());
  };
  if (!isFloat(from)) {
    if (!isFloat(to))
      return to == DType::Bool ? element != 0 : truncate(to, element);
    APFloat number(getSemantics(to));
    number.convertFromAPInt(APInt(64, element), !isUnsigned(from),
                            APFloat::rmNearestTiesToEven);
    return getBits(number);
  }

  APFloat number(getSemantics(from), APInt(getBitWidth(from), element));
  if (to == DType::Bool)
    return !number.isZero();
  bool isLossy = false;
  if (isFloat(to)) {
    number.convert(getSemantics(to), APFloat::rmNearestTiesToEven, &isLossy);
    return getBits(number);
  }
  llvm::APSInt integer(getBitWidth(to), isUnsigned(to));
  if (number.convertToInteger(integer, APFloat::rmTowardZero, &isLossy) ==
      APFloat::opInvalidOp)
    return std::nullopt;
  return truncate(to, static_cast<int64_t>(integer.getZExtValue()));
}
