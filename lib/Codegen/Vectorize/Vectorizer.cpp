// Computes vectors of a stage's tensors at symbolic indices.

#include "Vectorize/Vectorizer.h"

#include "Vectorize/Branches.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// What `reader` gives at a point of a tensor of `type`, which `key` stands
/// for.
Value Vectorizer::remember(Value key, Type type, Point point,
                           PointReader reader) {
  // Any other index into a dimension of size 1 belongs to an excluded lane.
  for (auto [index, size] :
       llvm::zip_equal(point.indices, cast<ShapedType>(type).getShape()))
    if (size == 1)
      index = 0;

  // A scalar is good for any tail, and so is shared by the vectors of a row.
  const Lanes &lanes = point.lanes;
  bool isUniform = llvm::none_of(point.indices, isVarying);
  auto kind = std::tuple(key, isUniform ? Value() : lanes.tail, lanes.mask,
                         lanes.condition);
  Value value = computed[kind][point.indices];
  if (!value || !isVisible(value, builder)) {
    value = reader(point);
    computed[kind][point.indices] = value;
  }
  return value;
}

Value Vectorizer::read(Value tensor, Point point) {
  if (Value value = carried.lookup(tensor))
    return value;
  return remember(tensor, tensor.getType(), std::move(point),
                  [&](const Point &at) {
                    return isLeaf(tensor) ? readLeaf(tensor, at)
                                          : compute(tensor.getDefiningOp(), at);
                  });
}

Value Vectorizer::readInput(OpOperand *input, const Point &loops) {
  auto op = cast<linalg::GenericOp>(input->getOwner());
  Point point{applyMap(op.getMatchingIndexingMap(input), loops.indices),
              loops.lanes};
  if (op != redirected || input->getOperandNumber() % 2 == 0)
    return read(input->get(), std::move(point));
  return remember(op.getMatchingBlockArgument(input), input->get().getType(),
                  std::move(point), readRight);
}

void Vectorizer::withRightOperand(linalg::GenericOp op, PointReader reader,
                                  function_ref<void()> body) {
  llvm::SaveAndRestore outerOp(redirected, op.getOperation());
  llvm::SaveAndRestore outerReader(readRight, reader);
  body();
}

Value Vectorizer::readScalar(Value scalar) {
  auto extract = scalar.getDefiningOp<tensor::ExtractOp>();
  if (!extract)
    return scalar;
  return read(extract.getTensor(),
              {shapes.parse(getAsOpFoldResult(extract.getIndices()))});
}

Value Vectorizer::getInitial(linalg::GenericOp op) {
  return read(op.getOutputs()[0], {Indices(op.getNumParallelLoops())});
}

std::optional<bool> Vectorizer::isInside(const IndexExpr &index,
                                         const IndexExpr &size) const {
  for (const auto &[run, inside] : tested)
    if (run.size == size && isAtMost(run.first, index) &&
        isAtMost(index, run.last))
      return inside;
  return std::nullopt;
}

/// Masks take many instructions to make, and only a row's ends need them.
Value Vectorizer::readPaddedRow(tensor::PadOp op, const Point &point) {
  if (point.indices.empty() || !isLeaf(op.getSource()))
    return readPadded(op, point);
  IndexExpr index =
      point.indices.back() - shapes.algebra.parse(op.getMixedLowPad().back());
  IndexExpr size = shapes.of(op.getSource()).back();
  if (size.isConstant() || size == shapes.of(op).back() ||
      getLaneStride(index, point.lanes) != IndexExpr(1) ||
      isInside(index, size).has_value())
    return readPadded(op, point);
  Type type = point.lanes.getType(getElementTypeOrSelf(op));
  IndexExpr first = index - point.lanes.getOffset();
  Value isWhole = restrictLanes(builder, shapes.algebra, {}, first,
                                maxOf(size - point.lanes.width + 1, 0))
                      .condition;
  if (!isWhole)
    return readPadded(op, point);
  return createChoice(
      builder, isWhole, type,
      [&] {
        llvm::SaveAndRestore outer(tested);
        tested.push_back({{index, index, size}, true});
        return readPadded(op, point);
      },
      [&] { return readPadded(op, point); });
}

