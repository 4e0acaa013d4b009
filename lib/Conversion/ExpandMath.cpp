// Expands float32's transcendental functions into arithmetic that vectorizes.
//
// Each polynomial is a minimax fit of the relative error on the stated range.

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "onnx-lite/Conversion/Passes.h"
#include "onnx-lite/Support/Rounding.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_EXPANDMATH
#include "onnx-lite/Conversion/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;
using enum arith::CmpFPredicate;

static constexpr int kMantissaBits = 23, kExponentBias = 127;

/// ln 2 in two parts, of which the first has exact products with exponents.
static constexpr double kLn2High = 0x1.63p-1;
static constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

namespace {
/// Builds arithmetic on floats, or on vectors of them.
class Expander {
public:
  explicit Expander(Operation *op)
      : b(op->getLoc(), op), type(op->getResult(0).getType()),
        bitsType(withElement(b.getI32Type())) {}

  Value exp(Value x);
  Value expm1(Value x);
  Value log(Value x);
  Value log1p(Value x);
  Value tanh(Value x);
  Value erf(Value x);
  Value atan(Value x);
  Value pow(Operation *op);
  /// The sine of `op`'s operand plus so many quarter turns.
  Value sine(Operation *op, int quarters);

private:
  template <typename OpT, typename... Args>
  Value emit(Args... args) {
    return OpT::create(b, args...);
  }
  Type withElement(Type element) const {
    auto vector = dyn_cast<VectorType>(type);
    return vector ? vector.clone(element) : element;
  }
  Value number(double value, Type of = {}) {
    of = of ? of : type;
    auto element =
        cast<FloatAttr>(b.getFloatAttr(getElementTypeOrSelf(of), value));
    return createScalarOrSplatConstant(b, b.getLoc(), of, element.getValue());
  }
  Value integer(int64_t value) {
    return createScalarOrSplatConstant(b, b.getLoc(), bitsType, value);
  }
  Value add(Value x, Value y) { return emit<arith::AddFOp>(x, y); }
  Value mul(Value x, Value y) {
    return emit<arith::MulFOp>(x, y, arith::FastMathFlags::contract);
  }
  Value div(Value x, Value y) { return emit<arith::DivFOp>(x, y); }
  /// Fused where the CPU can, and never a call.
  Value fma(Value x, Value y, Value z) {
    return emit<LLVM::FMulAddOp>(x, y, z);
  }
  Value test(Value x, arith::CmpFPredicate predicate, double y) {
    return emit<arith::CmpFOp>(predicate, x, number(y));
  }
  Value select(Value condition, Value x, Value y) {
    return emit<arith::SelectOp>(condition, x, y);
  }
  /// Keeps NaN.
  Value clamp(Value x, double low, double high) {
    x = select(test(x, OLT, low), number(low), x);
    return select(test(x, OGT, high), number(high), x);
  }
  Value toBits(Value x) { return emit<arith::BitcastOp>(bitsType, x); }
  Value fromBits(Value x) { return emit<arith::BitcastOp>(type, x); }
  /// The coefficients begin with the constant term.
  Value polynomial(Value x, ArrayRef<double> coefficients);
  /// x P(x^2) / Q(x^2), for a function that is 1 from `limit` on.
  Value saturating(Value x, double limit, ArrayRef<double> p,
                   ArrayRef<double> q);
  /// Writes the normal, positive `x` as 2^e m, with m between the square roots
  /// of 1/2 and 2, and returns the integer e and m.
  std::pair<Value, Value> splitMantissa(Value x);
  /// `op` itself, which becomes calls of libm, in the lanes that are rare.
  Value unless(Value isRare, Operation *op, function_ref<Value()> usual);
  /// Writes `x` as n ln 2 + r, and returns r and 2^(n - 1).
  std::pair<Value, Value> splitExponent(Value x);

  ImplicitLocOpBuilder b;
  Type type, bitsType;
};
} // namespace

Value Expander::polynomial(Value x, ArrayRef<double> coefficients) {
  Value sum = number(coefficients.back(), x.getType());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, number(coefficient, x.getType()));
  return sum;
}

std::pair<Value, Value> Expander::splitExponent(Value x) {
  constexpr double kBiased = kRounder + kExponentBias - 1;
  Value biased = fma(x, number(std::numbers::log2e), number(kBiased));
  Value n = add(biased, number(-kBiased));
  Value r = fma(n, number(-kLn2High), x);
  return {
      fma(n, number(-kLn2Low), r),
      fromBits(emit<arith::ShLIOp>(toBits(biased), integer(kMantissaBits)))};
}

