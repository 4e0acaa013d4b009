// Lowers reductions, pools, matrix products and convolutions.

#include "Patterns.h"
#include "Scalars.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using Kind = arith::AtomicRMWKind;

static Kind getKind(Combiner combiner, Type type) {
  // Bools must stay 0 or 1, and so must the identity.
  if (type.isInteger(1))
    return combiner == Combiner::Sum || combiner == Combiner::Max ? Kind::maxu
                                                                  : Kind::muli;
  return getArithKind(combiner, type, type.isUnsignedInteger());
}

/// Combines, over the loops after the result's, the product of one element from
/// each of `op`'s operands. Those are the first arguments of the body, unless
/// `readFactors` finds them.
static Value createReduction(
    OpBuilder &builder, Operation *op, Combiner combiner, ValueRange inputs,
    ArrayRef<SmallVector<AffineExpr>> subscripts,
    function_ref<SmallVector<Value>(ImplicitLocOpBuilder &, ValueRange)>
        readFactors = {}) {
  Location loc = op->getLoc();
  Type resultType = getElementTypeOrSelf(op->getResult(0));
  Type type = getComputeType(resultType), stored = getStorageType(type);
  Kind kind = getKind(combiner, type);

  auto accumulate = [&](ImplicitLocOpBuilder &b, ValueRange elements) {
    SmallVector<Value> factors =
        readFactors ? readFactors(b, elements) : SmallVector<Value>(elements);
    for (auto [factor, operand] : llvm::zip(factors, op->getOperands()))
      factor = createCast(b, factor, getElementTypeOrSelf(operand), type);
    Value term = factors[0];
    if (op->getNumOperands() == 2)
      term = arith::getReductionOp(getKind(Combiner::Product, type), b, loc,
                                   term, factors[1]);
    return arith::getReductionOp(kind, b, loc, elements.back(), term);
  };
  Value identity = arith::getIdentityValue(kind, stored, builder, loc);
  Value init = linalg::FillOp::create(builder, loc, identity,
                                      createEmptyResult(builder, op, stored))
                   .getResult(0);
  Value result =
      createGeneric(builder, loc, inputs, subscripts, init, accumulate)
          .getResult(0);
  if (type == resultType)
    return result;
  return createMap(builder, loc, result, createEmptyResult(builder, op),
                   [&](ImplicitLocOpBuilder &b, ValueRange elements) {
                     return relax(createCast(b, elements[0], type, resultType));
                   });
}

static Value lower(OpBuilder &builder, ReduceOp op, ReduceOp::Adaptor adaptor) {
  int64_t rank = op.getType().getRank(), reductions = 0;
  SmallVector<AffineExpr> subscripts = getLoops(op.getContext(), 0, rank);
  for (int64_t dim : llvm::seq(rank))
    if (llvm::is_contained(op.getAxes(), dim))
      subscripts[dim] = builder.getAffineDimExpr(rank + reductions++);
  return createReduction(builder, op, op.getCombiner(), adaptor.getInput(),
                         subscripts);
}

static Value lower(OpBuilder &builder, GemmOp op, GemmOp::Adaptor adaptor) {
  MLIRContext *context = op.getContext();
  int64_t rank = op.getType().getRank();
  AffineExpr n = builder.getAffineDimExpr(rank - 1);
  AffineExpr k = builder.getAffineDimExpr(rank);
  SmallVector<AffineExpr> lhs = getLoops(context, 0, rank - 1);
  SmallVector<AffineExpr> rhs =
      getLoops(context, 0, op.getRhs().getType().getRank() - 2);
  lhs.push_back(k);
  rhs.append({k, n});
  return createReduction(builder, op, Combiner::Sum, adaptor.getOperands(),
                         {lhs, rhs});
}

/// Where the loops `window` read the input of a convolution or pool.
template <typename OpT>
static SmallVector<AffineExpr> slide(OpT op, ArrayRef<AffineExpr> window) {
  SmallVector<AffineExpr> subscripts =
      getLoops(op.getContext(), 0, op.getType().getRank());
  for (auto [position, tap, stride, dilation] :
       llvm::zip(llvm::drop_begin(subscripts), window, op.getStrides(),
                 op.getDilations()))
    position = position * stride + tap * dilation;
  return subscripts;
}

