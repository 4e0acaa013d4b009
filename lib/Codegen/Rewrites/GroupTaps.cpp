// Runs a convolution's dot products along its taps instead of its channels.

#include "Rewrites/GroupTaps.h"

#include "Analysis/Convolution.h"
#include "Analysis/Stage.h"
#include "Rewrites/TensorBuilder.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A tile reads each channel's plane as a stream of its own.
static constexpr int64_t kFewChannels = 3;

LogicalResult onnx_lite::groupTaps(Contraction &contraction, Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  SmallVector<FilterAxis> axes = matchConvolution(op);
  int64_t length = contraction.dotLength;
  if (axes.empty() || axes.back().dilation != 1 || contraction.narrowSteps != 0)
    return failure();
  Shape image = shapes.of(contraction.lhs->get()),
        filter = shapes.of(contraction.rhs->get());
  int64_t taps = axes.back().taps,
          channels = filter.end()[-2].getConstantTerm();
  int64_t padded = llvm::divideCeilSigned(taps, length) * length;
  if (channels > kFewChannels || channels % length == 0 ||
      image.back() != channels ||
      padded * channels >
          taps * llvm::divideCeilSigned(channels, length) * length)
    return failure();

  // The image becomes planes, and is read as [n, c, rows..., x, tap].
  TensorBuilder builder(op, shapes);
  auto order = llvm::to_vector(llvm::seq(std::ssize(image)));
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  image = applyPermutation(ArrayRef<IndexExpr>(image), order);
  image.back() += padded - taps;
  Value planes =
      builder.extend(builder.transpose(contraction.lhs->get(), order), image);
  setStorage(planes.getDefiningOp(), Storage::Memory);
  image.back() = shapes.of(op.getResult(0)).end()[-2];
  image.push_back(padded);
  SmallVector<AffineExpr> read(
      builder.getMultiDimIdentityMap(image.size()).getResults());
  AffineExpr tap = read.pop_back_val();
  read.back() = read.back() * axes.back().stride + tap;
  Value windows = builder.view(planes, read, image);

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<AffineExpr> lhs = applyPermutation(maps[0].getResults(), order),
                          rhs(maps[1].getResults());
  std::swap(rhs.end()[-3], rhs.end()[-2]);
  lhs[1] = rhs.end()[-2];
  lhs.back() = builder.getAffineDimExpr(op.getNumParallelLoops() - 2);
  lhs.push_back(rhs.end()[-3]);
  filter.end()[-3] = padded;
  linalg::GenericOp grouped = builder.rebuild(
      op, {windows, builder.extend(contraction.rhs->get(), filter)}, {lhs, rhs},
      shapes.of(op.getResult(0)));
  op.replaceAllUsesWith(grouped);
  contraction = *Contraction::match(grouped, shapes);
  contraction.dotLength = length;
  return success();
}
