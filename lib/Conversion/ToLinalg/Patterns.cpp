// Builds `linalg.generic` ops in the one form that code generation expects.

#include "Patterns.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static int64_t getRank(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getRank();
}

SmallVector<AffineExpr> onnx_lite::getLoops(MLIRContext *context, int64_t first,
                                            int64_t count) {
  return llvm::map_to_vector(
      llvm::seq(first, first + count),
      [&](int64_t loop) { return getAffineDimExpr(loop, context); });
}

Value onnx_lite::createGeneric(OpBuilder &builder, Location loc,
                               ValueRange inputs,
                               ArrayRef<SmallVector<AffineExpr>> subscripts,
                               Value init, int64_t reductions,
                               BodyBuilder body) {
  MLIRContext *context = builder.getContext();
  SmallVector iterators(getRank(init), utils::IteratorType::parallel);
  iterators.append(reductions, utils::IteratorType::reduction);
  auto toMap = [&](ArrayRef<AffineExpr> results) {
    return AffineMap::get(iterators.size(), 0, results, context);
  };
  SmallVector<AffineMap> maps = llvm::map_to_vector(subscripts, toMap);
  maps.push_back(toMap(getLoops(context, 0, getRank(init))));
  return linalg::GenericOp::create(
             builder, loc, init.getType(), inputs, init, maps, iterators,
             [&](OpBuilder &nested, Location, ValueRange elements) {
               ImplicitLocOpBuilder b(loc, nested);
               linalg::YieldOp::create(b, body(b, elements));
             })
      .getResult(0);
}

Value onnx_lite::createMap(OpBuilder &builder, Location loc, ValueRange inputs,
                           Value init, BodyBuilder body) {
  SmallVector<SmallVector<AffineExpr>> subscripts(
      inputs.size(), getLoops(builder.getContext(), 0, getRank(init)));
  return createGeneric(builder, loc, inputs, subscripts, init, 0, body);
}

Value onnx_lite::createEmptyResult(OpBuilder &builder, Operation *op,
                                   Type element) {
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  ReifiedRankedShapedTypeDims shapes;
  if (failed(reifyResultShapes(builder, op, shapes)))
    shapes = {tensor::getMixedSizes(builder, op->getLoc(), op->getOperand(0))};
  return tensor::EmptyOp::create(
      builder, op->getLoc(), shapes.front(),
      element ? element : getStorageType(type.getElementType()));
}
