// Packs weights that are computed from narrow ones without widening them.

#include "Rewrites/CompressedWeights.h"

#include "Analysis/Stage.h"
#include "Rewrites/TensorBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Enough for two conversions, a zero point, a scale and a rounding.
static constexpr int64_t kMaxSteps = 5;
static constexpr int64_t kNibbleBits = 4, kNibbleMask = 15;

namespace {
using Subscripts = SmallVector<AffineExpr>;

enum class Nibble : uint8_t { None, Unsigned, Signed };

/// A matrix of weights: `op` applied to `operands`, or else `source`, of which
/// each row stands for `block` rows.
struct Formula {
  linalg::GenericOp op;
  std::vector<Formula> operands;
  Value source;
  int64_t block = 1;
  Nibble nibble = Nibble::None;
};

class Packer {
public:
  Packer(const Contraction &contraction, int64_t lanes, Shapes &shapes)
      : builder(contraction.op, shapes), shapes(shapes),
        depth(contraction.depth.getConstantTerm()),
        columns(contraction.columns.getConstantTerm()), lanes(lanes) {}

  /// `subscripts` index `tensor` by the matrix's row and column.
  Formula trace(Value tensor, Subscripts subscripts, int64_t steps);
  /// The matrix as `[panel][row][column]`.
  Value pack(const Formula &formula, int64_t panelWidth, Type element);

private:
  Formula createSource(Value tensor, Subscripts subscripts);
  void packSources(const Formula &formula, SmallVectorImpl<Value> &inputs,
                   SmallVectorImpl<Subscripts> &subscripts);
  Value packNibbles(Value source);
  Value unpackNibble(Value byte, Nibble nibble);
  Value evaluate(const Formula &formula, ValueRange &elements);

  AffineExpr loop(unsigned number) { return builder.getAffineDimExpr(number); }
  Value integer(int64_t value, Type type) {
    return arith::ConstantOp::create(builder,
                                     builder.getIntegerAttr(type, value));
  }

  TensorBuilder builder;
  Shapes &shapes;
  int64_t depth, columns, lanes, width = 0, panels = 0;
};
} // namespace

static Value yieldFirst(ValueRange elements) { return elements[0]; }

static Subscripts compose(AffineMap map, ArrayRef<AffineExpr> subscripts) {
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr expr) {
    return expr.replaceDims(subscripts);
  });
}

/// Whether each step of `op` is an instruction or two, and gives a wide value.
static bool isCheap(linalg::GenericOp op) {
  return !asReduction(op) &&
         getElementBytes(getElementTypeOrSelf(op.getResult(0))) > 1 &&
         llvm::all_of(
             op.getBody()->without_terminator(),
             llvm::IsaPred<arith::ConstantOp, arith::ExtFOp, arith::TruncFOp,
                           arith::SIToFPOp, arith::UIToFPOp, arith::SubFOp,
                           arith::AddFOp, arith::MulFOp>) &&
         getInputs(op).size() == op->getNumOperands();
}

static Nibble findNibble(Value tensor) {
  if (!getElementTypeOrSelf(tensor).isInteger(8))
    return Nibble::None;
  tensor = skipReshapes(tensor);
  if (auto constant = tensor.getDefiningOp<ConstantOp>()) {
    SmallVector<char> storage;
    ArrayRef<char> bytes = getBytes(constant.getValue(), storage);
    if (llvm::all_of(bytes, [](int8_t x) { return llvm::isInt<4>(x); }))
      return Nibble::Signed;
    if (llvm::all_of(bytes, [](uint8_t x) { return llvm::isUInt<4>(x); }))
      return Nibble::Unsigned;
  } else if (auto op = tensor.getDefiningOp<linalg::GenericOp>()) {
    APInt mask;
    if (matchPattern(
            op.getBody()->getTerminator()->getOperand(0),
            m_Op<arith::AndIOp>(matchers::m_Any(), m_ConstantInt(&mask))) &&
        mask.isIntN(kNibbleBits))
      return Nibble::Unsigned;
  }
  return Nibble::None;
}

/// The subscripts into the input of `op`, if that only merges the dimensions of
/// a view, as repeating each scale over its block does.
static std::optional<Subscripts> splitSubscripts(ReshapeOp op,
                                                 const Subscripts &merged) {
  auto view = op.getInput().getDefiningOp<linalg::GenericOp>();
  ArrayRef<int64_t> shape = op.getInput().getType().getShape();
  auto groups =
      getReassociationIndicesForCollapse(shape, op.getType().getShape());
  if (!view || !isView(view) || !groups || groups->empty())
    return std::nullopt;
  Subscripts split;
  for (auto [group, index] : llvm::zip_equal(*groups, merged))
    split.append(delinearize(
        index, computeStrides(shape.slice(group.front(), group.size()))));
  return split;
}

