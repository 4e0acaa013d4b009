// A tensor's value and contents, and how each is derived from the other.

#include "BuilderState.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "onnx-lite/Dialect/ElementwiseOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::onnx_lite;

GraphBuilder &Tensor::builder() const { return state->builder; }
DType Tensor::type() const { return state->type; }
const Shape &Tensor::shape() const { return state->shape; }

const Quantized *Tensor::getQuantizedSource() const {
  return state->quantizedSource.get();
}

void Tensor::setQuantizedSource(std::shared_ptr<const Quantized> source) {
  if (getBuilderState(*this).multipliesIntegers)
    state->quantizedSource = std::move(source);
}

int64_t Tensor::axis(int64_t axis) const {
  check(axis >= -rank() && axis < rank(),
        "axis {0} is out of range for the shape {1}", axis, shape());
  return axis < 0 ? axis + rank() : axis;
}

std::optional<int64_t> onnx_lite::getStaticCount(ArrayRef<Dim> shape) {
  std::optional<int64_t> count = 1;
  for (const Dim &size : shape)
    count = count && size.isConstant()
                ? llvm::checkedMul(*count, size.getConstantTerm())
                : std::nullopt;
  return count;
}

bool onnx_lite::isSmall(ArrayRef<Dim> shape) {
  return getStaticCount(shape).value_or(INT64_MAX) <= kMaxKnownElements;
}

std::optional<Dim> onnx_lite::getSplat(const Tensor &tensor) {
  const std::optional<Shape> &contents = tensor.getState().contents;
  if (contents && contents->size() == 1)
    return contents->front();
  return std::nullopt;
}

const Dim &onnx_lite::getElement(const Tensor &tensor,
                                 ArrayRef<int64_t> position) {
  const Shape &contents = *tensor.getState().contents;
  int64_t offset = 0;
  if (contents.size() > 1)
    for (auto [index, size] : llvm::zip_equal(position, tensor.shape()))
      offset = offset * size.getConstantTerm() + index;
  return contents[offset];
}

static SmallVector<int64_t> getStaticSizes(ArrayRef<Dim> shape) {
  return llvm::map_to_vector(shape, std::mem_fn(&Dim::getStaticSize));
}

void onnx_lite::forEachPosition(ArrayRef<Dim> shape,
                                function_ref<void(ArrayRef<int64_t>)> visit) {
  SmallVector<int64_t> strides = computeStrides(getStaticSizes(shape));
  for (int64_t offset : llvm::seq(getStaticCount(shape).value_or(0)))
    visit(mlir::delinearize(offset, strides));
}

RankedTensorType GraphBuilder::State::getType(DType type, ArrayRef<Dim> shape) {
  uint64_t count = 1;
  for (const Dim &size : shape) {
    Interval range = size.getRange();
    check(range.max >= 0, "the shape {0} has a negative size", Shape(shape));
    count = llvm::SaturatingMultiply<uint64_t>(count,
                                               std::max<int64_t>(range.min, 1));
  }
  check(count <= Interval::ofSize().max,
        "a tensor of shape {0} is too large for any memory", Shape(shape));
  return RankedTensorType::get(getStaticSizes(shape), getElementType(type));
}

Tensor GraphBuilder::State::fromContents(DType type, Shape shape,
                                         Shape contents) {
  getType(type, shape);
  for (Dim &element : contents)
    element = abridge(element);
  if (getStaticCount(shape) == 0)
    contents = {0};
  else if (llvm::all_equal(contents))
    contents.truncate(1);
  return Tensor(std::make_shared<Tensor::State>(Tensor::State{
      builder, type, std::move(shape), std::move(contents), {}, {}, loc}));
}

Tensor GraphBuilder::State::wrap(Value value, Shape shape) {
  DType type = getDType(cast<TensorType>(value.getType()).getElementType());
  std::optional<int64_t> count = getStaticCount(shape);
  if (count == 0)
    return fromContents(type, std::move(shape), {});
  Operation *op = value.getDefiningOp();
  if (op && isa<OnnxLiteDialect>(op->getDialect()) && isPure(op) &&
      type != DType::String && count && *count <= kMaxEvaluatedStepElements &&
      llvm::all_of(op->getOperands(),
                   [&](Value operand) { return constants.contains(operand); }))
    constants.insert(value);
  return Tensor(std::make_shared<Tensor::State>(
      Tensor::State{builder, type, std::move(shape), std::nullopt, value}));
}

