// Conditions on sizes and elements: proved, refuted, or checked at run time.

#include "BuilderState.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Dim onnx_lite::isLess(const Dim &lhs, const Dim &rhs) {
  if (isAtMost(rhs, lhs))
    return 0;
  if (lhs.getRange().max < rhs.getRange().min)
    return 1;
  // The plain difference simplifies better, but the other cannot overflow.
  Dim gap = isModerate(lhs) && isModerate(rhs)
                ? rhs - lhs
                : rhs - minOf(maxOf(lhs, rhs - 1), rhs);
  return minOf(maxOf(gap, 0), 1);
}

Dim onnx_lite::isEqual(const Dim &lhs, const Dim &rhs) {
  return minOf(1 - isLess(lhs, rhs), 1 - isLess(rhs, lhs));
}

Dim onnx_lite::select(const Dim &condition, const Dim &onTrue,
                      const Dim &onFalse) {
  Dim choice = onFalse + condition * (onTrue - onFalse);
  // The difference hides that a choice between sizes is a size.
  return isAtMost(0, onTrue) && isAtMost(0, onFalse) ? maxOf(choice, 0)
                                                     : choice;
}

/// Fills in a cause's `{0}` and `{1}`. A cause may quote the user's text, so it
/// is not a format string.
static std::string explain(const Twine &cause, const Dim &lhs, const Dim &rhs) {
  constexpr int64_t kMaxReadableAtoms = 8;
  std::string text = cause.str();
  for (auto [placeholder, dim] : {std::pair("{0}", &lhs), {"{1}", &rhs}}) {
    std::string name = isLongerThan(*dim, kMaxReadableAtoms) ? "?" : dim->str();
    for (size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;
         at += name.size())
      text.replace(at, std::strlen(placeholder), name);
  }
  return text;
}

void GraphBuilder::State::createAssert(Value holds, const Twine &message) {
  create<cf::AssertOp>(holds, message.str());
}

static void createCheck(GraphBuilder::State &state,
                        arith::CmpIPredicate predicate, const Dim &lhs,
                        const Dim &rhs, const Twine &cause) {
  Value left = state.materialize(lhs);
  state.createAssert(
      state.create<arith::CmpIOp>(predicate, left, state.materialize(rhs)),
      state.label + explain(cause, lhs, rhs));
}

Dim GraphBuilder::requireEqual(const Dim &lhs, const Dim &rhs,
                               const Twine &cause) {
  Facts &facts = state.facts;
  if (!facts.provesEqual(lhs, rhs)) {
    Dim left = facts.simplify(lhs), right = facts.simplify(rhs);
    if (isEqual(left, right) == 0)
      fail("{0}", explain(cause, left, right));
    createCheck(state, arith::CmpIPredicate::eq, left, right, cause);
    facts.addEqual(left, right);
  }
  Dim right = facts.simplify(rhs);
  return right.isConstant() ? right : facts.simplify(lhs);
}

void GraphBuilder::requireAtMost(const Dim &lhs, const Dim &rhs,
                                 const Twine &cause) {
  Facts &facts = state.facts;
  if (facts.provesAtMost(lhs, rhs))
    return;
  Dim low = facts.simplify(lhs), high = facts.simplify(rhs);
  if (isLess(high, low) == 1)
    fail("{0}", explain(cause, low, high));
  createCheck(state, arith::CmpIPredicate::sle, low, high, cause);
  facts.addAtMost(low, high);
}

void GraphBuilder::require(const Tensor &condition, const Twine &cause) {
  check(condition.type() == DType::Bool, "a condition has the type {0}",
        condition.type());
  if (const std::optional<Shape> &contents = condition.getState().contents) {
    for (const Dim &holds : *contents)
      requireEqual(maxOf(holds, isEqual(condition.size(), 0)), 1, cause);
    return;
  }
  Tensor all = getStaticCount(condition.shape()) == 1
                   ? condition
                   : condition.cast(DType::I32)
                         .reduce(Combiner::Min,
                                 llvm::to_vector(llvm::seq(condition.rank())));
  requireAtMost(1, readElements(all).front(), cause);
}

Dim GraphBuilder::requireSize(const Dim &value, const Twine &cause) {
  Dim size = state.facts.simplify(value);
  requireAtMost(0, size, explain(cause, size, 0));
  if (!hasSignedSymbol(size))
    return maxOf(size, 0);
  requireAtMost(size, Interval::ofSize().max, "a size is too large");
  // Whatever the formula, it is now a size like those of the model's inputs.
  Interval range = size.getRange();
  range = {std::max<int64_t>(range.min, 0),
           std::min(range.max, Interval::ofSize().max)};
  // The size may leave a loop that never ran, and so never checked it.
  bool isChecked = state.openBlocks.size() == 1;
  return state.getAlias(
      {size}, isChecked ? size : minOf(maxOf(size, range.min), range.max),
      range);
}

void GraphBuilder::State::requireValidShape(ArrayRef<Dim> shape) {
  for (const Dim &size : shape)
    builder.requireAtMost(0, size, "the size {1} is negative");
}

Tensor GraphBuilder::requireShape(const Tensor &tensor, ArrayRef<Dim> shape,
                                  const Twine &what) {
  if (ArrayRef(tensor.shape()) == shape)
    return tensor;
  std::string cause = llvm::formatv("{0} has the shape {1}, but must have {2}",
                                    what, tensor.shape(), Shape(shape));
  check(tensor.rank() == std::ssize(shape), "{0}", cause);
  Shape agreed;
  for (auto [actual, expected] : llvm::zip_equal(tensor.shape(), shape))
    agreed.push_back(requireEqual(expected, actual, cause));
  return withShape(tensor, agreed);
}

Dim GraphBuilder::readSize(const Tensor &tensor) {
  return requireSize(tensor.item(), "a size must not be negative");
}
