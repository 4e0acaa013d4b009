// Gives the entry function's buffers of static size their offsets in an arena.

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Runtime/Program.h"

#include <map>
#include <set>

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_PLANMEMORY
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;
using ::onnx_lite::runtime::alignUp;
using ::onnx_lite::runtime::kMaxBytes;

namespace {

struct Extent {
  int64_t offset, bytes;
  int64_t end() const { return offset + bytes; }
};

/// An allocator that runs at compile time, in the program's order.
class Arena {
public:
  Extent allocate(int64_t bytes);
  void free(Extent extent);
  int64_t getBytes() const { return top; }

private:
  std::optional<Extent> allocateRecent(int64_t bytes);
  Extent take(Extent gap, int64_t offset, int64_t bytes);
  void addGap(Extent gap);
  void removeGap(Extent gap);
  std::optional<Extent> findGap(int64_t offset) const;

  /// A kernel frees a few buffers at most, and older ones have gone cold.
  static constexpr size_t kRecentExtents = 4;
  /// A much smaller buffer would gain little, and splinter the larger's place.
  static constexpr int64_t kMaxShrink = 4;

  /// The free extents, which never touch, by offset and by size.
  std::map<int64_t, int64_t> gaps;
  std::set<std::pair<int64_t, int64_t>> gapsBySize;
  SmallVector<Extent> recent;
  int64_t top = 0;
};

} // namespace

void Arena::addGap(Extent gap) {
  if (gap.bytes == 0)
    return;
  gaps[gap.offset] = gap.bytes;
  gapsBySize.insert({gap.bytes, gap.offset});
}

void Arena::removeGap(Extent gap) {
  gaps.erase(gap.offset);
  gapsBySize.erase({gap.bytes, gap.offset});
}

/// The gap that holds the byte at `offset`.
std::optional<Extent> Arena::findGap(int64_t offset) const {
  auto after = gaps.upper_bound(offset);
  if (after == gaps.begin())
    return std::nullopt;
  Extent gap{std::prev(after)->first, std::prev(after)->second};
  return offset < gap.end() ? std::optional(gap) : std::nullopt;
}

Extent Arena::take(Extent gap, int64_t offset, int64_t bytes) {
  Extent taken{offset, bytes};
  removeGap(gap);
  addGap({gap.offset, offset - gap.offset});
  addGap({taken.end(), gap.end() - taken.end()});
  return taken;
}

std::optional<Extent> Arena::allocateRecent(int64_t bytes) {
  for (Extent warm : llvm::reverse(recent)) {
    std::optional<Extent> gap = findGap(warm.offset);
    if (!gap || gap->bytes < bytes || warm.bytes > kMaxShrink * bytes)
      continue;
    // Either end of the gap leaves the rest of it whole.
    bool isLow = warm.offset - gap->offset <= gap->end() - warm.end();
    return take(*gap, isLow ? gap->offset : gap->end() - bytes, bytes);
  }
  return std::nullopt;
}

Extent Arena::allocate(int64_t bytes) {
  if (bytes == 0)
    return {0, 0};
  if (std::optional<Extent> extent = allocateRecent(bytes))
    return *extent;
  if (auto best = gapsBySize.lower_bound({bytes, 0}); best != gapsBySize.end())
    return take({best->second, best->first}, best->second, bytes);
  Extent last = findGap(top - 1).value_or(Extent{top, 0});
  removeGap(last);
  top = last.offset + bytes;
  return {last.offset, bytes};
}

void Arena::free(Extent extent) {
  if (extent.bytes == 0)
    return;
  if (recent.size() == kRecentExtents)
    recent.erase(recent.begin());
  recent.push_back(extent);
  for (int64_t neighbor : {extent.offset - 1, extent.end()})
    if (std::optional<Extent> gap = findGap(neighbor)) {
      removeGap(*gap);
      extent = {std::min(extent.offset, gap->offset),
                extent.bytes + gap->bytes};
    }
  addGap(extent);
}

/// Whether the only reference to `buffer` is the one that `block` releases.
static bool staysLocal(Value buffer, Block *block) {
  return llvm::all_of(buffer.getUsers(), [&](Operation *user) {
    if (auto view = dyn_cast<ViewOp>(user))
      return staysLocal(view, block);
    if (isa<ReleaseOp>(user))
      return user->getBlock() == block;
    return isa<func::CallOp, memref::LoadOp, memref::StoreOp, memref::CopyOp,
               memref::DimOp>(user);
  });
}

static LogicalResult planMemory(ModuleOp module, func::FuncOp entry) {
  Arena arena;
  DenseMap<Value, Extent> extents;
  // A buffer is released in the block that allocates it, so one that a loop
  // uses lasts for the whole loop, and the order of the text is that of time.
  WalkResult result = entry.walk([&](Operation *op) -> WalkResult {
    if (auto release = dyn_cast<ReleaseOp>(op)) {
      auto found = extents.find(getViewedBuffer(release.getValue()));
      if (found != extents.end()) {
        arena.free(found->second);
        release.erase();
      }
      return success();
    }
    auto alloc = dyn_cast<AllocOp>(op);
    if (!alloc || !alloc.getSizes().empty() || alloc.getOutput() ||
        !staysLocal(alloc, alloc->getBlock()))
      return success();
    int64_t bytes = getStaticBytes(alloc.getType());
    if (bytes > kMaxBytes - arena.getBytes())
      return emitError(alloc.getLoc(), "no address space has room for ")
             << alloc.getType();
    Extent extent = extents[alloc] = arena.allocate(alignUp(bytes));
    alloc.setOffset(extent.offset);
    return success();
  });
  module->setAttr(kArenaBytesAttr,
                  Builder(module).getI64IntegerAttr(arena.getBytes()));
  return failure(result.wasInterrupted());
}

/// Kernels then stream through the weights in one direction, so that fetching
/// past the end of one layer's is a start on the next's.
static void planWeights(func::FuncOp entry) {
  DenseMap<const void *, int64_t> offsets;
  int64_t top = 0;
  entry.walk([&](Operation *op) {
    for (Value operand : op->getOperands()) {
      auto weight = getViewedBuffer(operand).getDefiningOp<WeightOp>();
      if (!weight)
        continue;
      auto [place, isNew] =
          offsets.try_emplace(getIdentity(weight.getValue()), top);
      if (isNew)
        top += alignUp(getStaticBytes(weight.getType()));
      weight.setOffset(place->second);
    }
  });
}

namespace {

struct PlanMemory : mlir::onnx_lite::impl::PlanMemoryBase<PlanMemory> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findEntry(getOperation());
    if (failed(entry) || failed(planMemory(getOperation(), *entry)))
      return signalPassFailure();
    planWeights(*entry);
  }
};

} // namespace