Value Expander::exp(Value x) {
  // At the lower end the scale is 0, and at the upper the product overflows.
  auto [r, scale] = splitExponent(clamp(x, -87.5, 89));
  // 2 exp(r) for |r| <= ln 2 / 2. An epilogue waits for this chain, so it is
  // made short, at the price of one more multiplication.
  Value square = mul(r, r);
  Value high = fma(polynomial(r, {0.0837961958, 0.0165805674}), square,
                   polynomial(r, {0.999982966, 0.333352752}));
  return mul(fma(high, square, polynomial(r, {2, 1.999999414})), scale);
}

Value Expander::expm1(Value x) {
  auto [r, scale] = splitExponent(clamp(x, -20, 89));
  Value tail = polynomial(r, {0.500000006, 0.166665429, 0.0416662816,
                              0.00836660168, 0.00139464814});
  Value small = fma(mul(r, r), tail, r);
  Value half = fma(small, scale, add(scale, number(-0.5)));
  Value result = add(half, half);
  return select(test(emit<math::AbsFOp>(x), OLT, 0x1p-30), x, result);
}

std::pair<Value, Value> Expander::splitMantissa(Value x) {
  constexpr int64_t kRootHalfBits = 0x3f3504f3;
  Value bits = toBits(x);
  Value e =
      emit<arith::ShRSIOp>(emit<arith::SubIOp>(bits, integer(kRootHalfBits)),
                           integer(kMantissaBits));
  return {e, fromBits(emit<arith::SubIOp>(
                 bits, emit<arith::ShLIOp>(e, integer(kMantissaBits))))};
}

Value Expander::log(Value x) {
  Value isSubnormal = test(x, OLT, 0x1p-126);
  auto [e, m] = splitMantissa(select(isSubnormal, mul(x, number(0x1p23)), x));
  e = emit<arith::SIToFPOp>(type, e);
  e = select(isSubnormal, add(e, number(-kMantissaBits)), e);
  // log m = 2 atanh(s), and 2 s = f - s f.
  Value f = add(m, number(-1));
  Value s = div(f, add(m, number(1)));
  Value square = mul(s, s);
  Value tail = polynomial(square, {0.666667771, 0.399774434, 0.298745973});
  tail = fma(tail, square, emit<arith::NegFOp>(f));
  Value result = fma(s, tail, mul(e, number(kLn2Low)));
  result = fma(e, number(kLn2High), add(result, f));
  result = select(test(x, OEQ, INFINITY), x, result);
  result = select(test(x, OEQ, 0), number(-INFINITY), result);
  return select(test(x, ULT, 0), number(NAN), result);
}

Value Expander::log1p(Value x) {
  // The quotient undoes the rounding of the sum (Goldberg, 1991).
  Value sum = add(x, number(1));
  Value correction = div(x, add(sum, number(-1)));
  Value result = mul(log(sum), correction);
  result = select(test(sum, OEQ, 1), x, result);
  return select(test(x, OEQ, INFINITY), x, result);
}

Value Expander::saturating(Value x, double limit, ArrayRef<double> p,
                           ArrayRef<double> q) {
  x = clamp(x, -limit, limit);
  Value square = mul(x, x);
  Value numerator = mul(polynomial(square, p), x);
  return clamp(div(numerator, polynomial(square, q)), -1, 1);
}

// The limits lie beyond the fitted ranges, 9 and 3.92, where the quotients pass
// 1 by more than their rounding errors. Both functions thus reach 1 exactly.

Value Expander::tanh(Value x) {
  return saturating(
      x, 10.5, {1, 0.133810253, 0.00349558774, 2.06090768e-05, 1.33546551e-08},
      {1, 0.467143409, 0.0258769807, 0.000328563423, 7.77655543e-07});
}

Value Expander::erf(Value x) {
  return saturating(x, 4.3,
                    {1.12837915, 0.190407273, 0.0527488349, 0.00376565308,
                     0.000284883799, 2.05008438e-06},
                    {1, 0.502076793, 0.11410945, 0.0149692885, 0.00116254477,
                     3.80917414e-05});
}

Value Expander::atan(Value x) {
  Value size = emit<math::AbsFOp>(x);
  Value isLarge = test(size, OGT, 1);
  Value t = select(isLarge, div(number(1), size), size);
  Value square = mul(t, t);
  Value tail = polynomial(square, {-0.33333167, 0.199941372, -0.14214209,
                                   0.106789397, -0.0758057667, 0.0435535204,
                                   -0.0165811714, 0.00297458699});
  Value angle = fma(mul(t, square), tail, t);
  Value rest = emit<arith::SubFOp>(number(std::numbers::pi / 2), angle);
  return emit<math::CopySignOp>(select(isLarge, rest, angle), x);
}

Value Expander::unless(Value isRare, Operation *op,
                       function_ref<Value()> usual) {
  Value result = usual(), hasRare = isRare;
  if (isa<VectorType>(type))
    hasRare = emit<vector::ReductionOp>(vector::CombiningKind::OR, isRare);
  auto branch = scf::IfOp::create(b, type, hasRare, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  // The other lanes keep their results, so that none depends on its neighbours.
  scf::YieldOp::create(b, select(isRare, b.clone(*op)->getResult(0), result));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, result);
  return branch.getResult(0);
}

