// Decides which tensors are stored, and which are computed where they are read.

#include "Analysis/Shapes.h"
#include "Analysis/Stage.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Target/Cpu.h"

#include <set>

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_FUSESTAGES
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// Bounds a stage's code, which a tile repeats, and the vectorizer's recursion.
static constexpr int64_t kMaxDepth = 96;
/// A gather repays transposing its source if it reads this fraction of it. A
/// scattered vector costs about so many contiguous ones.
static constexpr int64_t kGatheredFraction = 8;
/// Enough elementwise steps for an interpolation to weigh what it has gathered.
static constexpr int kMaxStepsAfterGather = 10;

/// The kernel op that makes `use`, directly or from inside its region.
static Operation *getReader(OpOperand &use) {
  Operation *owner = use.getOwner();
  if (isKernelOp(owner->getParentOp()))
    return owner->getParentOp();
  return isKernelOp(owner) ? owner : nullptr;
}

namespace {
/// How a computed tensor is read by the stages that compute it.
struct Reading {
  /// The nearest op downstream that changes the indices or is stored; null if
  /// there are several. With one, no element is computed twice.
  Operation *frame = nullptr;
  /// Whether a reader visits elements more than once.
  bool isRepeated = false;
  /// Whether it leads to something that is not a constant.
  bool feedsVariable = false;
  int64_t depth = 0;
};

class Fuser {
public:
  explicit Fuser(func::FuncOp function)
      : shapes(function), isConstant(function) {}

  void growEpilogue(linalg::GenericOp root);
  void place(Operation *op);

private:
  bool canCarry(Operation *op, const DenseSet<Value> &carried);
  bool keepsVectorsWhole(ReshapeOp op);
  bool onlySplits(ReshapeOp op);
  bool keepsMatrices(ReshapeOp op);
  bool repeats(OpOperand &use);
  bool gathersRows(OpOperand &use);
  bool isExpansion(Operation *op);
  bool mustStore(Operation *op, const Reading &reading);

  Shapes shapes;
  Constness isConstant;
  /// The stored op, for each op that lies between it and a reduction.
  DenseMap<Operation *, Operation *> epilogues;
  DenseMap<Operation *, Reading> readings;
};
} // namespace

/// Whether `map` indexes by the leading loops in order, unit dimensions aside.
static bool isIdentityAccess(AffineMap map, ShapedType operand,
                             ShapedType result) {
  return operand.getShape() == result.getShape() &&
         llvm::all_of(llvm::enumerate(map.getResults()), [&](auto entry) {
           return operand.getDimSize(entry.index()) == 1 ||
                  entry.value() ==
                      getAffineDimExpr(entry.index(), map.getContext());
         });
}

bool Fuser::keepsVectorsWhole(ReshapeOp op) {
  auto getInnermost = [&](Value tensor) {
    Shape shape = shapes.of(tensor);
    for (const IndexExpr &size : llvm::reverse(shape))
      if (size != 1)
        return size;
    return IndexExpr(1);
  };
  IndexExpr from = getInnermost(op.getInput()), to = getInnermost(op);
  return to.divideExactly(from) || (from.divideExactly(to) && to.isConstant() &&
                                    to.divideExactly(Cpu::kMaxLanes));
}

bool Fuser::onlySplits(ReshapeOp op) {
  Shape pieces = shapes.of(op);
  const IndexExpr *piece = pieces.begin();
  return llvm::all_of(shapes.of(op.getInput()), [&](const IndexExpr &size) {
    IndexExpr covered = 1;
    while (covered != size && piece != pieces.end())
      covered *= *piece++;
    return covered == size;
  });
}

/// Whether `op` only regroups a batch of matrices, as when attention heads
/// share their keys.
bool Fuser::keepsMatrices(ReshapeOp op) {
  Shape from = shapes.of(op.getInput()), to = shapes.of(op);
  return to.size() > 2 && from.size() > 2 && to.back() != 1 &&
         ArrayRef(from).take_back(2) == ArrayRef(to).take_back(2);
}

