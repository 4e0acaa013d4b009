// Verifiers, folders and shapes of the ops that create and rearrange tensors.

#include "onnx-lite/Dialect/TensorOps.h"

#include "ShapeRules.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace mlir::onnx_lite;

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/TensorOps.cpp.inc"

void OnnxLiteDialect::registerTensorOps() {
  addOperations<
#define GET_OP_LIST
#include "onnx-lite/Dialect/TensorOps.cpp.inc"
      >();
}

/// Checks an op that lists the dynamic sizes of its result.
template <typename OpT>
static LogicalResult verifySizes(OpT op) {
  RankedTensorType type = op.getType();
  return verifyList(op, "sizes", type.getShape(), type.getRank(), 0,
                    op.getSizes());
}

template <typename OpT>
static LogicalResult reifySizes(OpT op, ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(op, shapes, [&](int64_t dim) {
    return op.getSizes()[op.getType().getDynamicDimIndex(dim)];
  });
}

static int64_t addSizes(int64_t lhs, int64_t rhs) {
  return (SaturatedInteger::wrap(lhs) + SaturatedInteger::wrap(rhs))
      .asInteger();
}

//===----------------------------------------------------------------------===//
// ConstantOp and IotaOp
//===----------------------------------------------------------------------===//

LogicalResult ConstantOp::verify() {
  Type element = getType().getElementType();
  if (!getOnnxType(element))
    return emitOpError() << "has elements of " << element
                         << ", which is not a type of ONNX";
  if (isa<DenseIntOrFPElementsAttr>(getValue()))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(getValue());
  if (!resource)
    return emitOpError("needs a dense or dense_resource value of numbers");
  int64_t expected = getType().getNumElements() * getElementBytes(element);
  if (std::cmp_not_equal(resource.getData().size(), expected))
    return emitOpError() << "has a blob of " << resource.getData().size()
                         << " bytes, but " << getType() << " takes "
                         << expected;
  return success();
}

OpFoldResult ConstantOp::fold(FoldAdaptor adaptor) { return getValue(); }

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1 ||
      !getType().getElementType().isSignlessInteger(64))
    return emitOpError() << "gives a vector of i64, not " << getType();
  return verifySizes(*this);
}

LogicalResult IotaOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  return reifySizes(*this, shapes);
}

//===----------------------------------------------------------------------===//
// ReshapeOp
//===----------------------------------------------------------------------===//

Value onnx_lite::skipReshapes(Value tensor) {
  while (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    tensor = reshape.getInput();
  return tensor;
}

LogicalResult ReshapeOp::verify() {
  RankedTensorType input = getInput().getType();
  if (input.hasStaticShape() && getType().hasStaticShape() &&
      input.getNumElements() != getType().getNumElements())
    return emitOpError() << "has " << input.getNumElements()
                         << " elements in its input, but "
                         << getType().getNumElements() << " in its result";
  return success(succeeded(verifySameElements(*this, getInput())) &&
                 succeeded(verifySizes(*this)));
}

LogicalResult
ReshapeOp::reifyResultShapes(OpBuilder &builder,
                             ReifiedRankedShapedTypeDims &shapes) {
  return reifySizes(*this, shapes);
}

/// Whether `op` would change nothing if `input` were its operand.
static bool keepsShapeOf(ReshapeOp op, Value input) {
  RankedTensorType type = op.getType();
  if (input.getType() != type)
    return false;
  // The number of elements fixes one dynamic size, unless it is zero.
  if (type.hasStaticShape() || (type.getNumDynamicDims() == 1 &&
                                !llvm::is_contained(type.getShape(), 0)))
    return true;
  auto inner = input.getDefiningOp<ReshapeOp>();
  return inner && inner.getSizes() == op.getSizes();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  if (keepsShapeOf(*this, getInput()))
    return getInput();
  if (auto inner = getInput().getDefiningOp<ReshapeOp>()) {
    if (keepsShapeOf(*this, inner.getInput()))
      return inner.getInput();
    getInputMutable().assign(inner.getInput());
    return getResult();
  }
  // A blob keeps one type, so that it has one owner and is emitted once.
  auto dense = dyn_cast_if_present<DenseElementsAttr>(adaptor.getInput());
  if (dense && getType().hasStaticShape())
    return dense.reshape(getType());
  return {};
}

//===----------------------------------------------------------------------===//
// BroadcastOp
//===----------------------------------------------------------------------===//

LogicalResult BroadcastOp::verify() {
  RankedTensorType input = getInput().getType();
  if (failed(verifySameElements(*this, getInput())) ||
      failed(verifySizes(*this)) ||
      failed(verifyAxes(*this, "dims", getDims(), getType().getRank())) ||
      failed(verifyList(*this, "dims", getDims(), input.getRank(), 0)))
    return failure();
  for (auto [size, dim] : llvm::zip_equal(input.getShape(), getDims()))
    if (size != 1 && !isCompatible(size, getType().getDimSize(dim)))
      return emitOpError() << "cannot stretch the size " << size << " to "
                           << getType().getDimSize(dim);
  return success();
}

LogicalResult
BroadcastOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifySizes(*this, shapes);
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  if (getInput().getType() == getType() && isIdentityPermutation(getDims()))
    return getInput();
  return {};
}

