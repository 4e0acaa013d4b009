// Folds one tensor for the importer, which needs it to know a shape.

#include "EvaluateConstant.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Driver/Passes.h"
#include "onnx-lite/Driver/Pipelines.h"

using namespace mlir;
using namespace mlir::onnx_lite;

FailureOr<ElementsAttr> mlir::onnx_lite::evaluateConstant(Value tensor) {
  SetVector<Operation *> ops;
  (void)getBackwardSlice(tensor, &ops);
  ops.insert(tensor.getDefiningOp());

  OwningOpRef<ModuleOp> module = ModuleOp::create(tensor.getLoc());
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(tensor.getLoc(), module->getBody());
  auto entry = func::FuncOp::create(
      builder, "constant", builder.getFunctionType({}, tensor.getType()));
  builder.setInsertionPointToStart(entry.addEntryBlock());
  IRMapping mapping;
  for (Operation *op : ops) {
    auto constant = dyn_cast<ConstantOp>(builder.clone(*op, mapping));
    // Folding frees the blobs that it has read, which the model still needs.
    if (auto blob =
            constant ? dyn_cast<DenseResourceElementsAttr>(constant.getValue())
                     : nullptr)
      constant.setValueAttr(createElements(
          constant.getType(),
          UnmanagedAsmResourceBlob::allocateWithAlign(blob.getData(), 1)));
  }
  func::ReturnOp::create(builder, mapping.lookup(tensor));

  PassManager pm(tensor.getContext());
  kToLinalg.build(pm, Tuning::Exact);
  kToKernels.build(pm, Tuning::Exact);
  pm.addPass(createFoldWeightsPass());
  if (failed(pm.run(*module)))
    return failure();
  Value result = skipReshapes(entry.front().getTerminator()->getOperand(0));
  if (auto constant = result.getDefiningOp<ConstantOp>())
    return constant.getValue();
  return failure();
}
