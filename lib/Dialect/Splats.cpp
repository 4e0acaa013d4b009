// Recognises tensors that repeat one constant.

#include "onnx-lite/Dialect/Splats.h"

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
