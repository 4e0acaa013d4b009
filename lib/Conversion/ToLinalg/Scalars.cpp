// The scalar code of the dialect's arithmetic.

#include "Scalars.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "onnx-lite/Dialect/ElementwiseOps.h"
#include "onnx-lite/Support/Rounding.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using FloatTest = arith::CmpFPredicate;
using IntTest = arith::CmpIPredicate;

bool onnx_lite::isUnsignedOrBool(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

Type onnx_lite::getComputeType(Type type) {
  return type.isF16() || type.isBF16() ? Float32Type::get(type.getContext())
                                       : type;
}

namespace {

/// Short spellings of scalar ops, for one dialect type.
class ScalarBuilder {
public:
  ScalarBuilder(ImplicitLocOpBuilder &b, Type type)
      : b(b), type(getStorageType(type)), isUnsigned(isUnsignedOrBool(type)) {}

  /// The result of `op`, or the i1 that it is if `op` compares.
  Value compute(Operation *op, ValueRange operands) {
    Value x = operands.front(), y = operands.back();
    return type.isInteger() ? computeInteger(op, x, y) : computeFloat(op, x, y);
  }

  Value isNonZero(Value x) {
    return type.isInteger() ? test(IntTest::ne, x, number(0))
                            : test(FloatTest::UNE, x, number(0));
  }

  Value toInteger(Value x, Type to);
  Value quantize(QuantizeOp op, Value x, Value zero);

private:
  template <typename OpT, typename... Args>
  Value emit(Args... args) {
    return b.createOrFold<OpT>(args...);
  }
  template <typename SignedOp, typename UnsignedOp>
  Value emitBySign(Value x, Value y) {
    return isUnsigned ? emit<UnsignedOp>(x, y) : emit<SignedOp>(x, y);
  }
  Value number(double value) {
    if (type.isInteger())
      return arith::ConstantIntOp::create(b, type, static_cast<int64_t>(value));
    return arith::ConstantOp::create(b, b.getFloatAttr(type, value));
  }
  Value test(IntTest predicate, Value x, Value y) {
    return emit<arith::CmpIOp>(predicate, x, y);
  }
  Value test(FloatTest predicate, Value x, Value y) {
    return emit<arith::CmpFOp>(predicate, x, y);
  }
  Value select(Value condition, Value x, Value y) {
    return emit<arith::SelectOp>(condition, x, y);
  }

  Value computeFloat(Operation *op, Value x, Value y);
  Value computeInteger(Operation *op, Value x, Value y);
  Value pick(FloatTest isBetter, Value x, Value y);

  Value getSafeDivisor(Value y);
  Value divide(Value x, Value y);
  Value power(Value x, Value y);
  template <typename OpT>
  Value shift(Value x, Value y);

  ImplicitLocOpBuilder &b;
  Type type;
  bool isUnsigned;
};

} // namespace

/// The minimum or maximum. The first select is one instruction on x86, where
/// `arith.maximumf` is several, and the second folds if an operand is constant.
Value ScalarBuilder::pick(FloatTest isBetter, Value x, Value y) {
  if (matchPattern(x, m_Constant()))
    std::swap(x, y);
  Value better = select(test(isBetter, y, x), y, x);
  return select(test(FloatTest::UNO, y, y), y, better);
}

Value ScalarBuilder::computeFloat(Operation *op, Value x, Value y) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AbsOp) { return emit<math::AbsFOp>(x); })
      .Case([&](NegOp) { return emit<arith::NegFOp>(x); })
      .Case([&](ReluOp) { return pick(FloatTest::OGT, x, number(0)); })
      .Case([&](FloorOp) { return emit<math::FloorOp>(x); })
      .Case([&](CeilOp) { return emit<math::CeilOp>(x); })
      .Case([&](RoundOp) { return emit<math::RoundEvenOp>(x); })
      .Case([&](SqrtOp) { return emit<math::SqrtOp>(x); })
      .Case([&](ExpOp) { return emit<math::ExpOp>(x); })
      .Case([&](Expm1Op) { return emit<math::ExpM1Op>(x); })
      .Case([&](LogOp) { return emit<math::LogOp>(x); })
      .Case([&](Log1pOp) { return emit<math::Log1pOp>(x); })
      .Case([&](SigmoidOp) {
        Value one = number(1), odds = emit<math::ExpOp>(emit<arith::NegFOp>(x));
        return emit<arith::DivFOp>(one, emit<arith::AddFOp>(odds, one));
      })
      .Case([&](TanhOp) { return emit<math::TanhOp>(x); })
      .Case([&](ErfOp) { return emit<math::ErfOp>(x); })
      .Case([&](SinOp) { return emit<math::SinOp>(x); })
      .Case([&](CosOp) { return emit<math::CosOp>(x); })
      .Case([&](AtanOp) { return emit<math::AtanOp>(x); })
      .Case([&](AddOp) { return emit<arith::AddFOp>(x, y); })
      .Case([&](SubOp) { return emit<arith::SubFOp>(x, y); })
      .Case([&](MulOp) { return emit<arith::MulFOp>(x, y); })
      .Case([&](DivOp) { return emit<arith::DivFOp>(x, y); })
      .Case([&](RemOp) { return emit<arith::RemFOp>(x, y); })
      .Case([&](PowOp) { return emit<math::PowFOp>(x, y); })
      .Case([&](MinOp) { return pick(FloatTest::OLT, x, y); })
      .Case([&](MaxOp) { return pick(FloatTest::OGT, x, y); })
      .Case([&](EqualOp) { return test(FloatTest::OEQ, x, y); })
      .Case([&](LessOp) { return test(FloatTest::OLT, x, y); })
      .Case([&](LessOrEqualOp) { return test(FloatTest::OLE, x, y); })
      .DefaultUnreachable();
}