Value Vectorizer::readPadded(tensor::PadOp op, const Point &point) {
  Point inner = point;
  Value padding = readScalar(op.getConstantPaddingValue());
  for (auto [index, low, high, size] : llvm::zip_equal(
           inner.indices, shapes.parse(op.getMixedLowPad()),
           shapes.parse(op.getMixedHighPad()), shapes.of(op.getSource()))) {
    if (low == 0 && high == 0)
      continue;
    index = index - low;
    std::optional<bool> known = isInside(index, size);
    if (size == 0 || isAtMost(index, -1) || isAtMost(size, index) ||
        known == false)
      return padding;
    // A usual window's border stays within the pages that hold the tensor.
    constexpr int64_t kNarrowBorder = 4;
    inner.lanes.mayStray |=
        !isAtMost(low, kNarrowBorder) || !isAtMost(high, kNarrowBorder);
    if (!known)
      inner.lanes =
          restrictLanes(builder, shapes.algebra, inner.lanes, index, size);
  }
  Value value = read(op.getSource(), inner);
  if (inner.lanes.mask == point.lanes.mask &&
      inner.lanes.condition == point.lanes.condition)
    return value;
  bool isZero = matchPattern(padding, m_PosZeroFloat()) ||
                matchPattern(padding, m_Zero());
  if (isZero && value.getDefiningOp<vector::MaskedLoadOp>() &&
      isLeaf(skipReshapes(op.getSource())))
    return value;

  Value inside =
      inner.lanes.mask ? inner.lanes.getActive(builder) : inner.lanes.condition;
  Type type = inner.lanes.mask ? inner.lanes.getType(padding.getType())
                               : value.getType();
  return arith::SelectOp::create(builder, inside, spread(builder, value, type),
                                 spread(builder, padding, type));
}

void Vectorizer::branchOnPadding(const IndexRun &run,
                                 SmallVector<Value> &values,
                                 function_ref<void()> body) {
  Value condition = restrictLanes(builder, shapes.algebra, {}, run.first,
                                  maxOf(run.size - (run.last - run.first), 0))
                        .condition;
  if (!condition)
    return body();
  SmallVector<Value> before = values;
  values = createBranch(builder, condition, ValueRange(before).getTypes(),
                        [&](bool inside) {
                          // What a branch finds for padding holds only within
                          // it.
                          llvm::SaveAndRestore outerTested(tested);
                          llvm::SaveAndRestore outerComputed(computed);
                          if (inside || run.first == run.last)
                            tested.emplace_back(run, inside);
                          values = before;
                          body();
                          return values;
                        });
}

/// The position of a slice's element in the tensor that it is a slice of.
static Indices getPositionInWhole(Shapes &shapes,
                                  OffsetSizeAndStrideOpInterface slice,
                                  Indices indices) {
  for (auto [index, offset, stride] :
       llvm::zip_equal(indices, shapes.parse(slice.getMixedOffsets()),
                       shapes.parse(slice.getMixedStrides())))
    index = offset + index * stride;
  return indices;
}

static Indices reshapeIndices(Shapes &shapes, ArrayRef<IndexExpr> indices,
                              Value from, Value to) {
  Shape source = shapes.of(from), target = shapes.of(to);
  // Dimensions that both share keep their indices, which a division by a
  // symbolic size could not give back.
  size_t front = 0, back = 0, most = std::min(source.size(), target.size());
  while (front < most && source[front] == target[front])
    ++front;
  while (front + back < most &&
         source.rbegin()[static_cast<ptrdiff_t>(back)] ==
             target.rbegin()[static_cast<ptrdiff_t>(back)])
    ++back;
  auto middle = [&](ArrayRef<IndexExpr> list) {
    return list.drop_front(front).drop_back(back);
  };
  Indices result(indices.take_front(front));
  result.append(
      delinearize(linearize(middle(indices), middle(source)), middle(target)));
  llvm::append_range(result, indices.take_back(back));
  return result;
}

