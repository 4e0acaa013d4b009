// Stages: a stored tensor, with the ops that are computed on the way to it.

#include "Analysis/Stage.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static constexpr StringLiteral kStoreAttr = "onnx_lite.store";

Storage onnx_lite::getStorage(Operation *op) {
  auto attr = op->getAttrOfType<StringAttr>(kStoreAttr);
  if (!attr)
    return Storage::None;
  return attr == "scratch" ? Storage::Scratch : Storage::Memory;
}

void onnx_lite::setStorage(Operation *op, Storage storage) {
  if (storage == Storage::None) {
    op->removeAttr(kStoreAttr);
    return;
  }
  op->setAttr(kStoreAttr,
              StringAttr::get(op->getContext(), storage == Storage::Scratch
                                                    ? "scratch"
                                                    : "memory"));
}

bool onnx_lite::isKernelOp(Operation *op) {
  return isa<linalg::GenericOp, linalg::FillOp, tensor::ExtractSliceOp,
             tensor::PadOp, ReshapeOp>(op) ||
         isUpdate(op);
}

bool onnx_lite::isView(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return !asReduction(op) &&
           llvm::all_of(*generic.getBody(),
                        llvm::IsaPred<linalg::YieldOp, linalg::IndexOp,
                                      arith::IndexCastOp, arith::ConstantOp>);
  return isKernelOp(op) && !isUpdate(op);
}

bool onnx_lite::changesInnermost(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic || !isView(op))
    return false;
  ArrayRef<AffineExpr> indices = generic.getIndexingMapsArray()[0].getResults();
  return !indices.empty() &&
         !indices.back().isFunctionOfDim(generic.getNumLoops() - 1);
}

bool onnx_lite::isUpdate(Operation *op) {
  return isa<tensor::InsertSliceOp, ScatterOp, ScanOp>(op);
}

OpOperand *onnx_lite::getUpdatedOperand(Operation *op) {
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
    return &insert.getDestMutable();
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return &scatter.getInputMutable();
  return nullptr;
}

Value onnx_lite::getUpdateSource(Operation *op) {
  return op->getOperand(isa<ScatterOp>(op) ? 1 : 0);
}

std::optional<vector::CombiningKind>
onnx_lite::getCombiningKind(linalg::GenericOp op) {
  return linalg::getCombinerOpKind(
      op.getBody()->getTerminator()->getOperand(0).getDefiningOp());
}

linalg::GenericOp onnx_lite::asReduction(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && generic.getNumReductionLoops() != 0 ? generic : nullptr;
}

bool onnx_lite::isLeaf(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (!op || getStorage(op) != Storage::None)
    return true;
  // Inside a kernel, a reshape is what gives an argument its sizes.
  if (auto reshape = dyn_cast<ReshapeOp>(op))
    return isa<BlockArgument>(reshape.getInput());
  if (auto constant = dyn_cast<ConstantOp>(op))
    return !isa<SplatElementsAttr>(constant.getValue());
  return !isKernelOp(op) && !isa<tensor::EmptyOp, arith::ConstantOp>(op);
}

Value onnx_lite::getStoredForm(Value tensor) {
  if (isLeaf(tensor))
    return tensor;
  auto op = tensor.getDefiningOp<linalg::GenericOp>();
  return op && op->hasAttr(kDecodeAttr) && op.getNumDpsInputs() == 1 &&
                 op.getIndexingMapsArray()[0].isIdentity()
             ? op.getInputs()[0]
             : Value();
}

SmallVector<Value> onnx_lite::getInputs(Operation *op) {
  SmallVector<Value> inputs = op->getOperands();
  visitUsedValuesDefinedAbove(
      op->getRegions(), [&](OpOperand *use) { inputs.push_back(use->get()); });
  return inputs;
}

Constness::Constness(Operation *root) {
  root->walk([&](Operation *op) {
    bool isPure = isKernelOp(op) || isa<tensor::EmptyOp, tensor::ExtractOp>(op);
    if (op->hasTrait<OpTrait::ConstantLike>() ||
        (isPure && llvm::all_of(getInputs(op), std::cref(*this))))
      constants.insert(op->getResult(0));
  });
}

Stage::Stage(Operation *result) : result(result), anchor(result->getResult(0)) {
  llvm::SetVector<Operation *> ops;
  ops.insert(result);
  for (size_t next = 0; next < ops.size(); ++next)
    for (OpOperand &operand : ops[next]->getOpOperands())
      if (isa<TensorType>(operand.get().getType()) && !isLeaf(operand.get()) &&
          &operand != getUpdatedOperand(ops[next]))
        ops.insert(operand.get().getDefiningOp());

  // Views may come from an enclosing block; a reduction and its users do not.
  SmallVector<Operation *> local = llvm::filter_to_vector(
      ops, [&](Operation *op) { return op->getBlock() == result->getBlock(); });
  llvm::sort(local, std::mem_fn(&Operation::isBeforeInBlock));
  for (Operation *op : local)
    if (linalg::GenericOp generic = asReduction(op))
      reduction = generic;

  if (!reduction) {
    if (isUpdate(result)) {
      anchor = getUpdateSource(result);
      epilogue.push_back(result);
    }
    return;
  }
  anchor = reduction.getResult(0);
  DenseSet<Value> reached{anchor};
  for (Operation *op : local) {
    if (llvm::any_of(op->getOperands(), [&](Value operand) {
          return reached.contains(operand);
        })) {
      epilogue.push_back(op);
      reached.insert(op->getResult(0));
    }
  }
}

bool onnx_lite::slidesWindow(linalg::GenericOp op) {
  return op.getNumDpsInputs() == 2 &&
         !op.getIndexingMapsArray()[0].isProjectedPermutation(true);
}

std::optional<int64_t> Stage::getFirstUnrolled() const {
  if (reduction)
    if (auto first = reduction->getAttrOfType<IntegerAttr>(kUnrollAttr))
      return first.getInt();
  return std::nullopt;
}

SmallVector<Stage> onnx_lite::getStages(Block &kernel) {
  SmallVector<Stage> stages;
  for (Operation &op : kernel)
    if (getStorage(&op) != Storage::None)
      stages.emplace_back(&op);
  return stages;
}
