// Symbolic integers: the sizes of tensors, and positions within them.

#ifndef ONNX_LITE_SUPPORT_INDEXEXPR_H
#define ONNX_LITE_SUPPORT_INDEXEXPR_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"
#include "llvm/ADT/SparseBitVector.h"

#include <deque>
#include <limits>
#include <map>

namespace mlir::onnx_lite {

class IndexAlgebra;
struct IndexAtom;

/// The values that an integer can take, both ends included. The ends of
/// int64_t's own range stand for no bound.
struct Interval {
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();

  bool isBounded() const {
    return min != Interval().min && max != Interval().max;
  }
  bool operator==(const Interval &) const = default;

  /// The range of a tensor's size, which no address space lets exceed 2^48.
  static constexpr Interval ofSize() { return {0, int64_t{1} << 48}; }
};

/// A sum of products of atoms, in a normal form, so that `==` proves equality.
/// Unlike AffineExpr, it distributes products of unknowns, so `batch * seq`
/// cancels, and it uses the atoms' ranges to simplify. Only a product of many
/// sums, which would have exponentially many terms, keeps some factors whole.
class IndexExpr {
public:
  struct Term {
    SmallVector<const IndexAtom *, 2> factors;
    int64_t coefficient = 0;
  };

  IndexExpr(int64_t constant = 0);
  explicit IndexExpr(const IndexAtom &atom);
  explicit IndexExpr(const Term &term);

  std::optional<int64_t> getConstant() const;
  bool isConstant() const { return terms.empty(); }
  /// The constant, or ShapedType::kDynamic.
  int64_t getStaticSize() const;
  int64_t getConstantTerm() const { return constant; }
  ArrayRef<Term> getTerms() const { return terms; }
  /// The atom, if this expression is nothing else.
  const IndexAtom *getAtom() const;
  Interval getRange() const;

  /// Whether `atom` occurs here, at any depth.
  bool dependsOn(const IndexAtom *atom) const;
  /// The `s` for which this is `s * atom + rest`, where neither `s` nor `rest`
  /// depends on `atom`.
  std::optional<IndexExpr> getStride(const IndexAtom *atom) const;
  /// Replaces `atom`, at any depth, and simplifies.
  IndexExpr substitute(const IndexAtom *atom, const IndexExpr &value) const;
  /// The quotient, if `divisor` divides this as a polynomial.
  std::optional<IndexExpr> divideExactly(const IndexExpr &divisor) const;

  /// The same value as one atom, which products do not multiply out.
  IndexExpr seal() const;

  friend IndexExpr operator+(const IndexExpr &lhs, const IndexExpr &rhs);
  friend IndexExpr operator*(const IndexExpr &lhs, const IndexExpr &rhs);
  IndexExpr operator-() const { return *this * -1; }
  IndexExpr &operator+=(const IndexExpr &rhs) { return *this = *this + rhs; }
  IndexExpr &operator*=(const IndexExpr &rhs) { return *this = *this * rhs; }
  bool operator==(const IndexExpr &rhs) const;

  /// An arbitrary but repeatable order, for use as a key.
  struct Order {
    bool operator()(const IndexExpr &lhs, const IndexExpr &rhs) const;
    bool operator()(ArrayRef<IndexExpr> lhs, ArrayRef<IndexExpr> rhs) const;
  };

  /// Readable text such as `2*batch*seq + 1`.
  std::string str() const;

private:
  /// Sorted, with older atoms first; none is zero or constant.
  SmallVector<Term, 1> terms;
  int64_t constant = 0;
};

IndexExpr operator+(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr operator*(const IndexExpr &lhs, const IndexExpr &rhs);
inline IndexExpr operator-(const IndexExpr &lhs, const IndexExpr &rhs) {
  return lhs + -rhs;
}

/// Division and remainder that round down. The divisor must be positive when
/// the result is used; code for any other divisor computes as if it were 1.
IndexExpr floorDiv(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr ceilDiv(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr floorMod(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr minOf(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr maxOf(const IndexExpr &lhs, const IndexExpr &rhs);
IndexExpr product(ArrayRef<IndexExpr> factors);

/// Whether `lhs <= rhs` follows from the atoms' ranges.
bool isAtMost(const IndexExpr &lhs, const IndexExpr &rhs);

/// The row-major position of `indices` in `shape`, and its inverse. One undoes
/// the other symbolically.
IndexExpr linearize(ArrayRef<IndexExpr> indices, ArrayRef<IndexExpr> shape);
SmallVector<IndexExpr> delinearize(const IndexExpr &position,
                                   ArrayRef<IndexExpr> shape);

/// What a polynomial cannot see into: an SSA value, or an operation on two
/// expressions.
struct IndexAtom {
  enum class Kind : uint8_t { Symbol, FloorDiv, Mod, Min, Max };

  IndexAlgebra *algebra;
  unsigned id;
  Kind kind;
  Interval range;
  /// A symbol's value, if it has one, and its name in messages.
  Value value;
  std::string name;
  IndexExpr lhs, rhs;
  /// The ids of this atom and of all within it. Atoms are shared, so a walk
  /// through them would take exponential time.
  llvm::SparseBitVector<> parts;
  /// Whether any of those is a vector.
  bool holdsVector = false;
};

/// Whether an op that `builder` creates next may use `value`.
bool isVisible(Value value, const OpBuilder &builder);

/// Owns atoms, and turns expressions into `arith` ops.
class IndexAlgebra {
public:
  IndexAlgebra() = default;
  IndexAlgebra(const IndexAlgebra &) = delete;
  IndexAlgebra &operator=(const IndexAlgebra &) = delete;

  /// A new unknown. `value` is an index or a vector of indices; it may be null
  /// if the unknown is never materialized.
  IndexExpr createSymbol(Value value, Interval range = {}, StringRef name = "");

  /// The expression that computes `value`, read from the `arith` ops that
  /// define it. Other values become symbols, once each, within `range`.
  IndexExpr parse(OpFoldResult value, Interval range = {});

  /// Makes `parse` read `value` as `expr`.
  void define(Value value, const IndexExpr &expr) { parsed[value] = expr; }

  /// Computes `expr` at the builder's position, reusing earlier results that
  /// dominate it. The result is a vector if any symbol in it is. No op that was
  /// created this way may be erased while this algebra is in use.
  Value materialize(OpBuilder &builder, Location loc, const IndexExpr &expr);
  /// The same, but a constant becomes an attribute.
  OpFoldResult materializeFolded(OpBuilder &builder, Location loc,
                                 const IndexExpr &expr);

  /// The atom for an operation that did not simplify.
  IndexExpr getOperation(IndexAtom::Kind kind, const IndexExpr &lhs,
                         const IndexExpr &rhs, Interval range);

private:
  Value emit(OpBuilder &builder, Location loc, const IndexExpr &expr);
  Value emit(OpBuilder &builder, Location loc, const IndexAtom &atom);

  std::deque<IndexAtom> atoms;
  std::map<SmallVector<IndexExpr, 3>, const IndexAtom *, IndexExpr::Order>
      operations;
  DenseMap<Value, IndexExpr> parsed;
  std::map<IndexExpr, Value, IndexExpr::Order> materialized;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_SUPPORT_INDEXEXPR_H
