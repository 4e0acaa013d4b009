// Lays out the operands of contractions for the register tile.

#include "Analysis/Contraction.h"
#include "Analysis/RegisterTile.h"
#include "Analysis/Stage.h"
#include "Rewrites/AvoidSaturation.h"
#include "Rewrites/CompressedWeights.h"
#include "Rewrites/GroupTaps.h"
#include "Rewrites/PairProducts.h"
#include "Rewrites/TensorBuilder.h"
#include "Rewrites/UseMatrices.h"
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

/// Copying an operand pays only if this many rows read it.
static constexpr int64_t kMinRowsToCopy = 4;

/// With more rows than this, arithmetic hides the fetching of widened weights.
static constexpr int64_t kMaxRowsOfBytes = 16;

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

  // The input's channels split into the group and the last loop.
  indices[0].back() = builder.getAffineDimExpr(last);
  indices[0].push_back(builder.getAffineDimExpr(op.getNumLoops()));
  Value weights = op.getInputs()[1];
  Shape image = shapes.of(op.getInputs()[0]);
  image.push_back(shapes.ofReduction(op).back());
  image.end()[-2] = floorDiv(shapes.of(weights).back(), size);
  Shape shape = shapes.of(op.getResult(0));
  linalg::GenericOp grouped =
      builder.rebuild(op,
                      {builder.reshape(op.getInputs()[0], image),
                       builder.reshape(weights, split(shapes.of(weights)))},
                      indices, split(shape));
  op.getResult(0).replaceAllUsesWith(
      builder.reshape(grouped.getResult(0), shape));
  return grouped;
}

/// Widens input `number` to `type` beforehand, instead of at each use.
static void widenInput(linalg::GenericOp op, unsigned number, Type type,
                       Shapes &shapes) {
  TensorBuilder builder(op, shapes);
  Operation *extension = getExtension(op, number);
  OpOperand *input = op.getDpsInputOperand(number);
  input->set(builder.widen(input->get(), extension, type));
  BlockArgument element = op.getBody()->getArgument(number);
  element.setType(type);
  if (extension->getResult(0).getType() == type) {
    extension->getResult(0).replaceAllUsesWith(element);
    extension->erase();
  }
}

/// Brings narrow operands to the types that the CPU multiplies fastest, and
/// returns how many of their products one instruction sums.
static int64_t chooseOperandTypes(Contraction &contraction, Shapes &shapes,
                                  const Cpu &cpu) {
  linalg::GenericOp op = contraction.op;
  Operation *lhs = getExtension(op, 0), *rhs = getExtension(op, 1);
  Type sum = getElementTypeOrSelf(op.getResult(0));
  auto isByte = [](Operation *extension) {
    return extension && extension->getOperand(0).getType().isInteger(8);
  };
  if (op->hasAttr(kHeadroomAttr))
    return 2;
  if (!sum.isInteger(32) || !isByte(lhs) || !isByte(rhs)) {
    // The right operand stays narrow, since whole vectors of it widen cheaply.
    if (lhs)
      widenInput(op, 0, sum, shapes);
    return 1;
  }
  if (isa<arith::ExtUIOp>(lhs) && isa<arith::ExtSIOp>(rhs) &&
      (!cpu.byteDotIntrinsic.empty() ||
       (!cpu.bytePairIntrinsic.empty() &&
        succeeded(avoidSaturation(contraction, shapes)))))
    return 4;
  // Pairs of 16-bit products cannot saturate, as pairs of bytes would.
  for (unsigned number : {0, 1})
    widenInput(op, number, IntegerType::get(op.getContext(), 16), shapes);
  op->setAttr(kHeadroomAttr, UnitAttr::get(op.getContext()));
  return 2;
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
  return op && (changesInnermost(op) || isStrided(op->getOperand(0)));
}

/// Stores the view that makes `tensor` strided. Alone, that transposes in
/// registers.
static void storeTranspose(Value tensor) {
  while (isStrided(getView(tensor)->getOperand(0)))
    tensor = getView(tensor)->getOperand(0);
  setStorage(getView(tensor), Storage::Memory);
}