Tensor GraphBuilder::State::adopt(Value value,
                                  ArrayRef<std::optional<Dim>> sizes) {
  Shape shape;
  bool repeatsSize = false;
  for (auto [axis, size] : llvm::enumerate(sizes)) {
    repeatsSize |= size && !size->isConstant();
    shape.push_back(
        size ? *size
             : algebra.createSymbol(create<tensor::DimOp>(value, int64_t(axis)),
                                    Interval::ofSize()));
  }
  // Later passes know two sizes to be equal only if they are one value.
  if (repeatsSize)
    value =
        create<ReshapeOp>(value.getType(), value, materializeDynamic(shape));
  return wrap(value, std::move(shape));
}

Value GraphBuilder::State::createConstant(ElementsAttr elements) {
  auto entry = OpBuilder::atBlockEnd(openBlocks.front());
  Value value = ConstantOp::create(entry, loc, elements.getType(), elements);
  constants.insert(value);
  return value;
}

Tensor GraphBuilder::State::fromElements(ElementsAttr elements) {
  auto shape = llvm::to_vector_of<Dim>(elements.getShapedType().getShape());
  if (!isSmall(shape))
    return wrap(createConstant(elements), shape);
  return fromContents(getDType(elements.getElementType()), shape,
                      llvm::to_vector_of<Dim>(decodeElements(elements)));
}

static bool areConstant(ArrayRef<Dim> dims) {
  return llvm::all_of(dims, std::mem_fn(&Dim::isConstant));
}

/// A value of a static `type` with one entry of `contents` for each element.
static Value materializeElements(GraphBuilder::State &state,
                                 RankedTensorType type,
                                 ArrayRef<Dim> contents) {
  Type element = type.getElementType();
  if (isa<StringType>(element))
    return state.create<BitcastOp>(
        type, materializeElements(state, type.clone(state.ops.getI64Type()),
                                  contents));
  if (!areConstant(contents))
    return state.create<tensor::FromElementsOp>(
        type, llvm::map_to_vector(contents, [&](const Dim &dim) -> Value {
          if (element.isInteger(1))
            return state.materializeCondition(dim);
          return state.create<arith::IndexCastOp>(element,
                                                  state.materialize(dim));
        }));

  size_t width = getElementBytes(element);
  AsmResourceBlob blob =
      HeapAsmResourceBlob::allocate(contents.size() * width, alignof(int64_t));
  for (auto [index, dim] : llvm::enumerate(contents)) {
    int64_t bits = dim.getConstantTerm();
    std::memcpy(&blob.getMutableData()[index * width], &bits, width);
  }
  return state.createConstant(createElements(type, std::move(blob)));
}

Value Tensor::value() const {
  GraphBuilder::State &graph = getBuilderState(*this);
  if (state->value && (!state->contents || graph.isVisible(state->value)))
    return state->value;
  llvm::SaveAndRestore loc(graph.loc, state->loc.value_or(graph.loc));
  RankedTensorType tensorType = graph.getType(type(), shape());
  ArrayRef<Dim> contents = *state->contents;
  if (std::optional<int64_t> count = getStaticCount(shape());
      count && *count <= std::ssize(contents)) {
    state->value =
        materializeElements(graph, tensorType, contents.take_front(*count));
    return state->value;
  }
  Value scalar = materializeElements(
      graph, tensorType.clone(ArrayRef<int64_t>()), contents);
  state->value =
      graph.create<BroadcastOp>(tensorType, scalar, ArrayRef<int64_t>(),
                                graph.materializeDynamic(shape()));
  return graph.wrap(state->value, shape()).value();
}

ElementsAttr onnx_lite::findLiteral(const Tensor &tensor) {
  Value value = tensor.getState().value;
  auto constant =
      value ? skipReshapes(value).getDefiningOp<ConstantOp>() : nullptr;
  return constant ? constant.getValue() : nullptr;
}

/// Replaces a small constant expression by its result.
static void evaluateInPlace(const Tensor &tensor) {
  GraphBuilder::State &graph = getBuilderState(tensor);
  Tensor::State &state = tensor.getState();
  if (state.contents || findLiteral(tensor) || !graph.evaluate ||
      !graph.constants.contains(state.value) ||
      getStaticCount(state.shape) > kMaxEvaluatedElements)
    return;
  FailureOr<ElementsAttr> elements = graph.evaluate(state.value);
  if (failed(elements))
    refuse("a constant operand could not be evaluated");
  Tensor result = graph.fromElements(
      reinterpretElements(*elements, graph.getType(state.type, state.shape)));
  state.contents = result.getState().contents;
  state.value = result.getState().value;
}

