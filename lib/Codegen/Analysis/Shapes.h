// The symbolic shapes of the tensors in one function.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_SHAPES_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_SHAPES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "onnx-lite/Support/IndexExpr.h"

namespace mlir::onnx_lite {

using Shape = SmallVector<IndexExpr, 4>;
using Indices = SmallVector<IndexExpr, 4>;

class Shapes {
public:
  explicit Shapes(func::FuncOp function);

  /// May create `tensor.dim` ops, for tensors that no known op computes.
  Shape of(Value tensor);
  /// The trip counts of the reduction loops, which follow the result's.
  Shape ofReduction(linalg::GenericOp op);
  Indices parse(ArrayRef<OpFoldResult> values);
  /// The sizes of `shape` that `type` leaves open, as `tensor.empty` and
  /// `reshape` take them.
  SmallVector<Value> materializeDynamic(OpBuilder &builder, Location loc,
                                        ArrayRef<IndexExpr> shape,
                                        ShapedType type);

  /// A typical value, for the cost model. It is exact for constants.
  int64_t estimate(const IndexExpr &size) const;
  int64_t estimateProduct(ArrayRef<IndexExpr> sizes) const;
  int64_t estimateBytes(Value tensor);

  IndexAlgebra algebra;

private:
  Shape infer(Value tensor);

  DenseMap<Value, Shape> known;
  DenseMap<const IndexAtom *, int64_t> typical;
};

Indices applyMap(AffineMap map, ArrayRef<IndexExpr> indices);
RankedTensorType getTensorType(ArrayRef<IndexExpr> shape, Type element);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_SHAPES_H
