// What the verifiers and shape reifiers of the tensor ops share.

#include "ShapeRules.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallSet.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static RankedTensorType getResultType(Operation *op) {
  return cast<RankedTensorType>(op->getResult(0).getType());
}

std::string onnx_lite::describe(ArrayRef<int64_t> values) {
  auto toText = [](int64_t value) {
    return ShapedType::isDynamic(value) ? "?" : std::to_string(value);
  };
  return "[" + llvm::join(llvm::map_to_vector(values, toText), ", ") + "]";
}

bool onnx_lite::isCompatible(int64_t lhs, int64_t rhs) {
  return succeeded(verifyCompatibleDims({lhs, rhs}));
}

LogicalResult onnx_lite::verifyResultShape(Operation *op,
                                           ArrayRef<int64_t> expected) {
  ArrayRef<int64_t> actual = getResultType(op).getShape();
  if (failed(verifyCompatibleShape(actual, expected)))
    return op->emitOpError()
           << "has the result shape " << describe(actual)
           << ", but its operands give " << describe(expected);
  return success();
}

LogicalResult onnx_lite::verifySameElements(Operation *op,
                                            ValueRange operands) {
  Type element = getResultType(op).getElementType();
  for (Value operand : operands)
    if (getElementTypeOrSelf(operand) != element)
      return op->emitOpError()
             << "has an operand of " << getElementTypeOrSelf(operand)
             << ", but a result of " << element;
  return success();
}

LogicalResult onnx_lite::verifyList(Operation *op, StringRef name,
                                    ArrayRef<int64_t> values, int64_t count,
                                    int64_t minimum, ValueRange dynamic) {
  auto fail = [&] {
    return op->emitOpError() << "has " << name << " " << describe(values);
  };
  if (std::cmp_not_equal(values.size(), count))
    return fail() << ", but needs " << count << " of them";
  if (std::cmp_not_equal(llvm::count_if(values, ShapedType::isDynamic),
                         dynamic.size()))
    return fail() << ", but " << dynamic.size() << " run-time values for them";
  for (int64_t value : values)
    if (ShapedType::isStatic(value) && value < minimum)
      return fail() << ", but none may be below " << minimum;
  return success();
}

LogicalResult onnx_lite::verifyAxes(Operation *op, StringRef name,
                                    ArrayRef<int64_t> axes, int64_t rank) {
  llvm::SmallSet<int64_t, 8> seen;
  for (int64_t axis : axes) {
    if (axis < 0 || axis >= rank)
      return op->emitOpError() << "has " << name << " " << describe(axes)
                               << ", but the rank is " << rank;
    if (!seen.insert(axis).second)
      return op->emitOpError()
             << "repeats " << axis << " in " << name << " " << describe(axes);
  }
  return success();
}

LogicalResult onnx_lite::reifyShape(Operation *op,
                                    ReifiedRankedShapedTypeDims &shapes,
                                    function_ref<Value(int64_t)> getSize) {
  Builder builder(op);
  SmallVector<OpFoldResult> &shape = shapes.emplace_back();
  for (auto [dim, size] : llvm::enumerate(getResultType(op).getShape())) {
    if (ShapedType::isDynamic(size))
      shape.push_back(getSize(static_cast<int64_t>(dim)));
    else
      shape.push_back(builder.getIndexAttr(size));
  }
  return success();
}
