// Lets a concatenation that begins another one live in that one's buffer.

#include "Analysis/Shapes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Codegen/Passes.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_SHARECONCATS
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
struct Concat {
  Value result;
  int64_t axis;
  /// With concatenations along the same axis replaced by their own parts.
  SmallVector<Value> parts;
};
} // namespace

/// Matches the chain of insertions that ends in `last`, if they fill a tensor
/// along an axis of static size.
static std::optional<Concat> matchConcat(tensor::InsertSliceOp last) {
  ArrayRef<int64_t> offsets = last.getStaticOffsets();
  int64_t axis =
      llvm::find_if(offsets, [](int64_t offset) { return offset != 0; }) -
      offsets.begin();
  if (axis == std::ssize(offsets) || last.getType().isDynamicDim(axis))
    return std::nullopt;
  Concat concat{last, axis};
  int64_t end = last.getType().getDimSize(axis);
  Value tensor = last;
  for (; auto insert = tensor.getDefiningOp<tensor::InsertSliceOp>();
       tensor = insert.getDest()) {
    if (insert.isDynamicSize(axis) || insert->getBlock() != last->getBlock())
      return std::nullopt;
    end -= insert.getStaticSizes()[axis];
    if (insert.getStaticOffsets()[axis] != end)
      return std::nullopt;
    concat.parts.push_back(insert.getSource());
  }
  std::ranges::reverse(concat.parts);
  if (end != 0 || !tensor.getDefiningOp<tensor::EmptyOp>())
    return std::nullopt;
  return concat;
}

/// Rebuilds the last of `family` a part at a time, each as soon as a member
/// needs it, and makes the other members slices of it.
static void share(ArrayRef<Concat> family, Shapes &shapes) {
  const Concat &longest = family.back();
  int64_t axis = longest.axis;
  ImplicitLocOpBuilder builder(longest.result.getLoc(),
                               family.front().result.getDefiningOp());
  Shape shape = shapes.of(family.front().result);
  shape[axis] = shapes.of(longest.result)[axis];
  auto type = cast<RankedTensorType>(family.front().result.getType());
  SmallVector<int64_t> dims(type.getShape());
  dims[axis] = shape[axis].getStaticSize();
  type = type.clone(dims);
  SmallVector<Value> dynamicSizes =
      shapes.materializeDynamic(builder, builder.getLoc(), shape, type);
  Value whole = tensor::EmptyOp::create(builder, type, dynamicSizes);

  SmallVector<OpFoldResult> sizes =
      getMixedValues(type.getShape(), dynamicSizes, builder);
  SmallVector<OpFoldResult> zeros(shape.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(shape.size(), builder.getIndexAttr(1));
  size_t done = 0;
  int64_t end = 0;
  for (const Concat &member : family) {
    builder.setInsertionPointAfterValue(member.result);
    builder.setLoc(member.result.getLoc());
    for (Value part : ArrayRef(member.parts).drop_front(done)) {
      SmallVector<OpFoldResult> offsets = zeros;
      int64_t size = cast<ShapedType>(part.getType()).getDimSize(axis);
      offsets[axis] = builder.getIndexAttr(end);
      sizes[axis] = builder.getIndexAttr(size);
      whole = tensor::InsertSliceOp::create(builder, part, whole, offsets,
                                            sizes, ones);
      end += size;
    }
    done = member.parts.size();
    sizes[axis] = builder.getIndexAttr(end);
    Value result = member.result;
    result.replaceAllUsesWith(end == type.getDimSize(axis)
                                  ? whole
                                  : tensor::ExtractSliceOp::create(
                                        builder, whole, zeros, sizes, ones));
  }
}

namespace {
struct ShareConcatsPass : onnx_lite::impl::ShareConcatsBase<ShareConcatsPass> {
  void runOnOperation() override {
    // A family's members come in program order, and each begins the next.
    llvm::MapVector<Value, SmallVector<Concat, 1>> families;
    DenseMap<Value, Value> familyOf;
    getOperation().walk([&](tensor::InsertSliceOp op) {
      std::optional<Concat> concat = matchConcat(op);
      if (!concat)
        return;
      Value first = familyOf.lookup_or(concat->parts[0], concat->parts[0]);
      SmallVector<Concat, 1> &family = families[first];
      if (!family.empty()) {
        Concat &previous = family.back();
        if (previous.result == concat->parts[0])
          concat->parts.insert(concat->parts.erase(concat->parts.begin()),
                               previous.parts.begin(), previous.parts.end());
        if (previous.axis != concat->axis ||
            previous.result.getParentBlock() != op->getBlock() ||
            ArrayRef(concat->parts).take_front(previous.parts.size()) !=
                ArrayRef(previous.parts))
          return;
      }
      family.push_back(*concat);
      familyOf[op] = first;
    });

    // A later family may hold an earlier one's result as a part, so it is
    // rebuilt first, and its insertions see that result replaced.
    Shapes shapes(getOperation());
    for (ArrayRef<Concat> family :
         llvm::reverse(llvm::make_second_range(families)))
      if (family.size() > 1)
        share(family, shapes);
  }
};
} // namespace
