// Tensor expressions that rearrange, cut, join and index elements.

#include "BuilderState.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A tensor of `shape` whose elements come from the positions in `input` that
/// `locate` gives, if that can be done at compile time.
static Tensor foldMove(const Tensor &input, ArrayRef<Dim> shape,
                       function_ref<Ints(ArrayRef<int64_t>)> locate) {
  GraphBuilder::State &state = getBuilderState(input);
  if (std::optional<Dim> splat = getSplat(input))
    return state.fromContents(input.type(), Shape(shape), {*splat});
  if (!input.getState().contents || !isSmall(shape))
    return {};
  Shape contents;
  forEachPosition(shape, [&](ArrayRef<int64_t> position) {
    contents.push_back(getElement(input, locate(position)));
  });
  return state.fromContents(input.type(), Shape(shape), contents);
}

Tensor onnx_lite::withShape(const Tensor &tensor, ArrayRef<Dim> shape) {
  if (ArrayRef(tensor.shape()) == shape)
    return tensor;
  GraphBuilder::State &state = getBuilderState(tensor);
  const std::optional<Shape> &contents = tensor.getState().contents;
  if (contents && (getSplat(tensor) || isSmall(shape)))
    return state.fromContents(tensor.type(), Shape(shape), *contents);
  return state.wrap(state.create<ReshapeOp>(state.getType(tensor.type(), shape),
                                            tensor.value(),
                                            state.materializeDynamic(shape)),
                    Shape(shape));
}

Tensor Tensor::reshape(ArrayRef<Dim> target) const {
  if (ArrayRef(shape()) == target)
    return *this;
  GraphBuilder::State &graph = getBuilderState(*this);
  graph.requireValidShape(target);
  graph.getType(type(), target);
  if (Dim count = product(target); count != size())
    builder().requireEqual(size(), count,
                           "the shape " + toString(shape()) +
                               " does not have as many elements as " +
                               toString(target));
  return withShape(*this, target);
}

Tensor Tensor::flatten(int64_t first, int64_t last) const {
  if (rank() == 0)
    return withShape(*this, {1});
  first = axis(first);
  last = axis(last);
  check(first <= last, "axis {0} comes after axis {1}", first, last);
  Shape merged = shape();
  merged[first] = product(ArrayRef(shape()).slice(first, last - first + 1));
  merged.erase(merged.begin() + first + 1, merged.begin() + last + 1);
  return withShape(*this, merged);
}

Tensor Tensor::unflatten(int64_t position, ArrayRef<Dim> sizes) const {
  position = axis(position);
  getBuilderState(*this).requireValidShape(sizes);
  builder().requireEqual(dim(position), product(sizes),
                         "a size of {0} does not split into " +
                             toString(sizes));
  Shape split = shape();
  split.insert(split.erase(split.begin() + position), sizes.begin(),
               sizes.end());
  return withShape(*this, split);
}

SmallVector<bool> onnx_lite::markAxes(ArrayRef<int64_t> axes, int64_t rank) {
  SmallVector<bool> isMarked(rank);
  for (int64_t axis : axes) {
    check(axis >= -rank && axis < rank, "axis {0} is out of range for rank {1}",
          axis, rank);
    check(!std::exchange(isMarked[axis < 0 ? axis + rank : axis], true),
          "axis {0} is listed twice", axis);
  }
  return isMarked;
}

Axes Tensor::axes(ArrayRef<int64_t> axes) const {
  markAxes(axes, rank());
  return llvm::map_to_vector(axes, [&](int64_t named) { return axis(named); });
}

Tensor Tensor::squeeze(ArrayRef<int64_t> axes) const {
  Shape kept;
  for (auto [size, isDropped] :
       llvm::zip_equal(shape(), markAxes(axes, rank()))) {
    if (isDropped)
      builder().requireEqual(size, 1, "an axis of size {0} cannot be dropped");
    else
      kept.push_back(size);
  }
  return withShape(*this, kept);
}

Tensor Tensor::unsqueeze(ArrayRef<int64_t> axes) const {
  Shape grown;
  const Dim *next = shape().begin();
  for (bool isNew : markAxes(axes, rank() + std::ssize(axes)))
    grown.push_back(isNew ? 1 : *next++);
  return withShape(*this, grown);
}