Value Vectorizer::compute(Operation *op, const Point &point) {
  Value result = op->getResult(0);
  Type element = getElementTypeOrSelf(result);
  if (DenseElementsAttr elements; matchPattern(result, m_Constant(&elements))) {
    // An unrolled reduction reads its table at constant indices. Only a trace,
    // which does not unroll, has others.
    std::optional<int64_t> position =
        elements.isSplat()
            ? 0
            : linearize(point.indices, shapes.of(result)).getConstant();
    if (!position)
      return readLeaf(result, point);
    return arith::ConstantOp::create(
        builder, cast<TypedAttr>(elements.getValues<Attribute>()[*position]));
  }
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](tensor::EmptyOp) {
        return arith::ConstantOp::create(builder, builder.getZeroAttr(element));
      })
      .Case([&](linalg::FillOp fill) { return readScalar(fill.value()); })
      .Case([&](tensor::PadOp pad) { return readPaddedRow(pad, point); })
      .Case([&](tensor::ExtractSliceOp slice) {
        return read(
            slice.getSource(),
            {getPositionInWhole(shapes, slice, point.indices), point.lanes});
      })
      .Case([&](ReshapeOp reshape) {
        Value input = reshape.getInput();
        return read(input,
                    {reshapeIndices(shapes, point.indices, result, input),
                     point.lanes});
      })
      .Case([&](linalg::GenericOp generic) {
        if (!asReduction(generic))
          return step(generic, point, Value());
        Shape sizes = shapes.ofReduction(generic);
        Value sum = getInitial(generic);
        for (int64_t i = 0; i < product(sizes).getConstantTerm(); ++i) {
          Point loops = point;
          loops.indices.append(delinearize(i, sizes));
          sum = step(generic, loops, sum);
        }
        return sum;
      });
}

Value Vectorizer::createElementwise(Operation &op,
                                    SmallVector<Value> operands) {
  Type type = op.getResult(0).getType();
  auto *vector = llvm::find_if(
      operands, [](Value value) { return isa<VectorType>(value.getType()); });
  if (vector != operands.end()) {
    auto shaped = cast<VectorType>(vector->getType());
    type = shaped.clone(type);
    for (Value &operand :
         MutableArrayRef(operands).drop_front(isa<arith::SelectOp>(op) ? 1 : 0))
      operand =
          spread(builder, operand, shaped.clone(getElementTypeOrSelf(operand)));

    if (allowFma && isa<arith::AddFOp>(op) &&
        !matchPattern(operands[0], m_NegZeroFloat()))
      for (int side : {1, 0})
        if (auto product = operands[side].getDefiningOp<arith::MulFOp>())
          return vector::FMAOp::create(builder, product.getLhs(),
                                       product.getRhs(), operands[1 - side]);
  }

  Operation *copy = op.clone();
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  // ONNX does not order the two zeros, and on x86 that costs half of a maximum.
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(op))
    copy->setAttr(
        arith::MaximumFOp::getFastMathAttrName(),
        builder.getAttr<arith::FastMathFlagsAttr>(arith::FastMathFlags::nsz));
  // What precedes the sum may yet be expanded to end in a product.
  if (auto sum = dyn_cast<arith::AddFOp>(copy); sum && allowFma)
    sum.setFastmath(arith::FastMathFlags::contract);
  SmallVector<Value> folded;
  builder.insert(copy);
  if (failed(builder.tryFold(copy, folded)) || folded.empty())
    return copy->getResult(0);
  copy->erase();
  return folded.front();
}

