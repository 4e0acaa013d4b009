// Makes kernels take buffers, and write their result to the last of them.

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/TensorOps.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_BUFFERIZEKERNELSIGNATURES
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// The buffer with the sizes that `tie` gives it, so that they stay related to
/// the kernel's other sizes.
static Value tieSizes(ImplicitLocOpBuilder &builder, Value buffer,
                      ReshapeOp tie) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<OpFoldResult> sizes =
      getMixedValues(type.getShape(), tie.getSizes(), builder);
  SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
  for (int64_t dim = type.getRank() - 1; dim > 0; --dim) {
    std::optional<int64_t> stride = getConstantIntValue(strides[dim]);
    if (isa<Attribute>(strides[dim]) && stride && !type.isDynamicDim(dim)) {
      strides[dim - 1] = builder.getIndexAttr(*stride * type.getDimSize(dim));
      continue;
    }
    auto get = [&](OpFoldResult value) {
      return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), value);
    };
    Value lhs = get(strides[dim]);
    strides[dim - 1] =
        arith::MulIOp::create(builder, lhs, get(sizes[dim])).getResult();
  }
  return memref::ReinterpretCastOp::create(
      builder, type, buffer, builder.getIndexAttr(0), sizes, strides);
}

namespace {
struct BufferizeKernelSignaturesPass
    : onnx_lite::impl::BufferizeKernelSignaturesBase<
          BufferizeKernelSignaturesPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (kernel.isPublic() || kernel.getNumResults() == 0)
      return;
    Block &body = kernel.front();
    ImplicitLocOpBuilder builder(kernel.getLoc(), &getContext());
    Value output;
    for (BlockArgument argument : body.getArguments()) {
      auto type = dyn_cast<RankedTensorType>(argument.getType());
      if (!type)
        continue;
      argument.setType(MemRefType::get(type.getShape(), type.getElementType()));
      output = argument;
      if (argument.use_empty())
        continue;

      auto tie = dyn_cast<ReshapeOp>(*argument.user_begin());
      builder.setInsertionPointToStart(&body);
      if (tie) {
        builder.setInsertionPoint(tie);
        output = tieSizes(builder, argument, tie);
      }
      auto tensor = bufferization::ToTensorOp::create(
          builder, type, output, /*restrict=*/true,
          /*writable=*/argument == body.getArguments().back());
      if (tie) {
        tie.replaceAllUsesWith(tensor.getResult());
        tie.erase();
      } else {
        argument.replaceAllUsesExcept(tensor, tensor);
      }
    }

    Operation *terminator = body.getTerminator();
    builder.setInsertionPoint(terminator);
    bufferization::MaterializeInDestinationOp::create(
        builder, Type(), terminator->getOperand(0), output,
        /*restrict=*/body.getArguments().back().use_empty(), /*writable=*/true);
    terminator->eraseOperand(0);
    kernel.setType(builder.getFunctionType(body.getArgumentTypes(), {}));
  }
};
} // namespace
