// Decides who holds each of the entry function's buffers, and until when.
//
// A block owns one reference to each buffer that it defines. If the buffer's
// last use in the block consumes a reference, it gets that one; any other
// consumer gets a new one. Views share their source's.

#include "Memory/Ownership.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/ProgramOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static bool isArgument(Value buffer) {
  auto argument = dyn_cast<BlockArgument>(buffer);
  return argument && isa<func::FuncOp>(argument.getOwner()->getParentOp());
}

/// Whether `buffer` outlives the call, so that its count does not matter.
static bool isPermanent(Value buffer) {
  return isArgument(buffer) || buffer.getDefiningOp<WeightOp>();
}

static bool consumesOperands(Operation *op) {
  return isa<LoopLikeOpInterface>(op) || op->hasTrait<OpTrait::IsTerminator>();
}

static void replaceWithCopy(UniqueOp op) {
  OpBuilder builder(op);
  Value source = op.getSource();
  Value copy = AllocOp::create(
      builder, op.getLoc(), op.getType(),
      getDynamicSizes(builder, op.getLoc(), op.getType(), source));
  memref::CopyOp::create(builder, op.getLoc(), source, copy);
  op.replaceAllUsesWith(copy);
  op.erase();
}

namespace {

class Ownership {
public:
  explicit Ownership(func::FuncOp entry);
  void run();

private:
  void visit(Block &block, ArrayRef<Value> inherited);
  void visitUnique(UniqueOp op, SmallVectorImpl<Value> &dying);
  void visitOp(Operation *op, SmallVectorImpl<Value> &dying);
  /// Has `block` hold `buffer` to its last use, or release it at `builder`.
  void own(Block *block, Value buffer, OpBuilder &builder);
  bool isUsedInRegions(Operation *op, Value buffer) const;
  bool fitsArena(Value buffer) const;
  void markOutputs();

  func::FuncOp entry;
  /// The last op in a block that uses a buffer, itself or in its regions.
  DenseMap<std::pair<Block *, Value>, Operation *> lastUses;
  /// The owned buffers of which an op is the last use.
  DenseMap<Operation *, SmallVector<Value>> dyingAt;
  /// Buffers that some other value may refer to.
  DenseSet<Value> shared;
  /// What each `unique` becomes, once the walk no longer needs its result.
  SmallVector<UniqueOp> inPlace, copies, ofArguments;
  /// Results of `unique` that are a buffer of static size from `alloc`.
  DenseSet<Value> staticUpdates;
};

} // namespace

Ownership::Ownership(func::FuncOp entry) : entry(entry) {
  entry.walk<WalkOrder::PreOrder>([&](Operation *op) {
    // Sizes are values of their own, which outlast the memory.
    if (isa<ViewOp, memref::DimOp>(op))
      return;
    for (Value operand : op->getOperands()) {
      if (!isCounted(operand.getType()))
        continue;
      Value buffer = getViewedBuffer(operand);
      for (Operation *user = op;; user = user->getParentOp()) {
        lastUses[{user->getBlock(), buffer}] = user;
        if (user->getBlock() == buffer.getParentBlock())
          break;
      }
    }
  });
}

bool Ownership::isUsedInRegions(Operation *op, Value buffer) const {
  return llvm::any_of(op->getRegions(), [&](Region &region) {
    return !region.empty() && lastUses.contains({&region.front(), buffer});
  });
}

void Ownership::own(Block *block, Value buffer, OpBuilder &builder) {
  if (!isCounted(buffer.getType()) || buffer.getDefiningOp<WeightOp>())
    return;
  if (Operation *last = lastUses.lookup({block, buffer}))
    dyingAt[last].push_back(buffer);
  else if (!isPermanent(buffer))
    ReleaseOp::create(builder, buffer.getLoc(), buffer);
}