/// Replaces the divisors that can trap, 0 and -1, by 1. The remainder by any of
/// the three is 0.
Value ScalarBuilder::getSafeDivisor(Value y) {
  Value one = number(1);
  if (isUnsigned)
    return emit<arith::MaxUIOp>(y, one);
  return select(test(IntTest::ule, emit<arith::AddIOp>(y, one), one), one, y);
}

Value ScalarBuilder::divide(Value x, Value y) {
  Value safe = getSafeDivisor(y);
  Value quotient = emitBySign<arith::DivSIOp, arith::DivUIOp>(x, safe);
  return select(test(IntTest::eq, y, safe), quotient,
                emit<arith::MulIOp>(x, y));
}

/// Squares and multiplies once for each bit, so that it vectorizes. A negative
/// power is the truncated reciprocal.
Value ScalarBuilder::power(Value x, Value y) {
  Value zero = number(0), one = number(1);
  Value result = one, square = x, bits = y;
  for (unsigned i = 0; i < type.getIntOrFloatBitWidth(); ++i) {
    result = select(isNonZero(emit<arith::AndIOp>(bits, one)),
                    emit<arith::MulIOp>(result, square), result);
    square = emit<arith::MulIOp>(square, square);
    bits = emit<arith::ShRUIOp>(bits, one);
  }
  if (isUnsigned)
    return result;
  Value fraction =
      select(test(IntTest::eq, emit<math::AbsIOp>(x), one), result, zero);
  return select(test(IntTest::slt, y, zero), fraction, result);
}

/// A count of the width or more, or below zero, shifts every bit out.
template <typename OpT>
Value ScalarBuilder::shift(Value x, Value y) {
  Value limit = number(type.getIntOrFloatBitWidth() - 1);
  Value shifted = emit<OpT>(x, emit<arith::MinUIOp>(y, limit));
  if (std::is_same_v<OpT, arith::ShRSIOp>)
    return shifted;
  Value fits = test(IntTest::ule, y, limit);
  return select(fits, shifted, number(0));
}

Value ScalarBuilder::computeInteger(Operation *op, Value x, Value y) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](AbsOp) { return isUnsigned ? x : emit<math::AbsIOp>(x); })
      .Case([&](NegOp) { return emit<arith::SubIOp>(number(0), x); })
      .Case([&](ReluOp) {
        return emitBySign<arith::MaxSIOp, arith::MaxUIOp>(x, number(0));
      })
      .Case([&](NotOp op) {
        bool isBool = op.getType().getElementType().isInteger(1);
        return emit<arith::XOrIOp>(x, number(isBool ? 1 : -1));
      })
      .Case([&](AddOp) { return emit<arith::AddIOp>(x, y); })
      .Case([&](SubOp) { return emit<arith::SubIOp>(x, y); })
      .Case([&](MulOp) { return emit<arith::MulIOp>(x, y); })
      .Case([&](DivOp) { return divide(x, y); })
      .Case([&](RemOp) {
        return emitBySign<arith::RemSIOp, arith::RemUIOp>(x, getSafeDivisor(y));
      })
      .Case([&](PowOp) { return power(x, y); })
      .Case([&](MinOp) {
        return emitBySign<arith::MinSIOp, arith::MinUIOp>(x, y);
      })
      .Case([&](MaxOp) {
        return emitBySign<arith::MaxSIOp, arith::MaxUIOp>(x, y);
      })
      .Case([&](AndOp) { return emit<arith::AndIOp>(x, y); })
      .Case([&](OrOp) { return emit<arith::OrIOp>(x, y); })
      .Case([&](XorOp) { return emit<arith::XOrIOp>(x, y); })
      .Case([&](ShiftLeftOp) { return shift<arith::ShLIOp>(x, y); })
      .Case([&](ShiftRightOp) {
        return isUnsigned ? shift<arith::ShRUIOp>(x, y)
                          : shift<arith::ShRSIOp>(x, y);
      })
      .Case([&](EqualOp) { return test(IntTest::eq, x, y); })
      .Case([&](LessOp) {
        return test(isUnsigned ? IntTest::ult : IntTest::slt, x, y);
      })
      .Case([&](LessOrEqualOp) {
        return test(isUnsigned ? IntTest::ule : IntTest::sle, x, y);
      })
      .DefaultUnreachable();
}

