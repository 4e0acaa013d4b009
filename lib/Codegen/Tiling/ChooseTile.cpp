// The cost model's choice of a register tile for one stage.

#include "Tiling/ChooseTile.h"

#include "Tiling/Buffer.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// What starting a row costs, and summing a vector's lanes, in vector accesses.
static constexpr double kRowOverhead = 0.5, kLaneSumOverhead = 4;
/// A load, and its share of a square's shuffles.
static constexpr double kTransposedLoad = 2.5;

/// A load behind a test of its stride, and each load and shuffle of a window.
static constexpr double kTestedLoad = 2, kShuffledLoad = 1.5;

/// In contiguous accesses, for the ways that Buffer has.
static double getAccessCost(const IndexExpr &position, const Lanes &lanes,
                            bool isStore) {
  std::optional<IndexExpr> stride = getLaneStride(position, lanes);
  if (stride == IndexExpr(0) || stride == IndexExpr(1))
    return 1;
  if (!isStore && stride && stride->getRange().max <= 1 &&
      !stride->isConstant())
    return kTestedLoad;
  if (std::optional<Shuffle> shuffle = Shuffle::match(position, lanes);
      shuffle && !isStore)
    return kShuffledLoad * static_cast<double>(shuffle->windows.size());
  // No CPU divides a vector of indices.
  bool divides = llvm::any_of(position.getTerms(), [&](const auto &term) {
    return llvm::any_of(term.factors, [&](const IndexAtom *atom) {
      return llvm::is_contained(
                 {IndexAtom::Kind::FloorDiv, IndexAtom::Kind::Mod},
                 atom->kind) &&
             atom->holdsVector;
    });
  });
  return static_cast<double>(divides ? 2 * lanes.width : lanes.width);
}

namespace {
struct AxisCost {
  /// Of one element, in vector accesses.
  double cost;
  /// See `StagePlan::transposedRow`.
  std::optional<int64_t> transposedRow;
};
} // namespace

/// The cost if the vectors lie along the flattened loops from `first` to `end`.
static AxisCost getCost(const StagePlan &plan, int64_t first, int64_t end,
                        Tracer &tracer) {
  Shapes &shapes = tracer.shapes;
  Shape loops = tracer.getLoops(plan.stage);
  ArrayRef<IndexExpr> along = ArrayRef(loops).slice(first, end - first);
  int64_t width = plan.tile.lanes;
  Point point{tracer.createCounters(loops), tracer.createLanes(width)};
  IndexExpr counter =
      tracer.createCounters({ceilDiv(product(along), width)})[0];
  IndexExpr position = counter * width + point.lanes.getOffset();
  llvm::copy(delinearize(position, along), point.indices.begin() + first);

  bool isAlongReduction = first >= std::ssize(plan.shape);
  auto depth = static_cast<double>(
      std::max<int64_t>(shapes.estimateProduct(plan.reduction), 1));
  double accesses = 1;
  std::optional<int64_t> transposedRow;
  bool mayTranspose =
      !plan.stage.reduction && !isa<ScanOp, ScatterOp>(plan.stage.result);
  std::vector<Access> traced = tracer.trace(plan.stage, point);
  for (const Access &access : traced) {
    IndexExpr place = linearize(access.point.indices, shapes.of(access.tensor));
    double cost = getAccessCost(place, point.lanes, &access == &traced.back());
    if (cost > 1 && mayTranspose && &access != &traced.back() &&
        !access.point.lanes.mask && !access.point.lanes.condition &&
        getLaneStride(place, point.lanes)) {
      for (int64_t dim : llvm::seq(first)) {
        if (transposedRow.value_or(dim) == dim &&
            !isAtMost(loops[dim], width - 1) &&
            place.getStride(point.indices[dim].getAtom()) == IndexExpr(1))
          std::tie(cost, transposedRow) = std::pair(kTransposedLoad, dim);
      }
    }
    // Taking the position apart for every vector costs a division.
    if (counter.getAtom() && !place.getStride(counter.getAtom()))
      cost += 1;
    accesses += access.isRepeated ? cost : cost / depth;
  }
  int64_t count = std::max<int64_t>(shapes.estimateProduct(along), 1);
  auto vectors = static_cast<double>(llvm::divideCeil(count, width));
  double cost =
      accesses * (vectors + kRowOverhead) / static_cast<double>(count);
  return {isAlongReduction ? cost + accesses * kLaneSumOverhead / depth : cost,
          transposedRow};
}

/// The first dimension from which on no two elements are written to one place,
/// or depend on each other.
static int64_t getFirstIndependent(const StagePlan &plan) {
  if (auto scan = dyn_cast<ScanOp>(plan.stage.result))
    return static_cast<int64_t>(scan.getAxis()) + 1;
  auto scatter = dyn_cast<ScatterOp>(plan.stage.result);
  int64_t first = scatter ? std::ssize(plan.shape) : 0;
  while (first > 0 && (llvm::is_contained(scatter.getDims(), first - 1) ||
                       plan.shape[first - 1] == 1))
    --first;
  return first;
}