/// The tile broadcasts single elements of the left operand, so any layout will
/// do, but a test for padding at each would halve its speed.
static void prepareLhs(const Contraction &contraction, Shapes &shapes,
                       const Cpu &cpu) {
  Value lhs = contraction.lhs->get();
  if (contraction.dotLength > 1) {
    // A group of elements is broadcast as one word.
    TensorBuilder builder(contraction.op, shapes);
    Shape shape = shapes.of(lhs);
    shape.back() =
        ceilDiv(shape.back(), contraction.dotLength) * contraction.dotLength;
    lhs = builder.extend(lhs, shape);
    contraction.lhs->set(lhs);
    if (isStrided(lhs))
      storeTranspose(lhs);
  }
  // Strided elements each bring a cache line, which only a few can keep.
  constexpr int64_t kMaxStridedDepth = 8;
  if (isStrided(lhs) &&
      shapes.estimate(shapes.of(lhs).back()) > kMaxStridedDepth &&
      shapes.estimateBytes(lhs) > cpu.l1Bytes)
    storeTranspose(lhs);
  for (Operation *op = getView(lhs); op; op = getView(op->getOperand(0)))
    if (isa<tensor::PadOp>(op))
      return setStorage(op, Storage::Memory);
}

/// A window reads each vector of channels many times, so it gathers none.
static void prepareWindow(linalg::GenericOp op, int64_t lanes, Shapes &shapes) {
  Value image = op.getInputs()[0];
  if (!slidesWindow(op) || !isStrided(image) ||
      isAtMost(shapes.of(image).back(), lanes - 1))
    return;
  storeTranspose(image);
}

/// Whether the right operand is like attention's keys, of which a single row
/// may need each just once. Packing them would copy a decoder's whole cache.
static bool suitsPanels(const Contraction &contraction, int64_t lanes) {
  // A panel of so many rows stays in L1.
  constexpr int64_t kMaxDepth = 256;
  linalg::GenericOp op = contraction.op;
  Builder builder(op);
  return !contraction.rows.isConstant() && contraction.dotLength == 1 &&
         contraction.depth.isConstant() &&
         contraction.depth.divideExactly(lanes) &&
         isAtMost(1, contraction.depth) &&
         isAtMost(contraction.depth, kMaxDepth) &&
         op.getIndexingMapsArray()[1].getResults().take_back(2) ==
             ArrayRef{builder.getAffineDimExpr(op.getNumLoops() - 1),
                      builder.getAffineDimExpr(op.getNumLoops() - 2)};
}

static void packRhs(const Contraction &contraction, int64_t width,
                    Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  TensorBuilder builder(op, shapes);
  Value rhs = contraction.rhs->get();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  // Each dimension, split or not, with its place in the packed order.
  enum Place : uint8_t { Batch, Panel, Depth, Half, Column, Dot };
  SmallVector<std::pair<Place, int64_t>> places;
  SmallVector<AffineExpr> indices;
  Shape padded, split;
  auto add = [&](Place place, AffineExpr index, const IndexExpr &size) {
    places.emplace_back(place, places.size());
    indices.push_back(index);
    split.push_back(size);
  };
  for (auto [index, size] :
       llvm::zip_equal(maps[1].getResults(), shapes.of(rhs))) {
    if (isa<AffineConstantExpr>(index)) {
      padded.push_back(size);
      add(Half, builder.getAffineSymbolExpr(0), size);
      continue;
    }
    unsigned loop = cast<AffineDimExpr>(index).getPosition();
    bool isColumn = loop + 1 == op.getNumParallelLoops();
    int64_t factor = isColumn ? width : 1;
    if (loop + 1 == op.getNumLoops())
      factor = contraction.dotLength;
    padded.push_back(ceilDiv(size, factor) * factor);
    Place place = loop < op.getNumParallelLoops() ? Batch : Depth;
    add(isColumn ? Panel : place, index.floorDiv(factor),
        ceilDiv(size, factor));
    if (factor > 1)
      add(isColumn ? Column : Dot, index % factor, factor);
  }
  llvm::sort(places);
  auto order = llvm::to_vector(llvm::make_second_range(places));
  rhs = builder.transpose(builder.reshape(builder.extend(rhs, padded), split),
                          order);
  setStorage(rhs.getDefiningOp(), Storage::Memory);

  auto map = AffineMap::get(op.getNumLoops(), 1,
                            applyPermutation(indices, order), op.getContext());
  for (int64_t half : llvm::seq(contraction.halves)) {
    maps[2 * half + 1] = map.replaceDimsAndSymbols(
        {}, builder.getAffineConstantExpr(half), op.getNumLoops(), 0);
    op.setOperand(2 * half + 1, rhs);
  }
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
}

