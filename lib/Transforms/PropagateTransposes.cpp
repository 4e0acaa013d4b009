// Pushes transposes toward their users, so that images stay channels-last.

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_PROPAGATETRANSPOSES
#include "onnx-lite/Transforms/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

using Permutation = SmallVector<int64_t>;

namespace {
/// Visits ops in order, so a transpose that has passed one meets the next.
class Propagator {
public:
  explicit Propagator(MLIRContext *context) : rewriter(context) {}
  void visit(Operation *op);

private:
  Value transpose(Value tensor, ArrayRef<int64_t> permutation);
  bool transposesFreely(Value tensor) const;
  TransposeOp chooseLayout(ValueRange operands) const;
  Value sink(Operation *op, ArrayRef<int64_t> permutation);
  Value sinkReshape(ReshapeOp op, TransposeOp source);

  IRRewriter rewriter;
  /// The tensors that come from a convolution or a pool with no rearranging.
  /// Keeping their layout is worth transposing what they are combined with.
  DenseSet<Value> images;
  DenseSet<Value> constants;
};
} // namespace

static RankedTensorType permute(Type type, ArrayRef<int64_t> permutation) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.clone(applyPermutation(tensor.getShape(), permutation));
}

static SmallVector<Value> permuteSizes(ShapedType type, ValueRange sizes,
                                       ArrayRef<int64_t> permutation) {
  return decomposeMixedValues(
             applyPermutation(
                 getMixedValues(type.getShape(), sizes, type.getContext()),
                 permutation))
      .second;
}

/// Replaces each of `axes` by its image, and leaves the negative ones.
static Permutation mapAxes(ArrayRef<int64_t> axes, ArrayRef<int64_t> images) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return axis < 0 ? axis : images[axis]; });
}

Value Propagator::transpose(Value tensor, ArrayRef<int64_t> permutation) {
  if (auto broadcast = tensor.getDefiningOp<BroadcastOp>())
    return BroadcastOp::create(
        rewriter, broadcast.getLoc(), permute(tensor.getType(), permutation),
        broadcast.getInput(),
        mapAxes(broadcast.getDims(), invertPermutationVector(permutation)),
        permuteSizes(broadcast.getType(), broadcast.getSizes(), permutation));
  if (auto inner = tensor.getDefiningOp<TransposeOp>())
    return transpose(inner.getInput(),
                     applyPermutation(inner.getPermutation(), permutation));
  if (isIdentityPermutation(permutation))
    return tensor;
  return TransposeOp::create(rewriter, tensor.getLoc(), tensor, permutation);
}

bool Propagator::transposesFreely(Value tensor) const {
  return constants.contains(tensor) ||
         isa_and_present<BroadcastOp, TransposeOp>(tensor.getDefiningOp());
}

/// The transpose among `operands` that should pass the op, if any should.
TransposeOp Propagator::chooseLayout(ValueRange operands) const {
  TransposeOp first;
  for (Value operand : operands) {
    auto source = operand.getDefiningOp<TransposeOp>();
    if (!source || constants.contains(source.getInput()))
      continue;
    if (images.contains(source.getInput()))
      return source;
    first = first ? first : source;
  }
  bool isFree = llvm::all_of(
      operands, [&](Value operand) { return transposesFreely(operand); });
  return isFree ? first : nullptr;
}

/// What `op` computes, before a transpose by `permutation`.
Value Propagator::sink(Operation *op, ArrayRef<int64_t> permutation) {
  Permutation inverse = invertPermutationVector(permutation);
  Location loc = op->getLoc();
  RankedTensorType type = permute(op->getResult(0).getType(), inverse);
  auto untranspose = [&](Value tensor) { return transpose(tensor, inverse); };
  auto reorder = [&](ArrayRef<OpFoldResult> list) {
    return applyPermutation(list, inverse);
  };
  auto inputs = llvm::map_to_vector(isa<PadOp, SliceOp>(op)
                                        ? op->getOperands().take_front()
                                        : op->getOperands(),
                                    untranspose);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](SliceOp slice) {
        return SliceOp::create(
            rewriter, loc, inputs[0], reorder(slice.getMixedOffsets()),
            reorder(slice.getMixedSizes()), reorder(slice.getMixedStrides()));
      })
      .Case([&](PadOp pad) {
        return PadOp::create(rewriter, loc, type, inputs[0], pad.getValue(),
                             reorder(pad.getMixedLow()),
                             reorder(pad.getMixedHigh()));
      })
      .Case([&](ConcatOp concat) {
        return ConcatOp::create(rewriter, loc, type, inputs,
                                permutation[concat.getAxis()]);
      })
      .Case([&](ReduceOp reduce) {
        Permutation axes = mapAxes(reduce.getAxes(), permutation);
        llvm::sort(axes);
        return ReduceOp::create(rewriter, loc, type, reduce.getCombiner(),
                                inputs[0], axes);
      })
      .Case([&](GatherOp gather) {
        SmallVector<Value> byAxis;
        const Value *next = inputs.begin() + 1;
        for (int64_t dim : gather.getDims())
          byAxis.push_back(dim < 0 ? *next++ : Value());
        byAxis = applyPermutation(byAxis, inverse);
        llvm::erase(byAxis, Value());
        return GatherOp::create(
            rewriter, loc, type, inputs[0], byAxis,
            applyPermutation(mapAxes(gather.getDims(), permutation), inverse));
      })
      .Default([&](Operation *) {
        return clone(rewriter, op, type, inputs)->getResult(0);
      });
}

