// Chooses each kernel's tasks, and records them with its stages' tiles.

#include "Tiling/ChooseTile.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_CHOOSESCHEDULES
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

// Work is counted in vector operations, of which a core does about two a cycle.

/// A task should outweigh finding its indices.
static constexpr int64_t kMinTaskWork = 2048;
/// Below this, waking a second thread and fetching its results costs more than
/// it saves.
static constexpr int64_t kMinParallelWork = 16384;
/// What an element that is read from and written to memory counts as.
static constexpr int64_t kStreamWork = 8;
/// The number of threads is not known yet; this many tasks keep several busy.
static constexpr int64_t kWantedTasks = 8;

// A contraction's block of rows, in tiles. These bounds were the best measured.

/// Fewer would reload the weights too often.
static constexpr int64_t kMinBlockTiles = 4;
/// Where the weights stay in L2, more gain nothing.
static constexpr int64_t kMaxCachedTiles = 16;
/// Where they stream, fewer wait for memory, and more push them out of L2.
static constexpr int64_t kMinStreamedTiles = 32, kMaxStreamedTiles = 48;

static int64_t divideUp(int64_t lhs, int64_t rhs) {
  return llvm::divideCeilSigned(lhs, std::max<int64_t>(rhs, 1));
}

static int64_t roundUp(int64_t value, int64_t unit) {
  return divideUp(std::max<int64_t>(value, 1), unit) * unit;
}

namespace {
class TaskPlanner {
public:
  TaskPlanner(ArrayRef<StagePlan> plans, Shapes &shapes, const Cpu &cpu)
      : plans(plans), last(plans.back()), shapes(shapes), cpu(cpu) {}

  TaskSchedule plan();

private:
  void chooseRowDimensions();
  void planStreaming();
  void planContraction();
  void planGroup();
  /// Blocks of at most `most` rows, as equal as whole tiles allow.
  int64_t balanceRows(int64_t most) const {
    return roundUp(divideUp(rows, divideUp(rows, most)), rowUnit);
  }
  int64_t countOf(const StagePlan &plan, int64_t first, int64_t end) const {
    return std::max<int64_t>(
        shapes.estimateProduct(ArrayRef(plan.shape).slice(first, end - first)),
        1);
  }

  ArrayRef<StagePlan> plans;
  const StagePlan &last;
  Shapes &shapes;
  const Cpu &cpu;
  TaskSchedule tasks;
  /// Typical counts, and the work of all stages on one row.
  int64_t batches = 1, rows = 1, middles = 1, columns = 1, rowWork = 0;
  /// A block of rows is a whole number of every stage's tiles.
  int64_t rowUnit = 1;
};
} // namespace

void TaskPlanner::chooseRowDimensions() {
  if (std::optional<TaskSchedule> shared =
          TaskSchedule::read(last.stage.result)) {
    tasks = {shared->firstRow, shared->firstMiddle};
    return;
  }
  tasks.firstMiddle =
      last.stage.getFirstUnrolled().value_or(last.tile.firstColumn);
  if (last.contraction) {
    tasks = {last.contraction->firstRow, last.contraction->endRow};
  } else if (last.transposedRow) {
    tasks = {*last.transposedRow, *last.transposedRow + 1};
  } else if (last.stage.hasWindow()) {
    tasks.firstRow = std::max<int64_t>(tasks.firstMiddle - 1, 0);
  } else if (auto scan = dyn_cast<ScanOp>(last.stage.result)) {
    tasks.firstMiddle = static_cast<int64_t>(scan.getAxis());
  } else if (auto scatter = dyn_cast<ScatterOp>(last.stage.result)) {
    // Updates that may meet are in the middle, which runs in order.
    int64_t end = 0;
    while (end < tasks.firstMiddle &&
           llvm::is_contained(scatter.getDims(), end))
      ++end;
    tasks.firstMiddle = end;
  }
}

