// The patterns that lower onnx_lite to linalg, and what they share.

#ifndef ONNX_LITE_LIB_CONVERSION_TOLINALG_PATTERNS_H
#define ONNX_LITE_LIB_CONVERSION_TOLINALG_PATTERNS_H

#include "mlir/Transforms/DialectConversion.h"

namespace mlir::onnx_lite {

void populateElementwisePatterns(const TypeConverter &converter,
                                 RewritePatternSet &patterns);
void populateMovementPatterns(const TypeConverter &converter,
                              RewritePatternSet &patterns);
void populateReductionPatterns(const TypeConverter &converter,
                               RewritePatternSet &patterns);

/// Computes one element of a generic's result. The arguments are the inputs'
/// elements and then the result's.
using BodyBuilder = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;

/// A `linalg.generic` into `init`, whose loops are the dimensions of `init` and
/// then `reductions` more. `subscripts` says how each input is read.
Value createGeneric(OpBuilder &builder, Location loc, ValueRange inputs,
                    ArrayRef<SmallVector<AffineExpr>> subscripts, Value init,
                    int64_t reductions, BodyBuilder body);

/// The same, for inputs that have the shape of `init`.
Value createMap(OpBuilder &builder, Location loc, ValueRange inputs, Value init,
                BodyBuilder body);

/// A `tensor.empty` of `element`, shaped like the result of `op`. That is by
/// default the result's storage type.
Value createEmptyResult(OpBuilder &builder, Operation *op, Type element = {});

/// The indices of `count` loops, from loop `first` on.
SmallVector<AffineExpr> getLoops(MLIRContext *context, int64_t first,
                                 int64_t count);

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
