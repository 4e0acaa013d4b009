// Sequences, optionals and tensors of varying rank, and the types of all data.

#include "Boxed.h"

#include "BuilderState.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/ProgramOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

DatumType DatumType::ofTensor(DType element, OpenShape shape) {
  int64_t rank = std::ssize(shape);
  return {.element = element, .shapes = {{rank, std::move(shape)}}};
}

DatumType DatumType::getItemType() const {
  return {.element = element, .hasAnyRank = hasAnyRank, .shapes = shapes};
}

std::string DatumType::str() const {
  std::string text = ("tensor(" + getName(element) + ")").str();
  if (isSequence)
    text = "seq(" + text + ")";
  return isOptional ? "optional(" + text + ")" : text;
}

DatumType onnx_lite::getType(const Datum &datum) {
  if (datum.boxed)
    return datum.boxed->type;
  const Shape &shape = datum.tensor.shape();
  return DatumType::ofTensor(datum.tensor.type(),
                             OpenShape(shape.begin(), shape.end()));
}

Value onnx_lite::getValue(const Datum &datum) {
  return datum.boxed ? datum.boxed->value : datum.tensor.value();
}

Tensors onnx_lite::getTensors(ArrayRef<Datum> data) {
  return llvm::map_to_vector(data, [](const Datum &datum) {
    if (datum.boxed)
      refuse("the rank of a result varies");
    return datum.tensor;
  });
}

DatumType onnx_lite::join(GraphBuilder &builder, const DatumType &lhs,
                          const DatumType &rhs, const Facts *lhsFacts,
                          const Facts *rhsFacts) {
  if (lhs.element != rhs.element || lhs.isSequence != rhs.isSequence)
    refuse("a value has the type {0} on one path and {1} on another", lhs.str(),
           rhs.str());
  DatumType result{lhs.element, lhs.isSequence,
                   lhs.isOptional || rhs.isOptional,
                   lhs.hasAnyRank || rhs.hasAnyRank};
  if (result.hasAnyRank)
    return result;

  GraphBuilder::State &state = builder.getState();
  auto joinSizes = [&](const Dim &left,
                       const Dim &right) -> std::optional<Dim> {
    for (const Dim &size : {left, right})
      if (state.isVisible(size) &&
          (lhsFacts ? *lhsFacts : state.facts).provesEqual(size, left) &&
          (rhsFacts ? *rhsFacts : state.facts).provesEqual(size, right))
        return size;
    return std::nullopt;
  };
  result.shapes = lhs.shapes;
  result.shapes.insert(rhs.shapes.begin(), rhs.shapes.end());
  for (auto &[rank, shape] : result.shapes) {
    auto other = rhs.shapes.find(rank);
    for (auto [size, right] : llvm::zip_equal(
             shape, other == rhs.shapes.end() ? shape : other->second))
      size = size && right ? joinSizes(*size, *right) : std::nullopt;
  }
  return result;
}

Type onnx_lite::getDialectType(GraphBuilder &builder, const DatumType &type) {
  GraphBuilder::State &state = builder.getState();
  if (type.isRankedTensor()) {
    Shape least;
    SmallVector<int64_t> sizes;
    for (const std::optional<Dim> &size : type.shapes.begin()->second) {
      least.push_back(size.value_or(0));
      sizes.push_back(size ? size->getStaticSize() : ShapedType::kDynamic);
    }
    return state.getType(type.element, least).clone(sizes);
  }
  Type result = UnrankedTensorType::get(state.getElementType(type.element));
  if (type.isSequence)
    result = builder.ops().getType<SequenceType>(cast<TensorType>(result));
  return type.isOptional ? builder.ops().getType<OptionalType>(result) : result;
}

static CallOp createCallOp(GraphBuilder &builder, StringRef callee,
                           ValueRange inputs, TypeRange results,
                           DictionaryAttr parameters = {},
                           StringAttr domain = {}) {
  return builder.getState().create<CallOp>(results, callee, inputs, domain,
                                           parameters, /*onnx_types=*/nullptr);
}

Value onnx_lite::upcast(GraphBuilder &builder, const Datum &datum, Type type) {
  Value value = getValue(datum);
  if (value.getType() == type)
    return value;
  if (datum.tensor && isa<RankedTensorType>(type))
    return builder.getState().create<tensor::CastOp>(type, value);
  return createCallOp(builder, "identity", value, type).getResult(0);
}

Datum onnx_lite::adopt(GraphBuilder &builder, Value value,
                       const DatumType &type) {
  if (type.isRankedTensor())
    return builder.getState().adopt(value, type.shapes.begin()->second);
  return std::make_shared<const Boxed>(Boxed{type, value});
}

Results onnx_lite::createCall(GraphBuilder &builder, StringRef callee,
                              ArrayRef<Datum> inputs,
                              ArrayRef<DatumType> results,
                              ArrayRef<NamedAttribute> parameters,
                              std::optional<StringRef> domain) {
  OpBuilder &ops = builder.ops();
  auto types = llvm::map_to_vector(results, [&](const DatumType &type) {
    return getDialectType(builder, type);
  });
  CallOp call = createCallOp(
      builder, callee, llvm::map_to_vector(inputs, getValue), types,
      parameters.empty() ? nullptr : ops.getDictionaryAttr(parameters),
      domain ? ops.getStringAttr(*domain) : nullptr);
  Results data;
  for (auto [value, type] : llvm::zip_equal(call.getResults(), results))
    data.push_back(adopt(builder, value, type));
  return data;
}

Datum onnx_lite::narrow(GraphBuilder &builder, const Datum &datum,
                        const DatumType &type) {
  return createCall(builder, "identity", datum, type)[0];
}

Datum onnx_lite::withItems(const Datum &boxed, Results items) {
  if (std::ssize(items) > kMaxKnownItems)
    return boxed;
  return std::make_shared<const Boxed>(
      Boxed{boxed.boxed->type, boxed.boxed->value, std::move(items)});
}

Datum onnx_lite::createNone(GraphBuilder &builder, DatumType type) {
  type.isOptional = true;
  return withItems(createCall(builder, "optional_none", {}, type)[0], {});
}

Datum onnx_lite::unwrapOptional(GraphBuilder &builder, const Datum &datum) {
  DatumType type = getType(datum);
  if (!std::exchange(type.isOptional, false))
    return datum;
  if (const std::optional<Results> &items = datum.boxed->items) {
    check(!items->empty(), "the optional is empty");
    return items->front();
  }
  return narrow(builder, datum, type);
}
