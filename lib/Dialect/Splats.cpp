// Recognises and makes tensors that repeat one constant.

#include "onnx-lite/Dialect/Splats.h"

#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

SplatElementsAttr onnx_lite::matchSplat(Value tensor) {
  while (isa_and_present<BroadcastOp, ReshapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  SplatElementsAttr splat;
  if (!matchPattern(tensor, m_Constant(&splat)))
    return {};
  return cast<SplatElementsAttr>(
      splat.resizeSplat(RankedTensorType::get({}, splat.getElementType())));
}

std::optional<double> onnx_lite::matchNumber(Value tensor) {
  SplatElementsAttr splat = matchSplat(tensor);
  if (!splat || !splat.getElementType().isIntOrFloat())
    return std::nullopt;
  Type type = splat.getElementType();
  if (isa<FloatType>(type))
    return splat.getSplatValue<APFloat>().convertToDouble();
  return splat.getSplatValue<APInt>().roundToDouble(
      /*isSigned=*/!type.isUnsignedInteger() && !type.isInteger(1));
}

Value onnx_lite::createSplat(OpBuilder &builder, SplatElementsAttr splat,
                             Value like) {
  Location loc = like.getLoc();
  return builder.createOrFold<BroadcastOp>(
      loc, cast<ShapedType>(like.getType()).clone(splat.getElementType()),
      ConstantOp::create(builder, loc, splat), ArrayRef<int64_t>(),
      tensor::createDynamicDimValues(builder, loc, like));
}

Value onnx_lite::createNumber(OpBuilder &builder, double number, Value like) {
  Type element = getElementTypeOrSelf(like);
  return createSplat(builder,
                     cast<SplatElementsAttr>(DenseElementsAttr::get(
                         RankedTensorType::get({}, element),
                         builder.getFloatAttr(element, number))),
                     like);
}