/// Nothing is read twice, so tasks only need to be large enough.
void TaskPlanner::planStreaming() {
  tasks.rows = roundUp(kMinTaskWork / rowWork, rowUnit);
  // Only whole rows of an image know where their padding is. Longer ones than
  // this are signals, which threads must share.
  constexpr int64_t kMaxImageWidth = 2048;
  if (last.tile.peels && rows <= kMaxImageWidth)
    tasks.rows = 0;
  int64_t blocks = batches * (tasks.rows ? divideUp(rows, tasks.rows) : 1);
  // With tasks to spare, splitting the columns would only add overhead.
  if (blocks >= kWantedTasks * 2 || last.tile.vectorLoops != 0)
    return;
  int64_t width = last.tile.getWidth();
  int64_t blockWork =
      rowWork * (tasks.rows ? std::min(tasks.rows, rows) : rows);
  // A size that is not known may be far larger than the typical one.
  tasks.columns = roundUp(columns * kMinTaskWork / blockWork, width);
}

void TaskPlanner::planContraction() {
  const Contraction &contraction = *last.contraction;
  int64_t weightBytes =
      shapes.estimateBytes(contraction.rhs->get()) / batches / middles;
  int64_t rowBytes = std::max<int64_t>(
      shapes.estimateBytes(contraction.lhs->get()) / batches / middles / rows,
      1);
  int64_t width = last.tile.getWidth();
  // Matrix registers are taller, but the caches are no larger for that.
  int64_t tile = std::min(rowUnit, kMaxTileRows);
  int64_t fewest = kMinBlockTiles * tile;
  tasks.splitsMiddle = 1;

  if (weightBytes <= cpu.l2Bytes / 4 &&
      batches * middles * rows >= kWantedTasks * fewest) {
    // The weights stay in L2, and a block's rows in L1.
    tasks.rows = balanceRows(
        std::clamp(std::min(cpu.l1Bytes / 2 / rowBytes,
                            batches * middles * rows / kWantedTasks),
                   fewest, kMaxCachedTiles * tile));
    return;
  }
  // The weights stream past a block that is as tall as L2 allows, so that they
  // are fetched seldom, and slowly enough to arrive in time.
  tasks.columns = width;
  int64_t panels = batches * middles * divideUp(columns, width);
  int64_t most = std::clamp(cpu.l2Bytes / 2 / rowBytes,
                            kMinStreamedTiles * tile, kMaxStreamedTiles * tile);
  // Two threads share even a few panels fairly, unless their number is odd.
  if (panels * divideUp(rows, most) < kWantedTasks && panels % 2 != 0) {
    most = std::max(divideUp(rows, divideUp(kWantedTasks, panels)), fewest);
    tasks.rowsInnermost = rows * rowBytes <= cpu.l2Bytes / 2;
  }
  tasks.rows = contraction.rows.isConstant() ? balanceRows(most)
                                             : roundUp(most, rowUnit);
}

void TaskPlanner::planGroup() {
  int64_t rowBytes = 1;
  for (const StagePlan &plan : plans.drop_back())
    rowBytes +=
        shapes.estimateBytes(plan.stage.result->getResult(0)) / batches / rows;
  bool reusesWeights = llvm::any_of(plans, [](const StagePlan &plan) {
    return plan.contraction.has_value();
  });
  // Only whole rows of an image know where their padding is.
  if (llvm::any_of(plans,
                   [](const StagePlan &plan) { return plan.tile.peels; }) &&
      rows * rowBytes <= cpu.l2Bytes / 4 && batches >= kWantedTasks &&
      last.shape[tasks.firstRow].isConstant())
    return;
  if (!reusesWeights) {
    tasks.rows = roundUp(kMinTaskWork / rowWork, rowUnit);
    return;
  }
  constexpr int64_t kFewest = kMinContractionRows, kMost = 4 * kFewest;
  // A block that spills from L2 anyway may as well fetch its weights less
  // often.
  int64_t fitting = kFewest * rowBytes > cpu.l2Bytes
                        ? 2 * kFewest
                        : cpu.l2Bytes / 2 / rowBytes;
  int64_t most = std::min(fitting, batches * rows / kWantedTasks);
  most = std::max(std::clamp(most, kFewest, kMost) / rowUnit, int64_t{1}) *
         rowUnit;
  bool isKnown =
      product(ArrayRef(last.shape)
                  .slice(tasks.firstRow, tasks.firstMiddle - tasks.firstRow))
          .isConstant();
  tasks.rows = isKnown ? balanceRows(most) : most;
}

