// Lowers the dialect to linalg, and every element type to its storage type.

#include "Patterns.h"
#include "Scalars.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "onnx-lite/Conversion/Passes.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_CONVERTTOLINALG
#include "onnx-lite/Conversion/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

static Type convertType(Type type) {
  MLIRContext *context = type.getContext();
  return TypeSwitch<Type, Type>(type)
      .Case([](TensorType tensor) {
        return tensor.cloneWith(std::nullopt,
                                getStorageType(tensor.getElementType()));
      })
      .Case([&](SequenceType sequence) {
        return SequenceType::get(
            context, cast<TensorType>(convertType(sequence.getElementType())));
      })
      .Case([&](OptionalType optional) {
        return OptionalType::get(context, convertType(optional.getValueType()));
      })
      // Conditions stay i1.
      .Default([](Type scalar) {
        return getOnnxType(scalar) && !scalar.isInteger(1)
                   ? getStorageType(scalar)
                   : scalar;
      });
}

/// Moves into attributes what later stages need of the types that are erased.
static void recordTypes(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
      if (!function.getArgAttr(index, kTypeAttr))
        function.setArgAttr(index, kTypeAttr, TypeAttr::get(type));
    for (auto [index, type] : llvm::enumerate(function.getResultTypes()))
      if (!function.getResultAttr(index, kTypeAttr))
        function.setResultAttr(index, kTypeAttr, TypeAttr::get(type));
  }
  if (auto call = dyn_cast<CallOp>(op); call && !call.getOnnxTypes()) {
    SmallVector<Type> types(call.getOperandTypes());
    llvm::append_range(types, call.getResultTypes());
    call.setOnnxTypes(llvm::map_to_vector(types, getOnnxElementType));
  }
  if (auto scatter = dyn_cast<ScatterOp>(op)) {
    Type element = scatter.getType().getElementType();
    if (isUnsignedOrBool(element))
      scatter.setIsUnsigned(true);
    if (element.isInteger(1) && scatter.getCombiner() == Combiner::Sum)
      scatter.setCombiner(Combiner::Max);
  }
}

/// Whether `op` is still there after lowering.
static bool survives(Operation *op) {
  // Upstream's folders make tensors into `arith.constant`.
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return !isa<TensorType>(constant.getType()) ||
           getElementTypeOrSelf(constant).isIndex();
  return !isa<OnnxLiteDialect>(op->getDialect()) ||
         isa<CallOp, ConstantOp, ReshapeOp, ScanOp, ScatterOp>(op);
}

namespace {

/// Changes the types of an op that otherwise stays as it is.
struct Retype : ConversionPattern {
  Retype(const TypeConverter &converter, MLIRContext *context)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), /*benefit=*/0,
                          context) {}

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                  ConversionPatternRewriter &rewriter) const override {
    if (!survives(op) || op->getNumRegions() != 0 ||
        op->hasTrait<OpTrait::IsTerminator>())
      return failure();
    auto types = llvm::map_to_vector(op->getResultTypes(), convertType);
    rewriter.replaceOp(op, clone(rewriter, op, types, operands));
    return success();
  }
};

template <typename OpT>
struct RetypeConstant : OpConversionPattern<OpT> {
  using OpConversionPattern<OpT>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(OpT op, typename OpT::Adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    auto type = dyn_cast<RankedTensorType>(convertType(op.getType()));
    if (!type)
      return failure();
    rewriter.replaceOpWithNewOp<ConstantOp>(
        op, reinterpretElements(cast<ElementsAttr>(op.getValue()), type));
    return success();
  }
};

struct ExtractBool : OpConversionPattern<tensor::ExtractOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(tensor::ExtractOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getType().isInteger(1))
      return failure();
    ImplicitLocOpBuilder b(op.getLoc(), rewriter);
    Value byte =
        tensor::ExtractOp::create(b, adaptor.getTensor(), adaptor.getIndices());
    rewriter.replaceOpWithNewOp<arith::CmpIOp>(
        op, arith::CmpIPredicate::ne, byte,
        arith::ConstantIntOp::create(b, byte.getType(), 0));
    return success();
  }
};

struct StoreBools : OpConversionPattern<tensor::FromElementsOp> {
  using Base::Base;

  LogicalResult
  matchAndRewrite(tensor::FromElementsOp op, OpAdaptor adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getType().getElementType().isInteger(1))
      return failure();
    auto bytes = llvm::map_to_vector(adaptor.getElements(), [&](Value bit) {
      return rewriter.createOrFold<arith::ExtUIOp>(op.getLoc(),
                                                   rewriter.getI8Type(), bit);
    });
    rewriter.replaceOpWithNewOp<tensor::FromElementsOp>(
        op, convertType(op.getType()), bytes);
    return success();
  }
};

} // namespace

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

