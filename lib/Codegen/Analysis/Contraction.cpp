// Recognises matrix products and convolutions.

#include "Analysis/Contraction.h"

#include "Analysis/Stage.h"

using namespace mlir;
using namespace mlir::onnx_lite;

std::optional<Contraction> Contraction::match(linalg::GenericOp op,
                                              Shapes &shapes) {
  if (!op || !asReduction(op) || op.getNumDpsInputs() % 2 != 0 ||
      op.getNumParallelLoops() < 2 || op->hasAttr(kUnrollAttr))
    return std::nullopt;
  OpOperand *lhs = op.getDpsInputOperand(0), *rhs = op.getDpsInputOperand(1);
  AffineMap rhsMap = op.getMatchingIndexingMap(rhs);
  int64_t last = op.getNumParallelLoops() - 1;
  if (op.getMatchingIndexingMap(lhs).isFunctionOfDim(last) ||
      !rhsMap.isFunctionOfDim(last))
    return std::nullopt;

  Shape shape = shapes.of(op.getResult(0));
  Contraction result{op,   lhs, rhs,          last,
                     last, 1,   shape.back(), product(shapes.ofReduction(op))};
  result.halves = countHalves(op);
  result.depth *= result.halves;
  if (auto steps = op->getAttrOfType<IntegerAttr>(kNarrowStepsAttr))
    result.narrowSteps = steps.getInt();
  result.usesMatrices = op->hasAttr(kMatricesAttr);
  for (int64_t first = 0, end = 1; end <= last; ++end) {
    if (rhsMap.isFunctionOfDim(end - 1) && shape[end - 1] != 1) {
      first = end;
      continue;
    }
    IndexExpr rows = product(ArrayRef(shape).slice(first, end - first));
    if (shapes.estimate(rows) >= shapes.estimate(result.rows))
      std::tie(result.firstRow, result.endRow, result.rows) = {first, end,
                                                               rows};
  }
  // Only packing leaves remainders in this map: of the column by the width of a
  // panel, and of the step by the length of a dot product.
  for (AffineExpr expr : rhsMap.getResults()) {
    if (expr.getKind() != AffineExprKind::Mod)
      continue;
    int64_t modulus =
        cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(expr).getRHS())
            .getValue();
    if (expr.isFunctionOfDim(last))
      result.panelWidth = modulus;
    else
      result.dotLength = modulus;
  }
  return result;
}

Operation *onnx_lite::getExtension(linalg::GenericOp op, unsigned number) {
  BlockArgument element = op.getBody()->getArgument(number);
  if (!element.hasOneUse())
    return nullptr;
  Operation *user = *element.user_begin();
  return isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(user) ? user
                                                                  : nullptr;
}
