// What the checks emitted so far have established about sizes.

#ifndef ONNX_LITE_LIB_IMPORT_FACTS_H
#define ONNX_LITE_LIB_IMPORT_FACTS_H

#include "Node.h"

#include <set>

namespace mlir::onnx_lite {

/// Whether `predicate` holds for an atom of `dim`, at any depth.
bool anyAtom(const Dim &dim, function_ref<bool(const IndexAtom &)> predicate);

/// Whether `dim` depends on a symbol that may be negative: on a number read
/// from a tensor, rather than on sizes and conditions alone.
bool hasSignedSymbol(const Dim &dim);

/// Whether adding or subtracting two such values cannot overflow.
bool isModerate(const Dim &dim);

/// Whether `dim`'s formula, written out, has more than `limit` atoms.
bool isLongerThan(const Dim &dim, int64_t limit);

/// A branch or a loop's body works on a copy, since what it learns does not
/// hold outside it.
class Facts {
public:
  /// Replaces the atoms whose values are known.
  Dim simplify(Dim dim) const;

  bool provesEqual(const Dim &lhs, const Dim &rhs) const;
  bool provesAtMost(const Dim &lhs, const Dim &rhs) const;
  /// Whether `size` is known to be 1 or `target`.
  bool provesBroadcast(const Dim &size, const Dim &target) const;

  void addEqual(const Dim &lhs, const Dim &rhs);
  void addAtMost(const Dim &lhs, const Dim &rhs);
  void addBroadcast(const Dim &size, const Dim &target);

  /// The symbols that stand for a formula, or for the broadcast of two sizes.
  std::map<Shape, Dim, Dim::Order> aliases;
  /// Tensors of varying rank whose rank is now known.
  std::map<std::shared_ptr<const Boxed>, Tensor> unboxed;

private:
  using DimSet = std::set<Dim, Dim::Order>;
  using Relation = std::map<Dim, DimSet, Dim::Order>;

  bool holds(const Relation &relation, const Dim &key, const Dim &value) const;

  DenseMap<const IndexAtom *, Dim> replacements;
  Relation equals, upperBounds, broadcastSources;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_FACTS_H
