// Lowers every elementwise op to a `linalg.generic` with identity maps.

#include "Patterns.h"
#include "Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "onnx-lite/Dialect/ElementwiseOps.h"
#include "onnx-lite/Dialect/Splats.h"
#include "onnx-lite/Dialect/Weights.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value createScalar(ImplicitLocOpBuilder &b, SplatElementsAttr splat) {
  auto stored = cast<SplatElementsAttr>(reinterpretElements(
      splat,
      RankedTensorType::get({}, getStorageType(splat.getElementType()))));
  return arith::ConstantOp::create(
      b, cast<TypedAttr>(stored.getSplatValue<Attribute>()));
}

namespace {

struct LowerElementwise : OpTraitConversionPattern<OpTrait::Elementwise> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                  ConversionPatternRewriter &rewriter) const override {
    if (!isa<OnnxLiteDialect>(op->getDialect()))
      return failure();
    if (isa<BitcastOp>(op) &&
        typeConverter->convertType(op->getResult(0).getType()) ==
            operands[0].getType()) {
      rewriter.replaceOp(op, operands[0]);
      return success();
    }

    // Splats go into the body, where divisions and comparisons by them fold.
    auto splats = llvm::map_to_vector(op->getOperands(), matchSplat);
    SmallVector<Value> inputs;
    for (auto [operand, splat] : llvm::zip_equal(operands, splats))
      if (!splat)
        inputs.push_back(operand);

    auto body = [&](ImplicitLocOpBuilder &b, ValueRange elements) {
      SmallVector<Value> scalars(elements.drop_back());
      for (auto [index, splat] : llvm::enumerate(splats))
        if (splat)
          scalars.insert(scalars.begin() + index, createScalar(b, splat));
      return createScalarOp(b, op, scalars);
    };
    rewriter.replaceOp(op, createMap(rewriter, op->getLoc(), inputs,
                                     createEmptyResult(rewriter, op), body));
    return success();
  }
};

} // namespace

void onnx_lite::populateElementwisePatterns(const TypeConverter &converter,
                                            RewritePatternSet &patterns) {
  patterns.add<LowerElementwise>(converter, patterns.getContext());
}
