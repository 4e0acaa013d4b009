// Rewrites 3x3 convolutions to Winograd's minimal filtering form.

#include "Analysis/ByteSlices.h"
#include "Analysis/Contraction.h"
#include "Analysis/Stage.h"
#include "Rewrites/PairProducts.h"
#include "Rewrites/TensorBuilder.h"
#include "Rewrites/WinogradForms.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_USEWINOGRAD
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

static constexpr int64_t kFilter = WinogradForm::kTaps;

static bool multipliesBytes(linalg::GenericOp op) {
  return getElementTypeOrSelf(op.getResult(0)).isInteger(32) &&
         llvm::all_of(op.getInputs(), [](Value input) {
           return getElementTypeOrSelf(input).isInteger(8);
         });
}

/// Whether `op` is a convolution with a constant 3x3 filter, one group, and
/// strides and dilations of 1. It must sum in float32, or be of bytes on a CPU
/// that would widen them anyway.
static bool isCandidate(linalg::GenericOp op, const Constness &isConstant,
                        const Cpu &cpu) {
  if (op.getNumDpsInputs() != 2 || op.getNumParallelLoops() != 4 ||
      op.getNumLoops() != 7 || isConstant(op.getResult(0)) ||
      !isConstant(op.getInputs()[1]))
    return false;
  if (multipliesBytes(op) ? !cpu.byteDotIntrinsic.empty()
                          : !getElementTypeOrSelf(op.getResult(0)).isF32())
    return false;
  AffineExpr n, h, w, m, i, j, c;
  bindDims(op.getContext(), n, h, w, m, i, j, c);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  ArrayRef<int64_t> filter = op.getShape(op.getDpsInputOperand(1));
  return maps[0].getResults() == ArrayRef{n, h + i, w + j, c} &&
         maps[1].getResults() == ArrayRef{i, j, c, m} && filter[0] == kFilter &&
         filter[1] == kFilter;
}

/// No result of the convolution of bytes `op` is larger than this in magnitude.
static int64_t boundSums(linalg::GenericOp op) {
  ArrayRef<int64_t> shape = op.getShape(op.getDpsInputOperand(1));
  int64_t depth = kFilter * kFilter * shape[2];
  ByteSlices filters = readByteSlices(op.getInputs()[1], 3);
  if (filters.empty())
    return depth * UINT8_MAX * UINT8_MAX;
  bool isUnsigned = isa<arith::ExtUIOp>(getExtension(op, 1));
  int64_t largest = 0;
  for (ArrayRef<int8_t> filter : filters) {
    // Inputs span 255 with 0 among them, so the taps of one sign bound the sum.
    int64_t positive = 0, negative = 0;
    for (int8_t byte : filter) {
      int64_t tap = isUnsigned ? static_cast<uint8_t>(byte) : byte;
      (tap > 0 ? positive : negative) += std::abs(tap);
    }
    largest = std::max({largest, positive, negative});
  }
  return largest * UINT8_MAX;
}

/// The fastest form, or none for the direct convolution.
static std::optional<WinogradForm> chooseForm(linalg::GenericOp op,
                                              Shapes &shapes, const Cpu &cpu) {
  // In cycles of one core. Weights are used once a call, so they come from
  // memory, and arrive while the products run. A transformed vector costs
  // arithmetic, a store and a load that often miss L1.
  constexpr double kMemoryBytesPerCycle = 8, kCyclesPerTransformed = 5;
  Shape shape = shapes.of(op.getResult(0));
  int64_t lanes = getLaneCount(cpu, getElementTypeOrSelf(op.getResult(0)));
  auto inVectors = [&](const IndexExpr &size) {
    return static_cast<double>(shapes.estimate(ceilDiv(size, lanes)));
  };
  IndexExpr channels = shapes.of(op.getInputs()[0]).back();
  auto getCycles = [&](int64_t tile, int64_t side) {
    auto tiles = static_cast<double>(shapes.estimateProduct(
        {shape[0], ceilDiv(shape[1], tile), ceilDiv(shape[2], tile)}));
    auto positions = static_cast<double>(side * side);
    double weights = positions * inVectors(shape[3]) *
                     static_cast<double>(shapes.estimate(channels));
    double cycles = std::max(tiles * weights / 2,
                             weights * static_cast<double>(cpu.vectorBytes) /
                                 kMemoryBytesPerCycle);
    // Integers are multiplied in pairs, and take half the space.
    if (multipliesBytes(op))
      cycles /= 2;
    if (tile > 1)
      cycles += tiles * positions *
                (inVectors(channels) + inVectors(shape[3])) *
                kCyclesPerTransformed;
    return cycles;
  };
  std::optional<WinogradForm> best;
  double fewest = getCycles(1, kFilter);
  for (WinogradForm form : WinogradForm::getAll()) {
    if (multipliesBytes(op)) {
      form = form.toIntegers();
      // Sums may wrap, but dividing by the gain must leave all of a result's
      // bits.
      if (boundSums(op) > INT32_MAX >> llvm::countr_zero<uint64_t>(form.gain))
        continue;
    }
    if (double cycles = getCycles(form.tile, form.getSide()); cycles < fewest)
      std::tie(fewest, best) = std::pair(cycles, form);
  }
  return best;
}