static Value lower(OpBuilder &builder, PoolOp op, PoolOp::Adaptor adaptor) {
  int64_t rank = op.getType().getRank();
  SmallVector<AffineExpr> window = getLoops(op.getContext(), rank, rank - 2);
  // Nothing reads this operand. It gives the window's loops their bounds.
  Value bounds =
      tensor::EmptyOp::create(builder, op.getLoc(), op.getWindow(),
                              getElementTypeOrSelf(adaptor.getInput()));
  return createReduction(builder, op, op.getCombiner(),
                         {adaptor.getInput(), bounds},
                         {slide(op, window), window});
}

/// Where the groups' sizes are not static, no affine map gives the channel, so
/// the body reads the input itself.
static Value lowerDynamicGroups(OpBuilder &builder, ConvOp op,
                                ConvOp::Adaptor adaptor,
                                const SmallVector<AffineExpr> &weights) {
  int64_t rank = op.getType().getRank();
  ImplicitLocOpBuilder outer(op.getLoc(), builder);
  auto getSize = [&](int64_t dim) {
    return outer.createOrFold<tensor::DimOp>(adaptor.getWeights(), dim);
  };
  Value channels = getSize(rank - 2), filters = getSize(rank - 1);
  filters = outer.createOrFold<arith::DivUIOp>(
      filters, arith::ConstantIndexOp::create(
                   outer, static_cast<int64_t>(op.getGroups())));

  auto readFactors = [&](ImplicitLocOpBuilder &b, ValueRange elements) {
    ArithBuilder math(b, b.getLoc());
    auto position = llvm::map_to_vector(
        llvm::seq(2 * rank - 1), [&](int64_t loop) -> Value {
          return linalg::IndexOp::create(b, loop);
        });
    auto scale = [&](Value index, int64_t factor) {
      return math.mul(index, arith::ConstantIndexOp::create(b, factor));
    };
    for (int64_t axis : llvm::seq(rank - 2)) {
      Value start = scale(position[axis + 1], op.getStrides()[axis]);
      position[axis + 1] = math.add(
          start, scale(position[rank + axis], op.getDilations()[axis]));
    }
    Value group = arith::DivUIOp::create(b, position[rank - 1], filters);
    position[rank - 1] = math.add(math.mul(group, channels), position.back());
    position.truncate(rank);
    return SmallVector<Value>{
        tensor::ExtractOp::create(b, adaptor.getInput(), position),
        elements[0]};
  };
  return createReduction(builder, op, Combiner::Sum, adaptor.getWeights(),
                         weights, readFactors);
}

static Value lower(OpBuilder &builder, ConvOp op, ConvOp::Adaptor adaptor) {
  int64_t rank = op.getType().getRank(),
          groups = static_cast<int64_t>(op.getGroups());
  SmallVector<AffineExpr> weights = getLoops(op.getContext(), rank, rank - 1);
  SmallVector<AffineExpr> input = slide(op, ArrayRef(weights).drop_back());
  AffineExpr m = input.back(), c = weights.back();
  weights.push_back(m);

  ArrayRef<int64_t> sizes = op.getWeights().getType().getShape().take_back(2);
  if (groups == 1) {
    input.back() = c;
  } else if (ShapedType::isDynamicShape(sizes)) {
    return lowerDynamicGroups(builder, op, adaptor, weights);
  } else {
    AffineExpr group = m.floorDiv(sizes[1] / groups);
    input.back() = sizes[0] == 1 ? group : group * sizes[0] + c;
  }
  return createReduction(builder, op, Combiner::Sum, adaptor.getOperands(),
                         {input, weights});
}

void onnx_lite::populateReductionPatterns(const TypeConverter &converter,
                                          RewritePatternSet &patterns) {
  addLowering<ConvOp>(converter, patterns, lower);
  addLowering<GemmOp>(converter, patterns, lower);
  addLowering<PoolOp>(converter, patterns, lower);
  addLowering<ReduceOp>(converter, patterns, lower);
}
