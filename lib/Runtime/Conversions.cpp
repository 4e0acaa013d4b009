// The conversions of 16-bit floats that LLVM calls where a CPU has no
// instruction for them. They would otherwise come from its support library.

#include <stdint.h>

/// Rounds to nearest, ties to even, in a format with so many fraction bits.
template <int FractionBits>
static uint16_t narrow(double number) {
  constexpr int kBias = (1 << (14 - FractionBits)) - 1;
  constexpr uint64_t kInfinity = (2 * kBias + 1) << FractionBits;
  auto bits = __builtin_bit_cast(uint64_t, number);
  uint64_t sign = bits >> 48 & 0x8000;
  if (__builtin_isnan(number))
    return sign | kInfinity | 1 << (FractionBits - 1);
  int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + kBias;
  int shift = 52 - FractionBits + (exponent < 1 ? 1 - exponent : 0);
  if (shift > 54)
    return sign;
  // The leading one carries into the exponent, as does rounding up.
  uint64_t digits = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  digits =
      (digits + (1ULL << (shift - 1)) - 1 + (digits >> shift & 1)) >> shift;
  digits +=
      exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1) << FractionBits;
  return sign | (digits < kInfinity ? digits : kInfinity);
}

extern "C" {

_Float16 __truncdfhf2(double number) {
  return __builtin_bit_cast(_Float16, narrow<10>(number));
}

_Float16 __truncsfhf2(float number) { return __truncdfhf2(number); }

__bf16 __truncdfbf2(double number) {
  return __builtin_bit_cast(__bf16, narrow<7>(number));
}

__bf16 __truncsfbf2(float number) { return __truncdfbf2(number); }

float __extendhfsf2(_Float16 number) {
  uint32_t bits = __builtin_bit_cast(uint16_t, number);
  uint32_t shifted = (bits & 0x7fff) << 13;
  float size = (bits & 0x7c00) == 0x7c00
                   ? __builtin_bit_cast(float, shifted | 0x7f800000)
               : (bits & 0x7c00) == 0
                   ? static_cast<float>(bits & 0x3ff) * 0x1p-24F
                   : __builtin_bit_cast(float, shifted + (112 << 23));
  return bits & 0x8000 ? -size : size;
}

double __extendhfdf2(_Float16 number) { return __extendhfsf2(number); }

} // extern "C"