Formula Packer::trace(Value tensor, Subscripts subscripts, int64_t steps) {
  if (auto slice = tensor.getDefiningOp<tensor::ExtractSliceOp>();
      slice && slice.hasZeroOffset() && slice.hasUnitStride())
    return trace(slice.getSource(), subscripts, steps);
  if (auto reshape = tensor.getDefiningOp<ReshapeOp>())
    if (std::optional<Subscripts> split = splitSubscripts(reshape, subscripts))
      return trace(reshape.getInput(), *split, steps);
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  if (!op || op.getNumDpsInputs() == 0)
    return createSource(tensor, subscripts);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op.getBody()->getTerminator()->getOperand(0) ==
      op.getBody()->getArgument(0))
    return trace(op.getInputs()[0], compose(maps[0], subscripts), steps);
  if (steps == 0 || !isCheap(op))
    return createSource(tensor, subscripts);

  Formula formula{op};
  for (auto [input, map] : llvm::zip(op.getInputs(), maps))
    formula.operands.push_back(
        trace(input, compose(map, subscripts), steps - 1));
  Formula first = formula.operands.front();
  if (formula.operands.size() > 1 || first.block == 1)
    return formula;
  // What is the same for a whole block is converted beforehand.
  first.source =
      builder.map(first.source, getElementTypeOrSelf(tensor),
                  [&](Value element) { return builder.apply(op, element); });
  return first;
}

Formula Packer::createSource(Value tensor, Subscripts subscripts) {
  AffineExpr row = loop(0), zero = builder.getAffineConstantExpr(0);
  int64_t block = depth;
  for (AffineExpr index : subscripts) {
    auto quotient = dyn_cast<AffineBinaryOpExpr>(index);
    if (index.getKind() == AffineExprKind::FloorDiv && quotient.getLHS() == row)
      block = std::gcd(block == depth ? 0 : block,
                       cast<AffineConstantExpr>(quotient.getRHS()).getValue());
    else if (index.isFunctionOfDim(0))
      block = 1;
  }
  Shape shape{llvm::divideCeilSigned(depth, block), columns};
  // The slices that were passed on the way.
  Shape used = shapes.of(tensor);
  for (auto [index, size] : llvm::zip_equal(subscripts, used)) {
    index = index.replace(row, block >= depth ? zero : row * block);
    if (auto dim = dyn_cast<AffineDimExpr>(index))
      size = shape[dim.getPosition()];
  }
  Value source = builder
                     .generic(builder.crop(tensor, used), {subscripts}, shape,
                              getElementTypeOrSelf(tensor), {}, yieldFirst)
                     .getResult(0);
  return {.source = source,
          .block = block,
          .nibble = block == 1 ? findNibble(tensor) : Nibble::None};
}

Value Packer::packNibbles(Value source) {
  int64_t pairs = llvm::divideCeilSigned(width, 2 * lanes);
  source = builder.extend(source, {depth, panels * width + lanes});
  AffineExpr low = loop(0) * width + loop(2) * (2 * lanes) + loop(3);
  Type byte = builder.getI8Type();
  return builder
      .generic({source, source}, {{loop(1), low}, {loop(1), low + lanes}},
               {panels, depth, pairs, lanes}, byte, {},
               [&](ValueRange elements) -> Value {
                 Value high = arith::ShLIOp::create(builder, elements[1],
                                                    integer(kNibbleBits, byte));
                 return arith::OrIOp::create(
                     builder, high,
                     arith::AndIOp::create(builder, elements[0],
                                           integer(kNibbleMask, byte)));
               })
      .getResult(0);
}

Value Packer::unpackNibble(Value byte, Nibble nibble) {
  Type index = builder.getIndexType(), word = builder.getI32Type();
  Value vector = arith::DivUIOp::create(
      builder, linalg::IndexOp::create(builder, 2), integer(lanes, index));
  Value shift = arith::MulIOp::create(
      builder, integer(kNibbleBits, word),
      arith::AndIOp::create(builder,
                            arith::IndexCastOp::create(builder, word, vector),
                            integer(1, word)));
  Value bits = arith::ShRUIOp::create(
      builder, arith::ExtUIOp::create(builder, word, byte), shift);
  if (nibble == Nibble::Unsigned) {
    bits = arith::AndIOp::create(builder, bits, integer(kNibbleMask, word));
  } else {
    Value spare = integer(32 - kNibbleBits, word);
    bits = arith::ShRSIOp::create(
        builder, arith::ShLIOp::create(builder, bits, spare), spare);
  }
  return arith::TruncIOp::create(builder, byte.getType(), bits);
}

