// The builder's bookkeeping, and the constants and calls that it creates.

#include "Boxed.h"
#include "BuilderState.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Iterators.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"

using namespace mlir;
using namespace mlir::onnx_lite;

GraphBuilder::State::State(Block &entry, Location loc, Evaluator evaluate,
                           bool multipliesIntegers)
    : ops(&entry, entry.end()), loc(loc), openBlocks({&entry}),
      evaluate(std::move(evaluate)), multipliesIntegers(multipliesIntegers) {}

bool GraphBuilder::State::isVisible(Value value) const {
  return llvm::is_contained(openBlocks, value.getParentBlock());
}

bool GraphBuilder::State::isVisible(const Dim &dim) const {
  return !anyAtom(dim, [&](const IndexAtom &atom) {
    return atom.value && !isVisible(atom.value);
  });
}

Value GraphBuilder::State::materialize(const Dim &dim) {
  return algebra.materialize(ops, loc, dim);
}

SmallVector<OpFoldResult> GraphBuilder::State::materialize(ArrayRef<Dim> dims) {
  return llvm::map_to_vector(dims, [&](const Dim &dim) {
    return algebra.materializeFolded(ops, loc, dim);
  });
}

SmallVector<Value>
GraphBuilder::State::materializeDynamic(ArrayRef<Dim> shape) {
  SmallVector<Value> sizes;
  for (const Dim &size : shape)
    if (!size.isConstant())
      sizes.push_back(materialize(size));
  return sizes;
}

Value GraphBuilder::State::materializeCondition(const Dim &condition) {
  Value value = materialize(condition);
  if (auto widened = value.getDefiningOp<arith::IndexCastUIOp>())
    return widened.getIn();
  return create<arith::CmpIOp>(arith::CmpIPredicate::ne, value,
                               materialize(Dim(0)));
}

Dim GraphBuilder::State::getAlias(const Shape &key, const Dim &formula,
                                  Interval range) {
  auto [alias, isNew] = facts.aliases.try_emplace(key);
  if (isNew)
    alias->second = algebra.createSymbol(materialize(formula), range);
  return facts.simplify(alias->second);
}

Dim GraphBuilder::State::abridge(const Dim &dim) {
  return isLongerThan(dim, kMaxFormulaAtoms)
             ? getAlias({dim}, dim, dim.getRange())
             : dim;
}

void GraphBuilder::State::finish() {
  for (Operation *scaffold : llvm::reverse(scaffolds))
    scaffold->erase();
  openBlocks.front()->walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        // Sequences are built as they come, though many are then read only at
        // compile time.
        auto call = dyn_cast<CallOp>(op);
        if (isOpTriviallyDead(op) || (call && !call.getDomain() &&
                                      op->getNumResults() && op->use_empty()))
          op->erase();
      });
}

OpBuilder &GraphBuilder::ops() { return state.ops; }

/// `number` as an element of `type`. An integer type takes the nearest that it
/// has, so that infinities can stand for its ends.
static int64_t toElement(GraphBuilder &builder, double number, DType type) {
  if (std::optional<int64_t> element = convertElement(
          builder, std::bit_cast<int64_t>(number), DType::F64, type))
    return *element;
  int64_t width = getBitWidth(type);
  if (isUnsigned(type))
    return number > 0 ? static_cast<int64_t>(llvm::maxUIntN(width)) : 0;
  return number > 0 ? llvm::maxIntN(width) : llvm::minIntN(width);
}

Tensor GraphBuilder::scalar(DType type, const Operand &value) {
  if (const auto *number = std::get_if<double>(&value.value))
    return state.fromContents(type, {}, {toElement(*this, *number, type)});
  if (const auto *size = std::get_if<Dim>(&value.value))
    return withShape(fromDims(*size, type), {});
  return std::get<Tensor>(value.value).reshape({}).cast(type);
}

Tensor GraphBuilder::full(ArrayRef<Dim> shape, DType type,
                          const Operand &value) {
  return scalar(type, value).broadcastTo(shape);
}