/// ONNX leaves values out of range undefined. As in C on common CPUs, they wrap
/// if a wider signed integer holds them. Beyond that they are clamped.
Value ScalarBuilder::toInteger(Value x, Type to) {
  unsigned width = to.getIntOrFloatBitWidth();
  bool needsTopBit = to.isUnsignedInteger(64);
  IntegerType wide =
      b.getIntegerType(width + to.isUnsignedInteger() > 32 ? 64 : 32);
  double bound =
      std::ldexp(1, static_cast<int>(wide.getWidth()) - !needsTopBit);
  Value low = number(needsTopBit ? 0 : -bound);
  Value high = number(type.isF32() ? std::nextafterf(bound, 0)
                                   : std::nextafter(bound, 0));
  x = select(test(FloatTest::OGT, x, low), x, low);
  x = select(test(FloatTest::OLT, x, high), x, high);
  if (needsTopBit)
    return emit<arith::FPToUIOp>(wide, x);
  return convertScalarToDtype(b, b.getLoc(), emit<arith::FPToSIOp>(wide, x),
                              getStorageType(to), /*isUnsignedCast=*/false);
}

Value ScalarBuilder::quantize(QuantizeOp op, Value x, Value zero) {
  auto integer = [&](int32_t value) -> Value {
    return arith::ConstantIntOp::create(b, zero.getType(), value);
  };
  auto [least, greatest] = op.getRange();
  // From this bound on, the bits of the sum below grow with `x`. It is below
  // any 16-bit range, whatever the zero point, and NaN takes it.
  Value low = number(-0x1p17);
  x = select(test(FloatTest::OGT, x, low), x, low);
  Value bits = emit<arith::BitcastOp>(zero.getType(),
                                      emit<arith::AddFOp>(x, number(kRounder)));
  Value steps = emit<arith::SubIOp>(
      bits,
      emit<arith::SubIOp>(integer(std::bit_cast<int32_t>(kRounder)), zero));
  // With both bounds, this is the narrowing instruction that saturates.
  steps = emit<arith::MinSIOp>(emit<arith::MaxSIOp>(steps, integer(least)),
                               integer(greatest));
  return emit<arith::TruncIOp>(getStorageType(getElementTypeOrSelf(op)), steps);
}

Value onnx_lite::relax(Value value) {
  // Upstream folds a truncation and an extension that both have this flag.
  if (auto truncation = value.getDefiningOp<arith::TruncFOp>())
    truncation.setFastmath(arith::FastMathFlags::contract);
  return value;
}

Value onnx_lite::createCast(ImplicitLocOpBuilder &b, Value value, Type from,
                            Type to) {
  if (from == to)
    return value;
  auto convert = [&](Type type) {
    value = convertScalarToDtype(b, b.getLoc(), value, getStorageType(type),
                                 isUnsignedOrBool(from));
  };
  from = getComputeType(from);
  convert(from);
  if (auto extension = value.getDefiningOp<arith::ExtFOp>())
    extension.setFastmath(arith::FastMathFlags::contract);
  if (to.isInteger(1))
    return b.createOrFold<arith::ExtUIOp>(
        b.getI8Type(), ScalarBuilder(b, from).isNonZero(value));
  if (isa<FloatType>(from) && to.isInteger())
    return ScalarBuilder(b, from).toInteger(value, to);
  // A double narrows in one step, since two would round twice.
  if (from.isInteger())
    convert(getComputeType(to));
  convert(to);
  return value;
}

Value onnx_lite::createScalarOp(ImplicitLocOpBuilder &b, Operation *op,
                                ValueRange operands) {
  Type from = getElementTypeOrSelf(op->getOperand(0));
  Type to = getElementTypeOrSelf(op->getResult(0));
  if (auto cast = dyn_cast<CastOp>(op)) {
    Value result = createCast(b, operands[0], from, to);
    return cast.getRelaxed() ? relax(result) : result;
  }
  if (isa<BitcastOp>(op))
    return b.createOrFold<arith::BitcastOp>(getStorageType(to), operands[0]);
  if (auto quantize = dyn_cast<QuantizeOp>(op))
    return ScalarBuilder(b, from).quantize(quantize, operands[0], operands[1]);
  if (isa<WhereOp>(op))
    return b.createOrFold<arith::SelectOp>(
        ScalarBuilder(b, from).isNonZero(operands[0]), operands[1],
        operands[2]);

  Type type = getComputeType(from);
  Value result = ScalarBuilder(b, type).compute(
      op, llvm::map_to_vector(operands, [&](Value operand) {
        return createCast(b, operand, from, type);
      }));
  if (result.getType().isInteger(1))
    return b.createOrFold<arith::ExtUIOp>(b.getI8Type(), result);
  // These can leave a bool at neither 0 nor 1.
  if (to.isInteger(1) && isa<AddOp, SubOp, NegOp, ShiftLeftOp>(op))
    type = b.getI8Type();
  return relax(createCast(b, result, type, to));
}
