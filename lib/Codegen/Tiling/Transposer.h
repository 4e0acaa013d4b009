// Serves a tile's strided loads by loading whole vectors and transposing them.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_TRANSPOSER_H
#define ONNX_LITE_LIB_CODEGEN_TILING_TRANSPOSER_H

#include "Tiling/KernelMemory.h"

namespace mlir::onnx_lite {

/// Where as many strided vectors as there are lanes begin at consecutive
/// elements, they are the columns of a square whose rows are contiguous.
class Transposer {
public:
  Transposer(ImplicitLocOpBuilder &builder, KernelMemory &memory)
      : builder(builder), memory(memory) {}

  /// Learns the loads of the tile that comes next, from `rehearse`, which
  /// computes that tile. Its code is dead, and is erased later.
  void announce(Shapes &shapes, function_ref<void(Vectorizer &)> rehearse);
  /// Any load, announced or not.
  Value load(Value tensor, const Point &point);

private:
  void expect(Value tensor, const Point &point);

  ImplicitLocOpBuilder &builder;
  KernelMemory &memory;
  /// By tensor and position, with the vector once it has been loaded.
  DenseMap<Value, std::map<IndexExpr, Value, IndexExpr::Order>> expected;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_TRANSPOSER_H
