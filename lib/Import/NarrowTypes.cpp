// Converts the storage-only types by arithmetic on their bits.

#include "NarrowTypes.h"

#include "ImportError.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// A float with a sign, an exponent and a mantissa. The codes are magnitudes:
/// they leave out the sign bit, except where that bit alone stands for NaN.
struct Format {
  int mantissaBits;
  int bias;
  int signBit;
  int largest;
  int nan;
  /// The code of a value too large, where that does not saturate.
  int overflow;

  bool hasInfinity() const { return overflow != nan && overflow != largest; }
  bool hasNaN() const { return overflow != largest; }
  bool hasNegativeZero() const { return !hasNaN() || nan != signBit; }
};

/// The layout of float or double.
struct WideFormat {
  DType bits;
  int mantissaBits;
  int64_t bias;
};
} // namespace

static constexpr WideFormat kFloatFormat{DType::I32, 23, 127};
static constexpr WideFormat kDoubleFormat{DType::I64, 52, 1023};

// float8e8m0 is an exponent alone, and has no zero.
static constexpr int kExponentBias = 127;
static constexpr int kExponentNaN = 0xFF;

static std::optional<Format> getFormat(DType type) {
  switch (type) {
  case DType::F8E4M3FN:
    return Format{.mantissaBits = 3,
                  .bias = 7,
                  .signBit = 0x80,
                  .largest = 0x7E,
                  .nan = 0x7F,
                  .overflow = 0x7F};
  case DType::F8E4M3FNUZ:
    return Format{.mantissaBits = 3,
                  .bias = 8,
                  .signBit = 0x80,
                  .largest = 0x7F,
                  .nan = 0x80,
                  .overflow = 0x80};
  case DType::F8E5M2:
    return Format{.mantissaBits = 2,
                  .bias = 15,
                  .signBit = 0x80,
                  .largest = 0x7B,
                  .nan = 0x7E,
                  .overflow = 0x7C};
  case DType::F8E5M2FNUZ:
    return Format{.mantissaBits = 2,
                  .bias = 16,
                  .signBit = 0x80,
                  .largest = 0x7F,
                  .nan = 0x80,
                  .overflow = 0x80};
  // These have no NaN. ONNX's reference gives negative zero for one.
  case DType::F6E2M3:
    return Format{.mantissaBits = 3,
                  .bias = 1,
                  .signBit = 0x20,
                  .largest = 0x1F,
                  .nan = 0x20,
                  .overflow = 0x1F};
  case DType::F6E3M2:
    return Format{.mantissaBits = 2,
                  .bias = 3,
                  .signBit = 0x20,
                  .largest = 0x1F,
                  .nan = 0x20,
                  .overflow = 0x1F};
  case DType::F4E2M1:
    return Format{.mantissaBits = 1,
                  .bias = 1,
                  .signBit = 0x8,
                  .largest = 0x7,
                  .nan = 0x8,
                  .overflow = 0x7};
  default:
    return std::nullopt;
  }
}

static bool isSubByteInteger(DType type) {
  return isInteger(type) && getBitWidth(type) < 8;
}

static Tensor decodeFloat(const Tensor &code, const Format &format) {
  Tensor magnitude = code & (format.signBit - 1);
  Tensor normal =
      (magnitude + ((kFloatFormat.bias - format.bias) << format.mantissaBits))
      << (kFloatFormat.mantissaBits - format.mantissaBits);
  double step = std::ldexp(1.0, 1 - format.bias - format.mantissaBits);
  Tensor value =
      where(magnitude < (1 << format.mantissaBits),
            magnitude.cast(DType::F32) * step, normal.bitcast(DType::F32));
  if (!format.hasNegativeZero())
    value = where(equal(code, format.nan), NAN, value);
  else if (format.hasNaN())
    value = where(magnitude > format.largest, NAN, value);
  if (format.hasInfinity())
    value = where(equal(magnitude, format.overflow), INFINITY, value);
  return where(equal(code & format.signBit, 0), value, -value);
}