Tensor GraphBuilder::fromBytes(DType type, ArrayRef<int64_t> shape,
                               ArrayRef<char> bytes) {
  RankedTensorType tensorType =
      state.getType(type, llvm::to_vector_of<Dim>(shape));
  check(std::ssize(bytes) == tensorType.getNumElements() *
                                 getElementBytes(tensorType.getElementType()),
        "{0} bytes do not make {1} elements of {2}", bytes.size(),
        tensorType.getNumElements(), type);
  return state.fromElements(createElements(
      tensorType,
      HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, alignof(int64_t))));
}

/// A vector of what `getElement` gives for each of `values`.
template <typename T, typename Function>
static Tensor createVector(GraphBuilder &builder, ArrayRef<T> values,
                           DType type, Function getElement) {
  if (std::ssize(values) <= kMaxKnownElements)
    return builder.getState().fromContents(
        type, {std::ssize(values)},
        llvm::to_vector_of<Dim>(llvm::map_range(values, getElement)));
  int64_t width = getElementBytes(builder.getState().getElementType(type));
  SmallVector<char> bytes(values.size() * width);
  for (auto [index, value] : llvm::enumerate(values)) {
    int64_t element = getElement(value);
    std::memcpy(&bytes[index * width], &element, width);
  }
  return builder.fromBytes(type, std::ssize(values), bytes);
}

Tensor GraphBuilder::ints(ArrayRef<int64_t> values, DType type) {
  return createVector(*this, values, type, [&](int64_t value) {
    return *convertElement(*this, value, DType::I64, type);
  });
}

Tensor GraphBuilder::floats(ArrayRef<double> values, DType type) {
  return createVector(*this, values, type, [&](double value) {
    return toElement(*this, value, type);
  });
}

Tensor GraphBuilder::fromDims(ArrayRef<Dim> values, DType type) {
  if (llvm::all_of(values, std::mem_fn(&Dim::isConstant)))
    return ints(llvm::map_to_vector(values, std::mem_fn(&Dim::getConstantTerm)),
                type);
  return state.fromContents(DType::I64, {std::ssize(values)}, Shape(values))
      .cast(type);
}

Tensor GraphBuilder::strings(ArrayRef<std::string> values) {
  SmallVector<char> bytes;
  SmallVector<int64_t> ends;
  for (const std::string &value : values) {
    llvm::append_range(bytes, value);
    ends.push_back(std::ssize(bytes));
  }
  if (bytes.empty())
    return full({std::ssize(values)}, DType::String, 0);
  return call("strings_from_bytes",
              {ints(ends), fromBytes(DType::U8, std::ssize(bytes), bytes)},
              {{DType::String, {std::ssize(values)}}})[0];
}

Tensor GraphBuilder::iota(const Dim &size) {
  state.requireValidShape(size);
  if (isSmall(size))
    return ints(llvm::to_vector(llvm::seq(size.getConstantTerm())));
  return state.wrap(state.create<IotaOp>(state.getType(DType::I64, size),
                                         state.materializeDynamic(size)),
                    {size});
}

Tensor GraphBuilder::iota(ArrayRef<Dim> shape, int64_t axis) {
  int64_t rank = std::ssize(shape);
  check(axis >= -rank && axis < rank,
        "axis {0} is out of range for the shape {1}", axis, Shape(shape));
  axis += axis < 0 ? rank : 0;
  Shape spread(rank, 1);
  spread[axis] = shape[axis];
  return withShape(iota(shape[axis]), spread);
}

Tensors GraphBuilder::call(StringRef callee, ArrayRef<Tensor> inputs,
                           ArrayRef<ResultType> results,
                           ArrayRef<NamedAttribute> parameters) {
  auto types = llvm::map_to_vector(results, [](const ResultType &result) {
    return DatumType::ofTensor(result.type, result.shape);
  });
  return getTensors(
      createCall(*this, callee, Results(Tensors(inputs)), types, parameters));
}
