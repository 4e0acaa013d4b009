// Stages: a stored tensor, with the ops that are computed on the way to it.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_STAGE_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_STAGE_H

#include "Analysis/Attributes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

namespace mlir::onnx_lite {

/// Where an op's result is kept, as the attribute `onnx_lite.store`.
enum class Storage : uint8_t {
  /// Nowhere: each element is computed where it is read.
  None,
  /// A block of rows at a time, in a thread's scratch memory.
  Scratch,
  /// Whole, as a kernel's result.
  Memory,
};

Storage getStorage(Operation *op);
void setStorage(Operation *op, Storage storage);

/// Whether `op` computes a tensor in a way that kernels can hold.
bool isKernelOp(Operation *op);
/// Whether `op` only rearranges or repeats what it reads, so that computing it
/// in each of its readers costs nothing.
bool isView(Operation *op);
/// Whether `op` is a view whose last dimension is not that of what it reads.
bool changesInnermost(Operation *op);
/// Whether `op` writes part of a destination that it is given.
bool isUpdate(Operation *op);
/// The destination, for those ops that keep what they do not write.
OpOperand *getUpdatedOperand(Operation *op);
/// What an update writes.
Value getUpdateSource(Operation *op);
/// `op`, if it is a generic with reduction loops.
linalg::GenericOp asReduction(Operation *op);
/// How the reduction `op` combines its terms, if that is one associative op.
std::optional<vector::CombiningKind> getCombiningKind(linalg::GenericOp op);
/// Whether the reduction `op` slides a window over its first operand.
bool slidesWindow(linalg::GenericOp op);
/// Whether `tensor` is read from a buffer rather than computed.
bool isLeaf(Value tensor);

/// The leaf that `tensor` is, or is only widened from. Null if there is none.
Value getStoredForm(Value tensor);
/// The operands of `op` and the values that its regions capture.
SmallVector<Value> getInputs(Operation *op);

/// Finds the tensors that depend on constants alone. The compiler may compute
/// those itself, so they must not be laid out for the target.
class Constness {
public:
  explicit Constness(Operation *root);
  bool operator()(Value value) const { return constants.contains(value); }

private:
  DenseSet<Value> constants;
};

struct Stage {
  /// Collects the stage that ends in the stored op `result`.
  explicit Stage(Operation *result);

  Operation *result;
  /// The tensor whose elements the stage's loops visit.
  Value anchor;
  /// The op that computes the anchor, if it is a reduction.
  linalg::GenericOp reduction;
  /// The ops that carry an element from the anchor to the result, in order.
  SmallVector<Operation *> epilogue;

  bool hasWindow() const { return reduction && slidesWindow(reduction); }
  /// The value of the reduction's `onnx_lite.unroll`.
  std::optional<int64_t> getFirstUnrolled() const;
};

/// The stages in the body of `kernel`, in order.
SmallVector<Stage> getStages(Block &kernel);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_STAGE_H
