// Arithmetic and simplification of symbolic integers.

#include "onnx-lite/Support/IndexExpr.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir;
using namespace mlir::onnx_lite;

using Kind = IndexAtom::Kind;
using Term = IndexExpr::Term;

static constexpr int64_t kLowest = Interval().min;
static constexpr int64_t kHighest = Interval().max;

// Coefficients wrap, as the generated code does. Bounds saturate.

static int64_t wrappingAdd(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(static_cast<uint64_t>(lhs) + rhs);
}

static int64_t wrappingMul(int64_t lhs, int64_t rhs) {
  return static_cast<int64_t>(static_cast<uint64_t>(lhs) * rhs);
}

static bool isUnbounded(int64_t bound) {
  return bound == kLowest || bound == kHighest;
}

static int64_t addBounds(int64_t lhs, int64_t rhs, int64_t unbounded) {
  int64_t sum = 0;
  if (lhs == unbounded || rhs == unbounded || llvm::AddOverflow(lhs, rhs, sum))
    return unbounded;
  return sum;
}

static int64_t multiplyBounds(int64_t lhs, int64_t rhs) {
  if (lhs == 0 || rhs == 0)
    return 0;
  int64_t result = 0;
  if (isUnbounded(lhs) || isUnbounded(rhs) ||
      llvm::MulOverflow(lhs, rhs, result))
    return (lhs < 0) == (rhs < 0) ? kHighest : kLowest;
  return result;
}

static Interval multiply(Interval lhs, Interval rhs) {
  auto [min, max] = std::minmax(
      {multiplyBounds(lhs.min, rhs.min), multiplyBounds(lhs.min, rhs.max),
       multiplyBounds(lhs.max, rhs.min), multiplyBounds(lhs.max, rhs.max)});
  return {min, max};
}

/// Orders terms by their newest atom. Loop counters are created outside in, so
/// a sum's leading terms are those that an inner loop does not change.
static std::strong_ordering compareFactors(const Term &lhs, const Term &rhs) {
  return std::lexicographical_compare_three_way(
      lhs.factors.rbegin(), lhs.factors.rend(), rhs.factors.rbegin(),
      rhs.factors.rend(),
      [](const IndexAtom *a, const IndexAtom *b) { return a->id <=> b->id; });
}

static bool isOlder(const IndexAtom *lhs, const IndexAtom *rhs) {
  return lhs->id < rhs->id;
}

IndexExpr::IndexExpr(int64_t constant) : constant(constant) {}

IndexExpr::IndexExpr(const IndexAtom &atom) : terms({Term{{&atom}, 1}}) {}

IndexExpr::IndexExpr(const Term &term) {
  if (term.factors.empty())
    constant = term.coefficient;
  else if (term.coefficient != 0)
    terms.push_back(term);
}

std::optional<int64_t> IndexExpr::getConstant() const {
  return isConstant() ? std::optional(constant) : std::nullopt;
}

int64_t IndexExpr::getStaticSize() const {
  return getConstant().value_or(ShapedType::kDynamic);
}

const IndexAtom *IndexExpr::getAtom() const {
  if (constant != 0 || terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1)
    return nullptr;
  return terms[0].factors[0];
}

Interval IndexExpr::getRange() const {
  Interval sum{constant, constant};
  for (const Term &term : terms) {
    Interval range{term.coefficient, term.coefficient};
    for (const IndexAtom *factor : term.factors)
      range = multiply(range, factor->range);
    sum = {addBounds(sum.min, range.min, kLowest),
           addBounds(sum.max, range.max, kHighest)};
  }
  return sum;
}

bool IndexExpr::dependsOn(const IndexAtom *atom) const {
  for (const Term &term : terms)
    for (const IndexAtom *factor : term.factors)
      if (factor->parts.test(atom->id))
        return true;
  return false;
}

