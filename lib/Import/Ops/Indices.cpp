// Lists of axes and sizes that may arrive at run time, and indexing along axes.

#include "Indices.h"

#include "Numerics.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Dim onnx_lite::pick(ArrayRef<Dim> values, const Dim &index) {
  Dim result;
  for (auto [position, value] : llvm::enumerate(values))
    result += isEqual(index, static_cast<int64_t>(position)) * value;
  return result;
}

Dim onnx_lite::checkIndex(GraphBuilder &builder, const Dim &index,
                          const Dim &size, StringRef what) {
  builder.requireAtMost(index, size - 1,
                        what + " {0} is out of range: the last is {1}");
  builder.requireAtMost(-size, index,
                        what + " {1} is out of range: the first is {0}");
  return index + isLess(index, 0) * size;
}

Shape onnx_lite::readList(const Tensor &list, int64_t length,
                          const Twine &what) {
  return list.builder().requireShape(list, {length}, what).dims();
}

Shape onnx_lite::requireSizes(GraphBuilder &builder, ArrayRef<Dim> values,
                              StringRef what) {
  return llvm::map_to_vector(values, [&](const Dim &value) {
    return builder.requireSize(value, what + " must not be negative");
  });
}

int64_t onnx_lite::getDeclaredRank(const Node &node, StringRef cause) {
  if (std::optional<int64_t> rank = node.declaredRank(0))
    return *rank;
  refuse("the result's rank depends on {0}, which is not known at compile "
         "time; fix the sizes of the model's inputs, or declare the result's "
         "shape",
         cause);
}

Shape onnx_lite::readShape(const Node &node, const Tensor &list) {
  if (list.size().isConstant())
    return list.dims();
  return readList(list, getDeclaredRank(node, "the length of the shape"),
                  "the shape, by the result's declared rank,");
}

AxisList::AxisList(GraphBuilder &builder, const Tensor &axes, const Dim &length,
                   int64_t rank)
    : length(length), matches(rank) {
  builder.requireAtMost(length, rank, "{0} axes are listed, but there are {1}");
  Shape entries = axes ? read(axes, "the list of axes") : Shape();
  for (int64_t entry : llvm::seq(length.getConstant().value_or(rank))) {
    Dim named =
        axes ? checkIndex(builder, entries[entry], rank, "axis") : entry;
    for (int64_t axis : llvm::seq(rank))
      matches[axis].push_back(isLess(entry, length) * isEqual(named, axis));
  }
  for (int64_t axis : llvm::seq(rank))
    builder.requireAtMost(contains(axis), 1,
                          "axis " + Twine(axis) + " is listed {0} times");
}

Dim AxisList::contains(int64_t axis) const {
  return llvm::accumulate(matches[axis], Dim());
}

Shape AxisList::read(const Tensor &list, const Twine &what) const {
  GraphBuilder &builder = list.builder();
  Tensor entries = builder.requireShape(list, {length}, what);
  if (length.isConstant())
    return entries.dims();
  // No list is longer than the rank, so padding gives it a static length.
  auto rank = static_cast<int64_t>(matches.size());
  return entries
      .pad({0}, {maxOf(rank - length, 0)}, builder.scalar(list.type(), 0))
      .slice(0, 0, rank)
      .dims();
}

Shape AxisList::spread(const Tensor &list, ArrayRef<Dim> defaults,
                       const Twine &what) const {
  Shape values = read(list, what);
  // Anything beyond every size means the same, and this one cannot overflow.
  constexpr int64_t kBeyond = 2 * Interval::ofSize().max;
  for (Dim &value : values)
    if (value.isConstant())
      value = clampTo(value, -kBeyond, kBeyond);

  Shape result(defaults);
  for (auto [element, fallback, row] :
       llvm::zip_equal(result, defaults, matches))
    for (auto [match, value] : llvm::zip_equal(row, values))
      element += match * (value - fallback);
  return result;
}

SmallVector<Subscript> onnx_lite::ownPositions(int64_t rank) {
  return llvm::to_vector_of<Subscript>(llvm::seq(rank));
}

Tensor onnx_lite::placeAt(const Tensor &tensor, int64_t axis, int64_t rank) {
  return appendAxes(tensor, rank - axis)
      .unsqueeze(llvm::to_vector(llvm::seq(axis)));
}

Tensor onnx_lite::take(const Tensor &input, int64_t axis,
                       const Tensor &indices) {
  axis = input.axis(axis);
  Shape shape = input.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(),
               indices.shape().end());
  SmallVector<Subscript> subscripts = ownPositions(axis);
  subscripts.push_back(placeAt(indices, axis, std::ssize(shape)));
  llvm::append_range(subscripts,
                     llvm::seq<int64_t>(axis + indices.rank(), shape.size()));
  return gather(input, subscripts, shape);
}

Tensor onnx_lite::wrapIndices(const Tensor &positions, const Dim &size) {
  Tensor rest = positions % maxOf(size, 1);
  return where(rest < 0, rest + size, rest);
}

Tensor onnx_lite::reflectIndices(const Tensor &positions, const Dim &size,
                                 bool repeatsEnds) {
  Dim period = 2 * (repeatsEnds ? size : size - 1);
  Tensor phase = wrapIndices(positions, period);
  return minimum(phase, maxOf(repeatsEnds ? period - 1 : period, 0) - phase);
}
