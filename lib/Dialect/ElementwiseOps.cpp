// Verifiers and folders of the elementwise ops.

#include "onnx-lite/Dialect/ElementwiseOps.h"

#include "mlir/IR/Builders.h"
#include "onnx-lite/Dialect/Weights.h"

using namespace mlir;
using namespace mlir::onnx_lite;

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/ElementwiseOps.cpp.inc"

void OnnxLiteDialect::registerElementwiseOps() {
  addOperations<
#define GET_OP_LIST
#include "onnx-lite/Dialect/ElementwiseOps.cpp.inc"
      >();
}

/// Whether `wide` holds every value of `narrow`.
static bool isLossless(Type narrow, Type wide) {
  unsigned from = narrow.getIntOrFloatBitWidth();
  unsigned to = wide.getIntOrFloatBitWidth();
  if (auto real = dyn_cast<FloatType>(wide))
    return isa<FloatType>(narrow) ? from < to
                                  : from <= real.getFPMantissaWidth();
  return narrow.isInteger() && from < to &&
         (from == 1 || narrow.isUnsignedInteger() || !wide.isUnsignedInteger());
}

OpFoldResult CastOp::fold(FoldAdaptor adaptor) {
  if (getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<CastOp>();
  // A 16-bit float may arrive unrounded, and so the second cast has work to do.
  Type element = getType().getElementType();
  bool rounds = (element.isF16() || element.isBF16()) && !getRelaxed();
  if (inner && !rounds && inner.getInput().getType() == getType() &&
      isLossless(element, inner.getType().getElementType()))
    return inner.getInput();
  return {};
}

std::pair<int32_t, int32_t> QuantizeOp::getRange() {
  unsigned width = getType().getElementTypeBitWidth();
  if (getType().getElementType().isUnsignedInteger())
    return {0, llvm::maxUIntN(width)};
  return {llvm::minIntN(width), llvm::maxIntN(width)};
}

LogicalResult BitcastOp::verify() {
  Type from = getInput().getType().getElementType();
  Type to = getType().getElementType();
  if (!getOnnxType(from) || !getOnnxType(to))
    return emitOpError() << "needs ONNX's element types, but has " << from
                         << " and " << to;
  if (getElementBytes(from) != getElementBytes(to))
    return emitOpError() << "cannot read the " << getElementBytes(from)
                         << " bytes of " << from << " as the "
                         << getElementBytes(to) << " of " << to;
  return success();
}

OpFoldResult BitcastOp::fold(FoldAdaptor adaptor) {
  if (getInput().getType() == getType())
    return getInput();
  if (auto inner = getInput().getDefiningOp<BitcastOp>()) {
    if (inner.getInput().getType() == getType())
      return inner.getInput();
    getInputMutable().assign(inner.getInput());
    return getResult();
  }
  // Narrow types and strings would need a blob, which a splat could make huge.
  auto dense = dyn_cast_if_present<DenseElementsAttr>(adaptor.getInput());
  Type element = getType().getElementType();
  if (dense && element.isIntOrFloat() &&
      element.getIntOrFloatBitWidth() >= CHAR_BIT)
    return reinterpretElements(dense, getType());
  return {};
}
