// Builds linalg ops on tensors of symbolic shape.

#ifndef ONNX_LITE_LIB_CODEGEN_REWRITES_TENSORBUILDER_H
#define ONNX_LITE_LIB_CODEGEN_REWRITES_TENSORBUILDER_H

#include "Analysis/Shapes.h"

namespace mlir::onnx_lite {

class TensorBuilder : public ImplicitLocOpBuilder {
public:
  /// New ops go before `op`, and take its location.
  TensorBuilder(Operation *op, Shapes &shapes)
      : ImplicitLocOpBuilder(op->getLoc(), op), shapes(shapes) {}

  Value empty(ArrayRef<IndexExpr> shape, Type element);
  Value reshape(Value tensor, ArrayRef<IndexExpr> shape);
  /// The elements of `tensor` at `indices`, of the dimensions of `shape`.
  Value view(Value tensor, ArrayRef<AffineExpr> indices,
             ArrayRef<IndexExpr> shape);
  /// Result dimension `i` is dimension `permutation[i]` of `tensor`.
  Value transpose(Value tensor, ArrayRef<int64_t> permutation);
  /// Appends zeros to reach `shape`, or drops elements at the ends.
  Value extend(Value tensor, ArrayRef<IndexExpr> shape);
  Value crop(Value tensor, ArrayRef<IndexExpr> shape);

  Value insert(Value tensor, Value destination, ArrayRef<IndexExpr> offsets);
  /// Applies `body` to each element.
  Value map(Value tensor, Type element, function_ref<Value(Value)> body);
  /// Widens each element as `extension`, an op on scalars, does.
  Value widen(Value tensor, Operation *extension, Type element);

  /// A generic whose loops are those of `shape` and then any that `indices`
  /// name beyond them, which reduce from `initial`. `body` gets an element of
  /// each input and the accumulator.
  linalg::GenericOp generic(ValueRange inputs,
                            ArrayRef<SmallVector<AffineExpr>> indices,
                            ArrayRef<IndexExpr> shape, Type element,
                            TypedAttr initial,
                            function_ref<Value(ValueRange)> body);
  /// A generic that sums the products of the first two inputs' elements.
  linalg::GenericOp contract(ValueRange inputs,
                             ArrayRef<SmallVector<AffineExpr>> indices,
                             ArrayRef<IndexExpr> shape, Type element);

  /// A copy of the reduction `op` with other inputs, loops and result shape.
  linalg::GenericOp rebuild(linalg::GenericOp op, ValueRange inputs,
                            ArrayRef<SmallVector<AffineExpr>> indices,
                            ArrayRef<IndexExpr> shape);

  /// Repeats the body of `op` on scalars.
  Value apply(linalg::GenericOp op, ValueRange elements);
  /// `sum + lhs * rhs`, on scalars. Narrower integers are signed.
  Value multiplyAdd(Value lhs, Value rhs, Value sum);

private:
  SmallVector<OpFoldResult> materialize(ArrayRef<IndexExpr> list);

  Shapes &shapes;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_REWRITES_TENSORBUILDER_H