Tensor Tensor::transpose(ArrayRef<int64_t> permutation) const {
  check(std::ssize(permutation) == rank(),
        "the permutation has {0} axes, but the input has {1}",
        permutation.size(), rank());
  markAxes(permutation, rank());
  Axes order = llvm::map_to_vector(permutation,
                                   [&](int64_t from) { return axis(from); });
  if (isIdentityPermutation(order))
    return *this;
  Shape permuted = applyPermutation(shape(), order);
  if (Tensor folded = foldMove(*this, permuted, [&](ArrayRef<int64_t> at) {
        return applyPermutation(at, invertPermutationVector(order));
      }))
    return folded;
  GraphBuilder::State &graph = getBuilderState(*this);
  return graph.wrap(graph.create<TransposeOp>(value(), order), permuted);
}

Tensor Tensor::moveAxis(int64_t from, int64_t to) const {
  return transpose(computePermutationVector(rank(), axis(from), axis(to)));
}

Tensor Tensor::slice(int64_t position, const Dim &start, const Dim &size,
                     const Dim &step) const {
  position = axis(position);
  GraphBuilder::State &graph = getBuilderState(*this);
  Shape offsets(rank(), 0), sizes = shape(), steps(rank(), 1);
  sizes[position] = size;
  graph.requireValidShape(size);
  offsets[position] = size == 0 ? 0 : graph.facts.simplify(start);
  steps[position] = isAtMost(size, 1) ? 1 : graph.facts.simplify(step);
  const Dim &first = offsets[position], &stride = steps[position];
  if (first == 0 && stride == 1 && graph.facts.provesEqual(size, dim(position)))
    return withShape(*this, sizes);
  for (const Dim &index : {first, first + (size - 1) * stride})
    check(!isAtMost(1, size) ||
              !(isAtMost(index, -1) || isAtMost(dim(position), index)),
          "index {0} is out of range for a size of {1}", index, dim(position));

  auto locate = [&](ArrayRef<int64_t> at) {
    Ints source(at);
    source[position] =
        first.getConstantTerm() + at[position] * stride.getConstantTerm();
    return source;
  };
  if (getSplat(*this) || (first.isConstant() && stride.isConstant()))
    if (Tensor folded = foldMove(*this, sizes, locate))
      return folded;
  return graph.wrap(graph.create<SliceOp>(value(), graph.materialize(offsets),
                                          graph.materialize(sizes),
                                          graph.materialize(steps)),
                    sizes);
}

Tensor Tensor::at(int64_t axis, const Dim &index) const {
  return slice(axis, index, 1).squeeze({axis});
}

Tensor Tensor::pad(ArrayRef<Dim> low, ArrayRef<Dim> high,
                   const Tensor &value) const {
  check(std::ssize(low) == rank() && std::ssize(high) == rank(),
        "there are {0} and {1} pads for the shape {2}", low.size(), high.size(),
        shape());
  check(value.type() == type(), "a tensor of {0} is padded with {1}", type(),
        value.type());
  Tensor cropped = *this;
  Shape padded, before(low), after(high);
  for (int64_t axis : llvm::seq(rank())) {
    const Dim &size = dim(axis);
    // Unchecked amounts could wrap around to a plausible sum.
    for (const Dim &amount : {low[axis], high[axis]}) {
      if (!amount.isConstant() && !hasSignedSymbol(amount))
        continue;
      builder().requireAtMost(amount, Interval::ofSize().max,
                              "a pad is too large");
      builder().requireAtMost(-Interval::ofSize().max, amount,
                              "a pad is too large");
    }
    padded.push_back(builder().requireSize(
        size + low[axis] + high[axis], "pads remove more than a whole axis"));
    if (isAtMost(0, low[axis]) && isAtMost(0, high[axis]))
      continue;
    Dim kept = maxOf(size + minOf(low[axis], 0) + minOf(high[axis], 0), 0);
    cropped = cropped.slice(axis, minOf(maxOf(-low[axis], 0), size), kept);
    before[axis] = minOf(maxOf(low[axis], 0), padded.back());
    after[axis] = padded.back() - kept - before[axis];
  }
  if (padded == cropped.shape())
    return cropped;
  if (getStaticCount(cropped.shape()) == 0)
    return builder().full(padded, type(), value);
  GraphBuilder::State &graph = getBuilderState(*this);
  return graph.wrap(
      graph.create<PadOp>(graph.getType(type(), padded), cropped.value(),
                          value.reshape({}).value(), graph.materialize(before),
                          graph.materialize(after)),
      padded);
}