void Packer::packSources(const Formula &formula, SmallVectorImpl<Value> &inputs,
                         SmallVectorImpl<Subscripts> &subscripts) {
  for (const Formula &operand : formula.operands)
    packSources(operand, inputs, subscripts);
  if (formula.op)
    return;
  if (formula.nibble != Nibble::None) {
    inputs.push_back(packNibbles(formula.source));
    subscripts.push_back(
        {loop(0), loop(1), loop(2).floorDiv(2 * lanes), loop(2) % lanes});
  } else {
    IndexExpr rows = shapes.of(formula.source).front();
    Value padded = builder.extend(formula.source, {rows, panels * width});
    inputs.push_back(builder.transpose(
        builder.reshape(padded, {rows, panels, width}), {1, 0, 2}));
    subscripts.push_back({loop(0), loop(1).floorDiv(formula.block), loop(2)});
  }
  setStorage(inputs.back().getDefiningOp(), Storage::Memory);
}

/// Takes the sources' elements from the front of `elements`.
Value Packer::evaluate(const Formula &formula, ValueRange &elements) {
  if (!formula.op) {
    Value element = std::exchange(elements, elements.drop_front()).front();
    return formula.nibble == Nibble::None
               ? element
               : unpackNibble(element, formula.nibble);
  }
  SmallVector<Value> operands;
  for (const Formula &operand : formula.operands)
    operands.push_back(evaluate(operand, elements));
  return builder.apply(formula.op, operands);
}

Value Packer::pack(const Formula &formula, int64_t panelWidth, Type element) {
  width = panelWidth;
  panels = llvm::divideCeilSigned(columns, width);
  SmallVector<Value> inputs;
  SmallVector<Subscripts> subscripts;
  packSources(formula, inputs, subscripts);
  linalg::GenericOp decode = builder.generic(
      inputs, subscripts, {panels, depth, width}, element, {},
      [&](ValueRange elements) { return evaluate(formula, elements); });
  decode->setAttr(kDecodeAttr, builder.getUnitAttr());
  return decode.getResult(0);
}

static double getBytesPerWeight(const Formula &formula) {
  if (!formula.op)
    return static_cast<double>(
               getElementBytes(getElementTypeOrSelf(formula.source))) /
           static_cast<double>(formula.block);
  double bytes = 0;
  for (const Formula &operand : formula.operands)
    bytes += getBytesPerWeight(operand);
  return bytes;
}

static bool hasSource(const Formula &formula,
                      function_ref<bool(const Formula &)> matches) {
  if (!formula.op)
    return matches(formula);
  return llvm::any_of(formula.operands, [&](const Formula &operand) {
    return hasSource(operand, matches);
  });
}

LogicalResult onnx_lite::packCompressedWeights(const Contraction &contraction,
                                               int64_t width, int64_t lanes,
                                               Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  Value weights = contraction.rhs->get();
  Type element = getElementTypeOrSelf(weights);
  if (!isa<FloatType>(element) || !contraction.depth.isConstant() ||
      !contraction.columns.isConstant() || isAtMost(contraction.depth, 1) ||
      isAtMost(contraction.columns, 0))
    return failure();

  // The operand must be a matrix, whatever unit dimensions it has.
  Builder builder(op);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineExpr row = builder.getAffineDimExpr(op.getNumLoops() - 1),
             column = builder.getAffineDimExpr(op.getNumParallelLoops() - 1);
  if (shapes.ofReduction(op).back() != contraction.depth)
    return failure();
  Subscripts subscripts;
  for (auto [index, size] :
       llvm::zip_equal(maps[1].getResults(), shapes.of(weights))) {
    bool varies = index == row || index == column;
    if (!varies && size != 1)
      return failure();
    subscripts.push_back(varies ? builder.getAffineDimExpr(index == row ? 0 : 1)
                                : builder.getAffineConstantExpr(0));
  }

  Packer packer(contraction, lanes, shapes);
  Formula formula = packer.trace(weights, subscripts, kMaxSteps);
  if (!hasSource(formula,
                 [](const Formula &source) { return source.block == 1; }) ||
      getBytesPerWeight(formula) >=
          static_cast<double>(getElementBytes(element)))
    return failure();
  // Nibbles fill their bytes only if the vectors pair up.
  if (width > lanes && hasSource(formula, [](const Formula &source) {
        return source.nibble != Nibble::None;
      }))
    width -= width % (2 * lanes);
  contraction.rhs->set(packer.pack(formula, width, element));
  op->setAttr(kPanelAttr, builder.getUnitAttr());
  maps[1] = AffineMap::get(op.getNumLoops(), 0,
                           {column.floorDiv(width), row, column % width},
                           op.getContext());
  op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
  return success();
}
