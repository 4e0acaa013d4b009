// Puts stages that can run on the same block of rows into one kernel.

#include "Analysis/RegisterTile.h"
#include "Analysis/Schedule.h"
#include "Vectorize/Tracer.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_GROUPSTAGES
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// A kernel's time to compile grows faster than its size.
static constexpr int64_t kMaxStages = 10;
/// With fewer blocks of rows than this, threads wait.
static constexpr int64_t kMinBlocks = 4;

namespace {
/// A kernel in the making, or one stage as a candidate for it.
struct Group {
  /// The kernel's last stage.
  Operation *result = nullptr;
  Shape shape;
  /// The rows must begin at `firstRow` or later, and end within these bounds.
  int64_t firstRow = 0, minEndRow = 0, maxEndRow = 0;
  /// The contractions' right operands, which each block of rows reads in full:
  /// those that the whole kernel shares, and those of one batch position.
  int64_t sharedBytes = 0, batchBytes = 0;
  int64_t scratchBytes = 0, stages = 1;
};

class Grouper {
public:
  explicit Grouper(func::FuncOp function)
      : tracer(function), cpu(Cpu::of(function)), isConstant(function) {}

  /// Stages must come in reverse program order.
  void place(Operation *op);

private:
  Group describe(const Stage &stage);
  Group *findReaders(Operation *op);
  bool isWorthwhile(const Group &merged, int64_t savedBytes);

  Tracer tracer;
  Cpu cpu;
  Constness isConstant;
  std::deque<Group> groups;
  DenseMap<Operation *, Group *> groupOf;
  /// How many leading dimensions of a tensor all its accesses so far index by
  /// the accessing stage's own leading loops.
  DenseMap<Value, int64_t> alignedRank;
};
} // namespace

Group Grouper::describe(const Stage &stage) {
  Shapes &shapes = tracer.shapes;
  Group group{stage.result, shapes.of(stage.anchor)};
  auto rank = static_cast<int64_t>(group.shape.size());
  Indices counters = tracer.createCounters(tracer.getLoops(stage));
  for (const Access &access : tracer.trace(stage, {counters})) {
    Shape shape = shapes.of(access.tensor);
    int64_t aligned = 0;
    while (aligned < std::min<int64_t>(rank, std::ssize(shape)) &&
           shape[aligned] == group.shape[aligned] &&
           access.point.indices[aligned] == counters[aligned])
      ++aligned;
    int64_t &least =
        alignedRank.try_emplace(access.tensor, aligned).first->second;
    least = std::min(least, aligned);
  }

  group.maxEndRow = rank - 1;
  if (isa<ScatterOp, ScanOp>(stage.result)) {
    group.maxEndRow = -1;
  } else if (std::optional<int64_t> unrolled = stage.getFirstUnrolled()) {
    // Every dimension between the rows and the columns is unrolled.
    group.minEndRow = group.maxEndRow = *unrolled;
  } else if (auto contraction = Contraction::match(stage.reduction, shapes)) {
    group.firstRow = contraction->firstRow;
    group.minEndRow = group.maxEndRow = contraction->endRow;
    int64_t batches = shapes.estimateProduct(
        ArrayRef(group.shape).take_front(group.firstRow));
    (batches == 1 ? group.sharedBytes : group.batchBytes) =
        shapes.estimateBytes(contraction->rhs->get()) /
        std::max<int64_t>(batches, 1);
  } else if (stage.hasWindow()) {
    group.firstRow = std::max<int64_t>(rank - 2, 0);
    group.minEndRow = rank - 1;
  }
  return group;
}

/// The one group that holds every reader of `op`.
Group *Grouper::findReaders(Operation *op) {
  Group *found = nullptr;
  llvm::SetVector<Operation *> sources;
  sources.insert(op);
  for (size_t next = 0; next < sources.size(); ++next) {
    for (OpOperand &use : sources[next]->getUses()) {
      Operation *reader = use.getOwner();
      if (!isKernelOp(reader) || reader->getBlock() != op->getBlock() ||
          &use == getUpdatedOperand(reader))
        return nullptr;
      if (getStorage(reader) == Storage::None) {
        sources.insert(reader);
        continue;
      }
      Group *group = groupOf.lookup(reader);
      if (!group || (found && group != found))
        return nullptr;
      found = group;
    }
  }
  return found;
}

bool Grouper::isWorthwhile(const Group &merged, int64_t savedBytes) {
  ArrayRef<IndexExpr> shared =
      ArrayRef(merged.shape).take_front(merged.maxEndRow);
  int64_t allRows = std::max<int64_t>(tracer.shapes.estimateProduct(shared), 1);
  int64_t rows =
      tracer.shapes.estimateProduct(shared.drop_front(merged.firstRow));
  int64_t rowBytes = merged.scratchBytes / allRows;
  if (merged.sharedBytes + merged.batchBytes == 0)
    return merged.scratchBytes <= cpu.l1Bytes ||
           (allRows >= kMinBlocks && rowBytes <= cpu.l2Bytes / 2);

  int64_t blockRows = std::min(rows, kMinContractionRows);
  // A block leaves a quarter of L2 to the weights. One that spills, into a
  // core's share of L3, still does better than a tensor that would.
  constexpr int64_t kL3PerL2 = 8;
  int64_t room =
      savedBytes > cpu.l2Bytes ? kL3PerL2 * cpu.l2Bytes : cpu.l2Bytes * 3 / 4;
  if (blockRows * rowBytes > room || allRows < kMinBlocks * blockRows)
    return false;
  if (merged.sharedBytes == 0)
    return true;
  // Apart, the threads would divide the weights between them, and a tile's rows
  // could span the whole tensor.
  return savedBytes >= merged.sharedBytes &&
         (rows == allRows || rows >= 2 * kMinContractionRows);
}

void Grouper::place(Operation *op) {
  Value result = op->getResult(0);
  // A reader may see nothing of it but padding, and so share no rows with it.
  bool isRead = alignedRank.contains(result);
  Group own = describe(Stage(op));
  Group *readers = isRead && !isUpdate(op) ? findReaders(op) : nullptr;
  if (readers && readers->stages < kMaxStages &&
      isConstant(result) == isConstant(readers->result->getResult(0))) {
    int64_t bytes = tracer.shapes.estimateBytes(result);
    Group merged{
        readers->result,
        readers->shape,
        std::max(own.firstRow, readers->firstRow),
        std::max(own.minEndRow, readers->minEndRow),
        std::min({own.maxEndRow, readers->maxEndRow, alignedRank[result]}),
        own.sharedBytes + readers->sharedBytes,
        own.batchBytes + readers->batchBytes,
        bytes + readers->scratchBytes,
        readers->stages + 1};
    if (merged.maxEndRow >= merged.minEndRow && isWorthwhile(merged, bytes)) {
      *readers = merged;
      groupOf[op] = readers;
      setStorage(op, Storage::Scratch);
      TaskSchedule{merged.firstRow, merged.maxEndRow}.write(merged.result);
      return;
    }
  }
  groupOf[op] = &groups.emplace_back(own);
}

namespace {
struct GroupStagesPass : onnx_lite::impl::GroupStagesBase<GroupStagesPass> {
  void runOnOperation() override {
    SmallVector<Operation *> stored;
    getOperation().walk([&](Operation *op) {
      if (getStorage(op) != Storage::None && !isa<ReshapeOp>(op))
        stored.push_back(op);
    });
    Grouper grouper(getOperation());
    for (Operation *op : llvm::reverse(stored))
      grouper.place(op);
  }
};
} // namespace
