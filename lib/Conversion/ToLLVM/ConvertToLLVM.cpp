// Converts a module on buffers to the LLVM dialect.

#include "LowerFunctions.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/AMX/Transforms.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "onnx-lite/Conversion/Passes.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_CONVERTTOLLVM
#include "onnx-lite/Conversion/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// Calls libm for the functions that LLVM has no exact intrinsic for.
static LogicalResult callLibm(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateMathToLibmConversionPatterns(patterns);
  ConversionTarget target(*module.getContext());
  target.addLegalDialect<arith::ArithDialect, func::FuncDialect,
                         vector::VectorDialect>();
  target.addIllegalOp<math::ErfOp, math::ExpM1Op, math::Log1pOp>();
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (target.isIllegal(op))
      ops.push_back(op);
  });
  return applyPartialConversion(ops, target, std::move(patterns));
}

/// Rewrites the ops that have no conversion of their own. The others are not
/// visited, which in unrolled tiles saves most of the time.
static void expandOps(ModuleOp module) {
  SmallVector<Operation *> ops;
  auto isBFloat = [](Type type) { return getElementTypeOrSelf(type).isBF16(); };
  module.walk([&](Operation *op) {
    if (isa<vector::CreateMaskOp, vector::ConstantMaskOp, vector::StepOp,
            memref::SubViewOp, arith::FloorDivSIOp>(op) ||
        (isa<arith::TruncFOp>(op) && isBFloat(op->getResult(0).getType())))
      ops.push_back(op);
  });
  RewritePatternSet patterns(module.getContext());
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  // `createPrefixMask` clamps each count to the width of its vector.
  vector::populateVectorMaskMaterializationPatterns(
      patterns, /*force32BitVectorIndices=*/true);
  vector::populateVectorStepLoweringPatterns(patterns);
  memref::populateExpandStridedMetadataPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateExpandBFloat16Patterns(patterns);
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

static LogicalResult convertUpstreamOps(ModuleOp module,
                                        LLVMTypeConverter &converter) {
  MLIRContext *context = module.getContext();
  ConversionConfig config;
  config.allowPatternRollback = false;
  RewritePatternSet structure(context);
  populateAffineToStdConversionPatterns(structure);
  populateSCFToControlFlowConversionPatterns(structure);
  ConversionTarget flat(*context);
  flat.addIllegalDialect("affine", "scf");
  flat.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  if (failed(
          applyPartialConversion(module, flat, std::move(structure), config)))
    return failure();

  RewritePatternSet patterns(context);
  SymbolTableCollection symbols;
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateAMXLegalizeForLLVMExportPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns, &symbols);
  populateMathToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  if (failed(applyFullConversion(module, target, std::move(patterns), config)))
    return failure();
  SmallVector<UnrealizedConversionCastOp> casts;
  module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
  reconcileUnrealizedCasts(casts);
  return success();
}

namespace {
struct ConvertToLLVMPass
    : onnx_lite::impl::ConvertToLLVMBase<ConvertToLLVMPass> {

  void runOnOperation() override {
    ModuleOp module = getOperation();
    LLVMTypeConverter converter(&getContext());
    converter.addConversion([](Type type) -> std::optional<Type> {
      if (isBoxed(type))
        return LLVM::LLVMPointerType::get(type.getContext());
      return std::nullopt;
    });
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      if (function.isExternal())
        continue;
      if (failed(function.isPrivate()
                     ? lowerKernel(function, converter)
                     : lowerEntry(function, converter,
                                  module->hasAttr(kProfileAttr))))
        return signalPassFailure();
    }
    expandOps(module);
    if (failed(callLibm(module)) ||
        failed(convertUpstreamOps(module, converter)))
      signalPassFailure();
  }
};
} // namespace
