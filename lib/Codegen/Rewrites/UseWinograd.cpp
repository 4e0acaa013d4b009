// Rewrites convolutions to Winograd's minimal filtering form.

#include "Analysis/ByteSlices.h"
#include "Analysis/Contraction.h"
#include "Analysis/RegisterTile.h"
#include "Analysis/Stage.h"
#include "Rewrites/ChooseWinograd.h"
#include "Rewrites/TensorBuilder.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_USEWINOGRAD
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

static bool multipliesBytes(linalg::GenericOp op) {
  return getElementTypeOrSelf(op.getResult(0)).isInteger(32) &&
         llvm::all_of(op.getInputs(), [](Value input) {
           return getElementTypeOrSelf(input).isInteger(8);
         });
}

/// No result of the convolution of bytes `op` is larger than this in magnitude.
static int64_t boundSums(linalg::GenericOp op) {
  ArrayRef<int64_t> shape = op.getShape(op.getDpsInputOperand(1));
  int64_t depth = ShapedType::getNumElements(shape.drop_back());
  ByteSlices filters = readByteSlices(op.getInputs()[1], std::ssize(shape) - 1);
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

/// `op` as a layer, if its filter is constant and it sums in float32, or is of
/// bytes on a CPU that would widen them anyway.
static std::optional<ConvLayer> matchLayer(linalg::GenericOp op,
                                           const Constness &isConstant,
                                           Shapes &shapes, const Cpu &cpu) {
  SmallVector<FilterAxis> axes = matchConvolution(op);
  if (llvm::all_of(axes,
                   [](FilterAxis axis) { return axis.taps <= axis.stride; }) ||
      isConstant(op.getResult(0)) || !isConstant(op.getInputs()[1]))
    return std::nullopt;
  if (multipliesBytes(op) ? !cpu.byteDotIntrinsic.empty()
                          : !getElementTypeOrSelf(op.getResult(0)).isF32())
    return std::nullopt;
  auto sizes = llvm::map_to_vector(
      shapes.of(op.getResult(0)),
      [&](const IndexExpr &size) { return shapes.estimate(size); });
  ArrayRef<int64_t> filter = op.getShape(op.getDpsInputOperand(1));
  int64_t depth = filter.end()[-2], columns = filter.back();
  int64_t groups = countGroups(op);
  if (depth == 1 || columns / groups <= kMaxDotColumns)
    return std::nullopt;
  ConvLayer layer{
      axes,          llvm::to_vector(ArrayRef(sizes).slice(1, axes.size())),
      sizes.front(), groups * depth,
      columns,       groups};
  if (multipliesBytes(op))
    layer.largestSum = boundSums(op);
  return layer;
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

using Subscripts = SmallVector<AffineExpr>;

/// Applies each form's `matrix` along its axis of every tile. The dimensions
/// are those of `tiles`, one for each axis, and the channels; `locate` finds
/// such an element in `input`.
static Value transformTiles(TensorBuilder &builder, Value input, Shape tiles,
                            const IndexExpr &channels,
                            ArrayRef<WinogradForm> forms,
                            Coefficients WinogradForm::*matrix,
                            function_ref<Subscripts(Subscripts)> locate) {
  Type type = getElementTypeOrSelf(input);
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

  int64_t first = std::ssize(tiles);
  Shape shape = std::move(tiles);
  for (const WinogradForm &form : forms)
    shape.push_back((form.*matrix).columns);
  shape.push_back(channels);
  AffineExpr k = builder.getAffineDimExpr(shape.size());
  for (auto [axis, form] : llvm::enumerate(forms)) {
    // A row ends in a one. Summed from there, it needs one instruction fewer.
    const auto &[rows, columns, entries] = form.*matrix;
    Value table = arith::ConstantOp::create(
        builder, getTable({rows, columns}, type,
                          llvm::to_vector(llvm::reverse(entries))));
    Subscripts indices(
        builder.getMultiDimIdentityMap(shape.size()).getResults());
    AffineExpr row = std::exchange(indices[first + axis], columns - 1 - k);
    shape[first + axis] = rows;
    linalg::GenericOp pass = builder.generic(
        {input, table},
        {axis == 0 ? locate(indices) : indices, {rows - 1 - row, k}}, shape,
        type, getTable({}, type, -0.0).getSplatValue<TypedAttr>(), accumulate);
    pass->setAttr(kUnrollAttr, builder.getI64IntegerAttr(first));
    input = pass.getResult(0);
  }
  return input;
}

/// Applies each form's G along its axis, for every pair of channels.
static Value transformFilter(TensorBuilder &builder, Value filter,
                             ArrayRef<WinogradForm> forms, Shapes &shapes) {
  // The filter is stored channels-first, so it is rearranged once, not for each
  // product.
  if (Operation *view = filter.getDefiningOp(); isKernelOp(view))
    setStorage(view, Storage::Memory);
  // The table has a product and a tap for each axis in turn.
  SmallVector<double> entries{1};
  SmallVector<int64_t> sizes;
  Shape shape = shapes.of(filter);
  Subscripts inTable,
      inFilter(builder.getMultiDimIdentityMap(shape.size()).getResults());
  for (auto [axis, form] : llvm::enumerate(forms)) {
    SmallVector<double> longer;
    for (double outer : entries)
      for (double inner : form.filter.entries)
        longer.push_back(outer * inner);
    entries = longer;
    sizes.append({form.filter.rows, form.filter.columns});
    shape[axis] = form.filter.rows;
    inTable.push_back(inFilter[axis]);
    inFilter[axis] = builder.getAffineDimExpr(shape.size() + axis);
    inTable.push_back(inFilter[axis]);
  }
  Type type = getElementTypeOrSelf(filter);
  Value table = ConstantOp::create(builder, getTable(sizes, type, entries));
  return builder.contract({table, filter}, {inTable, inFilter}, shape, type)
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

namespace {
/// How tiles cover a convolution's result.
struct Tiling {
  Tiling(ArrayRef<FilterAxis> axes, ArrayRef<WinogradForm> forms,
         const Shape &result)
      : axes(axes), forms(forms), tiles{result.front()}, covered(result) {
    for (auto [axis, form, size] :
         llvm::zip(axes, forms, llvm::drop_begin(covered))) {
      int64_t phases = countPhases(axis, form);
      tiles.append({ceilDiv(size, form.getTile() * phases), phases});
      size = tiles.end()[-2] * form.getTile() * phases;
    }
  }

  /// Where in the image an element under a tile is.
  Subscripts locate(ArrayRef<AffineExpr> at) const {
    Subscripts place{at.front()};
    for (const auto &[number, axis, form] : llvm::enumerate(axes, forms)) {
      int64_t phases = countPhases(axis, form);
      AffineExpr first = at[2 * number + 1] * form.getTile() * phases;
      place.push_back((first + at[2 * number + 2]) * axis.stride +
                      at[tiles.size() + number] * axis.dilation);
    }
    place.push_back(at.back());
    return place;
  }

  /// The order of dimensions in which the tiles' results are an image.
  SmallVector<int64_t> getImageOrder() const {
    SmallVector<int64_t> order{0};
    for (int64_t axis : llvm::seq(std::ssize(axes)))
      order.append({2 * axis + 1, std::ssize(tiles) + axis, 2 * axis + 2});
    order.push_back(std::ssize(order));
    return order;
  }

  ArrayRef<FilterAxis> axes;
  ArrayRef<WinogradForm> forms;
  /// The batch, and for each axis the number of tiles and of their phases.
  Shape tiles;
  /// The result's shape, rounded up to whole tiles.
  Shape covered;
};
} // namespace

static void rewrite(linalg::GenericOp op, ArrayRef<FilterAxis> axes,
                    ArrayRef<WinogradForm> forms, Shapes &shapes) {
  TensorBuilder builder(op, shapes);
  Shape result = shapes.of(op.getResult(0));
  Tiling tiling(axes, forms, result);
  Type type =
      multipliesBytes(op) ? Type(builder.getI16Type()) : builder.getF32Type();
  auto widen = [&](Value tensor, unsigned number) {
    Operation *extension = getExtension(op, number);
    return extension ? builder.widen(tensor, extension, type) : tensor;
  };
  Value input = op.getInputs()[0], filter = widen(op.getInputs()[1], 1);

  Shape image = shapes.of(input);
  for (auto [number, axis] : llvm::enumerate(axes))
    image[number + 1] +=
        (tiling.covered[number + 1] - result[number + 1]) * axis.stride;
  input =
      transformTiles(builder, widen(builder.extend(input, image), 0),
                     tiling.tiles, image.back(), forms, &WinogradForm::input,
                     [&](const Subscripts &at) { return tiling.locate(at); });

  Shape shape = shapes.of(input);
  shape.back() = result.back();
  Subscripts lhs(builder.getMultiDimIdentityMap(shape.size()).getResults());
  auto rhs = Subscripts(ArrayRef(lhs).drop_front(tiling.tiles.size()));
  AffineExpr column = lhs.back(), step = builder.getAffineDimExpr(shape.size());
  rhs.insert(std::prev(rhs.end()), step);
  // The column selects the group, as it did.
  SmallVector<AffineExpr> renamed(op.getNumLoops(), column);
  renamed.back() = step;
  lhs.back() =
      op.getIndexingMapsArray()[0].getResults().back().replaceDims(renamed);
  linalg::GenericOp products = builder.contract(
      {input, transformFilter(builder, filter, forms, shapes)}, {lhs, rhs},
      shape, getElementTypeOrSelf(op.getResult(0)));

  Value output = transformTiles(builder, products.getResult(0), tiling.tiles,
                                result.back(), forms, &WinogradForm::output,
                                [](Subscripts at) { return at; });
  if (multipliesBytes(op)) {
    products->setAttr(kHeadroomAttr, builder.getUnitAttr());
    output = removeGain(
        builder, output,
        llvm::product_of(llvm::map_range(
            forms, [](const WinogradForm &form) { return form.gain; })));
  }
  output = builder.reshape(builder.transpose(output, tiling.getImageOrder()),
                           tiling.covered);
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
      std::optional<ConvLayer> layer = matchLayer(op, isConstant, shapes, cpu);
      if (!layer)
        return;
      if (WinogradForms forms = chooseWinograd(*layer, cpu); !forms.empty()) {
        rewrite(op, layer->axes, forms, shapes);
        replaced.push_back(op);
      }
    });
    for (linalg::GenericOp op : replaced)
      op.erase();
  }
};
} // namespace
