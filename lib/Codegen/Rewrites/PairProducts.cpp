// Halves the multiplications of a contraction of 16-bit integers.

#include "Rewrites/PairProducts.h"

#include "Analysis/Attributes.h"
#include "Rewrites/TensorBuilder.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Each result takes two corrections, which so many products outweigh, and each
/// row takes one, which so many columns do.
static constexpr int64_t kMinDepth = 64, kMinColumns = 48;

bool onnx_lite::isWorthPairing(const Contraction &contraction, Shapes &shapes) {
  IndexExpr inner = shapes.ofReduction(contraction.op).back();
  // A single row waits for its weights, not for multiplications.
  return contraction.op->hasAttr(kHeadroomAttr) &&
         contraction.depth.isConstant() && inner.getConstant() >= kMinDepth &&
         contraction.columns.getConstant() >= kMinColumns &&
         !isAtMost(contraction.rows, 1) &&
         inner.divideExactly(2 * contraction.dotLength);
}

namespace {
/// An operand whose dimension along the innermost loop is split in two.
struct Halves {
  Halves(OpOperand *operand, const IndexExpr &half, TensorBuilder &builder,
         Shapes &shapes) {
    auto op = cast<linalg::GenericOp>(operand->getOwner());
    ArrayRef<AffineExpr> whole =
        op.getMatchingIndexingMap(operand).getResults();
    int64_t dim =
        llvm::find(whole, builder.getAffineDimExpr(op.getNumLoops() - 1)) -
        whole.begin();
    Shape shape = shapes.of(operand->get());
    shape[dim] = 2 * half;
    tensor = builder.extend(operand->get(), shape);
    shape[dim] = half;
    shape.insert(shape.begin() + dim, 2);
    tensor = builder.reshape(tensor, shape);
    for (auto [half, list] : llvm::enumerate(subscripts)) {
      list.assign(whole);
      list.insert(list.begin() + dim,
                  builder.getAffineConstantExpr(static_cast<int64_t>(half)));
    }
  }

  Value tensor;
  std::array<SmallVector<AffineExpr>, 2> subscripts;
};
} // namespace

Contraction onnx_lite::pairProducts(const Contraction &contraction,
                                    Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  TensorBuilder builder(op, shapes);

  Shape shape = shapes.of(op.getResult(0)), loops = shapes.ofReduction(op);
  loops.back() = floorDiv(loops.back(), 2);
  Halves lhs(contraction.lhs, loops.back(), builder, shapes),
      rhs(contraction.rhs, loops.back(), builder, shapes);
  Type type = getElementTypeOrSelf(op.getResult(0));

  SmallVector<AffineExpr> all(
      builder.getMultiDimIdentityMap(op.getNumLoops()).getResults());
  auto window =
      llvm::to_vector_of<AffineExpr>(llvm::drop_begin(all, shape.size()));
  all.truncate(shape.size());

  // Nothing reads this operand. It gives a window's loops their bounds. With
  // three inputs, the corrections are no `Contraction`, and so are not packed.
  Value bounds = builder.empty(loops, type);
  SmallVector<Value> terms;
  SmallVector<SmallVector<AffineExpr>> subscripts(2, all);
  for (auto [side, own] : llvm::zip_equal(std::array{lhs, rhs}, subscripts)) {
    Shape sizes = shape;
    for (auto [loop, size, index] : llvm::enumerate(sizes, own))
      if (llvm::none_of(side.subscripts[0], [&](AffineExpr expr) {
            return expr.isFunctionOfDim(loop);
          }))
        std::tie(size, index) = std::pair(1, builder.getAffineConstantExpr(0));
    terms.push_back(
        builder
            .contract({side.tensor, side.tensor, bounds},
                      {side.subscripts[0], side.subscripts[1], window}, sizes,
                      type)
            .getResult(0));
  }

  linalg::GenericOp paired = builder.generic(
      {lhs.tensor, rhs.tensor, lhs.tensor, rhs.tensor},
      {lhs.subscripts[0], rhs.subscripts[0], lhs.subscripts[1],
       rhs.subscripts[1]},
      shape, type, builder.getZeroAttr(type), [&](ValueRange x) {
        Value first = arith::AddIOp::create(builder, x[0], x[3]);
        return builder.multiplyAdd(
            first, arith::AddIOp::create(builder, x[2], x[1]), x.back());
      });
  terms.push_back(paired.getResult(0));
  subscripts.push_back(all);
  op.replaceAllUsesWith(
      builder.generic(terms, subscripts, shape, type, {}, [&](ValueRange x) {
        Value rest = arith::SubIOp::create(builder, x[2], x[0]);
        return arith::SubIOp::create(builder, rest, x[1]).getResult();
      }));
  Contraction result = contraction;
  result.op = paired;
  result.lhs = paired.getDpsInputOperand(0);
  result.rhs = paired.getDpsInputOperand(1);
  result.halves = 2;
  return result;
}
