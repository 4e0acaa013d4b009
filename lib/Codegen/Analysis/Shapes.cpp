// The symbolic shapes of the tensors in one function.

#include "Analysis/Shapes.h"

#include "Analysis/Attributes.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// What the cost model assumes of an unknown size: a leading one is a batch,
/// and the others are sequence lengths or the sides of feature maps. Pictures
/// are larger.
static constexpr int64_t kTypicalBatch = 1;
static constexpr int64_t kTypicalPictureSide = 256;
static constexpr int64_t kTypicalSize = 128;

/// Whether `type` has a picture's rank and channels, in either layout.
static bool isPicture(ShapedType type) {
  return type.getRank() == 4 &&
         (type.getDimSize(1) == 3 || type.getDimSize(3) == 3);
}

Shapes::Shapes(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments()) {
    unsigned number = argument.getArgNumber();
    auto guess = function.getArgAttrOfType<IntegerAttr>(number, kTypicalAttr);
    if (!argument.getType().isIndex() || !guess)
      continue;
    bool isSigned = function.getArgAttr(number, kSignedAttr) != nullptr;
    IndexExpr symbol = algebra.createSymbol(
        argument, isSigned ? Interval() : Interval::ofSize());
    typical[symbol.getAtom()] = guess.getInt();
  }
  SmallVector<tensor::DimOp> dims;
  function.walk([&](tensor::DimOp op) {
    if (op.getConstantIndex() &&
        isa<RankedTensorType>(op.getSource().getType()))
      dims.push_back(op);
  });
  for (tensor::DimOp op : dims)
    algebra.define(op, of(op.getSource())[op.getConstantIndex().value_or(0)]);
}

Indices Shapes::parse(ArrayRef<OpFoldResult> values) {
  return llvm::map_to_vector<4>(
      values, [&](OpFoldResult value) { return algebra.parse(value); });
}

Shape Shapes::infer(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Shape shape(type.getShape().begin(), type.getShape().end());
  if (type.hasStaticShape())
    return shape;

  Operation *op = tensor.getDefiningOp();
  if (auto reshape = dyn_cast_if_present<ReshapeOp>(op))
    return parse(getMixedValues(type.getShape(), reshape.getSizes(),
                                tensor.getContext()));
  if (auto empty = dyn_cast_if_present<tensor::EmptyOp>(op))
    return parse(empty.getMixedSizes());
  if (auto slice = dyn_cast_if_present<tensor::ExtractSliceOp>(op))
    return parse(slice.getMixedSizes());
  if (auto pad = dyn_cast_if_present<tensor::PadOp>(op)) {
    for (auto [size, low, inner, high] :
         llvm::zip_equal(shape, parse(pad.getMixedLowPad()),
                         of(pad.getSource()), parse(pad.getMixedHighPad())))
      if (size == ShapedType::kDynamic)
        size = low + inner + high;
    return shape;
  }
  if (auto styled = dyn_cast_if_present<DestinationStyleOpInterface>(op))
    return of(styled.getTiedOpOperand(cast<OpResult>(tensor))->get());
  if (isa_and_present<ScatterOp, ScanOp>(op))
    return of(op->getOperand(0));
  if (auto buffer = dyn_cast_if_present<bufferization::ToTensorOp>(op))
    if (auto view =
            buffer.getBuffer().getDefiningOp<memref::ReinterpretCastOp>())
      return parse(view.getMixedSizes());

  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  for (auto [dim, size] : llvm::enumerate(shape)) {
    if (!type.isDynamicDim(dim))
      continue;
    size = algebra.createSymbol(
        tensor::DimOp::create(builder, tensor.getLoc(), tensor,
                              static_cast<int64_t>(dim)),
        Interval::ofSize());
    if (dim == 0 && shape.size() > 1)
      typical[size.getAtom()] = kTypicalBatch;
    else if (isPicture(type))
      typical[size.getAtom()] = kTypicalPictureSide;
  }
  return shape;
}

Shape Shapes::of(Value tensor) {
  if (auto found = known.find(tensor); found != known.end())
    return found->second;
  Shape shape = infer(tensor);
  known[tensor] = shape;
  return shape;
}

Shape Shapes::ofReduction(linalg::GenericOp op) {
  Shape sizes(op.getNumReductionLoops());
  unsigned first = op.getNumParallelLoops();
  // A constant size wins.
  for (OpOperand *input : op.getDpsInputOperands())
    for (auto [index, size] : llvm::zip_equal(
             op.getMatchingIndexingMap(input).getResults(), of(input->get())))
      if (auto loop = dyn_cast<AffineDimExpr>(index);
          loop && loop.getPosition() >= first)
        if (IndexExpr &known = sizes[loop.getPosition() - first];
            known == 0 || !known.isConstant())
          known = size;
  return sizes;
}

SmallVector<Value> Shapes::materializeDynamic(OpBuilder &builder, Location loc,
                                              ArrayRef<IndexExpr> shape,
                                              ShapedType type) {
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(shape))
    if (type.isDynamicDim(dim))
      sizes.push_back(algebra.materialize(builder, loc, size));
  return sizes;
}

int64_t Shapes::estimate(const IndexExpr &size) const {
  if (std::optional<int64_t> constant = size.getConstant())
    return *constant;
  // An operation's operands are older than it, so this ends.
  const IndexAtom *atom = size.getTerms().front().factors.front();
  while (atom->kind != IndexAtom::Kind::Symbol)
    atom = (atom->lhs.isConstant() ? atom->rhs : atom->lhs)
               .getTerms()
               .front()
               .factors.front();
  return std::max<int64_t>(
      1,
      estimate(size.substitute(atom, typical.lookup_or(atom, kTypicalSize))));
}

int64_t Shapes::estimateProduct(ArrayRef<IndexExpr> sizes) const {
  // Far beyond any cache, and far below overflow in the cost model's products.
  constexpr double kCap = 0x1p40;
  double result = 1;
  for (const IndexExpr &size : sizes)
    result *= static_cast<double>(estimate(size));
  return static_cast<int64_t>(std::min(result, kCap));
}

int64_t Shapes::estimateBytes(Value tensor) {
  return estimateProduct(of(tensor)) *
         getElementBytes(getElementTypeOrSelf(tensor));
}

static IndexExpr apply(AffineExpr expr, ArrayRef<IndexExpr> indices) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return indices[dim.getPosition()];
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  auto binary = cast<AffineBinaryOpExpr>(expr);
  IndexExpr lhs = apply(binary.getLHS(), indices);
  IndexExpr rhs = apply(binary.getRHS(), indices);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return floorMod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return floorDiv(lhs, rhs);
  default:
    return ceilDiv(lhs, rhs);
  }
}

Indices onnx_lite::applyMap(AffineMap map, ArrayRef<IndexExpr> indices) {
  return llvm::map_to_vector<4>(
      map.getResults(), [&](AffineExpr expr) { return apply(expr, indices); });
}

RankedTensorType onnx_lite::getTensorType(ArrayRef<IndexExpr> shape,
                                          Type element) {
  return RankedTensorType::get(
      llvm::map_to_vector(shape, std::mem_fn(&IndexExpr::getStaticSize)),
      element);
}
