// Computes vectors of a stage's tensors at symbolic indices.

#ifndef ONNX_LITE_LIB_CODEGEN_VECTORIZE_VECTORIZER_H
#define ONNX_LITE_LIB_CODEGEN_VECTORIZE_VECTORIZER_H

#include "Analysis/Shapes.h"
#include "Analysis/Stage.h"
#include "Vectorize/Lanes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::onnx_lite {

/// One vector's worth of a tensor.
struct Point {
  Indices indices;
  Lanes lanes;
};

/// Indices from `first` to `last`, along an axis of `size` that has padding
/// around it.
struct IndexRun {
  IndexExpr first, last, size;
};

/// Vectorizes linalg bodies on demand. Views only change the indices, so no
/// tensor but a leaf is ever in memory. A value that is the same in every lane
/// stays a scalar, and one that several points need is computed once: asking
/// for all the points of a tile is what makes it a register tile.
class Vectorizer {
public:
  using PointReader = function_ref<Value(const Point &)>;
  using LeafReader = std::function<Value(Value leaf, const Point &point)>;

  Vectorizer(ImplicitLocOpBuilder &builder, Shapes &shapes, LeafReader readLeaf,
             bool allowFma)
      : builder(builder), shapes(shapes), readLeaf(std::move(readLeaf)),
        allowFma(allowFma) {}

  /// The elements of `tensor`: loaded if it is a leaf, and otherwise computed.
  Value read(Value tensor, Point point);
  /// What a linalg op reads of `input`, at a point in the space of its loops.
  Value readInput(OpOperand *input, const Point &loops);
  /// The elements of the result of `op`, computed even if they are stored.
  Value compute(Operation *op, const Point &point);
  /// One iteration of `op`, at a point in the space of all its loops.
  Value step(linalg::GenericOp op, const Point &loops, Value accumulator);
  /// The value from which a reduction starts.
  Value getInitial(linalg::GenericOp op);

  /// The elements of the stage's anchor, with any reduction unrolled.
  Value readAnchor(const Stage &stage, const Point &point);
  /// Carries `value`, the anchor at `point`, through the epilogue. Returns the
  /// value to store, and moves `point` to its place in the result.
  Value finish(const Stage &stage, Value value, Point &point);

  /// Emits `body` twice, under a test of whether all of `run` is inside. In
  /// neither copy does a read of padding repeat that test.
  void branchOnPadding(const IndexRun &run, SmallVector<Value> &values,
                       function_ref<void()> body);

  /// Emits `body`, in which the contraction `op` takes its right operand from
  /// `reader`. Any other read of that tensor is computed as usual.
  void withRightOperand(linalg::GenericOp op, PointReader reader,
                        function_ref<void()> body);

  /// Drops the remembered values, which keeps look-ups quick.
  void forget() { computed.clear(); }

private:
  Value remember(Value key, Type type, Point point, PointReader reader);
  std::optional<bool> isInside(const IndexExpr &index,
                               const IndexExpr &size) const;
  Value readPaddedRow(tensor::PadOp op, const Point &point);
  Value readPadded(tensor::PadOp op, const Point &point);
  Value readScalar(Value scalar);
  Value createElementwise(Operation &op, SmallVector<Value> operands);
  Point advance(Operation *op, Value from, Point point);

  ImplicitLocOpBuilder &builder;
  Shapes &shapes;
  LeafReader readLeaf;
  /// See `withRightOperand`.
  Operation *redirected = nullptr;
  PointReader readRight;
  bool allowFma;

  /// By tensor and predicates, and then by indices.
  DenseMap<std::tuple<Value, Value, Value, Value>,
           std::map<Indices, Value, IndexExpr::Order>>
      computed;
  /// What the enclosing branches have found to be all inside, or all padding.
  SmallVector<std::pair<IndexRun, bool>, 2> tested;
  /// The anchor and its epilogue, at the point being finished.
  DenseMap<Value, Value> carried;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_VECTORIZE_VECTORIZER_H
