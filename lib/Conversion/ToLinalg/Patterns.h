// The patterns that lower onnx_lite to linalg, and what they share.

#ifndef ONNX_LITE_LIB_CONVERSION_TOLINALG_PATTERNS_H
#define ONNX_LITE_LIB_CONVERSION_TOLINALG_PATTERNS_H

#include "mlir/Transforms/DialectConversion.h"
#include "onnx-lite/Support/Generics.h"

namespace mlir::onnx_lite {

void populateElementwisePatterns(const TypeConverter &converter,
                                 RewritePatternSet &patterns);
void populateMovementPatterns(const TypeConverter &converter,
                              RewritePatternSet &patterns);
void populateReductionPatterns(const TypeConverter &converter,
                               RewritePatternSet &patterns);

/// A `tensor.empty` of `element`, shaped like the result of `op`. That is by
/// default the result's storage type.
Value createEmptyResult(OpBuilder &builder, Operation *op, Type element = {});

/// Adds a pattern that replaces each `OpT` by what `lower` builds for it.
template <typename OpT>
void addLowering(const TypeConverter &converter, RewritePatternSet &patterns,
                 Value (*lower)(OpBuilder &, OpT, typename OpT::Adaptor)) {
  struct Lowering : OpConversionPattern<OpT> {
    Lowering(const TypeConverter &converter, MLIRContext *context,
             decltype(lower) function)
        : OpConversionPattern<OpT>(converter, context), function(function) {}

    LogicalResult
    matchAndRewrite(OpT op, typename OpT::Adaptor adaptor,
                    ConversionPatternRewriter &rewriter) const override {
      // Upstream's bounds checks assume that every loop runs.
      rewriter.replaceOp(op, llvm::is_contained(op.getType().getShape(), 0)
                                 ? createEmptyResult(rewriter, op)
                                 : function(rewriter, op, adaptor));
      return success();
    }

    decltype(lower) function;
  };
  patterns.add<Lowering>(converter, patterns.getContext(), lower);
}

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CONVERSION_TOLINALG_PATTERNS_H