static void chooseVectorAxis(StagePlan &plan, int64_t earliest, Tracer &tracer,
                             bool mayReorder) {
  int64_t rank = std::ssize(plan.shape);
  plan.tile.firstColumn = rank;
  double least = std::numeric_limits<double>::infinity();
  // Flattening has to win clearly, since it makes addresses harder to compute.
  auto tryAxis = [&](int64_t first, int64_t end) {
    constexpr double kMargin = 0.97;
    auto [cost, row] = getCost(plan, first, end, tracer);
    bool wins = cost < least * kMargin;
    if (wins)
      std::tie(least, plan.transposedRow) = std::pair(cost, row);
    return wins;
  };
  for (int64_t first = rank - 1; first >= earliest; --first)
    if (tryAxis(first, rank))
      plan.tile.firstColumn = first;
  if (!mayReorder || !plan.stage.reduction ||
      !getCombiningKind(plan.stage.reduction))
    return;
  int64_t end = rank + std::ssize(plan.reduction);
  for (int64_t first = end - 1; first >= rank; --first) {
    if (tryAxis(first, end)) {
      plan.tile.firstColumn = rank;
      plan.tile.vectorLoops = end - first;
    }
  }
}

/// Whether `op` only rearranges and pads stored elements.
static bool isOnlyMoved(Operation *op) {
  return isView(op) && llvm::all_of(op->getOperands(), [](Value operand) {
           return !isa<TensorType>(operand.getType()) || isLeaf(operand) ||
                  operand.getDefiningOp<tensor::EmptyOp>() ||
                  isOnlyMoved(operand.getDefiningOp());
         });
}

/// Narrow elements that are copied in long runs need no room to be widened in.
static void widenCopy(StagePlan &plan, Tracer &tracer, const Cpu &cpu) {
  Type element = getElementTypeOrSelf(plan.stage.anchor);
  int64_t bytes = getElementBytes(element), lanes = cpu.vectorBytes / bytes;
  IndexExpr columns =
      product(ArrayRef(plan.shape).drop_front(plan.tile.firstColumn));
  if (lanes == plan.tile.lanes || !isOnlyMoved(plan.stage.result) ||
      bytes < cpu.smallestMaskedBytes || isAtMost(columns, plan.tile.lanes))
    return;
  // Gathers cost the same for each element, and gain only a little.
  constexpr double kMargin = 0.75;
  StagePlan wide = plan;
  wide.tile.lanes = lanes;
  auto cost = [&](const StagePlan &choice) {
    return getCost(choice, plan.tile.firstColumn, std::ssize(plan.shape),
                   tracer);
  };
  if (AxisCost next = cost(wide); !plan.transposedRow && !next.transposedRow &&
                                  next.cost < cost(plan).cost * kMargin)
    plan.tile.lanes = lanes;
}

/// Cuts the outermost reduction loop so that a block of the right operand, and
/// the next one, fit L2 beside the left operand.
static int64_t chooseBlock(const StagePlan &plan, const Cpu &cpu) {
  const IndexExpr *outer = llvm::find_if(
      plan.reduction, [](const IndexExpr &size) { return size != 1; });
  std::optional<int64_t> depth = plan.contraction->depth.getConstant();
  if (!depth || outer == plan.reduction.end())
    return 0;
  // A block does not split a dot product.
  int64_t unit = outer + 1 == plan.reduction.end() ? plan.tile.getStride() : 1;
  int64_t trips = outer->getConstantTerm() / unit;
  int64_t bytes =
      *depth * plan.tile.getWidth() *
      getElementBytes(getElementTypeOrSelf(plan.contraction->rhs->get()));
  int64_t blocks = llvm::divideCeilSigned(bytes, cpu.l2Bytes / 4);
  if (blocks <= 1)
    return 0;
  for (int64_t count = blocks; count <= 2 * blocks; ++count)
    if (trips % count == 0)
      return trips / count * unit;
  return llvm::divideCeilSigned(trips, blocks) * unit;
}