static DenseElementsAttr getTable(ArrayRef<int64_t> shape, Type type,
                                  ArrayRef<double> entries) {
  return DenseElementsAttr::get(
      RankedTensorType::get(shape, type),
      llvm::map_to_vector(entries, [&](double entry) -> Attribute {
        if (type.isInteger())
          return IntegerAttr::get(type, std::lround(entry));
        return FloatAttr::get(type, entry);
      }));
}

/// Applies `matrix` along both spatial axes of each tile. Element (i, j) of
/// tile (n, y, x) and channel c is at `locate(n, y, x, i, j, c)` in `input`.
/// The result is indexed in that order too.
static Value transformTiles(
    TensorBuilder &builder, Value input, ArrayRef<double> matrix, int64_t side,
    Shape shape,
    function_ref<SmallVector<AffineExpr>(SmallVector<AffineExpr>)> locate) {
  constexpr int64_t kFirstInTile = 3;
  Type type = getElementTypeOrSelf(input);
  int64_t rows = std::ssize(matrix) / side;
  Value table =
      arith::ConstantOp::create(builder, getTable({rows, side}, type, matrix));
  // Once unrolled, the zeros of the table leave no instruction behind.
  auto accumulate = [&](ValueRange elements) -> Value {
    Value sum = builder.multiplyAdd(elements[0], elements[1], elements[2]);
    if (type.isInteger())
      return sum;
    Value zero = arith::ConstantOp::create(builder, builder.getZeroAttr(type));
    Value skips = arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ,
                                        elements[1], zero);
    return arith::SelectOp::create(builder, skips, elements[2], sum);
  };

  AffineExpr k = builder.getAffineDimExpr(shape.size());
  for (int64_t axis : {kFirstInTile, kFirstInTile + 1}) {
    SmallVector<AffineExpr> indices(
        builder.getMultiDimIdentityMap(shape.size()).getResults());
    AffineExpr row = std::exchange(indices[axis], k);
    shape[axis] = rows;
    linalg::GenericOp pass = builder.generic(
        {input, table},
        {axis == kFirstInTile ? locate(indices) : indices, {row, k}}, shape,
        type, getTable({}, type, -0.0).getSplatValue<TypedAttr>(), accumulate);
    pass->setAttr(kUnrollAttr, builder.getI64IntegerAttr(kFirstInTile));
    input = pass.getResult(0);
  }
  return input;
}

/// G g G^T for every pair of channels, as `[side, side, c, m]`.
static Value transformFilter(TensorBuilder &builder, Value filter,
                             const WinogradForm &form, Shapes &shapes) {
  int64_t side = form.getSide();
  SmallVector<double> products;
  for (int64_t a = 0; a < side; ++a)
    for (int64_t b = 0; b < side; ++b)
      for (double lhs : ArrayRef(form.filter).slice(a * kFilter, kFilter))
        for (double rhs : ArrayRef(form.filter).slice(b * kFilter, kFilter))
          products.push_back(lhs * rhs);
  Type type = getElementTypeOrSelf(filter);
  Value table = ConstantOp::create(
      builder, getTable({side, side, kFilter, kFilter}, type, products));
  AffineExpr a, b, c, m, i, j;
  bindDims(builder.getContext(), a, b, c, m, i, j);
  // The filter is stored channels-first, so it is rearranged once, not 36
  // times.
  if (Operation *view = filter.getDefiningOp(); isKernelOp(view))
    setStorage(view, Storage::Memory);
  Shape shape = shapes.of(filter);
  return builder
      .contract({table, filter}, {{a, b, i, j}, {i, j, c, m}},
                {side, side, shape[2], shape[3]}, type)
      .getResult(0);
}

