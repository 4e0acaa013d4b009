// Builds linalg ops on tensors of symbolic shape.

#include "Rewrites/TensorBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Support/Generics.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Value TensorBuilder::empty(ArrayRef<IndexExpr> shape, Type element) {
  RankedTensorType type = getTensorType(shape, element);
  return tensor::EmptyOp::create(
      *this, type, shapes.materializeDynamic(*this, getLoc(), shape, type));
}

Value TensorBuilder::reshape(Value tensor, ArrayRef<IndexExpr> shape) {
  RankedTensorType type = getTensorType(shape, getElementTypeOrSelf(tensor));
  return ReshapeOp::create(
      *this, type, tensor,
      shapes.materializeDynamic(*this, getLoc(), shape, type));
}

Value TensorBuilder::view(Value tensor, ArrayRef<AffineExpr> indices,
                          ArrayRef<IndexExpr> shape) {
  return generic(tensor, {llvm::to_vector(indices)}, shape,
                 getElementTypeOrSelf(tensor), {},
                 [](ValueRange elements) { return elements[0]; })
      .getResult(0);
}

Value TensorBuilder::transpose(Value tensor, ArrayRef<int64_t> permutation) {
  SmallVector<AffineExpr> indices =
      llvm::map_to_vector(invertPermutationVector(permutation),
                          [&](int64_t dim) { return getAffineDimExpr(dim); });
  return view(
      tensor, indices,
      applyPermutation(ArrayRef<IndexExpr>(shapes.of(tensor)), permutation));
}

Value TensorBuilder::extend(Value tensor, ArrayRef<IndexExpr> shape) {
  if (ArrayRef<IndexExpr>(shapes.of(tensor)) == shape)
    return tensor;
  SmallVector<OpFoldResult> low(shape.size(), getIndexAttr(0)), high;
  for (auto [size, old] : llvm::zip_equal(shape, shapes.of(tensor)))
    high.push_back(
        shapes.algebra.materializeFolded(*this, getLoc(), size - old));
  Type element = getElementTypeOrSelf(tensor);
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(element));
  return tensor::PadOp::create(*this, getTensorType(shape, element), tensor,
                               low, high, zero);
}

Value TensorBuilder::crop(Value tensor, ArrayRef<IndexExpr> shape) {
  if (ArrayRef<IndexExpr>(shapes.of(tensor)) == shape)
    return tensor;
  return tensor::ExtractSliceOp::create(
      *this, tensor, materialize(Indices(shape.size(), 0)), materialize(shape),
      materialize(Indices(shape.size(), 1)));
}

Value TensorBuilder::insert(Value tensor, Value destination,
                            ArrayRef<IndexExpr> offsets) {
  return tensor::InsertSliceOp::create(
      *this, tensor, destination, materialize(offsets),
      materialize(shapes.of(tensor)), materialize(Indices(offsets.size(), 1)));
}

SmallVector<OpFoldResult> TensorBuilder::materialize(ArrayRef<IndexExpr> list) {
  return llvm::map_to_vector(list, [&](const IndexExpr &index) {
    return shapes.algebra.materializeFolded(*this, getLoc(), index);
  });
}

Value TensorBuilder::map(Value tensor, Type element,
                         function_ref<Value(Value)> body) {
  return createMap(*this, getLoc(), tensor, empty(shapes.of(tensor), element),
                   [&](ImplicitLocOpBuilder &, ValueRange elements) {
                     return body(elements[0]);
                   });
}

Value TensorBuilder::widen(Value tensor, Operation *extension, Type element) {
  return map(tensor, element, [&](Value narrow) {
    return create(getLoc(), extension->getName().getIdentifier(), narrow,
                  element, extension->getAttrs())
        ->getResult(0);
  });
}

linalg::GenericOp TensorBuilder::generic(
    ValueRange inputs, ArrayRef<SmallVector<AffineExpr>> indices,
    ArrayRef<IndexExpr> shape, Type element, TypedAttr initial,
    function_ref<Value(ValueRange)> body) {
  Value output = empty(shape, element);
  if (initial) {
    Value scalar = arith::ConstantOp::create(*this, initial);
    output = linalg::FillOp::create(*this, scalar, output).getResult(0);
  }

  return createGeneric(*this, getLoc(), inputs, indices, output,
                       [&](ImplicitLocOpBuilder &, ValueRange elements) {
                         return body(elements);
                       });
}

linalg::GenericOp
TensorBuilder::contract(ValueRange inputs,
                        ArrayRef<SmallVector<AffineExpr>> indices,
                        ArrayRef<IndexExpr> shape, Type element) {
  return generic(
      inputs, indices, shape, element, getZeroAttr(element),
      [&](ValueRange x) { return multiplyAdd(x[0], x[1], x.back()); });
}

linalg::GenericOp
TensorBuilder::rebuild(linalg::GenericOp op, ValueRange inputs,
                       ArrayRef<SmallVector<AffineExpr>> indices,
                       ArrayRef<IndexExpr> shape) {
  TypedAttr initial;
  matchPattern(op.getOutputs()[0].getDefiningOp<linalg::FillOp>().value(),
               m_Constant(&initial));
  return generic(inputs, indices, shape, initial.getType(), initial,
                 [&](ValueRange elements) { return apply(op, elements); });
}

Value TensorBuilder::apply(linalg::GenericOp op, ValueRange elements) {
  IRMapping mapping;
  mapping.map(op.getBody()->getArguments(), elements);
  for (Operation &inner : op.getBody()->without_terminator())
    clone(inner, mapping);
  return mapping.lookup(op.getBody()->getTerminator()->getOperand(0));
}

Value TensorBuilder::multiplyAdd(Value lhs, Value rhs, Value sum) {
  for (Value *factor : {&lhs, &rhs})
    *factor = convertScalarToDtype(*this, getLoc(), *factor, sum.getType(),
                                   /*isUnsignedCast=*/false);
  ArithBuilder math(*this, getLoc());
  return math.add(sum, math.mul(lhs, rhs));
}
