// Turns the entry function's tensors into buffers, and launches into calls.

#include "Memory/Ownership.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "onnx-lite/Codegen/Passes.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_BUFFERIZEENTRY
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

static MemRefType getBufferType(Type type) {
  auto shaped = cast<ShapedType>(type);
  return MemRefType::get(shaped.getShape(), shaped.getElementType());
}

static void convertTypes(ValueRange values) {
  for (Value value : values)
    if (isa<RankedTensorType>(value.getType()))
      value.setType(getBufferType(value.getType()));
}

/// Canonicalization makes selects of branches that only yield, but references
/// are counted along control flow.
static void expandSelect(RewriterBase &rewriter, arith::SelectOp op) {
  auto yield = [](Value value) {
    return [=](OpBuilder &builder, Location loc) {
      scf::YieldOp::create(builder, loc, value);
    };
  };
  rewriter.setInsertionPoint(op);
  rewriter.replaceOpWithNewOp<scf::IfOp>(op, op.getCondition(),
                                         yield(op.getTrueValue()),
                                         yield(op.getFalseValue()));
}

namespace {

/// Rewrites ops in order, so an op's operands are buffers when its turn comes.
/// They are read by position, as the typed accessors would expect tensors.
class Bufferizer {
public:
  explicit Bufferizer(ModuleOp module)
      : rewriter(module.getContext()), symbols(module) {}
  LogicalResult run(func::FuncOp entry);

private:
  LogicalResult convert(Operation *op);
  LogicalResult convertLaunch(LaunchOp op);
  void convertFromElements(tensor::FromElementsOp op);
  void convertCast(tensor::CastOp op);

  IRRewriter rewriter;
  SymbolTable symbols;
  /// The allocations that stand for a `tensor.empty`.
  DenseSet<Value> undefined;
};

} // namespace

LogicalResult Bufferizer::convertLaunch(LaunchOp op) {
  Location loc = op.getLoc();
  SmallVector<Value> operands = op.getInputs();
  Value output = op.getOutputMutable().get();
  auto type = cast<MemRefType>(output.getType());
  if (undefined.contains(getViewedBuffer(output)))
    operands.push_back(AllocOp::create(
        rewriter, loc, type, getDynamicSizes(rewriter, loc, type, output)));
  else
    operands.push_back(UniqueOp::create(rewriter, loc, type, output, nullptr));
  auto kernel = symbols.lookup<func::FuncOp>(op.getKernelAttr().getAttr());
  if (kernel.getFunctionType() !=
      rewriter.getFunctionType(ValueRange(operands).getTypes(), {}))
    return op.emitOpError("needs a kernel on buffers, but ")
           << op.getKernelAttr() << " has the type "
           << kernel.getFunctionType();
  func::CallOp::create(rewriter, loc, kernel, operands)
      ->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  rewriter.replaceOp(op, operands.back());
  return success();
}

void Bufferizer::convertFromElements(tensor::FromElementsOp op) {
  Location loc = op.getLoc();
  MemRefType type = getBufferType(op.getType());
  Value buffer = AllocOp::create(rewriter, loc, type, ValueRange());
  for (auto [position, element] : llvm::enumerate(op.getElements())) {
    SmallVector<Value> indices;
    for (int64_t index : delinearize(static_cast<int64_t>(position),
                                     computeStrides(type.getShape())))
      indices.push_back(arith::ConstantIndexOp::create(rewriter, loc, index));
    memref::StoreOp::create(rewriter, loc, element, buffer, indices);
  }
  rewriter.replaceOp(op, buffer);
}

void Bufferizer::convertCast(tensor::CastOp op) {
  Value source = op->getOperand(0);
  if (isBoxed(source.getType()) || isBoxed(op.getType())) {
    auto call = rewriter.replaceOpWithNewOp<onnx_lite::CallOp>(
        op, op.getType(), "identity", source, nullptr, nullptr, nullptr);
    convertTypes(call.getResults());
    return;
  }
  MemRefType type = getBufferType(op.getType());
  rewriter.replaceOpWithNewOp<ViewOp>(
      op, type, source, getDynamicSizes(rewriter, op.getLoc(), type, source));
}

