// Lays out the operands of contractions for the register tile.

#include "Analysis/Contraction.h"
#include "Analysis/Stage.h"
#include "Rewrites/TensorBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_PACKOPERANDS
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// With no more columns than this, dot products along the reduction waste fewer
/// lanes than a register tile does.
static constexpr int64_t kMaxDotColumns = 3;
/// Copying an operand pays only if this many rows read it.
static constexpr int64_t kMinRowsToCopy = 4;

/// Gives the groups of a grouped convolution a loop of their own, so that each
/// is an ordinary contraction. Depthwise convolutions have no such loop.
static linalg::GenericOp splitGroups(linalg::GenericOp op, Shapes &shapes) {
  if (op.getNumDpsInputs() != 2 || op.getNumParallelLoops() == 0)
    return op;
  unsigned last = op.getNumParallelLoops() - 1;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineExpr quotient;
  for (AffineExpr index : maps[0].getResults())
    index.walk([&](AffineExpr expr) {
      if (expr.getKind() == AffineExprKind::FloorDiv)
        quotient = expr;
    });
  if (!quotient)
    return op;

  TensorBuilder builder(op, shapes);
  int64_t size =
      cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(quotient).getRHS())
          .getValue();
  auto split = [&](Shape shape) {
    shape.back() = floorDiv(shape.back(), size);
    shape.push_back(size);
    return shape;
  };
  SmallVector<SmallVector<AffineExpr>> indices(2);
  for (auto [list, map] : llvm::zip(indices, maps))
    for (AffineExpr index : map.getResults())
      list.push_back(index.replace(quotient, builder.getAffineDimExpr(last))
                         .shiftDims(op.getNumLoops(), 1, last + 1));
  indices[1].push_back(builder.getAffineDimExpr(last + 1));

  Value weights = op.getInputs()[1];
  Shape shape = shapes.of(op.getResult(0));
  linalg::GenericOp grouped = builder.rebuild(
      op,
      {op.getInputs()[0], builder.reshape(weights, split(shapes.of(weights)))},
      indices, split(shape));
  op.getResult(0).replaceAllUsesWith(
      builder.reshape(grouped.getResult(0), shape));
  return grouped;
}

/// The view that `tensor` comes from, if that has a single source.
static Operation *getView(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  return op && isView(op) && isa<TensorType>(op->getOperand(0).getType())
             ? op
             : nullptr;
}

/// Whether neighbours along the last dimension are apart in memory.
static bool isStrided(Value tensor) {
  Operation *op = getView(tensor);
  if (!op)
    return false;
  if (auto generic = dyn_cast<linalg::GenericOp>(op)) {
    ArrayRef<AffineExpr> indices =
        generic.getIndexingMapsArray()[0].getResults();
    if (!indices.empty() &&
        !indices.back().isFunctionOfDim(generic.getNumLoops() - 1))
      return true;
  }
  return isStrided(op->getOperand(0));
}

/// The tile broadcasts single elements of the left operand, so any layout will
/// do, but a test for padding at each would halve its speed.
static void prepareLhs(const Contraction &contraction, Shapes &shapes,
                       const Cpu &cpu) {
  Value lhs = contraction.lhs->get();
  // Strided elements each bring a cache line, which only a few can keep.
  constexpr int64_t kMaxStridedDepth = 8;
  if (isStrided(lhs) &&
      shapes.estimate(shapes.of(lhs).back()) > kMaxStridedDepth &&
      shapes.estimateBytes(lhs) > cpu.l1Bytes)
    return setStorage(lhs.getDefiningOp(), Storage::Memory);
  for (Operation *op = getView(lhs); op; op = getView(op->getOperand(0)))
    if (isa<tensor::PadOp>(op))
      return setStorage(op, Storage::Memory);
}

static void packRhs(const Contraction &contraction, int64_t width,
                    Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  TensorBuilder builder(op, shapes);
  Value rhs = contraction.rhs->get();
  Shape shape = shapes.of(rhs);
  IndexExpr panels = ceilDiv(shape.back(), width);
  shape.back() = panels * width;
  rhs = builder.extend(rhs, shape);
  shape.back() = panels;
  shape.push_back(width);
  rhs = builder.reshape(rhs, shape);

  // Batch dimensions, the panel, the reduction, and the position in the panel.
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> indices(maps[1].getResults());
  AffineExpr column = indices.pop_back_val();
  indices.append({column.floorDiv(width), column % width});
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(indices)));
  auto isReduced = [&](AffineExpr index) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    return loop && loop.getPosition() >= op.getNumParallelLoops();
  };
  auto *firstReduced = llvm::find_if(indices, isReduced);
  auto *endReduced = std::find_if_not(firstReduced, indices.end(), isReduced);
  std::rotate(order.begin() + (firstReduced - indices.begin()),
              order.begin() + (endReduced - indices.begin()), order.end() - 1);
  rhs = builder.transpose(rhs, order);
  setStorage(rhs.getDefiningOp(), Storage::Memory);

  maps[1] = AffineMap::get(op.getNumLoops(), 0,
                           applyPermutation(indices, order), op.getContext());
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  contraction.rhs->set(rhs);
}

namespace {
struct PackOperandsPass : onnx_lite::impl::PackOperandsBase<PackOperandsPass> {
  void runOnOperation() override {
    func::FuncOp entry = getOperation();
    Cpu cpu = Cpu::of(entry);
    Shapes shapes(entry);
    Constness isConstant(entry);
    SmallVector<linalg::GenericOp> reductions;
    entry.walk([&](linalg::GenericOp op) {
      if (asReduction(op) && !isConstant(op.getResult(0)))
        reductions.push_back(op);
    });

    for (linalg::GenericOp op : reductions) {
      bool hasWeights = isConstant(op.getInputs().back());
      bool isRhsStrided = isStrided(op.getInputs().back());
      auto contraction = Contraction::match(splitGroups(op, shapes), shapes);
      if (!contraction || contraction->panelWidth)
        continue;
      prepareLhs(*contraction, shapes, cpu);

      int64_t lanes = getLaneCount(cpu, getElementTypeOrSelf(op.getResult(0)));
      if (isAtMost(contraction->columns, kMaxDotColumns) &&
          isAtMost(lanes, contraction->depth))
        continue;
      int64_t width = chooseRegisterTile(cpu, *contraction).vectors * lanes;
      // Rows of a wide matrix fall into few cache sets, and many pages.
      bool isScattered = shapes.estimate(contraction->columns) > width &&
                         shapes.estimate(contraction->depth) * width *
                                 (cpu.vectorBytes / lanes) >
                             cpu.l1Bytes;
      if (hasWeights || ((isRhsStrided || isScattered) &&
                         !isAtMost(contraction->rows, kMinRowsToCopy - 1)))
        packRhs(*contraction, width, shapes);
    }
  }
};
} // namespace
