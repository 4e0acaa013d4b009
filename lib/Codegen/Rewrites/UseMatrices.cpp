// Brings a contraction of bytes to the form that matrix registers multiply.

#include "Rewrites/UseMatrices.h"

#include "Analysis/Convolution.h"
#include "Analysis/Stage.h"
#include "Rewrites/TensorBuilder.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// The last axis of a convolution whose taps along it are neighbours in memory.
static std::optional<FilterAxis> matchRun(const Contraction &contraction,
                                          Shapes &shapes) {
  SmallVector<FilterAxis> axes = matchConvolution(contraction.op);
  if (axes.empty() || axes.back().taps == 1 || axes.back().dilation != 1 ||
      shapes.of(contraction.lhs->get()).back() !=
          shapes.ofReduction(contraction.op).back())
    return std::nullopt;
  return axes.back();
}

bool onnx_lite::suitsMatrices(const Contraction &contraction, Shapes &shapes,
                              const Cpu &cpu) {
  // Shorter sums do not repay their trip through memory to the vectors, and
  // shorter runs are mostly zeros.
  constexpr int64_t kMinDepth = 48, kMinRun = 32;
  if (cpu.matrixRows == 0 || contraction.dotLength != 4 ||
      !contraction.depth.isConstant() ||
      isAtMost(contraction.rows, cpu.matrixRows - 1))
    return false;
  IndexExpr run = shapes.ofReduction(contraction.op).back();
  if (std::optional<FilterAxis> axis = matchRun(contraction, shapes))
    run *= axis->taps;
  return isAtMost(kMinDepth, contraction.depth) && isAtMost(kMinRun, run);
}

/// Makes one loop of the channels and the taps along `axis`, the last.
static linalg::GenericOp mergeRun(linalg::GenericOp op, FilterAxis axis,
                                  Shapes &shapes) {
  TensorBuilder builder(op, shapes);
  Shape image = shapes.of(op.getInputs()[0]),
        filter = shapes.of(op.getInputs()[1]);
  int64_t channels = image.pop_back_val().getConstantTerm();
  image.back() *= channels;
  filter.erase(filter.end() - 2);
  filter.end()[-2] *= channels;

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> lhs(maps[0].getResults().drop_back()),
      rhs(maps[1].getResults());
  rhs.erase(rhs.end() - 2);
  lhs.back() = builder.getAffineDimExpr(op.getNumParallelLoops() - 2) *
                   (axis.stride * channels) +
               rhs.end()[-2];
  return builder.rebuild(op,
                         {builder.reshape(op.getInputs()[0], image),
                          builder.reshape(op.getInputs()[1], filter)},
                         {lhs, rhs}, shapes.of(op.getResult(0)));
}

/// The loops of `op` but that of the columns, and their trip counts.
static std::pair<SmallVector<AffineExpr>, Shape>
getLeftLoops(linalg::GenericOp op, Shapes &shapes) {
  SmallVector<AffineExpr> loops(
      Builder(op).getMultiDimIdentityMap(op.getNumLoops()).getResults());
  loops.erase(loops.begin() + op.getNumParallelLoops() - 1);
  Shape sizes = shapes.of(op.getResult(0));
  sizes.pop_back();
  sizes.append(shapes.ofReduction(op));
  return {loops, sizes};
}

/// Whether those loops read the left operand in the order of its elements.
static bool readsInOrder(linalg::GenericOp op, Shapes &shapes) {
  Shape sizes = getLeftLoops(op, shapes).second;
  Indices counters = llvm::map_to_vector<4>(sizes, [&](const IndexExpr &size) {
    return size == 1 ? 0 : shapes.algebra.createSymbol({}, Interval::ofSize());
  });
  IndexExpr position = linearize(counters, sizes);
  counters.insert(counters.begin() + op.getNumParallelLoops() - 1, 0);
  return position == linearize(applyMap(op.getIndexingMapsArray()[0], counters),
                               shapes.of(op.getInputs()[0]));
}

/// Stores what each row reads, with the last loop extended to `length`.
static linalg::GenericOp copyRows(linalg::GenericOp op, const IndexExpr &length,
                                  Shapes &shapes) {
  TensorBuilder builder(op, shapes);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto [loops, sizes] = getLeftLoops(op, shapes);
  auto read = llvm::map_to_vector(maps[0].getResults(), [&](AffineExpr index) {
    return index.shiftDims(op.getNumLoops(), -1, op.getNumParallelLoops());
  });
  Value rows = builder.view(op.getInputs()[0], read, sizes);
  sizes.back() = length;
  rows = builder.extend(rows, sizes);
  setStorage(rows.getDefiningOp(), Storage::Memory);
  // Each reader so far has left a use behind.
  if (slidesWindow(op))
    rows.getDefiningOp()->setAttr(
        kReaderAttr,
        builder.getIndexAttr(skipReshapes(op.getInputs()[0]).getNumUses()));

  Shape filter = shapes.of(op.getInputs()[1]);
  filter[*maps[1].getResultPosition(loops.back())] = length;
  return builder.rebuild(op, {rows, builder.extend(op.getInputs()[1], filter)},
                         {loops, llvm::to_vector(maps[1].getResults())},
                         shapes.of(op.getResult(0)));
}

Contraction onnx_lite::useMatrices(Contraction contraction, Shapes &shapes,
                                   const Cpu &cpu) {
  linalg::GenericOp op = contraction.op;
  Operation *source = skipReshapes(contraction.lhs->get()).getDefiningOp();
  if (source && isView(source))
    setStorage(source, Storage::Memory);
  std::optional<FilterAxis> axis = matchRun(contraction, shapes);
  if (axis)
    op = mergeRun(op, *axis, shapes);
  IndexExpr run = shapes.ofReduction(op).back();
  IndexExpr length = ceilDiv(run, cpu.vectorBytes) * cpu.vectorBytes;
  // Only the copy gives a merged loop a dimension of its own, and so a bound.
  if (axis || length != run || !readsInOrder(op, shapes))
    op = copyRows(op, length, shapes);
  op->setAttr(kMatricesAttr, UnitAttr::get(op.getContext()));
  if (op != contraction.op)
    contraction.op.replaceAllUsesWith(op);
  Contraction result = Contraction::match(op, shapes).value();
  result.dotLength = contraction.dotLength;
  return result;
}
