// Runs, at compile time, the kernels whose inputs are all constants.

#include "Evaluator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Driver/Passes.h"
#include "onnx-lite/Driver/Registration.h"
#include "onnx-lite/Runtime/Interface.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_FOLDWEIGHTSPASS
#include "onnx-lite/Driver/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

/// A result may be this much larger than its inputs, which covers Winograd's
/// filters and widened weights, or else this small. What grows more, such as a
/// broadcast, is computed when the model runs.
static constexpr int64_t kMaxGrowth = 16, kSmallBytes = 1 << 20;
/// All results together may exceed that multiple of the file's weights by this,
/// so that many small results cannot fill the compiler's memory.
static constexpr int64_t kSpareBytes = 256 << 20;

static int64_t getBytesOf(Value tensor) {
  return getStaticBytes(cast<ShapedType>(tensor.getType()));
}

static SmallVector<LaunchOp> findFoldable(ModuleOp module) {
  int64_t budget = kSpareBytes;
  module.walk([&](ConstantOp op) {
    if (!isa<SplatElementsAttr>(op.getValue()))
      budget += kMaxGrowth * getBytesOf(op);
  });
  llvm::SetVector<LaunchOp, SmallVector<LaunchOp>> foldable;
  module.walk([&](LaunchOp launch) {
    int64_t inputBytes = 0;
    for (Value operand : launch.getOperands()) {
      auto type = dyn_cast<RankedTensorType>(operand.getType());
      Operation *source = skipReshapes(operand).getDefiningOp();
      if (!type || !type.hasStaticShape() || !source)
        return;
      if (isa<tensor::EmptyOp>(source))
        continue;
      if (!isa<ConstantOp>(source) &&
          !foldable.contains(dyn_cast<LaunchOp>(source)))
        return;
      inputBytes += getBytesOf(operand);
    }
    int64_t bytes = getBytesOf(launch.getResult());
    if (bytes > budget ||
        bytes > std::max(kMaxGrowth * inputBytes, kSmallBytes))
      return;
    budget -= bytes;
    foldable.insert(launch);
  });
  return foldable.takeVector();
}

namespace {
/// Replaces launches by constants, and frees each blob after its last use.
class Folder {
public:
  Folder(ModuleOp module, const Evaluator &evaluator) : evaluator(evaluator) {
    module.walk(
        [&](ConstantOp op) { ++numHolders[getIdentity(op.getValue())]; });
  }

  void fold(LaunchOp launch);

private:
  void eraseIfUnused(Operation *op);

  const Evaluator &evaluator;
  DenseMap<const void *, int64_t> numHolders;
};
} // namespace

void Folder::eraseIfUnused(Operation *op) {
  if (!op->use_empty())
    return;
  if (auto constant = dyn_cast<ConstantOp>(op);
      constant && --numHolders[getIdentity(constant.getValue())] == 0)
    releaseElements(constant.getValue());
  Value source = isa<ReshapeOp>(op) ? op->getOperand(0) : Value();
  op->erase();
  if (source)
    eraseIfUnused(source.getDefiningOp());
}

void Folder::fold(LaunchOp launch) {
  Value result = launch.getResult();
  AsmResourceBlob blob =
      HeapAsmResourceBlob::allocate(getBytesOf(result), ONNX_LITE_ALIGNMENT);
  std::vector<SmallVector<char>> storage(launch.getNumOperands());
  SmallVector<const void *> buffers;
  for (auto [operand, bytes] : llvm::zip_equal(launch.getOperands(), storage)) {
    auto constant = skipReshapes(operand).getDefiningOp<ConstantOp>();
    buffers.push_back(constant ? getBytes(constant.getValue(), bytes).data()
                               : nullptr);
  }
  MutableArrayRef<char> output = blob.getMutableData();
  if (const void *initial = std::exchange(buffers.back(), output.data()))
    std::memcpy(output.data(), initial, output.size());
  else
    llvm::fill(output, 0);
  evaluator.run(launch.getKernel(), buffers);

  IRRewriter rewriter(launch);
  llvm::SmallSetVector<Value, 4> operands(llvm::from_range,
                                          launch.getOperands());
  auto constant = ConstantOp::create(
      rewriter, launch.getLoc(),
      createElements(cast<RankedTensorType>(result.getType()),
                     std::move(blob)));
  ++numHolders[getIdentity(constant.getValue())];
  rewriter.replaceOp(launch, constant);
  // One operand may be a reshape of another, and so take that with it.
  for (Value operand :
       llvm::filter_to_vector(operands, std::mem_fn(&Value::use_empty)))
    eraseIfUnused(operand.getDefiningOp());
}

namespace {
struct FoldWeights : mlir::onnx_lite::impl::FoldWeightsPassBase<FoldWeights> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<LaunchOp> launches = findFoldable(module);
    if (launches.empty())
      return;
    SymbolTable symbols(module);
    llvm::SetVector<Operation *> kernels;
    for (LaunchOp launch : launches)
      kernels.insert(symbols.lookup(launch.getKernel()));
    OwningOpRef<ModuleOp> copies = ModuleOp::create(module.getLoc());
    for (Operation *kernel : kernels)
      copies->push_back(kernel->clone());
    Evaluator evaluator;
    if (failed(evaluator.load(std::move(copies))))
      return signalPassFailure();

    Folder folder(module, evaluator);
    for (LaunchOp launch : launches)
      folder.fold(launch);
    DenseSet<Operation *> needed;
    module.walk([&](LaunchOp launch) {
      needed.insert(symbols.lookup(launch.getKernel()));
    });
    for (Operation *kernel : kernels)
      if (!needed.contains(kernel))
        kernel->erase();
  }
};
} // namespace
