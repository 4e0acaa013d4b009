// Builds loops over symbolic ranges, in tiles of static size.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_LOOPS_H
#define ONNX_LITE_LIB_CODEGEN_TILING_LOOPS_H

#include "Vectorize/Lanes.h"

namespace mlir::onnx_lite {

using Carried = SmallVector<Value>;

/// The positions from `begin` to `begin + count`, out of `total`. Only a range
/// that ends at the total can have a remainder.
struct Span {
  IndexExpr begin, count, total;
  /// The count of every range before that one; 0 if there is none.
  int64_t unit = 0;

  static Span whole(const IndexExpr &total) { return {0, total, total}; }
  /// Block `number` of those of `size` positions; all of them if `size` is 0.
  static Span block(const IndexExpr &number, int64_t size,
                    const IndexExpr &total);
  /// Part `number` of those of `size` positions, which must divide the unit.
  Span getPart(const IndexExpr &number, int64_t size) const;
};

/// The number of blocks that `Span::block` makes.
IndexExpr countBlocks(int64_t size, const IndexExpr &total);

/// Loop counters are symbols with tight ranges, and a loop of one iteration is
/// no loop, so that the code inside simplifies as far as it can.
class LoopBuilder {
public:
  LoopBuilder(ImplicitLocOpBuilder &builder, IndexAlgebra &algebra)
      : builder(builder), algebra(algebra) {}

  /// The body updates `carried` in place.
  void repeat(const IndexExpr &count, Carried &carried,
              function_ref<void(IndexExpr)> body);
  void repeat(const IndexExpr &count, function_ref<void(IndexExpr)> body);

  /// Emits `then` for where `lhs <= rhs`, and `otherwise` for where not. What
  /// the ranges rule out is left out.
  void ifAtMost(const IndexExpr &lhs, const IndexExpr &rhs,
                function_ref<void()> then, function_ref<void()> otherwise);

  /// Covers `span` with tiles of `size`, which must divide its unit. A static
  /// remainder is one smaller tile, and a dynamic one is covered by tiles of
  /// the sizes in `smaller`.
  void tile(const Span &span, int64_t size, ArrayRef<int64_t> smaller,
            bool peels, Carried &carried,
            function_ref<void(IndexExpr first, int64_t size)> body);

  /// The positions of a vector, as an expression of its lanes.
  struct Vector {
    IndexExpr position;
    Lanes lanes;
  };
  /// Covers `span` with tiles of `count` vectors of `width`. A static remainder
  /// is one smaller tile, and a dynamic one goes a masked vector at a time.
  void tileVectors(const Span &span, int64_t count, int64_t width,
                   Carried &carried, function_ref<void(ArrayRef<Vector>)> body);

private:
  ImplicitLocOpBuilder &builder;
  IndexAlgebra &algebra;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_LOOPS_H
