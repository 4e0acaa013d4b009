// Interleaves the chains of arithmetic that lead to consecutive stores.

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "onnx-lite/Codegen/Passes.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_INTERLEAVECHAINS
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// So many chains cover an instruction's latency, and more would spill.
static constexpr size_t kChains = 6;
/// A core overlaps shorter chains by itself.
static constexpr int64_t kMinLength = 8;

namespace {
/// The ops after one store, up to and including the next.
using Chain = SmallVector<Operation *>;
} // namespace

static bool isStore(Operation *op) {
  return isa<vector::StoreOp, vector::MaskedStoreOp>(op);
}

static bool isVectorArithmetic(Operation *op) {
  return op->getNumResults() == 1 && op->getNumOperands() != 0 &&
         isa<VectorType>(op->getResult(0).getType());
}

/// The buffer that `op` accesses, if any. A kernel's buffers do not overlap.
static Value getBuffer(Operation *op) {
  for (Value operand : op->getOperands())
    if (isa<MemRefType>(operand.getType()))
      return operand;
  return {};
}

/// Moves `op` before `end`, after those of `waiting` that it depends on.
static void schedule(Operation *op, Operation *end,
                     DenseSet<Operation *> &waiting) {
  if (!waiting.erase(op))
    return;
  for (Value operand : op->getOperands())
    schedule(operand.getDefiningOp(), end, waiting);
  op->moveBefore(end);
}

static void interleave(ArrayRef<Chain> chains) {
  DenseSet<Operation *> waiting;
  SmallVector<Chain> steps;
  size_t longest = 0;
  for (const Chain &chain : chains) {
    waiting.insert_range(chain);
    steps.push_back(llvm::filter_to_vector(chain, [](Operation *op) {
      return isVectorArithmetic(op) || isStore(op);
    }));
    longest = std::max(longest, steps.back().size());
  }
  // The first chain also computes what all share, so their ends are aligned.
  Operation *end = chains.back().back()->getNextNode();
  for (size_t left = longest; left > 0; --left)
    for (const Chain &chain : steps)
      if (left <= chain.size())
        schedule(chain[chain.size() - left], end, waiting);
  for (const Chain &chain : chains)
    for (Operation *op : chain)
      schedule(op, end, waiting);
}

/// Whether `next` is worth moving among `chains`, and reads nothing of theirs.
static bool canJoin(ArrayRef<Chain> chains, const Chain &next) {
  auto readsEarlier = [&](Operation *op) {
    return !isStore(op) && llvm::any_of(chains, [&](const Chain &chain) {
      return getBuffer(op) == getBuffer(chain.back());
    });
  };
  return chains.size() < kChains &&
         llvm::count_if(next, isVectorArithmetic) >= kMinLength &&
         llvm::none_of(next, readsEarlier);
}

namespace {
struct InterleaveChainsPass
    : onnx_lite::impl::InterleaveChainsBase<InterleaveChainsPass> {
  void runOnOperation() override {
    getOperation().walk([](Block *block) {
      SmallVector<Chain> chains;
      Chain next;
      auto finish = [&] {
        if (chains.size() > 1)
          interleave(chains);
        chains.clear();
      };
      for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*block))) {
        next.push_back(op);
        if (isStore(op)) {
          if (!canJoin(chains, next))
            finish();
          chains.push_back(std::exchange(next, {}));
        } else if (op->getNumRegions() != 0 ||
                   hasEffect<MemoryEffects::Write>(op)) {
          finish();
          next.clear();
        }
      }
      finish();
    });
  }
};
} // namespace