/// Stores the packed, 16-bit right operand as the bytes that it came from.
static void keepBytes(const Contraction &contraction, Operation *extension,
                      Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  TensorBuilder builder(op, shapes);
  Value packed = contraction.rhs->get();
  Value bytes = builder.map(packed, builder.getI8Type(), [&](Value wide) {
    return arith::TruncIOp::create(builder, builder.getI8Type(), wide);
  });
  setStorage(packed.getDefiningOp(), Storage::None);
  Value widened = builder.widen(bytes, extension, builder.getI16Type());
  widened.getDefiningOp()->setAttr(kDecodeAttr, builder.getUnitAttr());
  op->setAttr(kPanelAttr, builder.getUnitAttr());
  op->replaceUsesOfWith(packed, widened);
}

static void prepare(Contraction contraction, bool hasWeights, bool isRhsStrided,
                    Shapes &shapes, const Cpu &cpu) {
  int64_t lanes =
      getLaneCount(cpu, getElementTypeOrSelf(contraction.op.getResult(0)));
  if (isAtMost(contraction.columns, kMaxDotColumns) &&
      isAtMost(lanes, contraction.depth)) {
    if (hasWeights || !isAtMost(contraction.rows, kMinRowsToCopy - 1))
      packRhs(contraction, 1, shapes);
    return prepareLhs(contraction, shapes, cpu);
  }
  Operation *extension = getExtension(contraction.op, 1);
  // A matrix of weights that few rows may read is bound by its size.
  bool staysNarrow =
      hasWeights && shapes.of(contraction.rhs->get()).size() == 2 &&
      contraction.rows.getConstant().value_or(1) <= kMaxRowsOfBytes;
  contraction.dotLength = chooseOperandTypes(contraction, shapes, cpu);
  if (suitsMatrices(contraction, shapes, cpu)) {
    if (isStrided(contraction.lhs->get()))
      storeTranspose(contraction.lhs->get());
    contraction = useMatrices(contraction, shapes, cpu);
  } else if (failed(groupTaps(contraction, shapes))) {
    prepareLhs(contraction, shapes, cpu);
  }
  if (hasWeights && isWorthPairing(contraction, shapes))
    contraction = pairProducts(contraction, shapes);

  int64_t width = chooseRegisterTile(cpu, contraction).vectors * lanes;
  if (hasWeights &&
      succeeded(packCompressedWeights(contraction, width, lanes, shapes)))
    return;
  if (!hasWeights && isRhsStrided && suitsPanels(contraction, lanes))
    return contraction.op->setAttr(kPanelAttr,
                                   UnitAttr::get(contraction.op.getContext()));
  // Rows of a wide matrix fall into few cache sets, and many pages.
  bool isScattered =
      shapes.estimate(contraction.columns) > width &&
      shapes.estimate(contraction.depth) * width * (cpu.vectorBytes / lanes) >
          cpu.l1Bytes;
  if (hasWeights || contraction.dotLength > 1 ||
      ((isRhsStrided || isScattered) &&
       !isAtMost(contraction.rows, kMinRowsToCopy - 1)))
    packRhs(contraction, width, shapes);
  if (staysNarrow && contraction.dotLength == 2)
    keepBytes(contraction, extension, shapes);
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
      Value rhs = op.getInputs().back();
      op = splitGroups(op, shapes);
      auto contraction = Contraction::match(op, shapes);
      if (!contraction)
        prepareWindow(op,
                      getLaneCount(cpu, getElementTypeOrSelf(op.getResult(0))),
                      shapes);
      else if (!contraction->panelWidth)
        prepare(*contraction, isConstant(rhs), isStrided(rhs), shapes, cpu);
    }
    eraseDeadOps(entry);
  }
};
} // namespace