Value Vectorizer::step(linalg::GenericOp op, const Point &loops,
                       Value accumulator) {
  IndexAlgebra &algebra = shapes.algebra;
  Block *body = op.getBody();
  DenseMap<Value, Value> values{{body->getArguments().back(), accumulator}};
  // Indices stay symbolic, so that a gather along an outer axis is seen to
  // read contiguous vectors.
  DenseMap<Value, IndexExpr> indices;

  auto getValue = [&](Value value) -> Value {
    if (auto index = indices.find(value); index != indices.end())
      return algebra.materialize(builder, builder.getLoc(), index->second);
    Value mapped = values.lookup(value);
    return mapped ? mapped : readScalar(value);
  };
  auto getIndex = [&](Value value) {
    auto index = indices.find(value);
    return index != indices.end() ? index->second
                                  : algebra.parse(getValue(value));
  };

  for (OpOperand *input : op.getDpsInputOperands())
    if (op.payloadUsesValueFromOperand(input))
      values[op.getMatchingBlockArgument(input)] = readInput(input, loops);

  for (Operation &inner : body->without_terminator()) {
    Value result = inner.getResult(0);
    if (auto index = dyn_cast<linalg::IndexOp>(inner)) {
      indices[result] = loops.indices[index.getDim()];
    } else if (isa<tensor::DimOp>(inner)) {
      indices[result] = algebra.parse(result);
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(inner)) {
      Value value =
          read(extract.getTensor(),
               {llvm::map_to_vector<4>(extract.getIndices(), getIndex),
                loops.lanes});
      values[result] = value;
    } else if (result.getType().isIndex() &&
               isa<arith::MinSIOp, arith::MaxSIOp>(inner)) {
      IndexExpr lhs = getIndex(inner.getOperand(0));
      IndexExpr rhs = getIndex(inner.getOperand(1));
      indices[result] = (isa<arith::MinSIOp>(inner) ? minOf : maxOf)(lhs, rhs);
    } else {
      Value value = createElementwise(
          inner, llvm::map_to_vector(inner.getOperands(), getValue));
      values[result] = value;
    }
  }
  return getValue(body->getTerminator()->getOperand(0));
}

Value Vectorizer::readAnchor(const Stage &stage, const Point &point) {
  Operation *op = stage.anchor.getDefiningOp();
  return op == stage.result ? compute(op, point) : read(stage.anchor, point);
}

/// Where in the result of `op` the element of its operand `from` goes.
Point Vectorizer::advance(Operation *op, Value from, Point point) {
  Value result = op->getResult(0);
  auto restrictTo = [&](const IndexExpr &index, const IndexExpr &size) {
    point.lanes =
        restrictLanes(builder, shapes.algebra, point.lanes, index, size);
  };
  TypeSwitch<Operation *>(op)
      .Case([&](linalg::GenericOp generic) {
        OpOperand &operand = *llvm::find_if(
            op->getOpOperands(), [&](OpOperand &use) { return use.is(from); });
        point.indices = applyMap(inverseAndBroadcastProjectedPermutation(
                                     generic.getMatchingIndexingMap(&operand)),
                                 point.indices);
      })
      .Case([&](ReshapeOp) {
        point.indices = reshapeIndices(shapes, point.indices, from, result);
      })
      .Case([&](tensor::ExtractSliceOp) {
        for (auto [index, size, whole] :
             llvm::zip_equal(point.indices, shapes.of(result), shapes.of(from)))
          if (size != whole)
            restrictTo(index, size);
      })
      .Case([&](tensor::InsertSliceOp insert) {
        point.indices = getPositionInWhole(shapes, insert, point.indices);
      })
      .Case([&](ScatterOp scatter) {
        Point source = point;
        point.indices.clear();
        auto subscript = scatter.getIndices().begin();
        for (auto [dim, size] :
             llvm::zip_equal(scatter.getDims(), shapes.of(result))) {
          if (dim >= 0) {
            point.indices.push_back(source.indices[dim]);
            continue;
          }
          Value index = read(*subscript++, source);
          Type type = builder.getIndexType();
          if (isa<VectorType>(index.getType()))
            type = source.lanes.getType(type);
          point.indices.push_back(shapes.algebra.parse(
              builder.createOrFold<arith::IndexCastOp>(type, index)));
          restrictTo(point.indices.back(), size);
        }
      });
  return point;
}

Value Vectorizer::finish(const Stage &stage, Value value, Point &point) {
  Value last = stage.anchor;
  for (Operation *op : stage.epilogue) {
    // A view in an epilogue has the op before it as its only carried operand,
    // and the other ops keep the point.
    bool moves = isView(op) || isUpdate(op);
    if (moves)
      point = advance(op, last, point);
    carried[last] = value;
    if (!moves)
      value = compute(op, point);
    last = op->getResult(0);
  }
  carried.clear();
  return value;
}
