// Converts between symbolic integers and the `arith` ops that compute them.

#include "onnx-lite/Support/IndexExpr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using Kind = IndexAtom::Kind;

IndexExpr IndexAlgebra::createSymbol(Value value, Interval range,
                                     StringRef name) {
  if (range.min == range.max)
    return range.min;
  atoms.push_back({this, static_cast<unsigned>(atoms.size()), Kind::Symbol,
                   range, value, name.str()});
  atoms.back().parts.set(atoms.back().id);
  atoms.back().holdsVector = value && isa<VectorType>(value.getType());
  IndexExpr symbol(atoms.back());
  if (value)
    parsed.try_emplace(value, symbol);
  return symbol;
}

IndexExpr IndexAlgebra::getOperation(Kind kind, const IndexExpr &lhs,
                                     const IndexExpr &rhs, Interval range) {
  const IndexAtom *&atom = operations[{static_cast<int64_t>(kind), lhs, rhs}];
  if (!atom) {
    atoms.push_back({this, static_cast<unsigned>(atoms.size()), kind, range,
                     Value(), "", lhs, rhs});
    IndexAtom &created = atoms.back();
    created.parts.set(created.id);
    for (const IndexExpr::Term &term :
         llvm::concat<const IndexExpr::Term>(lhs.getTerms(), rhs.getTerms()))
      for (const IndexAtom *factor : term.factors) {
        created.parts |= factor->parts;
        created.holdsVector |= factor->holdsVector;
      }
    atom = &created;
  }
  return IndexExpr(*atom);
}

IndexExpr IndexAlgebra::parse(OpFoldResult folded, Interval range) {
  if (std::optional<int64_t> constant = getConstantIntValue(folded))
    return *constant;
  auto value = cast<Value>(folded);
  if (auto known = parsed.find(value); known != parsed.end())
    return known->second;

  Operation *op = value.getDefiningOp();
  auto binary = [&](auto combine) {
    return [&, combine](Operation *) -> std::optional<IndexExpr> {
      IndexExpr lhs = parse(op->getOperand(0));
      return combine(lhs, parse(op->getOperand(1)));
    };
  };
  std::optional<IndexExpr> expr;
  if (op && value.getType().isIndex())
    expr = TypeSwitch<Operation *, std::optional<IndexExpr>>(op)
               .Case<arith::AddIOp>(binary(std::plus()))
               .Case<arith::SubIOp>(binary(std::minus()))
               .Case<arith::MulIOp>(binary(std::multiplies()))
               .Case<arith::DivUIOp>(binary(floorDiv))
               .Case<arith::RemUIOp>(binary(floorMod))
               .Case<arith::MinSIOp>(binary(minOf))
               .Case<arith::MaxSIOp>(binary(maxOf))
               .Default(std::nullopt);
  if (!expr)
    return createSymbol(value, range);
  // Positions multiply sizes, so a long sum becomes one atom.
  constexpr size_t kMaxTerms = 3;
  if (expr->getTerms().size() > kMaxTerms)
    expr = expr->seal();
  parsed.try_emplace(value, *expr);
  return *expr;
}

bool onnx_lite::isVisible(Value value, const OpBuilder &builder) {
  Block *block = builder.getInsertionBlock();
  Block::iterator position = builder.getInsertionPoint();
  while (block && block != value.getParentBlock()) {
    Operation *parent = block->getParentOp();
    if (!parent || parent->hasTrait<OpTrait::IsIsolatedFromAbove>())
      return false;
    block = parent->getBlock();
    position = parent->getIterator();
  }
  Operation *definition = value.getDefiningOp();
  return block && (!definition || position == block->end() ||
                   definition->isBeforeInBlock(&*position));
}

/// Creates a binary op, spreading a scalar operand if the other is a vector.
template <typename OpType>
static Value createBinary(OpBuilder &builder, Location loc, Value lhs,
                          Value rhs) {
  if (lhs.getType() != rhs.getType()) {
    bool isLhsScalar = lhs.getType().isIndex();
    Value &scalar = isLhsScalar ? lhs : rhs;
    scalar = vector::BroadcastOp::create(
        builder, loc, (isLhsScalar ? rhs : lhs).getType(), scalar);
  }
  return OpType::create(builder, loc, lhs, rhs);
}

Value IndexAlgebra::emit(OpBuilder &builder, Location loc,
                         const IndexAtom &atom) {
  if (atom.kind == Kind::Symbol)
    return atom.value;
  Value lhs = materialize(builder, loc, atom.lhs);
  if (atom.kind == Kind::Min || atom.kind == Kind::Max) {
    Value rhs = materialize(builder, loc, atom.rhs);
    return atom.kind == Kind::Min
               ? createBinary<arith::MinSIOp>(builder, loc, lhs, rhs)
               : createBinary<arith::MaxSIOp>(builder, loc, lhs, rhs);
  }
  // A size of zero must not trap in arithmetic whose result goes unused.
  Value divisor = materialize(builder, loc, maxOf(atom.rhs, 1));
  bool isUnsigned = atom.lhs.getRange().min >= 0;
  if (atom.kind == Kind::FloorDiv)
    return isUnsigned
               ? createBinary<arith::DivUIOp>(builder, loc, lhs, divisor)
               : createBinary<arith::FloorDivSIOp>(builder, loc, lhs, divisor);
  if (isUnsigned)
    return createBinary<arith::RemUIOp>(builder, loc, lhs, divisor);
  return materialize(builder, loc,
                     atom.lhs - atom.rhs * floorDiv(atom.lhs, atom.rhs));
}

Value IndexAlgebra::emit(OpBuilder &builder, Location loc,
                         const IndexExpr &expr) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return arith::ConstantIndexOp::create(builder, loc, *constant);
  if (const IndexAtom *atom = expr.getAtom())
    return emit(builder, loc, *atom);

  // Peeling off the constant, or else the newest atom, leaves a part that
  // neighbouring expressions share and that inner loops do not change.
  IndexExpr::Term term = expr.getTerms().back();
  if (expr.getConstantTerm() != 0 || expr.getTerms().size() > 1) {
    IndexExpr last = expr.getConstantTerm() != 0
                         ? IndexExpr(expr.getConstantTerm())
                         : IndexExpr(term);
    Value rest = materialize(builder, loc, expr - last);
    return createBinary<arith::AddIOp>(builder, loc, rest,
                                       materialize(builder, loc, last));
  }
  IndexExpr newest(*term.factors.pop_back_val());
  Value rest = materialize(builder, loc, IndexExpr(term));
  return createBinary<arith::MulIOp>(builder, loc,
                                     materialize(builder, loc, newest), rest);
}

Value IndexAlgebra::materialize(OpBuilder &builder, Location loc,
                                const IndexExpr &expr) {
  Value &value = materialized[expr];
  if (!value || !isVisible(value, builder)) {
    value = emit(builder, loc, expr);
    parsed.try_emplace(value, expr);
  }
  return value;
}

OpFoldResult IndexAlgebra::materializeFolded(OpBuilder &builder, Location loc,
                                             const IndexExpr &expr) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return builder.getIndexAttr(*constant);
  return materialize(builder, loc, expr);
}