std::optional<IndexExpr> IndexExpr::getStride(const IndexAtom *atom) const {
  IndexExpr stride;
  for (Term term : terms) {
    auto *found = llvm::find(term.factors, atom);
    bool isMultiple = found != term.factors.end();
    if (isMultiple)
      term.factors.erase(found);
    IndexExpr rest(term);
    if (rest.dependsOn(atom))
      return std::nullopt;
    if (isMultiple)
      stride += rest;
  }
  return stride;
}

static IndexExpr apply(Kind kind, const IndexExpr &lhs, const IndexExpr &rhs) {
  switch (kind) {
  case Kind::FloorDiv:
    return floorDiv(lhs, rhs);
  case Kind::Mod:
    return floorMod(lhs, rhs);
  case Kind::Min:
    return minOf(lhs, rhs);
  case Kind::Max:
    return maxOf(lhs, rhs);
  case Kind::Symbol:
    break;
  }
  llvm_unreachable("a symbol has no operands");
}

using Replacements = llvm::SmallDenseMap<const IndexAtom *, IndexExpr>;

/// `replaced` has `atom`, and gains each atom that holds it.
static IndexExpr replace(const IndexExpr &expr, const IndexAtom *atom,
                         Replacements &replaced) {
  IndexExpr sum = expr.getConstantTerm();
  for (const Term &term : expr.getTerms()) {
    IndexExpr result = term.coefficient;
    for (const IndexAtom *factor : term.factors) {
      if (factor->parts.test(atom->id) && !replaced.contains(factor)) {
        IndexExpr lhs = replace(factor->lhs, atom, replaced);
        replaced.try_emplace(
            factor,
            apply(factor->kind, lhs, replace(factor->rhs, atom, replaced)));
      }
      result *= replaced.lookup_or(factor, IndexExpr(*factor));
    }
    sum += result;
  }
  return sum;
}

IndexExpr IndexExpr::substitute(const IndexAtom *atom,
                                const IndexExpr &value) const {
  Replacements replaced{{atom, value}};
  return replace(*this, atom, replaced);
}

/// The term that dominates all others in the graded lexicographic order, which
/// multiplication preserves and long division therefore needs.
static Term getLeadingTerm(const IndexExpr &expr) {
  if (expr.isConstant())
    return {{}, expr.getConstantTerm()};
  return *llvm::max_element(expr.getTerms(), [](const Term &a, const Term &b) {
    if (a.factors.size() != b.factors.size())
      return a.factors.size() < b.factors.size();
    return std::is_lt(compareFactors(a, b));
  });
}

