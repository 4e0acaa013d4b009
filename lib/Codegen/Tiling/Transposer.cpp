// Serves a tile's strided loads by loading whole vectors and transposing them.

#include "Tiling/Transposer.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

void Transposer::expect(Value tensor, const Point &point) {
  const Lanes &lanes = point.lanes;
  IndexExpr position = memory.getPosition(tensor, point.indices);
  std::optional<IndexExpr> stride = getLaneStride(position, lanes);
  if (stride && *stride != 0 && *stride != 1 && !lanes.tail && !lanes.mask &&
      !lanes.condition)
    expected[tensor][position];
}

void Transposer::announce(Shapes &shapes,
                          function_ref<void(Vectorizer &)> rehearse) {
  expected.clear();
  Vectorizer rehearsal(
      builder, shapes,
      [&](Value leaf, const Point &point) {
        expect(leaf, point);
        return memory.load(builder, leaf, point);
      },
      /*allowFma=*/false);
  rehearse(rehearsal);
}

/// Each step swaps the blocks on either side of the diagonal, at half the size
/// of the step before. Those are the shuffles that vector units have.
static void transpose(ImplicitLocOpBuilder &builder,
                      MutableArrayRef<Value> rows) {
  int64_t width = std::ssize(rows);
  for (int64_t block = width / 2; block > 0; block /= 2) {
    SmallVector<int64_t> upper, lower;
    for (int64_t lane : llvm::seq(width)) {
      upper.push_back(lane & block ? width + lane - block : lane);
      lower.push_back(lane & block ? width + lane : lane + block);
    }
    for (int64_t row : llvm::seq(width)) {
      if (row & block)
        continue;
      Value first = rows[row], second = rows[row + block];
      rows[row] = vector::ShuffleOp::create(builder, first, second, upper);
      rows[row + block] =
          vector::ShuffleOp::create(builder, first, second, lower);
    }
  }
}

Value Transposer::load(Value tensor, const Point &point) {
  const Lanes &lanes = point.lanes;
  IndexExpr position = memory.getPosition(tensor, point.indices);
  auto &vectors = expected[tensor];
  auto isExpected = [&](int64_t offset) {
    return vectors.contains(position + offset);
  };
  if (!isExpected(0) || lanes.mask || lanes.condition)
    return memory.load(builder, tensor, point);
  if (Value known = vectors[position]; known && isVisible(known, builder))
    return known;
  if (!llvm::all_of(llvm::seq(lanes.width), isExpected))
    return memory.load(builder, tensor, point);

  SmallVector<Value> square;
  for (int64_t lane : llvm::seq(lanes.width))
    square.push_back(memory.getBuffer(tensor).load(
        builder, position.substitute(lanes.lane, lane) + lanes.getOffset(),
        lanes));
  transpose(builder, square);
  for (int64_t offset : llvm::seq(lanes.width))
    vectors[position + offset] = square[offset];
  return square.front();
}
