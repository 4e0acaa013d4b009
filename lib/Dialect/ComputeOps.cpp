// Verifiers and shapes of the ops that index, reduce and contract tensors.

#include "ShapeRules.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Value createDim(OpBuilder &builder, Value tensor, int64_t dim) {
  return builder.createOrFold<tensor::DimOp>(tensor.getLoc(), tensor, dim);
}

/// Checks that there is arithmetic on the elements of `tensor`.
static LogicalResult verifyNumbers(Operation *op, Value tensor) {
  Type element = getElementTypeOrSelf(tensor);
  if (!getOnnxType(element) || !element.isIntOrFloat() ||
      (!element.isInteger(1) &&
       element.getIntOrFloatBitWidth() < (element.isInteger() ? 8 : 16)))
    return op->emitOpError() << "cannot compute on " << element;
  return success();
}

//===----------------------------------------------------------------------===//
// GatherOp and ScatterOp
//===----------------------------------------------------------------------===//

/// Checks how the positions of `positions` index `indexed`.
static LogicalResult verifySubscripts(Operation *op, RankedTensorType indexed,
                                      RankedTensorType positions,
                                      ValueRange indices,
                                      ArrayRef<int64_t> dims) {
  if (failed(verifyList(op, "dims", dims, indexed.getRank(), -1)))
    return failure();
  if (indices.empty() ||
      std::cmp_not_equal(llvm::count(dims, -1), indices.size()))
    return op->emitOpError()
           << "has dims " << describe(dims) << " and " << indices.size()
           << " index tensors, but needs one for each -1, and at least one";
  for (Value index : indices)
    if (failed(verifyCompatibleShape(index.getType(), positions)))
      return op->emitOpError()
             << "has indices of type " << index.getType()
             << ", but needs the shape " << describe(positions.getShape());
  for (auto [bound, dim] : llvm::zip_equal(indexed.getShape(), dims)) {
    if (dim >= positions.getRank())
      return op->emitOpError() << "has dims " << describe(dims)
                               << ", but the rank is " << positions.getRank();
    if (dim >= 0 && ShapedType::isStatic(bound) &&
        positions.getDimSize(dim) > bound)
      return op->emitOpError()
             << "indexes a dimension of size " << bound << " by one of size "
             << positions.getDimSize(dim);
  }
  return success();
}

LogicalResult GatherOp::verify() {
  if (failed(verifySameElements(*this, getInput())))
    return failure();
  return verifySubscripts(*this, getInput().getType(), getType(), getIndices(),
                          getDims());
}

LogicalResult GatherOp::reifyResultShapes(OpBuilder &builder,
                                          ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    return createDim(builder, getIndices().front(), dim);
  });
}

LogicalResult ScatterOp::verify() {
  if (failed(verifySameElements(*this, getUpdates())) ||
      (getCombiner() && failed(verifyNumbers(*this, getInput()))))
    return failure();
  return verifySubscripts(*this, getType(), getUpdates().getType(),
                          getIndices(), getDims());
}

LogicalResult
ScatterOp::reifyResultShapes(OpBuilder &builder,
                             ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    return createDim(builder, getInput(), dim);
  });
}

//===----------------------------------------------------------------------===//
// ReduceOp and ScanOp
//===----------------------------------------------------------------------===//

LogicalResult ReduceOp::verify() {
  RankedTensorType input = getInput().getType();
  if (failed(verifySameElements(*this, getInput())) ||
      failed(verifyNumbers(*this, getInput())) ||
      failed(verifyAxes(*this, "axes", getAxes(), input.getRank())))
    return failure();
  SmallVector<int64_t> shape(input.getShape());
  for (int64_t axis : getAxes())
    shape[axis] = 1;
  if (getType().getShape() != ArrayRef(shape))
    return emitOpError() << "has the result shape "
                         << describe(getType().getShape())
                         << ", but the axes give " << describe(shape);
  return success();
}

LogicalResult ReduceOp::reifyResultShapes(OpBuilder &builder,
                                          ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    return createDim(builder, getInput(), dim);
  });
}

LogicalResult ScanOp::verify() {
  if (getCombiner() != Combiner::Sum && getCombiner() != Combiner::Product)
    return emitOpError() << "needs sum or product, not "
                         << stringifyCombiner(getCombiner());
  if (getType().getElementType().isInteger(1))
    return emitOpError("cannot compute on bools");
  if (failed(verifyNumbers(*this, getInput())))
    return failure();
  return verifyAxes(*this, "axis", getAxisAttr().getInt(), getType().getRank());
}

LogicalResult ScanOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    return createDim(builder, getInput(), dim);
  });
}

//===----------------------------------------------------------------------===//
// GemmOp
//===----------------------------------------------------------------------===//

/// Checks that each operand has the result's element type or widens to it.
static LogicalResult verifyWidening(Operation *op) {
  if (failed(verifyNumbers(op, op->getResult(0))))
    return failure();
  Type wide = getElementTypeOrSelf(op->getResult(0));
  for (Value operand : op->getOperands()) {
    if (failed(verifyNumbers(op, operand)))
      return failure();
    Type narrow = getElementTypeOrSelf(operand);
    if (narrow != wide &&
        (narrow.isInteger() != wide.isInteger() ||
         narrow.getIntOrFloatBitWidth() >= wide.getIntOrFloatBitWidth()))
      return op->emitOpError() << "cannot widen " << narrow << " to " << wide;
  }
  return success();
}

