// What tensors and their builder are made of. Operators do not see this.

#ifndef ONNX_LITE_LIB_IMPORT_BUILDERSTATE_H
#define ONNX_LITE_LIB_IMPORT_BUILDERSTATE_H

#include "Facts.h"
#include "Limits.h"

#include <functional>

namespace mlir::onnx_lite {

struct Tensor::State {
  GraphBuilder &builder;
  DType type;
  Shape shape;
  /// Row-major elements, or the one value of them all, under any shape. Floats
  /// are held as their bits. Only bool, i32 and i64 have symbolic elements.
  std::optional<Shape> contents;
  /// Null, or out of reach, only if there are contents to build it from.
  Value value;
  /// The elements as symbols, once they have been read at run time.
  std::optional<Shape> elementsRead;
  /// The node that a value built from the contents belongs to.
  std::optional<Location> loc;
  std::shared_ptr<const Quantized> quantizedSource;
};

/// Ops are only ever appended to blocks, so a value can be used exactly while
/// its block is open.
struct GraphBuilder::State {
  using Evaluator = std::function<FailureOr<ElementsAttr>(Value)>;

  State(Block &entry, Location loc, Evaluator evaluate,
        bool multipliesIntegers);

  template <typename OpType, typename... Args>
  OpType create(Args &&...args) {
    return OpType::create(ops, loc, std::forward<Args>(args)...);
  }

  Type getElementType(DType type);
  /// Throws if no tensor can have `shape`.
  RankedTensorType getType(DType type, ArrayRef<Dim> shape);

  bool isVisible(Value value) const;
  bool isVisible(const Dim &dim) const;

  Value materialize(const Dim &dim);
  SmallVector<OpFoldResult> materialize(ArrayRef<Dim> dims);
  SmallVector<Value> materializeDynamic(ArrayRef<Dim> shape);
  /// An i1 from a condition that is 0 or 1.
  Value materializeCondition(const Dim &condition);

  /// The one symbol that stands for `key`, with `formula` as its value.
  Dim getAlias(const Shape &key, const Dim &formula, Interval range);
  /// `dim`, or a symbol for it if its formula is too long.
  Dim abridge(const Dim &dim);
  /// `tensor` with what the facts say of its sizes and contents.
  Tensor refine(const Tensor &tensor);

  /// The tensor for an op's result.
  Tensor wrap(Value value, Shape shape);
  /// The tensor for a value from elsewhere. Open sizes become symbols.
  Tensor adopt(Value value, ArrayRef<std::optional<Dim>> sizes);
  Tensor fromContents(DType type, Shape shape, Shape contents);
  Tensor fromElements(ElementsAttr elements);
  /// A constant op, in the entry block.
  Value createConstant(ElementsAttr elements);

  /// Fails the call with `message`, as it stands, unless the i1 `holds`.
  void createAssert(Value holds, const Twine &message);
  /// Checks the sizes that are not known to be at least 0.
  void requireValidShape(ArrayRef<Dim> shape);

  /// Erases unused ops. Nothing may be built afterwards.
  void finish();

  GraphBuilder builder{*this};
  OpBuilder ops;
  /// Where the current node is, and how messages name it.
  Location loc;
  std::string label;

  IndexAlgebra algebra;
  Facts facts;
  /// The entry block, and then the regions that are being built.
  SmallVector<Block *> openBlocks;
  /// The ops that have held regions while they were built. The algebra refers
  /// to what is in them, so they stay until the end.
  SmallVector<Operation *> scaffolds;
  /// How many were built within the outermost open one.
  int64_t numRegions = 0;
  /// The values that `evaluate` can compute.
  DenseSet<Value> constants;
  Evaluator evaluate;
  /// As in `ImportOptions`.
  bool multipliesIntegers;
};

inline GraphBuilder::State &getBuilderState(const Tensor &tensor) {
  return tensor.builder().getState();
}

DType getDType(Type elementType);

/// The number of elements, if the shape is static.
std::optional<int64_t> getStaticCount(ArrayRef<Dim> shape);

/// Whether a tensor of `shape` may know each of its elements.
bool isSmall(ArrayRef<Dim> shape);

/// The one value of all elements, if it is known.
std::optional<Dim> getSplat(const Tensor &tensor);

/// The element at `position` of a tensor that has contents.
const Dim &getElement(const Tensor &tensor, ArrayRef<int64_t> position);

/// Calls `visit` with each position in a static shape, in row-major order.
void forEachPosition(ArrayRef<Dim> shape,
                     function_ref<void(ArrayRef<int64_t>)> visit);

/// Reads a bool, i32 or i64 tensor of static shape at run time, in the block
/// that defines it, so that the symbols can be used wherever the tensor can.
Shape readElements(const Tensor &tensor);

/// The elements of a constant, as contents hold them.
SmallVector<int64_t> decodeElements(ElementsAttr elements);

/// The constant that `tensor` is, under some shape, if it is one.
ElementsAttr findLiteral(const Tensor &tensor);

/// The integer `value` as an element of `type`, if contents can hold that.
std::optional<Dim> wrapInteger(GraphBuilder &builder, DType type,
                               const Dim &value);

/// A constant element as one of another type, unless that is undefined.
std::optional<int64_t> convertElement(GraphBuilder &builder, int64_t element,
                                      DType from, DType to);

/// Throws unless the dialect can add and multiply elements of `type`.
void checkArithmetic(DType type);

/// For each axis of `rank`, whether it is one of `axes`, which must be
/// distinct.
SmallVector<bool> markAxes(ArrayRef<int64_t> axes, int64_t rank);

/// `tensor` under a shape that is known to have as many elements.
Tensor withShape(const Tensor &tensor, ArrayRef<Dim> shape);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_BUILDERSTATE_H