TaskSchedule TaskPlanner::plan() {
  chooseRowDimensions();
  int64_t firstColumn = last.tile.firstColumn;
  batches = countOf(last, 0, tasks.firstRow);
  rows = countOf(last, tasks.firstRow, tasks.firstMiddle);
  middles = countOf(last, tasks.firstMiddle, firstColumn);
  columns = countOf(last, firstColumn, std::ssize(last.shape));
  bool isStatic = true;
  for (const StagePlan &plan : plans) {
    int64_t elements = countOf(plan, tasks.firstMiddle, std::ssize(plan.shape));
    int64_t depth = shapes.estimateProduct(plan.reduction);
    rowWork +=
        plan.tile.vectorLoops != 0
            ? elements * (divideUp(depth, plan.tile.lanes) + kStreamWork)
            : divideUp(elements, plan.tile.lanes) * (depth + kStreamWork);
    rowUnit = std::lcm(rowUnit, plan.tile.rows);
    isStatic &= (product(plan.shape) * product(plan.reduction)).isConstant();
  }

  if (plans.size() > 1)
    planGroup();
  else if (last.contraction && last.tile.vectorLoops == 0)
    planContraction();
  else
    planStreaming();

  if (isStatic && batches * rows < kMinParallelWork / rowWork)
    return {.firstRow = tasks.firstRow,
            .firstMiddle = tasks.firstMiddle,
            .rows = plans.size() > 1 ? tasks.rows : 0,
            .isSerial = 1};
  return tasks;
}

/// A few words for each stage, for profiles.
static std::string describe(ArrayRef<StagePlan> plans) {
  SmallVector<std::string> stages;
  for (const StagePlan &plan : plans) {
    StringRef kind = plan.contraction                ? "contract"
                     : plan.stage.getFirstUnrolled() ? "transform"
                     : plan.stage.hasWindow()        ? "window"
                     : plan.stage.reduction          ? "reduce"
                                                     : "map";
    stages.push_back(plan.stage.reduction && !plan.stage.getFirstUnrolled()
                         ? llvm::formatv("{0} {1}x{2}", kind, plan.tile.rows,
                                         plan.tile.getWidth())
                         : kind.str());
  }
  return llvm::join(stages, ", ");
}

namespace {
struct ChooseSchedulesPass
    : onnx_lite::impl::ChooseSchedulesBase<ChooseSchedulesPass> {
  using Base::Base;

  void runOnOperation() override {
    Cpu cpu = Cpu::of(getOperation());
    llvm::StringMap<std::string> descriptions;
    for (auto kernel : getOperation().getOps<func::FuncOp>())
      if (kernel.isPrivate() && !kernel.isExternal())
        descriptions[kernel.getName()] = schedule(kernel, cpu);
    getOperation().walk([&](LaunchOp launch) {
      launch->setAttr(
          kScheduleAttr,
          StringAttr::get(&getContext(), descriptions[launch.getKernel()]));
    });
  }

  std::string schedule(func::FuncOp kernel, const Cpu &cpu) {
    SmallVector<Stage> stages = getStages(kernel.front());
    if (stages.empty())
      return "";
    Operation *result = stages.back().result;
    if (!tune) {
      if (isa<ScatterOp, ScanOp>(result)) {
        auto type = cast<ShapedType>(stages.back().anchor.getType());
        TileSchedule{.firstColumn = type.getRank()}.write(result);
        TaskSchedule{.isSerial = 1}.write(result);
      }
      return "loops";
    }

    Tracer tracer(kernel);
    int64_t firstMiddle =
        TaskSchedule::read(result).value_or(TaskSchedule()).firstMiddle;
    SmallVector<StagePlan, 1> plans;
    for (const Stage &stage : stages) {
      plans.push_back(chooseTile(stage, firstMiddle, tracer, cpu, reorder));
      plans.back().tile.write(stage.result);
    }
    TaskPlanner(plans, tracer.shapes, cpu).plan().write(result);
    return describe(plans);
  }
};
} // namespace
