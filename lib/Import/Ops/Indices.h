// Lists of axes and sizes that may arrive at run time, and indexing along axes.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_INDICES_H
#define ONNX_LITE_LIB_IMPORT_OPS_INDICES_H

#include "Node.h"

namespace mlir::onnx_lite {

inline Dim absOf(const Dim &value) { return maxOf(value, -value); }

inline Dim clampTo(const Dim &value, const Dim &low, const Dim &high) {
  return minOf(maxOf(value, low), high);
}

/// `values[index]`, or 0 if there is no such element.
Dim pick(ArrayRef<Dim> values, const Dim &index);

/// A user's index into `size` elements, with a negative one counted from the
/// end. One out of range is an error, which calls it `what`.
Dim checkIndex(GraphBuilder &builder, const Dim &index, const Dim &size,
               StringRef what);

/// The elements of a list that must have `length` of them.
Shape readList(const Tensor &list, int64_t length, const Twine &what);

/// The elements of a list that must all be sizes.
Shape requireSizes(GraphBuilder &builder, ArrayRef<Dim> values, StringRef what);

/// The rank that the file declares for the node's first output. It serves where
/// the rank depends on `cause`, which is known only at run time and which the
/// caller must then check against it.
int64_t getDeclaredRank(const Node &node, StringRef cause);

/// The elements of a list that gives the sizes of the node's first output.
Shape readShape(const Node &node, const Tensor &list);

/// The distinct axes to which an operator's lists of parameters apply. Neither
/// the axes nor their number need be known at compile time.
class AxisList {
public:
  /// Null `axes` stands for the first `length`.
  AxisList(GraphBuilder &builder, const Tensor &axes, const Dim &length,
           int64_t rank);

  /// 1 if `axis` is listed, and otherwise 0.
  Dim contains(int64_t axis) const;
  /// For each axis, its element of `list`, or else of `defaults`.
  Shape spread(const Tensor &list, ArrayRef<Dim> defaults,
               const Twine &what) const;

private:
  Shape read(const Tensor &list, const Twine &what) const;

  Dim length;
  /// For each axis, whether each entry of the list names it.
  SmallVector<Shape> matches;
};

/// Subscripts that index each of `rank` axes by the result's own position.
SmallVector<Subscript> ownPositions(int64_t rank);

/// Gives `tensor` axes of size 1 on both sides, so that its own start at `axis`
/// of `rank`.
Tensor placeAt(const Tensor &tensor, int64_t axis, int64_t rank);

/// Replaces `axis` of `input` by the axes of the i64 `indices`, which are
/// clamped.
Tensor take(const Tensor &input, int64_t axis, const Tensor &indices);

/// Maps any positions into [0, size), as if the axis were repeated.
Tensor wrapIndices(const Tensor &positions, const Dim &size);
/// The same, as if every other copy were mirrored about the outermost element,
/// or about its outer edge if `repeatsEnds`.
Tensor reflectIndices(const Tensor &positions, const Dim &size,
                      bool repeatsEnds = false);

/// The type of a call's result that has the shape of `tensor`.
inline ResultType shapedLike(const Tensor &tensor, DType type) {
  return {type, {tensor.shape().begin(), tensor.shape().end()}};
}

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_INDICES_H
