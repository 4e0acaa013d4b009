// What the patterns that lower onnx_lite to linalg share.

#include "Patterns.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

using namespace mlir;
using namespace mlir::onnx_lite;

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
