// The vector lanes of a tile, and which of them hold real elements.

#ifndef ONNX_LITE_LIB_CODEGEN_VECTORIZE_LANES_H
#define ONNX_LITE_LIB_CODEGEN_VECTORIZE_LANES_H

#include "mlir/IR/Builders.h"
#include "onnx-lite/Support/IndexExpr.h"

namespace mlir::onnx_lite {

/// An index that contains `lane` stands for a vector of positions. Elements
/// that the three predicates exclude may lie outside their tensor, so they must
/// not be loaded or stored. A null predicate excludes nothing.
struct Lanes {
  /// Null for a single element.
  const IndexAtom *lane = nullptr;
  int64_t width = 1;
  /// Excludes the lanes past the end of a dimension. The first is never one.
  Value tail;
  /// Excludes any lanes, such as those in padding.
  Value mask;
  /// A bit for each lane that `mask` is known to exclude.
  uint64_t excluded = 0;
  /// A scalar that excludes all lanes or none.
  Value condition;
  /// Whether excluded elements may lie far from their tensor.
  bool mayStray = false;

  /// The lane's number, to add to an index.
  IndexExpr getOffset() const { return lane ? IndexExpr(*lane) : 0; }
  /// A vector of `element` with these lanes, or `element` itself.
  Type getType(Type element) const;
  /// All three predicates as one vector; null if there are none.
  Value getActive(ImplicitLocOpBuilder &builder) const;
};

/// Lanes of which the first `count` are real, out of `width`.
Lanes createLanes(ImplicitLocOpBuilder &builder, IndexAlgebra &algebra,
                  int64_t width, const IndexExpr &count);

/// `lanes` without the elements for which `0 <= index < size` fails.
Lanes restrictLanes(ImplicitLocOpBuilder &builder, IndexAlgebra &algebra,
                    Lanes lanes, const IndexExpr &index, const IndexExpr &size);

/// The mask of the lanes numbered below `count`.
Value createPrefixMask(ImplicitLocOpBuilder &builder, IndexAlgebra &algebra,
                       int64_t width, const IndexExpr &count);

/// Whether `index` differs between lanes.
bool isVarying(const IndexExpr &index);
/// The constant or symbolic distance between neighbouring lanes, if it is even.
std::optional<IndexExpr> getLaneStride(const IndexExpr &index,
                                       const Lanes &lanes);

/// Spreads a scalar over a vector if `type` is one.
Value spread(ImplicitLocOpBuilder &builder, Value value, Type type);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_VECTORIZE_LANES_H