LogicalResult GemmOp::verify() {
  ArrayRef<int64_t> lhs = getLhs().getType().getShape();
  ArrayRef<int64_t> rhs = getRhs().getType().getShape();
  if (failed(verifyWidening(*this)))
    return failure();
  if (lhs.size() < 2 || (rhs.size() != 2 && rhs.size() != lhs.size()) ||
      !isCompatible(lhs.back(), rhs[rhs.size() - 2]) ||
      (rhs.size() > 2 &&
       failed(verifyCompatibleShape(lhs.drop_back(2), rhs.drop_back(2)))))
    return emitOpError() << "cannot multiply " << describe(lhs) << " by "
                         << describe(rhs);
  SmallVector<int64_t> shape(lhs);
  shape.back() = rhs.back();
  return verifyResultShape(*this, shape);
}

LogicalResult GemmOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    if (dim + 1 < getType().getRank())
      return createDim(builder, getLhs(), dim);
    return createDim(builder, getRhs(), getRhs().getType().getRank() - 1);
  });
}

//===----------------------------------------------------------------------===//
// ConvOp and PoolOp
//===----------------------------------------------------------------------===//

/// Checks a window that slides over `[n, spatial..., c]` to give `channels`.
template <typename OpT>
static LogicalResult verifyWindow(OpT op, ArrayRef<int64_t> window,
                                  int64_t channels) {
  SmallVector<int64_t> shape(op.getInput().getType().getShape());
  int64_t spatial = std::ssize(shape) - 2;
  if (failed(verifyList(op, "strides", op.getStrides(), spatial, 1)) ||
      failed(verifyList(op, "dilations", op.getDilations(), spatial, 1)))
    return failure();
  for (auto [size, taps, stride, dilation] :
       llvm::zip(llvm::drop_begin(shape), window, op.getStrides(),
                 op.getDilations())) {
    if (ShapedType::isDynamicShape({size, taps})) {
      size = ShapedType::kDynamic;
      continue;
    }
    int64_t span = llvm::checkedMulAdd<int64_t>(taps - 1, dilation, 1)
                       .value_or(std::numeric_limits<int64_t>::max());
    size = size < span ? 0 : (size - span) / stride + 1;
  }
  shape.back() = channels;
  return verifyResultShape(op, shape);
}

/// The number of places where a window of `taps` fits along spatial `axis`.
template <typename OpT>
static Value createWindowCount(OpBuilder &builder, OpT op, int64_t axis,
                               Value taps) {
  ImplicitLocOpBuilder b(op.getLoc(), builder);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  int64_t stride = op.getStrides()[axis], dilation = op.getDilations()[axis];
  Value slack = b.createOrFold<arith::SubIOp>(
      constant(stride + dilation - 1),
      b.createOrFold<arith::MulIOp>(taps, constant(dilation)));
  Value room = b.createOrFold<arith::AddIOp>(
      createDim(b, op.getInput(), axis + 1), slack);
  return b.createOrFold<arith::DivUIOp>(
      b.createOrFold<arith::MaxSIOp>(room, constant(0)), constant(stride));
}

LogicalResult ConvOp::verify() {
  ArrayRef<int64_t> input = getInput().getType().getShape();
  ArrayRef<int64_t> weights = getWeights().getType().getShape();
  auto groups = static_cast<int64_t>(getGroups());
  if (failed(verifyWidening(*this)))
    return failure();
  if (input.size() < 2 || weights.size() != input.size())
    return emitOpError() << "cannot convolve " << describe(input) << " with "
                         << describe(weights);
  int64_t perGroup = weights[weights.size() - 2], filters = weights.back();
  if (groups < 1 || (ShapedType::isStatic(filters) && filters % groups != 0))
    return emitOpError() << "cannot split weights of shape "
                         << describe(weights) << " into " << groups
                         << " groups";
  if (ShapedType::isStatic(perGroup) &&
      !isCompatible(input.back(), perGroup * groups))
    return emitOpError() << "has weights for " << perGroup * groups
                         << " channels, but an input with " << input.back();
  return verifyWindow(*this, weights.drop_back(2), filters);
}

LogicalResult ConvOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    if (dim == 0)
      return createDim(builder, getInput(), dim);
    if (dim + 1 == getType().getRank())
      return createDim(builder, getWeights(), dim);
    return createWindowCount(builder, *this, dim - 1,
                             createDim(builder, getWeights(), dim - 1));
  });
}

LogicalResult PoolOp::verify() {
  RankedTensorType input = getInput().getType();
  if (input.getRank() < 2)
    return emitOpError() << "needs [n, spatial..., c], not "
                         << describe(input.getShape());
  if (failed(verifySameElements(*this, getInput())) ||
      failed(verifyNumbers(*this, getInput())) ||
      failed(verifyList(*this, "window sizes", getWindow(), input.getRank() - 2,
                        1)))
    return failure();
  return verifyWindow(*this, getWindow(), input.getShape().back());
}

LogicalResult PoolOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    if (dim == 0 || dim + 1 == getType().getRank())
      return createDim(builder, getInput(), dim);
    return createWindowCount(builder, *this, dim - 1,
                             arith::ConstantIndexOp::create(
                                 builder, getLoc(), getWindow()[dim - 1]));
  });
}
