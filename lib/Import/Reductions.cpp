// Tensor expressions that combine many elements into each result.

#include "BuilderState.h"

#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Tensor combine(Combiner combiner, const Tensor &lhs, const Tensor &rhs) {
  switch (combiner) {
  case Combiner::Sum:
    return lhs + rhs;
  case Combiner::Product:
    return lhs * rhs;
  case Combiner::Min:
    return minimum(lhs, rhs);
  case Combiner::Max:
    return maximum(lhs, rhs);
  }
  llvm_unreachable("every combiner is handled");
}

/// Reduces a list of known integers, such as a shape, element by element.
static Tensor foldReduce(Combiner combiner, Tensor x, ArrayRef<int64_t> axes) {
  if (!x.getState().contents || !isSmall(x.shape()) || x.size() == 0 ||
      (!isInteger(x.type()) && x.type() != DType::Bool))
    return {};
  for (int64_t axis : axes) {
    Tensor total = x.slice(axis, 0, 1);
    for (int64_t index : llvm::seq<int64_t>(1, x.dim(axis).getConstantTerm()))
      total = combine(combiner, total, x.slice(axis, index, 1));
    x = total;
  }
  return x.getState().contents ? x : Tensor();
}

Tensor Tensor::reduce(Combiner combiner, ArrayRef<int64_t> axes,
                      bool keepDims) const {
  checkArithmetic(type());
  Shape reduced = shape();
  Axes sorted;
  for (auto [axis, isReduced] : llvm::enumerate(markAxes(axes, rank()))) {
    if (isReduced && std::exchange(reduced[axis], 1) != 1)
      sorted.push_back(static_cast<int64_t>(axis));
  }
  GraphBuilder::State &graph = getBuilderState(*this);
  Tensor result = sorted.empty() ? *this : foldReduce(combiner, *this, sorted);
  if (!result)
    result = graph.wrap(graph.create<ReduceOp>(graph.getType(type(), reduced),
                                               combiner, value(), sorted),
                        reduced);
  return keepDims ? result : result.squeeze(axes);
}

Tensor Tensor::scan(Combiner combiner, int64_t position) const {
  checkArithmetic(type());
  GraphBuilder::State &graph = getBuilderState(*this);
  Value input = value();
  return graph.wrap(
      graph.create<ScanOp>(input.getType(), combiner, input, axis(position)),
      shape());
}

/// The type of a product of `lhs` and `rhs`, given the one that was asked for.
static DType getProductType(const Tensor &lhs, const Tensor &rhs, DType type) {
  checkArithmetic(lhs.type());
  checkArithmetic(rhs.type());
  for (DType operand : {lhs.type(), rhs.type()})
    check(type == DType::Undefined ||
              (isFloat(operand) == isFloat(type) &&
               getBitWidth(operand) <= getBitWidth(type)),
          "operands of the types {0} and {1} give no product of type {2}",
          lhs.type(), rhs.type(), type);
  if (type != DType::Undefined)
    return type;
  check(lhs.type() == rhs.type(), "operands have the types {0} and {1}",
        lhs.type(), rhs.type());
  return lhs.type();
}