static void sizeContractionTile(StagePlan &plan, Shapes &shapes,
                                const Cpu &cpu) {
  const Contraction &contraction = *plan.contraction;
  RegisterTile size = chooseRegisterTile(cpu, contraction);
  plan.tile.rows = size.rows;
  plan.tile.vectors = size.vectors;
  plan.tile.rowsInnermost = 1;
  plan.tile.dotLength = contraction.dotLength;
  plan.tile.narrowSteps = contraction.narrowSteps;
  plan.tile.matrices = contraction.usesMatrices;
  Value weights = getStoredForm(contraction.rhs->get());
  int64_t bytes = weights ? shapes.estimateBytes(weights) : 0;
  // A single row waits on memory, of which a core reads this many runs at once
  // half as fast again as one.
  constexpr int64_t kStreams = 4;
  if (bytes > cpu.l2Bytes && plan.reduction.size() == 1 &&
      contraction.rows.getConstant().value_or(1) == 1)
    plan.tile.streams = kStreams;
  // With one tile of rows, nothing is read twice, and the hardware sees a
  // single stream.
  if (isAtMost(contraction.rows, size.rows))
    return;
  plan.tile.prefetches = contraction.panelWidth && bytes > cpu.l1Bytes;
  if (contraction.usesMatrices)
    return;
  plan.tile.block = chooseBlock(plan, cpu);
  // Beyond this, a residual has most often left the nearer caches.
  constexpr int64_t kColdPerL2 = 4;
  plan.tile.prefetchesEpilogue =
      shapes.estimateBytes(plan.stage.anchor) > kColdPerL2 * cpu.l2Bytes &&
      plan.tile.block == 0;
}

/// Enough independent sums to cover the latency of an addition.
static constexpr int64_t kIndependentSums = 8;
/// Half as many, where each also takes an address register or a final sum of
/// its lanes.
static constexpr int64_t kCostlySums = kIndependentSums / 2;
/// Two vectors a step hide a loop's own instructions.
static constexpr int64_t kMapVectors = 2;

static void sizeTile(StagePlan &plan, const Cpu &cpu) {
  TileSchedule &tile = plan.tile;
  IndexExpr rows = product(ArrayRef(plan.shape).take_front(tile.firstColumn));
  if (tile.vectorLoops != 0) {
    tile.rows = isAtMost(rows, 1) ? 1 : kCostlySums;
    tile.vectors = tile.rows == 1 ? kCostlySums : kIndependentSums / tile.rows;
  } else if (plan.stage.hasWindow() && tile.firstColumn > 0) {
    // Neighbours along the last spatial axis share loads, which stay in
    // registers beside the sums and one weight. Equal tiles leave the smallest
    // remainder.
    linalg::GenericOp op = plan.stage.reduction;
    Indices step(op.getNumLoops());
    step[tile.firstColumn - 1] = 1;
    int64_t stride =
        llvm::accumulate(applyMap(op.getIndexingMapsArray()[0], step),
                         IndexExpr())
            .getConstantTerm();
    int64_t most = std::clamp<int64_t>((cpu.vectorRegisters - 1) / (stride + 1),
                                       kCostlySums, kIndependentSums);
    int64_t width =
        plan.shape[tile.firstColumn - 1].getConstant().value_or(most);
    width = std::max<int64_t>(width, 1);
    tile.rows =
        llvm::divideCeilSigned(width, llvm::divideCeilSigned(width, most));
    tile.peels = 1;
  } else if (plan.transposedRow) {
    tile.transposes = 1;
    tile.rows = tile.lanes;
  } else if (plan.stage.reduction) {
    tile.vectors = kIndependentSums;
  } else if (isa<ScanOp>(plan.stage.result) &&
             tile.firstColumn == std::ssize(plan.shape)) {
    tile.rows = kCostlySums;
  } else {
    tile.vectors = kMapVectors;
  }
}

StagePlan onnx_lite::chooseTile(const Stage &stage, int64_t firstColumn,
                                Tracer &tracer, const Cpu &cpu,
                                bool mayReorder) {
  Shapes &shapes = tracer.shapes;
  StagePlan plan{stage, shapes.of(stage.anchor)};
  int64_t rank = std::ssize(plan.shape);
  plan.tile.lanes = getLaneCount(cpu, getElementTypeOrSelf(stage.anchor));
  if (stage.reduction)
    plan.reduction = shapes.ofReduction(stage.reduction);
  if (stage.getFirstUnrolled()) {
    plan.tile.firstColumn = rank - 1;
    return plan;
  }

  plan.contraction = Contraction::match(stage.reduction, shapes);
  if (plan.contraction &&
      (plan.contraction->panelWidth || stage.reduction->hasAttr(kPanelAttr))) {
    plan.tile.firstColumn = rank - 1;
    plan.tile.transposes = !plan.contraction->panelWidth;
  } else {
    chooseVectorAxis(plan,
                     plan.contraction
                         ? rank - 1
                         : std::max(firstColumn, getFirstIndependent(plan)),
                     tracer, mayReorder);
    widenCopy(plan, tracer, cpu);
  }
  if (plan.contraction && plan.tile.vectorLoops == 0)
    sizeContractionTile(plan, shapes, cpu);
  else
    sizeTile(plan, cpu);
  return plan;
}
