// Recognises convolutions, and reads their geometry from the indexing maps.

#include "Analysis/Convolution.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Where `op` reads its first input when all loops but one are at zero.
static SmallVector<int64_t, 4> locate(linalg::GenericOp op, int64_t loop,
                                      int64_t step) {
  SmallVector<int64_t> point(op.getNumLoops());
  point[loop] = step;
  return op.getIndexingMapsArray()[0].compose(point);
}

SmallVector<FilterAxis> onnx_lite::matchConvolution(linalg::GenericOp op) {
  constexpr int64_t kMaxAxes = 3;
  int64_t rank = op.getNumParallelLoops();
  if (op.getNumDpsInputs() != 2 || rank < 2 || rank > kMaxAxes + 2 ||
      op.getNumLoops() != 2 * rank - 1)
    return {};
  Builder builder(op);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap loops = builder.getMultiDimIdentityMap(op.getNumLoops());
  SmallVector<AffineExpr> filter(loops.getResults().drop_front(rank));
  filter.push_back(loops.getResult(rank - 1));
  auto type = cast<ShapedType>(op.getInputs()[1].getType());
  if (maps[1].getResults() != ArrayRef(filter) ||
      maps[0].getNumResults() != rank || !type.hasStaticShape() ||
      type.getNumElements() == 0)
    return {};

  SmallVector<FilterAxis> axes;
  SmallVector<AffineExpr> image{loops.getResult(0)};
  for (int64_t axis : llvm::seq(rank - 2)) {
    axes.push_back({type.getDimSize(axis), locate(op, axis + 1, 1)[axis + 1],
                    locate(op, rank + axis, 1)[axis + 1]});
    image.push_back(loops.getResult(axis + 1) * axes.back().stride +
                    filter[axis] * axes.back().dilation);
  }
  if (maps[0].getResults().drop_back() != ArrayRef(image))
    return {};
  return axes;
}

int64_t onnx_lite::countGroups(linalg::GenericOp op) {
  ArrayRef<int64_t> filter = op.getShape(op.getDpsInputOperand(1));
  // The last column reads the last group of channels.
  int64_t start =
      locate(op, op.getNumParallelLoops() - 1, filter.back() - 1).back();
  return start / filter.end()[-2] + 1;
}