/// Joins short lists element by element, reading those that are not known, so
/// that a shape with one run-time size keeps the others.
static Tensor foldConcat(ArrayRef<Tensor> parts, int64_t axis,
                         const Shape &shape) {
  auto isKnown = [](const Tensor &part) {
    return part.getState().contents.has_value();
  };
  GraphBuilder::State &state = getBuilderState(parts[0]);
  DType type = parts[0].type();
  if (!isSmall(shape) ||
      !llvm::all_of(parts, [](const Tensor &x) { return isSmall(x.shape()); }))
    return {};
  Tensors known(parts);
  if (shape.size() == 1 && (type == DType::I64 || type == DType::I32) &&
      llvm::any_of(parts, isKnown))
    for (Tensor &part : known)
      part = state.fromContents(type, part.shape(), part.dims());
  if (!llvm::all_of(known, isKnown))
    return {};

  Shape contents;
  forEachPosition(shape, [&](ArrayRef<int64_t> at) {
    Ints source(at);
    const Tensor *part = known.begin();
    for (; source[axis] >= part->dim(axis).getConstantTerm(); ++part)
      source[axis] -= part->dim(axis).getConstantTerm();
    contents.push_back(getElement(*part, source));
  });
  return state.fromContents(type, shape, contents);
}

Tensor onnx_lite::concat(ArrayRef<Tensor> tensors, int64_t axis) {
  check(!tensors.empty(), "there is nothing to join");
  const Tensor &first = tensors.front();
  GraphBuilder::State &state = getBuilderState(first);
  axis = first.axis(axis);
  Shape shape = first.shape();
  for (const Tensor &tensor : tensors.drop_front()) {
    check(tensor.type() == first.type(), "operands have the types {0} and {1}",
          first.type(), tensor.type());
    std::string cause =
        llvm::formatv("the shapes {0} and {1} do not join along axis {2}",
                      first.shape(), tensor.shape(), axis);
    check(tensor.rank() == first.rank(), "{0}", cause);
    for (int64_t other : llvm::seq(first.rank()))
      shape[other] = other == axis
                         ? shape[axis] + tensor.dim(axis)
                         : state.builder.requireEqual(shape[other],
                                                      tensor.dim(other), cause);
  }

  Tensors parts;
  for (const Tensor &tensor : tensors) {
    Shape part = shape;
    part[axis] = tensor.dim(axis);
    if (part[axis] != 0)
      parts.push_back(withShape(tensor, part));
  }
  if (parts.size() <= 1)
    return withShape(parts.empty() ? first : parts[0], shape);
  if (Tensor folded = foldConcat(parts, axis, shape))
    return folded;
  return state.wrap(state.create<ConcatOp>(
                        state.getType(first.type(), shape),
                        llvm::map_to_vector(parts, std::mem_fn(&Tensor::value)),
                        axis),
                    shape);
}

namespace {
/// Subscripts as the dialect's `gather` and `scatter` take them.
struct Indexing {
  Indexing(const Tensor &input, ArrayRef<Subscript> subscripts,
           ArrayRef<Dim> shape);

  SmallVector<Value> getValues() const {
    return llvm::map_to_vector(indices, std::mem_fn(&Tensor::value));
  }

  Tensors indices;
  Axes dims;
};
} // namespace

Indexing::Indexing(const Tensor &input, ArrayRef<Subscript> subscripts,
                   ArrayRef<Dim> shape) {
  check(std::ssize(subscripts) == input.rank() && !subscripts.empty(),
        "there are {0} indices for the shape {1}", subscripts.size(),
        input.shape());
  for (auto [subscript, size] : llvm::zip_equal(subscripts, input.shape())) {
    if (const auto *index = std::get_if<Tensor>(&subscript)) {
      indices.push_back(index->cast(DType::I64).broadcastTo(shape));
      dims.push_back(-1);
      continue;
    }
    int64_t axis = std::get<int64_t>(subscript);
    dims.push_back(axis < 0 ? axis + std::ssize(shape) : axis);
    input.builder().requireAtMost(
        shape[dims.back()], size,
        "{0} positions are indexed along an axis of size {1}");
  }
  if (indices.empty())
    indices.push_back(input.builder()
                          .iota(shape, std::exchange(dims.front(), -1))
                          .broadcastTo(shape));
}