LogicalResult Bufferizer::convert(Operation *op) {
  auto isData = [](Type type) {
    return isa<TensorType>(type) || isCounted(type);
  };
  if (llvm::none_of(op->getOperandTypes(), isData) &&
      llvm::none_of(op->getResultTypes(), isData))
    return success();
  rewriter.setInsertionPoint(op);
  if (auto launch = dyn_cast<LaunchOp>(op))
    return convertLaunch(launch);

  auto getResultType = [&] { return getBufferType(op->getResultTypes()[0]); };
  LogicalResult result = success();
  TypeSwitch<Operation *>(op)
      .Case([&](tensor::EmptyOp) {
        undefined.insert(rewriter.replaceOpWithNewOp<AllocOp>(
            op, getResultType(), op->getOperands()));
      })
      .Case<onnx_lite::ConstantOp, arith::ConstantOp>([&](auto constant) {
        rewriter.replaceOpWithNewOp<WeightOp>(
            op, getResultType(), cast<ElementsAttr>(constant.getValue()),
            nullptr);
      })
      .Case([&](onnx_lite::ReshapeOp reshape) {
        rewriter.replaceOpWithNewOp<ViewOp>(op, getResultType(),
                                            getViewedBuffer(op->getOperand(0)),
                                            reshape.getSizes());
      })
      .Case([&](tensor::DimOp dim) {
        Value source = op->getOperand(0);
        if (isBoxed(source.getType()))
          return;
        if (std::optional<int64_t> index = dim.getConstantIndex())
          rewriter.replaceOp(op,
                             getSize(rewriter, op->getLoc(), source, *index));
        else
          rewriter.replaceOpWithNewOp<memref::DimOp>(op, source,
                                                     dim.getIndex());
      })
      .Case([&](tensor::ExtractOp extract) {
        rewriter.replaceOpWithNewOp<memref::LoadOp>(op, op->getOperand(0),
                                                    extract.getIndices());
      })
      .Case([&](tensor::RankOp) {
        if (auto type = dyn_cast<MemRefType>(op->getOperand(0).getType()))
          rewriter.replaceOpWithNewOp<arith::ConstantIndexOp>(op,
                                                              type.getRank());
      })
      .Case([&](tensor::FromElementsOp list) { convertFromElements(list); })
      .Case([&](tensor::CastOp cast) { convertCast(cast); })
      .Case<onnx_lite::CallOp, scf::IfOp, scf::ForOp, scf::WhileOp,
            scf::YieldOp, scf::ConditionOp, func::ReturnOp>([&](auto) {
        convertTypes(op->getResults());
        for (Region &region : op->getRegions())
          convertTypes(region.getArguments());
      })
      .Default([&](Operation *) {
        result = op->emitOpError("works on tensors outside a kernel");
      });
  return result;
}

LogicalResult Bufferizer::run(func::FuncOp entry) {
  if (!entry.getBody().hasOneBlock())
    return entry.emitOpError("must have one block; use scf for control flow");
  entry.walk([&](arith::SelectOp op) {
    if (op.getCondition().getType().isInteger() &&
        (isa<TensorType>(op.getType()) || isBoxed(op.getType())))
      expandSelect(rewriter, op);
  });

  SmallVector<Operation *> ops;
  entry.getBody().walk<WalkOrder::PreOrder>(
      [&](Operation *op) { ops.push_back(op); });
  convertTypes(entry.getArguments());
  for (Operation *op : ops)
    if (failed(convert(op)))
      return failure();
  entry.setType(rewriter.getFunctionType(
      entry.front().getArgumentTypes(),
      entry.front().getTerminator()->getOperandTypes()));

  // Launches have left their `tensor.empty`s unused.
  eraseDeadOps(entry);
  assignOwnership(entry);
  return success();
}

namespace {

struct BufferizeEntry : onnx_lite::impl::BufferizeEntryBase<BufferizeEntry> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findEntry(getOperation());
    if (failed(entry) || failed(Bufferizer(getOperation()).run(*entry)))
      signalPassFailure();
  }
};

} // namespace