/// Whether `op` can be applied to a tile's sums before they leave the
/// registers.
bool Fuser::canCarry(Operation *op, const DenseSet<Value> &carried) {
  if (!isKernelOp(op) || asReduction(op) || epilogues.contains(op))
    return false;
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return keepsVectorsWhole(reshape);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return !carried.contains(insert.getDest());
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    // A crop of the outer dimensions, such as undoes Winograd's rounding up.
    return slice.hasZeroOffset() && slice.hasUnitStride() &&
           slice.getType().getRank() > 0 &&
           shapes.of(slice).back() == shapes.of(slice.getSource()).back();
  }
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return false;
  auto result = cast<ShapedType>(op->getResult(0).getType());
  SmallVector<Value> inputs = getInputs(op);
  for (Value captured : llvm::drop_begin(inputs, op->getNumOperands()))
    if (carried.contains(captured))
      return false;
  return llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
    if (!carried.contains(operand.get()))
      return true;
    AffineMap map = generic.getMatchingIndexingMap(&operand);
    if (!isView(op))
      return isIdentityAccess(map, cast<ShapedType>(operand.get().getType()),
                              result);
    // A transpose that leaves the vectors' dimension last.
    return map.isPermutation() && map.getNumResults() > 0 &&
           map.getDimPosition(map.getNumResults() - 1) + 1 == map.getNumDims();
  });
}

/// Follows the users of `root` in program order, and ends its epilogue at the
/// last op that they have all flowed into.
void Fuser::growEpilogue(linalg::GenericOp root) {
  auto isEarlier = std::mem_fn(&Operation::isBeforeInBlock);
  std::set<Operation *, decltype(isEarlier)> waiting(isEarlier);
  SmallVector<Operation *> ops;
  DenseSet<Value> carried;
  size_t length = 1;
  for (Operation *op = root;; op = waiting.extract(waiting.begin()).value()) {
    if (op != root &&
        (!canCarry(op, carried) || ops.size() == kMaxDepth ||
         isConstant(op->getResult(0)) != isConstant(root.getResult(0)) ||
         ((isView(op) || isUpdate(op)) && !waiting.empty())))
      break;
    ops.push_back(op);
    carried.insert(op->getResult(0));
    // A trailing reshape is free where it is.
    if (waiting.empty() && !isa<ReshapeOp>(op))
      length = ops.size();
    if (isUpdate(op) || getStorage(op) != Storage::None || op->use_empty() ||
        llvm::any_of(op->getUsers(), [&](Operation *user) {
          return user->getBlock() != root->getBlock();
        }))
      break;
    waiting.insert(op->user_begin(), op->user_end());
  }
  for (Operation *op : ArrayRef(ops).take_front(length))
    epilogues[op] = ops[length - 1];
}

bool Fuser::repeats(OpOperand &use) {
  if (isa<tensor::ExtractOp>(use.getOwner()))
    return true;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(use.getOwner()))
    return !slice.getStrides().empty();
  auto generic = dyn_cast<linalg::GenericOp>(use.getOwner());
  if (!generic || (generic->hasAttr(kPanelAttr) && use.getOperandNumber() == 1))
    return false;
  AffineMap map = generic.getMatchingIndexingMap(&use);
  Shape loops = shapes.of(generic.getResult(0));
  loops.append(shapes.ofReduction(generic));
  for (auto [loop, size] : llvm::enumerate(loops))
    if (size != 1 &&
        !llvm::is_contained(map.getResults(),
                            getAffineDimExpr(loop, map.getContext())))
      return true;
  return false;
}

/// Whether `use` gathers whole rows, and enough of them to repay a transpose.
bool Fuser::gathersRows(OpOperand &use) {
  auto extract = dyn_cast<tensor::ExtractOp>(use.getOwner());
  if (!extract || extract.getIndices().empty())
    return false;
  auto column = extract.getIndices().back().getDefiningOp<linalg::IndexOp>();
  auto reader = extract->getParentOfType<linalg::GenericOp>();
  return column && column.getDim() + 1 == reader.getNumLoops() &&
         kGatheredFraction * shapes.estimateBytes(reader.getResult(0)) >=
             shapes.estimateBytes(use.get());
}

/// Whether `op` is a view whose result may be far larger than what it reads.
bool Fuser::isExpansion(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || !isView(op))
    return isa<linalg::FillOp>(op);
  return llvm::all_of(generic.getDpsInputOperands(),
                      [&](OpOperand *input) { return repeats(*input); });
}