bool Ownership::fitsArena(Value buffer) const {
  auto alloc = buffer.getDefiningOp<AllocOp>();
  return alloc ? alloc.getSizes().empty() : staticUpdates.contains(buffer);
}

void Ownership::visitUnique(UniqueOp op, SmallVectorImpl<Value> &dying) {
  Value source = getViewedBuffer(op.getSource());
  bool isLastUse = !dying.empty();
  bool isExclusive = isLastUse && !shared.contains(source);
  dying.clear();
  if (isExclusive &&
      isa_and_present<AllocOp, UniqueOp>(source.getDefiningOp())) {
    inPlace.push_back(op);
    if (fitsArena(source))
      staticUpdates.insert(op);
  } else if (!isLastUse || isArgument(source)) {
    (isExclusive ? ofArguments : copies).push_back(op);
    if (op.getType().hasStaticShape())
      staticUpdates.insert(op);
  }
}

void Ownership::visitOp(Operation *op, SmallVectorImpl<Value> &dying) {
  OpBuilder builder(op);
  bool consumes = consumesOperands(op);
  for (Value operand : op->getOperands()) {
    if (!isCounted(operand.getType()) || (!consumes && !isa<CallOp>(op)))
      continue;
    // A runtime function may keep a reference in its results.
    Value buffer = getViewedBuffer(operand);
    shared.insert(buffer);
    if (!consumes)
      continue;
    auto *found = llvm::find(dying, buffer);
    if (found != dying.end() && !isUsedInRegions(op, buffer))
      dying.erase(found);
    else if (!isPermanent(buffer))
      RetainOp::create(builder, op->getLoc(), buffer);
  }

  // Only one branch runs, so each can take over the buffers that die here, and
  // update them in place.
  SmallVector<Value> inherited;
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && branch.elseBlock())
    llvm::erase_if(dying, [&](Value buffer) {
      if (isPermanent(buffer) || fitsArena(buffer))
        return false;
      inherited.push_back(buffer);
      return true;
    });
  for (Region &region : op->getRegions())
    for (Block &block : region)
      visit(block, inherited);
}

void Ownership::visit(Block &block, ArrayRef<Value> inherited) {
  SmallVector<Operation *> ops(llvm::make_pointer_range(block));
  auto builder = OpBuilder::atBlockBegin(&block);
  for (Value buffer : inherited)
    own(&block, buffer, builder);
  for (Value buffer : block.getArguments())
    own(&block, buffer, builder);

  for (Operation *op : ops) {
    if (isa<ViewOp>(op))
      continue;
    SmallVector<Value> dying = dyingAt.lookup(op);
    if (auto unique = dyn_cast<UniqueOp>(op))
      visitUnique(unique, dying);
    else
      visitOp(op, dying);
    builder.setInsertionPointAfter(op);
    for (Value buffer : dying)
      if (!isPermanent(buffer))
        ReleaseOp::create(builder, op->getLoc(), buffer);
    for (Value result : op->getResults())
      own(&block, result, builder);
  }
}

void Ownership::markOutputs() {
  for (OpOperand &result : entry.front().getTerminator()->getOpOperands()) {
    auto mark = [&](auto op) {
      if (op && !op.getOutput())
        op.setOutput(result.getOperandNumber());
    };
    Value buffer = getViewedBuffer(result.get());
    mark(buffer.getDefiningOp<AllocOp>());
    mark(buffer.getDefiningOp<UniqueOp>());
  }
}

void Ownership::run() {
  visit(entry.front(), {});
  for (UniqueOp op : inPlace) {
    op.replaceAllUsesWith(op.getSource());
    op.erase();
  }
  for (UniqueOp op : copies)
    replaceWithCopy(op);
  markOutputs();
  // Only by binding an output onto it does the caller give up an argument.
  for (UniqueOp op : ofArguments)
    if (!op.getOutput())
      replaceWithCopy(op);
}

void onnx_lite::assignOwnership(func::FuncOp entry) { Ownership(entry).run(); }
