// Finds what a stage reads and writes, by vectorizing it into a scrap block.

#ifndef ONNX_LITE_LIB_CODEGEN_VECTORIZE_TRACER_H
#define ONNX_LITE_LIB_CODEGEN_VECTORIZE_TRACER_H

#include "Vectorize/Vectorizer.h"

namespace mlir::onnx_lite {

struct Access {
  Value tensor;
  Point point;
  /// Whether it happens in each iteration of the stage's reduction.
  bool isRepeated = false;
};

/// Asking the vectorizer itself keeps the cost model and the generated code
/// from disagreeing. While a tracer lives, no op of the function may be erased.
class Tracer {
public:
  explicit Tracer(func::FuncOp function);

  /// A loop counter for each of `sizes`.
  Indices createCounters(ArrayRef<IndexExpr> sizes);
  Lanes createLanes(int64_t width);

  /// The accesses at one point in the space of the anchor's dimensions and the
  /// reduction's loops. The last is the write of the result.
  std::vector<Access> trace(const Stage &stage, const Point &loops);

  /// The trip counts of those loops.
  Shape getLoops(const Stage &stage);

  Shapes shapes;

private:
  Block scrap;
  ImplicitLocOpBuilder builder;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_VECTORIZE_TRACER_H