/// Whether `op`, or one of the few elementwise steps before it, gathers.
static bool gathers(Operation *op, int steps = kMaxStepsAfterGather) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  if (!generic || isView(op) || asReduction(op) || steps == 0)
    return false;
  return !generic.getBody()->getOps<tensor::ExtractOp>().empty() ||
         llvm::any_of(generic.getInputs(), [&](Value input) {
           return gathers(input.getDefiningOp(), steps - 1);
         });
}

bool Fuser::mustStore(Operation *op, const Reading &reading) {
  if (reading.depth > kMaxDepth || isUpdate(op))
    return true;
  // So that it can be folded.
  if (isConstant(op->getResult(0)) && reading.feedsVariable)
    return !isa<ReshapeOp>(op) && !isExpansion(op);
  // A gather reads whole vectors only in its own layout.
  if (llvm::any_of(op->getUsers(), changesInnermost) && gathers(op))
    return true;
  return !isView(op) && (reading.isRepeated || !reading.frame);
}

void Fuser::place(Operation *op) {
  Operation *end = epilogues.lookup(op);
  if (end == op)
    setStorage(op, Storage::Memory);
  if (end && end != op) {
    readings[op] = {.frame = end,
                    .feedsVariable = !isConstant(end->getResult(0))};
    return;
  }
  if ((op->hasAttr(kUnrollAttr) && !end) || op->hasAttr(kDecodeAttr)) {
    readings[op] = {.frame = op, .feedsVariable = true};
    return;
  }

  Reading reading;
  bool isFirst = true, escapes = false;
  for (OpOperand &use : op->getResult(0).getUses()) {
    Operation *reader = getReader(use);
    if (!reader || &use == getUpdatedOperand(reader)) {
      escapes = true;
      continue;
    }
    escapes |= changesInnermost(op) && gathersRows(use);
    // Merged dimensions would be taken apart again for every vector.
    if (auto reshape = dyn_cast<ReshapeOp>(reader))
      escapes |= getStorage(reader) != Storage::None ||
                 (!isa<linalg::FillOp>(op) && !onlySplits(reshape) &&
                  !(isExpansion(op) && keepsMatrices(reshape)));

    Reading next = readings.lookup(reader);
    if (getStorage(reader) != Storage::None)
      next = {.frame = reader};
    else if (next.frame && (isView(reader) || asReduction(reader)))
      next.frame = reader;
    if (reader->getBlock() != op->getBlock())
      next.frame = nullptr;
    reading.frame =
        isFirst || reading.frame == next.frame ? next.frame : nullptr;
    reading.isRepeated |= next.isRepeated || repeats(use);
    reading.feedsVariable |=
        next.feedsVariable || !isConstant(reader->getResult(0));
    reading.depth = std::max(reading.depth, next.depth + 1);
    isFirst = false;
  }
  if (escapes || (!op->use_empty() && mustStore(op, reading)))
    setStorage(op, Storage::Memory);
  readings[op] = reading;
}

/// Whether `op` is a reduction that the unrolled one after it computes.
static bool isInnerUnrolled(Operation *op) {
  return op->hasAttr(kUnrollAttr) && op->hasOneUse() &&
         op->user_begin()->hasAttr(kUnrollAttr);
}

namespace {
struct FuseStagesPass : onnx_lite::impl::FuseStagesBase<FuseStagesPass> {
  using Base::Base;

  void runOnOperation() override {
    eraseDeadOps(getOperation());
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isKernelOp(op))
        ops.push_back(op);
    });
    if (!fuse) {
      for (Operation *op : ops)
        if (!isa<linalg::FillOp>(op))
          setStorage(op, Storage::Memory);
      return;
    }
    // Backward, so that a sum of two reductions goes to the later one, and so
    // that an op's readers are placed before it.
    Fuser fuser(getOperation());
    for (Operation *op : llvm::reverse(ops))
      if (asReduction(op) && !isInnerUnrolled(op))
        fuser.growEpilogue(asReduction(op));
    for (Operation *op : llvm::reverse(ops))
      fuser.place(op);
  }
};
} // namespace