//===----------------------------------------------------------------------===//
// TransposeOp
//===----------------------------------------------------------------------===//

void TransposeOp::build(OpBuilder &builder, OperationState &state, Value input,
                        ArrayRef<int64_t> permutation) {
  auto type = cast<RankedTensorType>(input.getType());
  build(builder, state,
        type.clone(applyPermutation(type.getShape(), permutation)), input,
        permutation);
}

LogicalResult TransposeOp::verify() {
  RankedTensorType input = getInput().getType();
  ArrayRef<int64_t> permutation = getPermutation();
  if (failed(verifySameElements(*this, getInput())) ||
      failed(verifyAxes(*this, "axes", permutation, input.getRank())) ||
      failed(verifyList(*this, "axes", permutation, input.getRank(), 0)))
    return failure();
  SmallVector<int64_t> shape = applyPermutation(input.getShape(), permutation);
  if (getType().getShape() != ArrayRef(shape))
    return emitOpError() << "has the result shape "
                         << describe(getType().getShape())
                         << ", but the permutation gives " << describe(shape);
  return success();
}

LogicalResult
TransposeOp::reifyResultShapes(OpBuilder &builder,
                               ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    return builder.createOrFold<tensor::DimOp>(getLoc(), getInput(),
                                               getPermutation()[dim]);
  });
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (isIdentityPermutation(getPermutation()))
    return getInput();
  if (auto inner = getInput().getDefiningOp<TransposeOp>()) {
    SmallVector<int64_t> both =
        applyPermutation(inner.getPermutation(), getPermutation());
    if (isIdentityPermutation(both))
      return inner.getInput();
    setPermutation(both);
    getInputMutable().assign(inner.getInput());
    return getResult();
  }
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getInput()))
    return splat.resizeSplat(getType());
  return {};
}

//===----------------------------------------------------------------------===//
// SliceOp
//===----------------------------------------------------------------------===//

void SliceOp::build(OpBuilder &builder, OperationState &state, Value input,
                    ArrayRef<OpFoldResult> offsets,
                    ArrayRef<OpFoldResult> sizes,
                    ArrayRef<OpFoldResult> strides) {
  auto [staticOffsets, dynamicOffsets] = decomposeMixedValues(offsets);
  auto [staticSizes, dynamicSizes] = decomposeMixedValues(sizes);
  auto [staticStrides, dynamicStrides] = decomposeMixedValues(strides);
  build(builder, state,
        cast<RankedTensorType>(input.getType()).clone(staticSizes), input,
        dynamicOffsets, dynamicSizes, dynamicStrides, staticOffsets,
        staticSizes, staticStrides);
}

SmallVector<OpFoldResult> SliceOp::getMixedOffsets() {
  return getMixedValues(getStaticOffsets(), getOffsets(), getContext());
}

SmallVector<OpFoldResult> SliceOp::getMixedSizes() {
  return getMixedValues(getStaticSizes(), getSizes(), getContext());
}

SmallVector<OpFoldResult> SliceOp::getMixedStrides() {
  return getMixedValues(getStaticStrides(), getStrides(), getContext());
}

LogicalResult SliceOp::verify() {
  RankedTensorType input = getInput().getType();
  int64_t rank = input.getRank();
  constexpr int64_t kAny = std::numeric_limits<int64_t>::min();
  if (failed(verifySameElements(*this, getInput())) ||
      failed(verifyList(*this, "offsets", getStaticOffsets(), rank, kAny,
                        getOffsets())) ||
      failed(
          verifyList(*this, "sizes", getStaticSizes(), rank, 0, getSizes())) ||
      failed(verifyList(*this, "strides", getStaticStrides(), rank, kAny,
                        getStrides())))
    return failure();
  if (getType().getShape() != getStaticSizes())
    return emitOpError() << "has the result shape "
                         << describe(getType().getShape()) << ", but sizes "
                         << describe(getStaticSizes());
  if (llvm::is_contained(getStaticSizes(), 0))
    return success();

  for (const auto &[dim, bound, offset, size, stride] :
       llvm::enumerate(input.getShape(), getStaticOffsets(), getStaticSizes(),
                       getStaticStrides())) {
    if (ShapedType::isDynamicShape({bound, offset, size, stride}))
      continue;
    int64_t last = llvm::checkedMulAdd(size - 1, stride, offset).value_or(-1);
    if (std::min(offset, last) < 0 || std::max(offset, last) >= bound)
      return emitOpError() << "reads from " << offset << " to " << last
                           << " in dimension " << dim << ", whose size is "
                           << bound;
  }
  return success();
}