Tensor onnx_lite::matmul(const Tensor &lhs, const Tensor &rhs, DType type) {
  std::string cause =
      llvm::formatv("matrices of the shapes {0} and {1} cannot be multiplied",
                    lhs.shape(), rhs.shape());
  check(lhs.rank() > 0 && rhs.rank() > 0, "{0}", cause);
  if (rhs.rank() == 1)
    return matmul(lhs, rhs.unsqueeze({1}), type).squeeze({-1});
  if (lhs.rank() == 1)
    return matmul(lhs.unsqueeze({0}), rhs, type).squeeze({-2});

  GraphBuilder::State &state = getBuilderState(lhs);
  type = getProductType(lhs, rhs, type);
  Dim depth = state.builder.requireEqual(lhs.dim(-1), rhs.dim(-2), cause);
  ArrayRef<Dim> rhsBatch = ArrayRef(rhs.shape()).drop_back(2);
  Shape batch = broadcastShapes(state.builder,
                                ArrayRef(lhs.shape()).drop_back(2), rhsBatch);
  auto batched = [&](const Dim &rows, const Dim &columns) {
    Shape shape = batch;
    shape.append({rows, columns});
    return shape;
  };
  Tensor left = lhs.broadcastTo(batched(lhs.dim(-2), depth));
  Tensor right = product(rhsBatch) == 1
                     ? withShape(rhs, {depth, rhs.dim(-1)})
                     : rhs.broadcastTo(batched(depth, rhs.dim(-1)));
  Shape shape = batched(lhs.dim(-2), rhs.dim(-1));
  return state.wrap(state.create<GemmOp>(state.getType(type, shape),
                                         left.value(), right.value()),
                    shape);
}

/// The shape of `input`, with each spatial size replaced by the number of
/// places where the window fits.
static Shape slideWindow(const Tensor &input, ArrayRef<Dim> window,
                         ArrayRef<int64_t> strides,
                         ArrayRef<int64_t> dilations) {
  check(std::ssize(window) + 2 == input.rank() &&
            strides.size() == window.size() &&
            dilations.size() == window.size(),
        "a window of {0}, with {1} strides and {2} dilations, does not suit an "
        "input of rank {3}",
        Shape(window), strides.size(), dilations.size(), input.rank());
  Shape shape = input.shape();
  for (auto [size, taps, stride, dilation] :
       llvm::zip(llvm::drop_begin(shape), window, strides, dilations)) {
    for (int64_t step : {stride, dilation})
      check(step > 0 && llvm::isInt<32>(step),
            "a stride or dilation of {0} is out of range", step);
    input.builder().requireAtMost(1, taps, "the window is empty");
    Dim room = input.builder().requireSize(
        size + stride - (taps - 1) * dilation - 1,
        "the window is larger than the padded input");
    size = floorDiv(room, stride);
  }
  return shape;
}

Tensor onnx_lite::conv(const Tensor &input, const Tensor &weights,
                       ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations,
                       int64_t groups, DType type) {
  check(input.rank() >= 2 && weights.rank() == input.rank(),
        "weights have rank {0}, but the input has {1}", weights.rank(),
        input.rank());
  check(groups > 0 && llvm::isInt<32>(groups), "{0} groups are out of range",
        groups);
  GraphBuilder::State &state = getBuilderState(input);
  type = getProductType(input, weights, type);
  state.builder.requireEqual(
      weights.dim(-2) * groups, input.dim(-1),
      "weights have {0} input channels, but the input has {1}");
  state.builder.requireEqual(floorMod(weights.dim(-1), groups), 0,
                             "the filters do not split into " + Twine(groups) +
                                 " groups");
  Tensor image = state.refine(input), filters = state.refine(weights);
  Shape shape = slideWindow(image, ArrayRef(filters.shape()).drop_back(2),
                            strides, dilations);
  shape.back() = filters.dim(-1);
  return state.wrap(state.create<ConvOp>(state.getType(type, shape),
                                         image.value(), filters.value(),
                                         strides, dilations, groups),
                    shape);
}

Tensor onnx_lite::pool(Combiner combiner, const Tensor &input,
                       ArrayRef<int64_t> window, ArrayRef<int64_t> strides,
                       ArrayRef<int64_t> dilations) {
  checkArithmetic(input.type());
  GraphBuilder::State &state = getBuilderState(input);
  for (int64_t taps : window)
    check(llvm::isInt<32>(taps), "a window of {0} is out of range", taps);
  Shape shape =
      slideWindow(input, llvm::to_vector_of<Dim>(window), strides, dilations);
  return state.wrap(state.create<PoolOp>(state.getType(input.type(), shape),
                                         combiner, input.value(), window,
                                         strides, dilations),
                    shape);
}
