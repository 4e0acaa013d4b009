// Rewrites 3x3 convolutions to Winograd's minimal filtering form.
//
// An m x m tile of results is A^T [(G g G^T) * (B^T d B)] A, where g is the
// filter, d the (m + 2) x (m + 2) tile of inputs, and the elementwise product
// is summed over the input channels. The matrices are those of Lavin and Gray,
// "Fast Algorithms for Convolutional Neural Networks".

#include "Analysis/Contraction.h"
#include "Analysis/Stage.h"
#include "Rewrites/TensorBuilder.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_USEWINOGRAD
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

static constexpr int64_t kFilter = 3;

namespace {
/// F(tile, 3), with row-major matrices.
struct Form {
  int64_t tile;
  ArrayRef<float> input, output;
  ArrayRef<double> filter;

  int64_t getSide() const { return tile + kFilter - 1; }
};
} // namespace

// clang-format off
static constexpr float kInput2[] = {
    1,  0, -1,  0,
    0,  1,  1,  0,
    0, -1,  1,  0,
    0,  1,  0, -1};
static constexpr float kOutput2[] = {
    1, 1,  1,  0,
    0, 1, -1, -1};
static constexpr double kFilter2[] = {
    1,     0,   0,
    0.5,  0.5, 0.5,
    0.5, -0.5, 0.5,
    0,     0,   1};
static constexpr float kInput4[] = {
    4,  0, -5,  0, 1, 0,
    0, -4, -4,  1, 1, 0,
    0,  4, -4, -1, 1, 0,
    0, -2, -1,  2, 1, 0,
    0,  2, -1, -2, 1, 0,
    0,  4,  0, -5, 0, 1};
static constexpr float kOutput4[] = {
    1, 1,  1, 1,  1, 0,
    0, 1, -1, 2, -2, 0,
    0, 1,  1, 4,  4, 0,
    0, 1, -1, 8, -8, 1};
static constexpr double kFilter4[] = {
     1. / 4,        0,       0,
    -1. / 6,  -1. / 6, -1. / 6,
    -1. / 6,   1. / 6, -1. / 6,
    1. / 24,  1. / 12,  1. / 6,
    1. / 24, -1. / 12,  1. / 6,
          0,        0,       1};
// clang-format on
static constexpr std::array kForms{Form{2, kInput2, kOutput2, kFilter2},
                                   Form{4, kInput4, kOutput4, kFilter4}};

/// Whether `op` is a float32 convolution with a constant 3x3 filter, one group,
/// and strides and dilations of 1.
static bool isCandidate(linalg::GenericOp op, const Constness &isConstant) {
  if (op.getNumDpsInputs() != 2 || op.getNumParallelLoops() != 4 ||
      op.getNumLoops() != 7 || isConstant(op.getResult(0)) ||
      !isConstant(op.getInputs()[1]) ||
      !llvm::all_of(op->getOperands(), [](Value operand) {
        return getElementTypeOrSelf(operand).isF32();
      }))
    return false;
  AffineExpr n, h, w, m, i, j, c;
  bindDims(op.getContext(), n, h, w, m, i, j, c);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  ArrayRef<int64_t> filter = op.getShape(op.getDpsInputOperand(1));
  return maps[0].getResults() == ArrayRef{n, h + i, w + j, c} &&
         maps[1].getResults() == ArrayRef{i, j, c, m} && filter[0] == kFilter &&
         filter[1] == kFilter;
}

/// The fastest form, or null for the direct convolution.
static const Form *chooseForm(linalg::GenericOp op, Shapes &shapes,
                              const Cpu &cpu) {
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
    if (tile > 1)
      cycles += tiles * positions *
                (inVectors(channels) + inVectors(shape[3])) *
                kCyclesPerTransformed;
    return cycles;
  };
  const Form *best = nullptr;
  double fewest = getCycles(1, kFilter);
  for (const Form &form : kForms)
    if (double cycles = getCycles(form.tile, form.getSide()); cycles < fewest)
      std::tie(fewest, best) = std::pair(cycles, &form);
  return best;
}

