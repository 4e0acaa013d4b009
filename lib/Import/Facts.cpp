// What the checks emitted so far have established about sizes.

#include "Facts.h"

using namespace mlir;
using namespace mlir::onnx_lite;

bool onnx_lite::anyAtom(const Dim &dim,
                        function_ref<bool(const IndexAtom &)> predicate) {
  for (const Dim::Term &term : dim.getTerms())
    for (const IndexAtom *atom : term.factors)
      if (predicate(*atom) || anyAtom(atom->lhs, predicate) ||
          anyAtom(atom->rhs, predicate))
        return true;
  return false;
}

bool onnx_lite::hasSignedSymbol(const Dim &dim) {
  return anyAtom(dim, [](const IndexAtom &atom) {
    return atom.kind == IndexAtom::Kind::Symbol && atom.range.min < 0;
  });
}

bool onnx_lite::isModerate(const Dim &dim) {
  Interval range = dim.getRange();
  return llvm::isInt<62>(dim.getConstantTerm()) &&
         (!hasSignedSymbol(dim) ||
          (llvm::isInt<62>(range.min) && llvm::isInt<62>(range.max)));
}

bool onnx_lite::isLongerThan(const Dim &dim, int64_t limit) {
  return anyAtom(dim, [&](const IndexAtom &) { return --limit < 0; });
}

Dim Facts::simplify(Dim dim) const {
  if (replacements.empty())
    return dim;
  // A replacement can rebuild an atom that was replaced before, so each atom
  // gets one turn.
  SmallVector<const IndexAtom *> done;
  auto isPending = [&](const IndexAtom &atom) {
    if (!replacements.contains(&atom) || llvm::is_contained(done, &atom))
      return false;
    done.push_back(&atom);
    return true;
  };
  while (anyAtom(dim, isPending))
    dim = dim.substitute(done.back(), replacements.at(done.back()));
  return dim;
}

bool Facts::holds(const Relation &relation, const Dim &key,
                  const Dim &value) const {
  auto entry = relation.find(simplify(key));
  return entry != relation.end() && entry->second.contains(simplify(value));
}

bool Facts::provesEqual(const Dim &lhs, const Dim &rhs) const {
  return lhs == rhs || simplify(lhs) == simplify(rhs) ||
         holds(equals, lhs, rhs) || holds(equals, rhs, lhs);
}

bool Facts::provesAtMost(const Dim &lhs, const Dim &rhs) const {
  return isAtMost(lhs, rhs) || isAtMost(simplify(lhs), simplify(rhs)) ||
         holds(upperBounds, lhs, rhs) || provesEqual(lhs, rhs);
}

bool Facts::provesBroadcast(const Dim &size, const Dim &target) const {
  return simplify(size) == 1 || provesEqual(size, target) ||
         holds(broadcastSources, target, size);
}

/// The value of `atom` for which `difference` is 0, if it is a good substitute:
/// one that is no harder to reason about than the atom.
static std::optional<Dim> solve(const Dim &difference, const IndexAtom *atom) {
  std::optional<Dim> stride = difference.getStride(atom);
  if (!stride || !stride->isConstant())
    return std::nullopt;
  std::optional<Dim> value =
      (*stride * Dim(*atom) - difference).divideExactly(*stride);
  if (!value || (atom->range.min >= 0 && value->getRange().min < 0))
    return std::nullopt;
  for (const Dim::Term &term : value->getTerms())
    if (term.factors.size() > 1 && term.factors.back()->id > atom->id)
      return std::nullopt;
  return value;
}

void Facts::addEqual(const Dim &lhs, const Dim &rhs) {
  Dim left = simplify(lhs), right = simplify(rhs), difference = left - right;
  equals[left].insert(right);
  // The newest atom goes, which leaves sizes in terms of the model's inputs.
  for (const Dim::Term &term : llvm::reverse(difference.getTerms())) {
    if (std::optional<Dim> value = solve(difference, term.factors.back())) {
      replacements.try_emplace(term.factors.back(), *value);
      return;
    }
  }
}

void Facts::addAtMost(const Dim &lhs, const Dim &rhs) {
  upperBounds[simplify(lhs)].insert(simplify(rhs));
}

void Facts::addBroadcast(const Dim &size, const Dim &target) {
  DimSet inherited = broadcastSources[simplify(size)];
  DimSet &sources = broadcastSources[simplify(target)];
  sources.insert(simplify(size));
  sources.merge(inherited);
}