namespace {
/// Axes on the two sides of a reshape that hold the same elements.
struct AxisGroup {
  Permutation from, to;
  /// The position in memory of its innermost axis.
  int64_t place = 0;
};
} // namespace

/// The finest grouping. It is empty if run-time sizes leave that in doubt.
static SmallVector<AxisGroup> groupAxes(ShapedType from, ShapedType to) {
  // With at most one open size on each side, equal products make them equal.
  // It counts as more than any static sizes can multiply to.
  using Product = unsigned __int128;
  constexpr Product kOpenSize = Product{1} << 64;
  if (from.getNumDynamicDims() > 1 ||
      from.getNumDynamicDims() != to.getNumDynamicDims())
    return {};
  auto getSize = [](ShapedType type, int64_t axis) -> Product {
    if (axis == type.getRank())
      return 0;
    return type.isDynamicDim(axis) ? kOpenSize : type.getDimSize(axis);
  };
  SmallVector<AxisGroup> groups;
  for (int64_t i = 0, j = 0; i < from.getRank() || j < to.getRank();) {
    AxisGroup &group = groups.emplace_back();
    if (getSize(from, i) == 1)
      group.from.push_back(i++);
    if (getSize(to, j) == 1)
      group.to.push_back(j++);
    Product left = 1, right = 1;
    while (left != right || (group.from.empty() && group.to.empty())) {
      if (left <= right)
        left *= getSize(from, group.from.emplace_back(i++));
      else
        right *= getSize(to, group.to.emplace_back(j++));
      if (left == 0 || right == 0)
        return {};
    }
  }
  return groups;
}

/// Reshapes with the groups in the order that they have in memory.
Value Propagator::sinkReshape(ReshapeOp op, TransposeOp source) {
  ArrayRef<int64_t> permutation = source.getPermutation();
  SmallVector<AxisGroup> groups = groupAxes(source.getType(), op.getType());
  // A new axis of size 1 stays behind its neighbour.
  int64_t place = -1;
  for (AxisGroup &group : groups)
    place = group.place =
        group.from.empty()
            ? place
            : *llvm::max_element(mapAxes(group.from, permutation));
  llvm::sort(groups, [](const AxisGroup &lhs, const AxisGroup &rhs) {
    return std::tie(lhs.place, lhs.to) < std::tie(rhs.place, rhs.to);
  });
  Permutation from, to;
  for (const AxisGroup &group : groups) {
    from.append(group.from);
    to.append(group.to);
  }
  if (isIdentityPermutation(to))
    return {};
  Value reshaped =
      ReshapeOp::create(rewriter, op.getLoc(), permute(op.getType(), to),
                        transpose(source, from), op.getSizes());
  images.insert(reshaped);
  return transpose(reshaped, invertPermutationVector(to));
}

void Propagator::visit(Operation *op) {
  if (!isa<OnnxLiteDialect>(op->getDialect()) || !isPure(op))
    return;
  Value result = op->getResult(0), replacement;
  if (llvm::all_of(op->getOperands(), [&](Value operand) {
        return constants.contains(operand);
      })) {
    constants.insert(result);
    return;
  }
  rewriter.setInsertionPoint(op);
  auto source = op->getOperand(0).getDefiningOp<TransposeOp>();
  bool isImage = source && images.contains(source.getInput());
  auto sinkPast = [&](TransposeOp layout) {
    Value sunk = sink(op, layout.getPermutation());
    if (images.contains(layout.getInput()))
      images.insert(sunk);
    return transpose(sunk, layout.getPermutation());
  };

  if (auto outer = dyn_cast<TransposeOp>(op)) {
    if (source || outer.getInput().getDefiningOp<BroadcastOp>())
      replacement = transpose(outer.getInput(), outer.getPermutation());
  } else if (auto broadcast = dyn_cast<BroadcastOp>(op); broadcast && source) {
    replacement = BroadcastOp::create(
        rewriter, op->getLoc(), result.getType(), source.getInput(),
        applyPermutation(broadcast.getDims(),
                         invertPermutationVector(source.getPermutation())),
        broadcast.getSizes());
  } else if (op->hasTrait<OpTrait::Elementwise>() || isa<ConcatOp>(op)) {
    if (TransposeOp layout = chooseLayout(op->getOperands());
        layout && (!isa<ConcatOp>(op) || images.contains(layout.getInput())))
      replacement = sinkPast(layout);
  } else if (auto reshape = dyn_cast<ReshapeOp>(op); reshape && isImage) {
    replacement = sinkReshape(reshape, source);
  } else if (isa<GatherOp, PadOp, ReduceOp, SliceOp>(op) && isImage &&
             source.getType().getRank() ==
                 cast<ShapedType>(result.getType()).getRank()) {
    replacement = sinkPast(source);
  }
  if (replacement)
    result.replaceAllUsesWith(replacement);
  else if (isa<ConvOp, PoolOp>(op) ||
           (op->hasTrait<OpTrait::Elementwise>() &&
            llvm::any_of(op->getOperands(),
                         [&](Value input) { return images.contains(input); })))
    images.insert(result);
}

namespace {
struct PropagateTransposesPass
    : onnx_lite::impl::PropagateTransposesBase<PropagateTransposesPass> {
  void runOnOperation() override {
    Propagator propagator(&getContext());
    getOperation().walk([&](Operation *op) { propagator.visit(op); });
    eraseDeadOps(getOperation());
  }
};
} // namespace