LogicalResult SliceOp::reifyResultShapes(OpBuilder &builder,
                                         ReifiedRankedShapedTypeDims &shapes) {
  return reifySizes(*this, shapes);
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  if (!getType().hasStaticShape())
    return {};
  if (getInput().getType() == getType() &&
      llvm::all_of(getStaticStrides(), [](int64_t step) { return step == 1; }))
    return getInput();
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getInput());
      splat && getType().getNumElements() > 0)
    return splat.resizeSplat(getType());
  return {};
}

//===----------------------------------------------------------------------===//
// PadOp
//===----------------------------------------------------------------------===//

void PadOp::build(OpBuilder &builder, OperationState &state, Type type,
                  Value input, Value value, ArrayRef<OpFoldResult> low,
                  ArrayRef<OpFoldResult> high) {
  auto [staticLow, dynamicLow] = decomposeMixedValues(low);
  auto [staticHigh, dynamicHigh] = decomposeMixedValues(high);
  build(builder, state, type, input, value, dynamicLow, dynamicHigh, staticLow,
        staticHigh);
}

SmallVector<OpFoldResult> PadOp::getMixedLow() {
  return getMixedValues(getStaticLow(), getLow(), getContext());
}

SmallVector<OpFoldResult> PadOp::getMixedHigh() {
  return getMixedValues(getStaticHigh(), getHigh(), getContext());
}

LogicalResult PadOp::verify() {
  RankedTensorType input = getInput().getType();
  if (getValue().getType().getRank() != 0)
    return emitOpError() << "needs a value of rank 0, not "
                         << getValue().getType();
  if (failed(verifySameElements(*this, {getInput(), getValue()})) ||
      failed(verifyList(*this, "low amounts", getStaticLow(), input.getRank(),
                        0, getLow())) ||
      failed(verifyList(*this, "high amounts", getStaticHigh(), input.getRank(),
                        0, getHigh())))
    return failure();
  SmallVector<int64_t> shape;
  for (auto [size, low, high] :
       llvm::zip_equal(input.getShape(), getStaticLow(), getStaticHigh()))
    shape.push_back(addSizes(size, addSizes(low, high)));
  return verifyResultShape(*this, shape);
}

LogicalResult PadOp::reifyResultShapes(OpBuilder &builder,
                                       ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    Value size = builder.createOrFold<tensor::DimOp>(getLoc(), getInput(), dim);
    for (OpFoldResult amount : {getMixedLow()[dim], getMixedHigh()[dim]})
      size = builder.createOrFold<arith::AddIOp>(
          getLoc(), size,
          getValueOrCreateConstantIndexOp(builder, getLoc(), amount));
    return size;
  });
}

OpFoldResult PadOp::fold(FoldAdaptor adaptor) {
  if (getInput().getType() == getType() &&
      llvm::all_of(getMixedLow(), isZeroInteger) &&
      llvm::all_of(getMixedHigh(), isZeroInteger))
    return getInput();
  return {};
}

//===----------------------------------------------------------------------===//
// ConcatOp
//===----------------------------------------------------------------------===//

LogicalResult ConcatOp::verify() {
  int64_t axis = getAxisAttr().getInt();
  if (getInputs().empty())
    return emitOpError("needs at least one input");
  if (failed(verifySameElements(*this, getInputs())) ||
      failed(verifyAxes(*this, "axis", axis, getType().getRank())))
    return failure();
  SmallVector<int64_t> shape(getType().getShape());
  int64_t total = 0;
  shape[axis] = ShapedType::kDynamic;
  for (Value input : getInputs()) {
    ArrayRef<int64_t> part = cast<ShapedType>(input.getType()).getShape();
    if (failed(verifyCompatibleShape(part, shape)))
      return emitOpError() << "has an input of shape " << describe(part)
                           << ", but its result needs " << describe(shape);
    total = addSizes(total, part[axis]);
  }
  shape[axis] = total;
  return verifyResultShape(*this, shape);
}

LogicalResult ConcatOp::reifyResultShapes(OpBuilder &builder,
                                          ReifiedRankedShapedTypeDims &shapes) {
  return reifyShape(*this, shapes, [&](int64_t dim) {
    auto getSize = [&](Value input) {
      return builder.createOrFold<tensor::DimOp>(getLoc(), input, dim);
    };
    Value size = getSize(getInputs().front());
    if (dim == getAxisAttr().getInt())
      for (Value input : getInputs().drop_front())
        size =
            builder.createOrFold<arith::AddIOp>(getLoc(), size, getSize(input));
    return size;
  });
}

OpFoldResult ConcatOp::fold(FoldAdaptor adaptor) {
  auto parts = llvm::filter_to_vector(getInputs(), [&](Value input) {
    return cast<ShapedType>(input.getType()).getDimSize(getAxis()) != 0;
  });
  if (parts.size() == 1 && parts.front().getType() == getType())
    return parts.front();
  if (parts.empty() || parts.size() == getInputs().size())
    return {};
  getInputsMutable().assign(parts);
  return getResult();
}