/// Divides integers that are multiples of `gain`, but have wrapped.
static Value removeGain(TensorBuilder &builder, Value sums, uint64_t gain) {
  Type type = getElementTypeOrSelf(sums);
  unsigned width = type.getIntOrFloatBitWidth(),
           shift = llvm::countr_zero(gain);
  return builder.map(sums, type, [&](Value sum) -> Value {
    Value inverse = arith::ConstantIntOp::create(
        builder, type, APInt(width, gain >> shift).multiplicativeInverse());
    sum = arith::MulIOp::create(builder, sum, inverse);
    return arith::ShRSIOp::create(
        builder, sum, arith::ConstantIntOp::create(builder, type, shift));
  });
}

static void rewrite(linalg::GenericOp op, const WinogradForm &form,
                    Shapes &shapes) {
  TensorBuilder builder(op, shapes);
  Shape result = shapes.of(op.getResult(0));
  int64_t tile = form.tile, side = form.getSide();
  IndexExpr batch = result[0], down = ceilDiv(result[1], tile),
            across = ceilDiv(result[2], tile), columns = result[3];
  Type type =
      multipliesBytes(op) ? Type(builder.getI16Type()) : builder.getF32Type();
  auto widen = [&](Value tensor, unsigned number) {
    Operation *extension = getExtension(op, number);
    return extension ? builder.widen(tensor, extension, type) : tensor;
  };
  Value input = op.getInputs()[0], filter = widen(op.getInputs()[1], 1);
  IndexExpr channels = shapes.of(input).back();

  input = builder.extend(input, {batch, down * tile + kFilter - 1,
                                 across * tile + kFilter - 1, channels});

  input = transformTiles(
      builder, widen(input, 0), form.input, side,
      {batch, down, across, side, side, channels},
      [&](ArrayRef<AffineExpr> at) -> SmallVector<AffineExpr> {
        return {at[0], at[1] * tile + at[3], at[2] * tile + at[4], at[5]};
      });

  AffineExpr n, y, x, a, b, m, c;
  bindDims(op.getContext(), n, y, x, a, b, m, c);
  Shape tiles{batch, down, across, side, side, columns};
  linalg::GenericOp products =
      builder.contract({input, transformFilter(builder, filter, form, shapes)},
                       {{n, y, x, a, b, c}, {a, b, c, m}}, tiles,
                       getElementTypeOrSelf(op.getResult(0)));

  Value output =
      transformTiles(builder, products.getResult(0), form.output, side, tiles,
                     [](SmallVector<AffineExpr> at) { return at; });
  if (multipliesBytes(op)) {
    products->setAttr(kHeadroomAttr, builder.getUnitAttr());
    output = removeGain(builder, output, form.gain);
  }
  output = builder.reshape(builder.transpose(output, {0, 1, 3, 2, 4, 5}),
                           {batch, down * tile, across * tile, columns});
  op.getResult(0).replaceAllUsesWith(builder.crop(output, result));
}

namespace {
struct UseWinogradPass : onnx_lite::impl::UseWinogradBase<UseWinogradPass> {
  void runOnOperation() override {
    func::FuncOp entry = getOperation();
    Cpu cpu = Cpu::of(entry);
    Shapes shapes(entry);
    Constness isConstant(entry);
    SmallVector<linalg::GenericOp> replaced;
    entry.walk([&](linalg::GenericOp op) {
      if (!isCandidate(op, isConstant, cpu))
        return;
      if (std::optional<WinogradForm> form = chooseForm(op, shapes, cpu)) {
        rewrite(op, *form, shapes);
        replaced.push_back(op);
      }
    });
    for (linalg::GenericOp op : replaced)
      op.erase();
  }
};
} // namespace
