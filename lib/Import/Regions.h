// Branches and loops over any data, which keep the sizes that do not vary.

#ifndef ONNX_LITE_LIB_IMPORT_REGIONS_H
#define ONNX_LITE_LIB_IMPORT_REGIONS_H

#include "Boxed.h"

namespace mlir::onnx_lite {

/// `condition` is 0 or 1. A branch with a misfit in it becomes a run-time check
/// that the other one is taken.
Results buildBranch(GraphBuilder &builder, const Dim &condition,
                    function_ref<Results()> onTrue,
                    function_ref<Results()> onFalse);

/// Calls `body` in a branch for each rank that `tensor` may have. Within it,
/// the builder's facts give the tensor under that rank.
Results buildForEachRank(GraphBuilder &builder, const Datum &tensor,
                         function_ref<Results()> body);

struct Iteration {
  Results carried;
  /// Tensors to be gathered from all iterations.
  Results collected;
  /// 1 if the loop goes on, and else 0.
  Dim proceeds = 1;
};

struct LoopResults {
  Results carried;
  /// A sequence for each collected tensor, unless there is a misfit.
  Results collected;
  Dim numIterations;
  /// One in the body becomes a run-time check that the body never runs.
  std::optional<ImportError> misfit;
};

/// Runs `body` at most `count` times, and not at all if `enters` is 0.
LoopResults
buildLoop(GraphBuilder &builder, const std::optional<Dim> &count,
          const Dim &enters, ArrayRef<Datum> initial,
          function_ref<Iteration(const Dim &, ArrayRef<Datum>)> body);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_REGIONS_H