/// Each element, if the tensor has contents and is of a moderate, static size.
static std::optional<Shape> expandContents(const Tensor &tensor) {
  std::optional<Dim> splat = getSplat(tensor);
  if (!splat)
    return tensor.getState().contents;
  std::optional<int64_t> count = getStaticCount(tensor.shape());
  if (!count || *count > kMaxEvaluatedElements)
    return std::nullopt;
  return Shape(*count, *splat);
}

/// The elements of a constant, converted to `type`.
static std::optional<SmallVector<int64_t>> getConstants(const Tensor &tensor,
                                                        DType type) {
  if (tensor.type() == DType::String)
    return std::nullopt;
  evaluateInPlace(tensor);
  SmallVector<int64_t> elements;
  if (std::optional<Shape> contents = expandContents(tensor);
      contents && areConstant(*contents))
    elements =
        llvm::map_to_vector(*contents, std::mem_fn(&Dim::getConstantTerm));
  else if (ElementsAttr literal = findLiteral(tensor))
    elements = decodeElements(literal);
  else
    return std::nullopt;
  for (int64_t &element : elements) {
    std::optional<int64_t> converted =
        convertElement(tensor.builder(), element, tensor.type(), type);
    if (!converted)
      return std::nullopt;
    element = *converted;
  }
  return elements;
}

std::optional<SmallVector<int64_t>> Tensor::constantInts() const {
  return getConstants(*this, DType::I64);
}

std::optional<SmallVector<double>> Tensor::constantFloats() const {
  std::optional<SmallVector<int64_t>> bits = getConstants(*this, DType::F64);
  if (!bits)
    return std::nullopt;
  return llvm::map_to_vector(
      *bits, [](int64_t element) { return std::bit_cast<double>(element); });
}

Shape onnx_lite::readElements(const Tensor &tensor) {
  GraphBuilder::State &graph = getBuilderState(tensor);
  Value value = tensor.value();
  OpBuilder::InsertionGuard guard(graph.ops);
  graph.ops.setInsertionPointToEnd(value.getParentBlock());
  Type index = graph.ops.getIndexType();
  Shape elements;
  forEachPosition(tensor.shape(), [&](ArrayRef<int64_t> position) {
    Value element = graph.create<tensor::ExtractOp>(
        value, llvm::map_to_vector(position, [&](int64_t offset) {
          return graph.materialize(Dim(offset));
        }));
    if (tensor.type() == DType::Bool)
      elements.push_back(graph.algebra.createSymbol(
          graph.create<arith::IndexCastUIOp>(index, element), {0, 1}));
    else
      elements.push_back(graph.algebra.createSymbol(
          graph.create<arith::IndexCastOp>(index, element),
          {llvm::minIntN(getBitWidth(tensor.type())),
           llvm::maxIntN(getBitWidth(tensor.type()))}));
  });
  return elements;
}

Shape Tensor::dims() const {
  std::optional<int64_t> count = getStaticCount(shape());
  if (!count)
    refuse("an operand has the shape {0}, but its length must be known at "
           "compile time",
           shape());
  if (std::optional<SmallVector<int64_t>> values = constantInts())
    return llvm::to_vector_of<Dim>(*values);
  check(*count <= kMaxEvaluatedElements,
        "an operand of shape {0} is too long for a list of sizes", shape());
  bool isReadable =
      llvm::is_contained({DType::Bool, DType::I32, DType::I64}, type());
  if (isReadable && state->contents)
    return *expandContents(*this);
  GraphBuilder::State &graph = getBuilderState(*this);
  if (!state->elementsRead || !graph.isVisible(state->elementsRead->front()))
    state->elementsRead = readElements(isReadable ? *this : cast(DType::I64));
  return llvm::map_to_vector(*state->elementsRead, [&](const Dim &element) {
    return graph.facts.simplify(element);
  });
}

Dim Tensor::item() const {
  builder().requireEqual(size(), 1,
                         "an operand has {0} elements, but must have one");
  return withShape(*this, Shape(rank(), 1)).dims().front();
}

Tensor GraphBuilder::State::refine(const Tensor &tensor) {
  auto refineAll = [&](ArrayRef<Dim> dims) {
    return llvm::map_to_vector(
        dims, [&](const Dim &dim) { return abridge(facts.simplify(dim)); });
  };
  Shape shape = refineAll(tensor.shape());
  if (const std::optional<Shape> &contents = tensor.getState().contents)
    if (Shape refined = refineAll(*contents); refined != *contents)
      return fromContents(tensor.type(), shape, refined);
  return withShape(tensor, shape);
}