/// The tensor from which `op`'s result takes its shape, if there is one.
static Value getShapeSource(Operation *op) {
  if (auto inPlace = dyn_cast_if_present<DestinationStyleOpInterface>(op);
      inPlace && op->getNumResults() == 1)
    return inPlace.getDpsInits()[0];
  if (isa_and_present<ScanOp, ScatterOp, tensor::CastOp>(op) &&
      isa<RankedTensorType>(op->getOperand(0).getType()))
    return op->getOperand(0);
  return {};
}

/// A size of `tensor`, computed without the tensor where that is possible.
/// Upstream's reification would do this with affine ops.
static Value resolveSize(ImplicitLocOpBuilder &b, Value tensor, int64_t dim) {
  auto isDynamic = [&] {
    return cast<ShapedType>(tensor.getType()).isDynamicDim(dim);
  };
  while (isDynamic() && getShapeSource(tensor.getDefiningOp()))
    tensor = getShapeSource(tensor.getDefiningOp());
  Operation *op = isDynamic() ? tensor.getDefiningOp() : nullptr;

  if (auto pad = dyn_cast_if_present<tensor::PadOp>(op)) {
    SmallVector<Value> amounts = getValueOrCreateConstantIndexOp(
        b, b.getLoc(), {pad.getMixedLowPad()[dim], pad.getMixedHighPad()[dim]});
    Value added = b.createOrFold<arith::AddIOp>(amounts[0], amounts[1]);
    return b.createOrFold<arith::AddIOp>(resolveSize(b, pad.getSource(), dim),
                                         added);
  }
  if (auto reshape = dyn_cast_if_present<ReshapeOp>(op))
    return reshape.getSizes()[reshape.getType().getDynamicDimIndex(dim)];
  if (auto empty = dyn_cast_if_present<tensor::EmptyOp>(op))
    return empty.getDynamicSize(dim);
  return b.createOrFold<tensor::DimOp>(tensor, dim);
}

static void resolveSizes(ModuleOp module) {
  module.walk([](tensor::DimOp op) {
    std::optional<int64_t> dim = op.getConstantIndex();
    if (!dim || !op.getSource().getDefiningOp() ||
        !isa<RankedTensorType>(op.getSource().getType()))
      return;
    ImplicitLocOpBuilder b(op.getLoc(), op);
    op.replaceAllUsesWith(resolveSize(b, op.getSource(), *dim));
  });
  eraseDeadOps(module);
}

/// A body may have folded to a constant, or to one of its inputs. Later passes
/// take an op that computes nothing for a view of its input.
static void eraseUnreadInputs(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  module.walk([&](linalg::GenericOp op) {
    if (op.getNumReductionLoops() != 0)
      return;
    rewriter.setInsertionPoint(op);
    (void)linalg::deduplicateOperandsAndRemoveDeadResults(
        rewriter, op, /*removeOutputs=*/false);
  });
  eraseDeadOps(module);
}

namespace {

struct ConvertToLinalg : onnx_lite::impl::ConvertToLinalgBase<ConvertToLinalg> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    TypeConverter converter;
    converter.addConversion(convertType);

    ConversionTarget target(*context);
    target.markUnknownOpDynamicallyLegal(
        [&](Operation *op) { return survives(op) && converter.isLegal(op); });
    target.addDynamicallyLegalOp<func::FuncOp>([&](func::FuncOp op) {
      return converter.isSignatureLegal(op.getFunctionType());
    });

    RewritePatternSet patterns(context);
    patterns.add<ExtractBool, Retype, RetypeConstant<arith::ConstantOp>,
                 RetypeConstant<ConstantOp>, StoreBools>(converter, context);
    populateElementwisePatterns(converter, patterns);
    populateMovementPatterns(converter, patterns);
    populateReductionPatterns(converter, patterns);
    populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns,
                                                                   converter);
    populateReturnOpTypeConversionPattern(patterns, converter);
    scf::populateSCFStructuralTypeConversions(converter, patterns);

    // The plain pipeline is an oracle, so it must not depend on the folders.
    ConversionConfig config;
    config.foldingMode = DialectConversionFoldingMode::Never;
    getOperation().walk(recordTypes);
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns),
                                   config)))
      return signalPassFailure();
    resolveSizes(getOperation());
    eraseUnreadInputs(getOperation());
  }
};

} // namespace
