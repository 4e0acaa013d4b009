// NumPy's broadcasting, for sizes that may turn out to be 1 only at run time.

#include "BuilderState.h"

#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

using Kind = IndexAtom::Kind;

/// What `other` is when `size` is `value`, as far as that follows. Empty if
/// `size` never is.
static std::optional<Dim> assuming(const Dim &size, int64_t value,
                                   const Dim &other) {
  if (isEqual(size, value) == 0)
    return std::nullopt;
  if (size.getTerms().size() != 1)
    return other;
  const Dim::Term &term = size.getTerms().front();
  std::optional<Dim> exact =
      Dim(value - size.getConstantTerm()).divideExactly(term.coefficient);
  if (!exact)
    return std::nullopt;
  value = exact->getConstantTerm();
  if (term.factors.size() > 1 && value != 1)
    return other;

  std::optional<Dim> result = other;
  for (const IndexAtom *atom : term.factors) {
    if (term.factors.size() > 1 && atom->range.min < 0)
      return other;
    result = result->substitute(atom, value);
    // A clamp that is not at its bound equals what it clamps.
    if (atom->kind == Kind::Min || atom->kind == Kind::Max)
      for (auto [bound, clamped] :
           {std::tie(atom->lhs, atom->rhs), std::tie(atom->rhs, atom->lhs)})
        if (result && bound.isConstant() && bound != value)
          result = assuming(clamped, value, *result);
    if (!result)
      break;
  }
  return result;
}

/// Whether `size` can be 1 while `other` is not. `min(n, 512)` cannot, beside
/// `n`, so broadcasting them only asks that they be equal.
static bool mayStretch(const Dim &size, const Dim &other) {
  return assuming(size, 1, other).value_or(1) != 1;
}

static std::string describeMismatch(ArrayRef<Dim> lhs, StringRef relation,
                                    ArrayRef<Dim> rhs) {
  return llvm::formatv("the shape {0} does not broadcast {1} {2}", Shape(lhs),
                       relation, Shape(rhs));
}

/// Requires `size` to be 1 or `target`.
static void requireBroadcast(GraphBuilder &builder, const Dim &size,
                             const Dim &target,
                             function_ref<std::string()> getCause) {
  Facts &facts = builder.getState().facts;
  if (facts.provesBroadcast(size, target))
    return;
  if (!mayStretch(size, target)) {
    builder.requireEqual(size, target, getCause());
    return;
  }
  builder.requireAtMost(1, maxOf(isEqual(size, 1), isEqual(size, target)),
                        getCause());
  facts.addBroadcast(size, target);
}

static Dim broadcastSizes(GraphBuilder &builder, const Dim &lhs, const Dim &rhs,
                          function_ref<std::string()> getCause) {
  GraphBuilder::State &state = builder.getState();
  Dim result;
  if (state.facts.provesBroadcast(rhs, lhs)) {
    result = lhs;
  } else if (state.facts.provesBroadcast(lhs, rhs)) {
    result = rhs;
  } else if (!mayStretch(lhs, rhs)) {
    result = lhs;
  } else if (!mayStretch(rhs, lhs)) {
    result = rhs;
  } else {
    auto [first, second] = std::minmax(lhs, rhs, Dim::Order());
    result = state.getAlias(
        {first, second}, select(isEqual(first, 1), second, first),
        {0, std::max(lhs.getRange().max, rhs.getRange().max)});
    // Only the second can disagree with a result that was chosen so.
    state.facts.addBroadcast(first, result);
  }
  requireBroadcast(builder, lhs, result, getCause);
  requireBroadcast(builder, rhs, result, getCause);
  return result;
}

Shape onnx_lite::broadcastShapes(GraphBuilder &builder, ArrayRef<Dim> lhs,
                                 ArrayRef<Dim> rhs) {
  const Facts &facts = builder.getState().facts;
  Shape shape(lhs.size() < rhs.size() ? rhs : lhs);
  for (auto [size, left, right] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(lhs), llvm::reverse(rhs)))
    size = broadcastSizes(builder, facts.simplify(left), facts.simplify(right),
                          [&] { return describeMismatch(lhs, "with", rhs); });
  for (Dim &size : shape)
    size = facts.simplify(size);
  return shape;
}

Tensor Tensor::broadcastTo(ArrayRef<Dim> target) const {
  if (ArrayRef(shape()) == target)
    return *this;
  GraphBuilder::State &graph = getBuilderState(*this);
  auto getCause = [&] { return describeMismatch(shape(), "to", target); };
  int64_t added = std::ssize(target) - rank();
  if (added < 0)
    fail("{0}", getCause());
  graph.requireValidShape(target);
  Shape aligned(target.drop_front(added));
  for (auto [size, to] : llvm::zip_equal(shape(), aligned))
    requireBroadcast(builder(), graph.facts.simplify(size),
                     graph.facts.simplify(to), getCause);

  if (std::optional<Dim> splat = getSplat(*this))
    return graph.fromContents(type(), Shape(target), {*splat});
  if (state->contents && isSmall(target)) {
    Shape contents;
    forEachPosition(target, [&](ArrayRef<int64_t> position) {
      Ints source(position.drop_front(added));
      for (auto [index, size] : llvm::zip_equal(source, shape()))
        index = size == 1 ? 0 : index;
      contents.push_back(getElement(*this, source));
    });
    return graph.fromContents(type(), Shape(target), contents);
  }

  Tensor result = *this;
  for (int64_t axis : llvm::seq(rank())) {
    if (graph.facts.simplify(dim(axis)) == 1 && aligned[axis] != 1)
      aligned[axis] = 1;
    else if (!graph.facts.provesEqual(dim(axis), aligned[axis]))
      result = result.slice(axis, 0, aligned[axis], isLess(1, dim(axis)));
  }
  result = withShape(result, aligned);
  if (ArrayRef(aligned) == target)
    return result;
  return graph.wrap(graph.create<BroadcastOp>(
                        graph.getType(type(), target), result.value(),
                        llvm::to_vector(llvm::seq(added, added + rank())),
                        graph.materializeDynamic(target)),
                    Shape(target));
}
