// Reads constant weights of one byte each, for rewrites that their values
// allow.

#include "Analysis/ByteSlices.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"

using namespace mlir;
using namespace mlir::onnx_lite;

ByteSlices onnx_lite::readByteSlices(Value tensor, int64_t dim) {
  if (auto op = tensor.getDefiningOp<linalg::GenericOp>()) {
    AffineMap map = op.getIndexingMapsArray().front();
    if (!op.isSingleInputOutput() || !op.isSingleYieldOp() ||
        !map.isPermutation())
      return {};
    return readByteSlices(op.getInputs()[0],
                          inversePermutation(map).getDimPosition(dim));
  }
  auto constant = skipReshapes(tensor).getDefiningOp<ConstantOp>();
  auto type = cast<ShapedType>(tensor.getType());
  if (!constant || !type.hasStaticShape())
    return {};
  SmallVector<char> storage;
  ArrayRef<char> bytes = getBytes(constant.getValue(), storage);
  int64_t run = ShapedType::getNumElements(type.getShape().drop_front(dim + 1));
  ByteSlices slices(type.getDimSize(dim));
  while (!bytes.empty()) {
    for (std::vector<int8_t> &slice : slices) {
      llvm::append_range(slice, bytes.take_front(run));
      bytes = bytes.drop_front(run);
    }
  }
  return slices;
}