static Tensor encodeFloat(const Tensor &input, const Format &format,
                          bool saturate) {
  // A double that went through float would be rounded twice.
  bool isDouble = input.type() == DType::F64;
  const WideFormat &wide = isDouble ? kDoubleFormat : kFloatFormat;
  Tensor x = isDouble ? input : input.cast(DType::F32);
  Tensor size = abs(x);

  // Adding just under half a step, and the last bit kept, rounds ties to even.
  // A carry out of the mantissa lands in the exponent, where it belongs.
  Tensor bits = size.bitcast(wide.bits);
  int dropped = wide.mantissaBits - format.mantissaBits;
  int64_t underHalf = (int64_t{1} << (dropped - 1)) - 1;
  Tensor normal = ((bits + underHalf + ((bits >> dropped) & 1)) >> dropped) -
                  ((wide.bias - format.bias) << format.mantissaBits);
  double smallestNormal = std::ldexp(1.0, 1 - format.bias);
  Tensor subnormal = round(minimum(size, smallestNormal) *
                           ((1 << format.mantissaBits) / smallestNormal));
  Tensor code = where(size < smallestNormal, subnormal.cast(wide.bits), normal);

  code = where(code > format.largest,
               saturate ? format.largest : format.overflow, code);
  code = where(equal(x, x), code, format.nan);
  Tensor isNegative = x.bitcast(wide.bits) < 0;
  if (!format.hasNegativeZero())
    isNegative = isNegative & (code > 0);
  return where(isNegative, code | format.signBit, code);
}

/// An integer wraps. A float out of range is undefined, and ONNX's reference
/// gives 0 for it.
static Tensor encodeInteger(const Tensor &x, DType type) {
  int count = 1 << getBitWidth(type), least = isUnsigned(type) ? 0 : -count / 2;
  Tensor whole = isFloat(x.type())
                     ? where((x > least - 1) & (x < least + count), x, 0)
                     : x;
  return whole.cast(DType::I32) & (count - 1);
}

static Tensor decodeExponent(const Tensor &code) {
  // The smallest value is subnormal as a float, so it has no exponent to copy.
  Tensor value = (code << kFloatFormat.mantissaBits).bitcast(DType::F32);
  value = where(equal(code, 0), std::ldexp(1.0, -kExponentBias), value);
  return where(equal(code, kExponentNaN), NAN, value);
}

static Tensor encodeExponent(const Tensor &x, Rounding rounding) {
  double smallest = std::ldexp(1.0, -kExponentBias);
  double largest = std::ldexp(1.0, kExponentBias);
  Tensor size = abs(x.cast(DType::F64));
  Tensor bounded = clamp(size, smallest, largest);

  int64_t step = int64_t{1} << kDoubleFormat.mantissaBits;
  int64_t carry = 0;
  if (rounding.direction == Rounding::Direction::Up)
    carry = step - 1;
  else if (rounding.direction == Rounding::Direction::Nearest)
    carry = step / 2;
  Tensor exponent = (bounded.bitcast(kDoubleFormat.bits) + carry) >>
                    kDoubleFormat.mantissaBits;
  return where(equal(size, rounding.saturate ? size : bounded),
               exponent + (kExponentBias - kDoubleFormat.bias), kExponentNaN);
}

Tensor onnx_lite::decode(const Tensor &x) {
  DType type = x.type();
  if (isSubByteInteger(type)) {
    int64_t spare = 8 - getBitWidth(type);
    return (x.bitcast(isUnsigned(type) ? DType::U8 : DType::I8) << spare) >>
           spare;
  }
  if (type == DType::F8E8M0)
    return decodeExponent(x.bitcast(DType::U8).cast(DType::I32));
  if (std::optional<Format> format = getFormat(type))
    return decodeFloat(x.bitcast(DType::U8).cast(DType::I32), *format);
  return x;
}

Tensor onnx_lite::convert(const Tensor &x, DType type, Rounding rounding) {
  if (x.type() == type)
    return x;
  Tensor value = decode(x);
  Tensor code;
  if (isSubByteInteger(type))
    code = encodeInteger(value, type);
  else if (type == DType::F8E8M0)
    code = encodeExponent(value, rounding);
  else if (std::optional<Format> format = getFormat(type))
    code = encodeFloat(value, *format, rounding.saturate);
  else
    return value.cast(type);
  return code.cast(DType::U8).bitcast(type);
}