static std::optional<Term> divideTerm(Term term, const Term &divisor) {
  if (divisor.coefficient == 0 ||
      llvm::divideSignedWouldOverflow(term.coefficient, divisor.coefficient) ||
      term.coefficient % divisor.coefficient != 0)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const IndexAtom *factor : divisor.factors) {
    auto *found = llvm::find(term.factors, factor);
    if (found == term.factors.end())
      return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

std::optional<IndexExpr>
IndexExpr::divideExactly(const IndexExpr &divisor) const {
  Term leading = getLeadingTerm(divisor);
  IndexExpr quotient;
  for (IndexExpr rest = *this; rest != 0;) {
    std::optional<Term> step = divideTerm(getLeadingTerm(rest), leading);
    if (!step)
      return std::nullopt;
    quotient += IndexExpr(*step);
    rest = rest - IndexExpr(*step) * divisor;
  }
  return quotient;
}

IndexExpr onnx_lite::operator+(const IndexExpr &lhs, const IndexExpr &rhs) {
  IndexExpr sum = wrappingAdd(lhs.constant, rhs.constant);
  const Term *a = lhs.terms.begin(), *b = rhs.terms.begin();
  while (a != lhs.terms.end() && b != rhs.terms.end()) {
    std::strong_ordering order = compareFactors(*a, *b);
    if (std::is_neq(order)) {
      sum.terms.push_back(std::is_lt(order) ? *a++ : *b++);
      continue;
    }
    if (int64_t coefficient = wrappingAdd(a->coefficient, b->coefficient))
      sum.terms.push_back({a->factors, coefficient});
    ++a, ++b;
  }
  sum.terms.append(a, lhs.terms.end());
  sum.terms.append(b, rhs.terms.end());
  return sum;
}

static size_t countSummands(const IndexExpr &expr) {
  return expr.getTerms().size() + (expr.getConstantTerm() != 0 ? 1 : 0);
}

IndexExpr onnx_lite::operator*(const IndexExpr &lhs, const IndexExpr &rhs) {
  // More than a position in a padded volume of open sizes has.
  constexpr size_t kMaxSummands = 128;
  if (size_t left = countSummands(lhs), right = countSummands(rhs);
      left > 1 && right > 1 && left * right > kMaxSummands)
    // The newer factor may hold loop counters, whose strides should stay plain.
    return std::is_lt(compareFactors(lhs.terms.back(), rhs.terms.back()))
               ? lhs.seal() * rhs
               : lhs * rhs.seal();

  auto scale = [](const IndexExpr &expr, int64_t factor) {
    IndexExpr result = wrappingMul(expr.constant, factor);
    for (const Term &term : expr.terms)
      if (int64_t coefficient = wrappingMul(term.coefficient, factor))
        result.terms.push_back({term.factors, coefficient});
    return result;
  };
  IndexExpr result = scale(lhs, rhs.constant);
  for (const Term &b : rhs.terms) {
    result +=
        IndexExpr(Term{b.factors, wrappingMul(b.coefficient, lhs.constant)});
    for (const Term &a : lhs.terms) {
      Term term{{}, wrappingMul(a.coefficient, b.coefficient)};
      std::ranges::merge(a.factors, b.factors, std::back_inserter(term.factors),
                         isOlder);
      result += IndexExpr(term);
    }
  }
  return result;
}

static std::strong_ordering compare(const IndexExpr &lhs,
                                    const IndexExpr &rhs) {
  if (auto order = lhs.getConstantTerm() <=> rhs.getConstantTerm();
      std::is_neq(order))
    return order;
  ArrayRef<Term> a = lhs.getTerms(), b = rhs.getTerms();
  return std::lexicographical_compare_three_way(
      a.begin(), a.end(), b.begin(), b.end(), [](const Term &x, const Term &y) {
        std::strong_ordering order = x.coefficient <=> y.coefficient;
        return std::is_neq(order) ? order : compareFactors(x, y);
      });
}

bool IndexExpr::operator==(const IndexExpr &rhs) const {
  return std::is_eq(compare(*this, rhs));
}

bool IndexExpr::Order::operator()(const IndexExpr &lhs,
                                  const IndexExpr &rhs) const {
  return std::is_lt(compare(lhs, rhs));
}

bool IndexExpr::Order::operator()(ArrayRef<IndexExpr> lhs,
                                  ArrayRef<IndexExpr> rhs) const {
  return std::is_lt(std::lexicographical_compare_three_way(
      lhs.begin(), lhs.end(), rhs.begin(), rhs.end(), compare));
}

static std::string describe(const IndexAtom &atom) {
  if (atom.kind == Kind::Symbol)
    return atom.name.empty() ? "?" : atom.name;
  constexpr std::array kNames{"", "div", "mod", "min", "max"};
  return std::string(kNames[static_cast<size_t>(atom.kind)]) + "(" +
         atom.lhs.str() + ", " + atom.rhs.str() + ")";
}

std::string IndexExpr::str() const {
  SmallVector<std::string> summands;
  for (const Term &term : terms) {
    SmallVector<std::string> factors;
    if (term.coefficient != 1)
      factors.push_back(std::to_string(term.coefficient));
    for (const IndexAtom *factor : term.factors)
      factors.push_back(describe(*factor));
    summands.push_back(llvm::join(factors, "*"));
  }
  if (constant != 0 || terms.empty())
    summands.push_back(std::to_string(constant));
  return llvm::join(summands, " + ");
}

static IndexExpr getOperation(Kind kind, const IndexExpr &lhs,
                              const IndexExpr &rhs, Interval range) {
  const IndexExpr &symbolic = lhs.isConstant() ? rhs : lhs;
  return symbolic.getTerms()[0].factors[0]->algebra->getOperation(kind, lhs,
                                                                  rhs, range);
}

IndexExpr IndexExpr::seal() const {
  Interval range = getRange();
  return getOperation(Kind::Max, *this, range.min, range);
}

/// Splits `expr` into `quotient * divisor + rest`, term by term.
static std::pair<IndexExpr, IndexExpr> split(const IndexExpr &expr,
                                             const IndexExpr &divisor) {
  if (std::optional<IndexExpr> exact = expr.divideExactly(divisor))
    return {*exact, 0};
  IndexExpr quotient;
  if (std::optional<int64_t> constant = divisor.getConstant())
    quotient = llvm::divideFloorSigned(expr.getConstantTerm(), *constant);
  for (const Term &term : expr.getTerms())
    if (std::optional<IndexExpr> part = IndexExpr(term).divideExactly(divisor))
      quotient += *part;
  return {quotient, expr - quotient * divisor};
}

/// The largest factor `g` of `divisor` for which `expr` is `g * high + low`
/// with `0 <= low < g`. The low part then has no effect on the quotient.
static std::optional<int64_t> findGranule(const IndexExpr &expr,
                                          int64_t divisor) {
  std::optional<int64_t> best;
  for (const Term &term : expr.getTerms()) {
    int64_t granule = std::gcd(term.coefficient % divisor, divisor);
    if (granule <= best.value_or(1) || granule == divisor)
      continue;
    Interval low = split(expr, granule).second.getRange();
    if (low.min >= 0 && low.max < granule)
      best = granule;
  }
  return best;
}

/// The quotient and the remainder. Simplifying them together keeps
/// `quotient * divisor + remainder` recognisable.
static std::pair<IndexExpr, IndexExpr> divMod(const IndexExpr &dividend,
                                              const IndexExpr &divisor) {
  Interval divisors = divisor.getRange();
  if (divisors.max <= 1)
    return {dividend, 0};
  auto [quotient, rest] = split(dividend, divisor);
  Interval range = rest.getRange();
  if (rest == 0 || (range.min >= 0 && range.max < divisors.min))
    return {quotient, rest};

  Interval quotients{std::min<int64_t>(range.min, 0),
                     std::max<int64_t>(range.max, 0)};
  if (std::optional<int64_t> constant = divisor.getConstant()) {
    auto divide = [&](int64_t bound) {
      return isUnbounded(bound) ? bound
                                : llvm::divideFloorSigned(bound, *constant);
    };
    quotients = {divide(range.min), divide(range.max)};
    if (quotients.min == quotients.max)
      return {quotient + quotients.min, rest - divisor * quotients.min};
    if (std::optional<int64_t> granule = findGranule(rest, *constant)) {
      auto [high, low] = split(rest, *granule);
      auto [highQuotient, highRest] = divMod(high, *constant / *granule);
      return {quotient + highQuotient, highRest * *granule + low};
    }
  }
  return {quotient + getOperation(Kind::FloorDiv, rest, divisor, quotients),
          getOperation(Kind::Mod, rest, divisor, {0, divisors.max - 1})};
}

IndexExpr onnx_lite::floorDiv(const IndexExpr &lhs, const IndexExpr &rhs) {
  return divMod(lhs, rhs).first;
}

IndexExpr onnx_lite::ceilDiv(const IndexExpr &lhs, const IndexExpr &rhs) {
  return floorDiv(lhs + rhs - 1, rhs);
}

IndexExpr onnx_lite::floorMod(const IndexExpr &lhs, const IndexExpr &rhs) {
  return divMod(lhs, rhs).second;
}

bool onnx_lite::isAtMost(const IndexExpr &lhs, const IndexExpr &rhs) {
  Interval a = lhs.getRange(), b = rhs.getRange();
  if (a.max <= b.min)
    return true;
  // A difference with a huge constant in it may have wrapped.
  constexpr int64_t kSafe = kHighest / 4;
  auto isSafe = [](const IndexExpr &expr) {
    return expr.getConstantTerm() > -kSafe && expr.getConstantTerm() < kSafe;
  };
  if (isSafe(lhs) && isSafe(rhs) && (rhs - lhs).getRange().min >= 0)
    return true;
  if (const IndexAtom *atom = lhs.getAtom(); atom && atom->kind == Kind::Min)
    return isAtMost(atom->lhs, rhs) || isAtMost(atom->rhs, rhs);
  if (const IndexAtom *atom = rhs.getAtom(); atom && atom->kind == Kind::Max)
    return isAtMost(lhs, atom->lhs) || isAtMost(lhs, atom->rhs);
  return false;
}

static IndexExpr getExtremum(Kind kind, const IndexExpr &lhs,
                             const IndexExpr &rhs) {
  bool isMin = kind == Kind::Min;
  if (isAtMost(lhs, rhs))
    return isMin ? lhs : rhs;
  if (isAtMost(rhs, lhs))
    return isMin ? rhs : lhs;
  Interval a = lhs.getRange(), b = rhs.getRange();
  auto pick = [&](int64_t x, int64_t y) { return (x < y) == isMin ? x : y; };
  auto [first, second] = std::minmax(lhs, rhs, IndexExpr::Order());
  return getOperation(kind, first, second,
                      {pick(a.min, b.min), pick(a.max, b.max)});
}

IndexExpr onnx_lite::minOf(const IndexExpr &lhs, const IndexExpr &rhs) {
  return getExtremum(Kind::Min, lhs, rhs);
}

IndexExpr onnx_lite::maxOf(const IndexExpr &lhs, const IndexExpr &rhs) {
  return getExtremum(Kind::Max, lhs, rhs);
}

IndexExpr onnx_lite::product(ArrayRef<IndexExpr> factors) {
  return llvm::accumulate(factors, IndexExpr(1), std::multiplies());
}

/// Rewrites `m * floorDiv(x, m) + floorMod(x, m)` to `x`, wherever that leaves
/// neither behind.
static IndexExpr recombine(const IndexExpr &expr) {
  for (const Term &term : expr.getTerms()) {
    for (const IndexAtom *atom : term.factors) {
      if (atom->kind != Kind::Mod)
        continue;
      IndexExpr quotient = floorDiv(atom->lhs, atom->rhs);
      std::optional<IndexExpr> stride = expr.getStride(atom);
      if (!stride || !quotient.getAtom())
        continue;
      IndexExpr rest =
          expr - *stride * (IndexExpr(*atom) + atom->rhs * quotient);
      if (!rest.dependsOn(quotient.getAtom()))
        return recombine(rest + *stride * atom->lhs);
    }
  }
  return expr;
}

IndexExpr onnx_lite::linearize(ArrayRef<IndexExpr> indices,
                               ArrayRef<IndexExpr> shape) {
  IndexExpr position;
  for (auto [index, size] : llvm::zip_equal(indices, shape))
    position = recombine(position * size + index);
  return position;
}

SmallVector<IndexExpr> onnx_lite::delinearize(const IndexExpr &position,
                                              ArrayRef<IndexExpr> shape) {
  SmallVector<IndexExpr> indices(shape.size());
  // The outermost dimension that is not 1 takes what is left, undivided.
  size_t outermost =
      llvm::find_if(shape, [](const IndexExpr &size) { return size != 1; }) -
      shape.begin();
  if (outermost == shape.size())
    return indices;
  indices[outermost] = position;
  for (size_t dim = shape.size() - 1; dim > outermost; --dim)
    std::tie(indices[outermost], indices[dim]) =
        divMod(indices[outermost], shape[dim]);
  return indices;
}