/// Applies `matrix` along both spatial axes of each tile. Element (i, j) of
/// tile (n, y, x) and channel c is at `locate(n, y, x, i, j, c)` in `input`.
/// The result is indexed in that order too.
static Value transformTiles(
    TensorBuilder &builder, Value input, ArrayRef<float> matrix, int64_t side,
    Shape shape,
    function_ref<SmallVector<AffineExpr>(SmallVector<AffineExpr>)> locate) {
  constexpr int64_t kFirstInTile = 3;
  Type type = builder.getF32Type();
  int64_t rows = std::ssize(matrix) / side;
  Value table = arith::ConstantOp::create(
      builder, DenseElementsAttr::get(RankedTensorType::get({rows, side}, type),
                                      matrix));
  // Once unrolled, the zeros of the table leave no instruction behind.
  auto accumulate = [&](ValueRange elements) -> Value {
    Value product = arith::MulFOp::create(builder, elements[0], elements[1]);
    Value sum = arith::AddFOp::create(builder, elements[2], product);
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
        type, builder.getF32FloatAttr(-0.0F), accumulate);
    pass->setAttr(kUnrollAttr, builder.getI64IntegerAttr(kFirstInTile));
    input = pass.getResult(0);
  }
  return input;
}

/// G g G^T for every pair of channels, as `[side, side, c, m]`.
static Value transformFilter(TensorBuilder &builder, linalg::GenericOp op,
                             const Form &form, Shapes &shapes) {
  int64_t side = form.getSide();
  SmallVector<float> products;
  for (int64_t a = 0; a < side; ++a)
    for (int64_t b = 0; b < side; ++b)
      for (double lhs : form.filter.slice(a * kFilter, kFilter))
        for (double rhs : form.filter.slice(b * kFilter, kFilter))
          products.push_back(static_cast<float>(lhs * rhs));
  auto type = RankedTensorType::get({side, side, kFilter, kFilter},
                                    builder.getF32Type());
  Value table = ConstantOp::create(
      builder, DenseElementsAttr::get(type, ArrayRef(products)));

  AffineExpr a, b, c, m, i, j;
  bindDims(op.getContext(), a, b, c, m, i, j);
  Value filter = op.getInputs()[1];
  // The filter is stored channels-first, so it is rearranged once, not 36
  // times.
  if (Operation *view = filter.getDefiningOp(); isKernelOp(view))
    setStorage(view, Storage::Memory);
  Shape shape = shapes.of(filter);
  return builder
      .rebuild(op, {table, filter}, {{a, b, i, j}, {i, j, c, m}},
               {side, side, shape[2], shape[3]})
      .getResult(0);
}

static void rewrite(linalg::GenericOp op, const Form &form, Shapes &shapes) {
  TensorBuilder builder(op, shapes);
  Shape result = shapes.of(op.getResult(0));
  int64_t tile = form.tile, side = form.getSide();
  IndexExpr batch = result[0], down = ceilDiv(result[1], tile),
            across = ceilDiv(result[2], tile), columns = result[3];
  Value input = op.getInputs()[0];
  IndexExpr channels = shapes.of(input).back();

  input = builder.extend(input, {batch, down * tile + kFilter - 1,
                                 across * tile + kFilter - 1, channels});
  input = transformTiles(
      builder, input, form.input, side,
      {batch, down, across, side, side, channels},
      [&](ArrayRef<AffineExpr> at) -> SmallVector<AffineExpr> {
        return {at[0], at[1] * tile + at[3], at[2] * tile + at[4], at[5]};
      });

  AffineExpr n, y, x, a, b, m, c;
  bindDims(op.getContext(), n, y, x, a, b, m, c);
  Shape tiles{batch, down, across, side, side, columns};
  Value products =
      builder
          .rebuild(op, {input, transformFilter(builder, op, form, shapes)},
                   {{n, y, x, a, b, c}, {a, b, c, m}}, tiles)
          .getResult(0);

  Value output = transformTiles(builder, products, form.output, side, tiles,
                                [](SmallVector<AffineExpr> at) { return at; });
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
      if (!isCandidate(op, isConstant))
        return;
      if (const Form *form = chooseForm(op, shapes, cpu)) {
        rewrite(op, *form, shapes);
        replaced.push_back(op);
      }
    });
    for (linalg::GenericOp op : replaced)
      op.erase();
  }
};
} // namespace
