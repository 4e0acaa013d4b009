// Builds `linalg.generic` ops in the one form that code generation expects.

#include "onnx-lite/Support/Generics.h"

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

linalg::GenericOp
onnx_lite::createGeneric(OpBuilder &builder, Location loc, ValueRange inputs,
                         ArrayRef<SmallVector<AffineExpr>> subscripts,
                         Value init, BodyBuilder body) {
  MLIRContext *context = builder.getContext();
  SmallVector<AffineExpr> loops = getLoops(context, 0, getRank(init));
  auto lists = llvm::to_vector_of<ArrayRef<AffineExpr>>(subscripts);
  lists.push_back(loops);
  SmallVector<AffineMap> maps = AffineMap::inferFromExprList(lists, context);
  SmallVector iterators(loops.size(), utils::IteratorType::parallel);
  iterators.resize(maps[0].getNumDims(), utils::IteratorType::reduction);
  return linalg::GenericOp::create(
      builder, loc, init.getType(), inputs, init, maps, iterators,
      [&](OpBuilder &nested, Location, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, nested);
        linalg::YieldOp::create(b, body(b, elements));
      });
}

Value onnx_lite::createMap(OpBuilder &builder, Location loc, ValueRange inputs,
                           Value init, BodyBuilder body) {
  SmallVector<SmallVector<AffineExpr>> subscripts(
      inputs.size(), getLoops(builder.getContext(), 0, getRank(init)));
  return createGeneric(builder, loc, inputs, subscripts, init, body)
      .getResult(0);
}