Value Expander::pow(Operation *op) {
  Value x = op->getOperand(0), y = op->getOperand(1);
  auto either = [&](Value lhs, Value rhs) {
    return emit<arith::OrIOp>(lhs, rhs);
  };
  Value vanishes = emit<arith::AndIOp>(
      emit<arith::CmpIOp>(arith::CmpIPredicate::eq, toBits(x), integer(0)),
      test(y, OGT, 0));
  Value base = select(vanishes, number(1), x);
  Value isRare =
      either(either(test(base, ULT, 0x1p-126), test(base, OEQ, INFINITY)),
             test(emit<math::AbsFOp>(y), UEQ, INFINITY));
  return unless(isRare, op, [&] {
    // The exponent multiplies the logarithm's error, so that is in double.
    Type wide = withElement(b.getF64Type());
    auto [e, narrow] = splitMantissa(base);
    Value m = emit<arith::ExtFOp>(wide, narrow);
    Value s = div(add(m, number(-1, wide)), add(m, number(1, wide)));
    // The series of 2 atanh(s) / s, for |s| <= 0.172.
    Value series = polynomial(
        mul(s, s), {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13});
    Value t = mul(emit<arith::ExtFOp>(wide, y),
                  fma(emit<arith::SIToFPOp>(wide, e),
                      number(std::numbers::ln2, wide), mul(s, series)));
    Value high = emit<arith::TruncFOp>(type, t);
    Value low = emit<arith::TruncFOp>(
        type, emit<arith::SubFOp>(t, emit<arith::ExtFOp>(wide, high)));
    // The low part is meaningless only where the result is 0 or infinite.
    return select(vanishes, x,
                  mul(exp(high), add(clamp(low, -0.5, 0.5), number(1))));
  });
}

Value Expander::sine(Operation *op, int quarters) {
  // In double, the first part of pi / 2 has exact products up to this.
  constexpr double kLargestReduced = 0x1p22;
  constexpr double kQuarterHigh = 0x1.921fb54p0;
  constexpr double kQuarterLow = 0x1.10b4611a62633p-30;
  Value x = op->getOperand(0);
  Value isHuge = test(emit<math::AbsFOp>(x), OGE, kLargestReduced);
  return unless(isHuge, op, [&] {
    Type wide = withElement(b.getF64Type());
    Value r = emit<arith::ExtFOp>(wide, x);
    Value biased = fma(r, number(2 / std::numbers::pi, wide),
                       number(kDoubleRounder, wide));
    Value turns = add(biased, number(-kDoubleRounder, wide));
    for (double part : {kQuarterHigh, kQuarterLow})
      r = fma(turns, number(-part, wide), r);
    r = emit<arith::TruncFOp>(type, r);
    Value square = mul(r, r);
    Value odd = mul(r, polynomial(square, {1, -0.166666549, 0.00833217759,
                                           -0.000195172206}));
    Value even = polynomial(
        square, {1, -0.5, 0.0416666233, -0.00138867628, 2.43903513e-05});
    Value quadrant = emit<arith::TruncIOp>(
        bitsType, emit<arith::BitcastOp>(withElement(b.getI64Type()), biased));
    quadrant = emit<arith::AddIOp>(quadrant, integer(quarters));
    auto hasBit = [&](int64_t bit) {
      Value mask = integer(bit);
      return emit<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                 emit<arith::AndIOp>(quadrant, mask), mask);
    };
    Value result = select(hasBit(1), even, odd);
    Value negated = emit<arith::NegFOp>(result);
    return select(hasBit(2), negated, result);
  });
}

namespace {
struct ExpandMathPass : onnx_lite::impl::ExpandMathBase<ExpandMathPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!isa<math::MathDialect>(op->getDialect()) ||
          !getElementTypeOrSelf(op->getResult(0)).isF32())
        return;
      Expander expander(op);
      Value x = op->getOperand(0);
      Value result =
          TypeSwitch<Operation *, Value>(op)
              .Case([&](math::ExpOp) { return expander.exp(x); })
              .Case([&](math::ExpM1Op) { return expander.expm1(x); })
              .Case([&](math::LogOp) { return expander.log(x); })
              .Case([&](math::Log1pOp) { return expander.log1p(x); })
              .Case([&](math::TanhOp) { return expander.tanh(x); })
              .Case([&](math::ErfOp) { return expander.erf(x); })
              .Case([&](math::AtanOp) { return expander.atan(x); })
              .Case([&](math::PowFOp) { return expander.pow(op); })
              .Case([&](math::SinOp) { return expander.sine(op, 0); })
              .Case([&](math::CosOp) { return expander.sine(op, 1); })
              .Default(Value());
      if (result)
        IRRewriter(op).replaceOp(op, result);
    });
  }
};
} // namespace