Tensor onnx_lite::gather(const Tensor &input, ArrayRef<Subscript> subscripts,
                         ArrayRef<Dim> shape) {
  GraphBuilder::State &state = getBuilderState(input);
  Indexing indexing(input, subscripts, shape);
  // An empty input has no element to clamp to.
  for (auto [dim, size] : llvm::zip_equal(indexing.dims, input.shape()))
    if (dim < 0)
      state.builder.requireAtMost(minOf(product(shape), 1), size,
                                  "an empty axis is indexed");

  auto isConstant = [](const Tensor &index) {
    const std::optional<Shape> &contents = index.getState().contents;
    return contents && llvm::all_of(*contents, std::mem_fn(&Dim::isConstant));
  };
  auto locate = [&](ArrayRef<int64_t> at) {
    Ints source;
    const Tensor *index = indexing.indices.begin();
    for (auto [dim, size] : llvm::zip_equal(indexing.dims, input.shape()))
      source.push_back(
          dim >= 0
              ? at[dim]
              : std::clamp<int64_t>(getElement(*index++, at).getConstantTerm(),
                                    0, size.getConstantTerm() - 1));
    return source;
  };
  if (getSplat(input) || llvm::all_of(indexing.indices, isConstant))
    if (Tensor folded = foldMove(input, shape, locate))
      return folded;
  return state.wrap(state.create<GatherOp>(state.getType(input.type(), shape),
                                           input.value(), indexing.getValues(),
                                           indexing.dims),
                    Shape(shape));
}

Tensor onnx_lite::scatter(const Tensor &input, ArrayRef<Subscript> subscripts,
                          const Tensor &updates,
                          std::optional<Combiner> combiner) {
  check(updates.type() == input.type(), "a tensor of {0} is updated with {1}",
        input.type(), updates.type());
  if (combiner)
    checkArithmetic(input.type());
  GraphBuilder::State &state = getBuilderState(input);
  Indexing indexing(input, subscripts, updates.shape());
  if (getStaticCount(updates.shape()) == 0)
    return input;
  Value target = input.value();
  return state.wrap(
      state.create<ScatterOp>(
          target.getType(), target, updates.value(), indexing.getValues(),
          indexing.dims,
          combiner ? CombinerAttr::get(state.ops.getContext(), *combiner)
                   : nullptr),
      input.shape());
}

Tensor onnx_lite::checkIndices(const Tensor &indices, const Dim &size) {
  check(isInteger(indices.type()), "indices have the type {0}", indices.type());
  GraphBuilder::State &state = getBuilderState(indices);
  Tensor wide = indices.cast(DType::I64);
  std::optional<int64_t> count = getStaticCount(indices.shape());
  if (count == 0)
    return wide;
  auto explain = [&](const std::string &index) -> std::string {
    return llvm::formatv("{0} is out of range for a size of {1}", index, size);
  };
  auto checkIndex = [&](const Dim &index) {
    std::string cause =
        explain(index.isConstant() ? "index " + index.str() : "an index");
    state.builder.requireAtMost(index, size - 1, cause);
    state.builder.requireAtMost(-size, index, cause);
  };

  std::optional<Shape> contents =
      count ? wide.getState().contents : std::nullopt;
  if (!contents && count == 1 && !state.constants.contains(wide.value()))
    contents = indices.dims();
  if (contents) {
    for (Dim &index : *contents) {
      checkIndex(index);
      index += isLess(index, 0) * size;
    }
    return state.fromContents(DType::I64, indices.shape(), *contents);
  }
  if (ElementsAttr literal = findLiteral(indices); literal && count) {
    auto [lowest, highest] = std::ranges::minmax(decodeElements(literal));
    checkIndex(lowest);
    checkIndex(highest);
    return lowest >= 0 ? wide : where(wide < 0, wide + size, wide);
  }
  state.builder.require((wide >= -size) & (wide < size), explain("an index"));
  return where(wide < 0, wide + size, wide);
}
