// Lowers the ops that create and move elements without computing on them.

#include "Patterns.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Copies `input` to the shape of `op`'s result, with its dimension `i` along
/// `dims[i]`.
static Value createCopy(OpBuilder &builder, Operation *op, Value input,
                        ArrayRef<int64_t> dims) {
  Value init = createEmptyResult(builder, op);
  ArrayRef<int64_t> to = cast<ShapedType>(init.getType()).getShape();
  SmallVector<AffineExpr> subscripts;
  for (auto [size, dim] :
       llvm::zip_equal(cast<ShapedType>(input.getType()).getShape(), dims))
    subscripts.push_back(size == 1 && to[dim] != 1
                             ? builder.getAffineConstantExpr(0)
                             : builder.getAffineDimExpr(dim));
  return createGeneric(builder, op->getLoc(), input, subscripts, init,
                       [](ImplicitLocOpBuilder &, ValueRange elements) {
                         return elements[0];
                       })
      .getResult(0);
}

static Value lower(OpBuilder &builder, BroadcastOp op,
                   BroadcastOp::Adaptor adaptor) {
  return createCopy(builder, op, adaptor.getInput(), op.getDims());
}

static Value lower(OpBuilder &builder, TransposeOp op,
                   TransposeOp::Adaptor adaptor) {
  return createCopy(builder, op, adaptor.getInput(),
                    invertPermutationVector(op.getPermutation()));
}

static Value lower(OpBuilder &builder, IotaOp op, IotaOp::Adaptor adaptor) {
  return createMap(builder, op.getLoc(), {}, createEmptyResult(builder, op),
                   [](ImplicitLocOpBuilder &b, ValueRange) -> Value {
                     return arith::IndexCastOp::create(
                         b, b.getI64Type(), linalg::IndexOp::create(b, 0));
                   });
}

static Value lower(OpBuilder &builder, SliceOp op, SliceOp::Adaptor adaptor) {
  auto type = cast<RankedTensorType>(adaptor.getInput().getType());
  // Only an empty slice can start outside its input, which upstream rejects.
  for (auto [offset, size] :
       llvm::zip_equal(op.getStaticOffsets(), type.getShape()))
    if (ShapedType::isStatic(offset) &&
        (offset < 0 || (ShapedType::isStatic(size) && offset >= size)))
      return createEmptyResult(builder, op);
  return tensor::ExtractSliceOp::create(
      builder, op.getLoc(), type.clone(op.getStaticSizes()), adaptor.getInput(),
      adaptor.getOffsets(), adaptor.getSizes(), adaptor.getStrides(),
      op.getStaticOffsets(), op.getStaticSizes(), op.getStaticStrides());
}

static Value lower(OpBuilder &builder, PadOp op, PadOp::Adaptor adaptor) {
  ImplicitLocOpBuilder b(op.getLoc(), builder);
  auto input = cast<RankedTensorType>(adaptor.getInput().getType());
  ArrayRef<int64_t> shape = op.getType().getShape();
  Value scalar =
      b.createOrFold<tensor::ExtractOp>(adaptor.getValue(), ValueRange());
  Value padded = tensor::PadOp::create(
      b,
      tensor::PadOp::inferResultType(input, op.getStaticLow(),
                                     op.getStaticHigh(), shape),
      adaptor.getInput(), op.getMixedLow(), op.getMixedHigh(), scalar);
  return b.createOrFold<tensor::CastOp>(input.clone(shape), padded);
}

static Value lower(OpBuilder &builder, ConcatOp op, ConcatOp::Adaptor adaptor) {
  Location loc = op.getLoc();
  int64_t rank = op.getType().getRank();
  SmallVector<OpFoldResult> offsets(rank, builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(rank, builder.getIndexAttr(1));
  OpFoldResult &offset = offsets[op.getAxis()];
  Value result = createEmptyResult(builder, op);
  for (Value input : adaptor.getInputs()) {
    SmallVector<OpFoldResult> sizes =
        tensor::getMixedSizes(builder, loc, input);
    if (isZeroInteger(sizes[op.getAxis()]))
      continue;
    // An input of run-time size at the very end is empty too.
    if (isConstantIntValue(offset, op.getType().getDimSize(op.getAxis())))
      break;
    result = tensor::InsertSliceOp::create(builder, loc, input, result, offsets,
                                           sizes, strides);
    SmallVector<Value> terms = getValueOrCreateConstantIndexOp(
        builder, loc, {offset, sizes[op.getAxis()]});
    offset = getAsOpFoldResult(
        builder.createOrFold<arith::AddIOp>(loc, terms[0], terms[1]));
  }
  return result;
}

static Value lower(OpBuilder &builder, GatherOp op, GatherOp::Adaptor adaptor) {
  Location loc = op.getLoc();
  Value zero = arith::ConstantIndexOp::create(builder, loc, 0);
  Value one = arith::ConstantIndexOp::create(builder, loc, 1);
  auto lasts = llvm::map_to_vector(
      tensor::getMixedSizes(builder, loc, adaptor.getInput()),
      [&](OpFoldResult size) {
        return builder.createOrFold<arith::SubIOp>(
            loc, getValueOrCreateConstantIndexOp(builder, loc, size), one);
      });

  auto body = [&](ImplicitLocOpBuilder &b, ValueRange indices) -> Value {
    SmallVector<Value> position;
    for (auto [dim, last] : llvm::zip_equal(op.getDims(), lasts)) {
      if (dim >= 0) {
        position.push_back(linalg::IndexOp::create(b, dim));
        continue;
      }
      Value index = arith::IndexCastOp::create(b, b.getIndexType(), indices[0]);
      position.push_back(arith::MaxSIOp::create(
          b, arith::MinSIOp::create(b, index, last), zero));
      indices = indices.drop_front();
    }
    return tensor::ExtractOp::create(b, adaptor.getInput(), position);
  };
  return createMap(builder, loc, adaptor.getIndices(),
                   createEmptyResult(builder, op), body);
}

void onnx_lite::populateMovementPatterns(const TypeConverter &converter,
                                         RewritePatternSet &patterns) {
  addLowering<BroadcastOp>(converter, patterns, lower);
  addLowering<ConcatOp>(converter, patterns, lower);
  addLowering<GatherOp>(converter, patterns, lower);
  addLowering<IotaOp>(converter, patterns, lower);
  addLowering<PadOp>(converter, patterns, lower);
  addLowering<SliceOp>(converter, patterns, lower);
  addLowering<TransposeOp>(converter, patterns, lower);
}
