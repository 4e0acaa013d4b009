// The onnx_lite dialect, its types, and how elements are stored.

#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/TypeUtilities.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::onnx_lite;

#include "onnx-lite/Dialect/OnnxLiteDialect.cpp.inc"
#include "onnx-lite/Dialect/OnnxLiteEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "onnx-lite/Dialect/OnnxLiteTypes.cpp.inc"

void OnnxLiteDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "onnx-lite/Dialect/OnnxLiteTypes.cpp.inc"
      >();
  registerElementwiseOps();
  registerTensorOps();
  registerProgramOps();
  registerBufferOps();
}

Operation *OnnxLiteDialect::materializeConstant(OpBuilder &builder,
                                                Attribute value, Type type,
                                                Location loc) {
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!elements || elements.getType() != type)
    return nullptr;
  return ConstantOp::create(builder, loc, elements);
}

bool onnx_lite::isBoxed(Type type) {
  return isa<SequenceType, OptionalType, UnrankedTensorType>(type);
}

LogicalResult onnx_lite::verifyPassable(Operation *op, TypeRange types) {
  for (Type type : types)
    if (!isBoxed(type) && (!isa<RankedTensorType, MemRefType>(type) ||
                           cast<ShapedType>(type).getRank() > kMaxRank))
      return op->emitOpError()
             << "can pass sequences, optionals and tensors up to rank "
             << kMaxRank << ", but not " << type;
  return success();
}

int64_t onnx_lite::getElementBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBytes(complex.getElementType());
  if (isa<StringType, IndexType>(type))
    return sizeof(int64_t);
  return llvm::divideCeil(type.getIntOrFloatBitWidth(), CHAR_BIT);
}

Type onnx_lite::getStorageType(Type type) {
  int64_t bytes = getElementBytes(type);
  if (type.isIndex() || (isa<FloatType>(type) && bytes > 1))
    return type;
  return IntegerType::get(type.getContext(), bytes * CHAR_BIT);
}

/// Element types, indexed by the codes of TensorProto.DataType.
static auto getOnnxTypes(MLIRContext *context) {
  Builder b(context);
  auto getUnsigned = [&](unsigned width) {
    return b.getIntegerType(width, /*isSigned=*/false);
  };
  return std::to_array<Type>({Type(),
                              b.getF32Type(),
                              getUnsigned(8),
                              b.getI8Type(),
                              getUnsigned(16),
                              b.getI16Type(),
                              b.getI32Type(),
                              b.getI64Type(),
                              b.getType<StringType>(),
                              b.getI1Type(),
                              b.getF16Type(),
                              b.getF64Type(),
                              getUnsigned(32),
                              getUnsigned(64),
                              ComplexType::get(b.getF32Type()),
                              ComplexType::get(b.getF64Type()),
                              b.getBF16Type(),
                              b.getType<Float8E4M3FNType>(),
                              b.getType<Float8E4M3FNUZType>(),
                              b.getType<Float8E5M2Type>(),
                              b.getType<Float8E5M2FNUZType>(),
                              getUnsigned(4),
                              b.getI4Type(),
                              b.getType<Float4E2M1FNType>(),
                              b.getType<Float8E8M0FNUType>(),
                              getUnsigned(2),
                              b.getI2Type(),
                              b.getType<Float6E2M3FNType>(),
                              b.getType<Float6E3M2FNType>()});
}

int32_t onnx_lite::getOnnxType(Type type) {
  auto types = getOnnxTypes(type.getContext());
  auto *found = llvm::find(types, type);
  return found == types.end() ? 0 : static_cast<int32_t>(found - types.begin());
}

Type onnx_lite::getTypeFromOnnx(MLIRContext *context, int32_t code) {
  auto types = getOnnxTypes(context);
  return static_cast<size_t>(code) < types.size() ? types[code] : Type();
}

int32_t onnx_lite::getOnnxElementType(Type type) {
  if (auto optional = dyn_cast<OptionalType>(type))
    type = optional.getValueType();
  if (auto sequence = dyn_cast<SequenceType>(type))
    type = sequence.getElementType();
  return getOnnxType(getElementTypeOrSelf(type));
}

arith::AtomicRMWKind onnx_lite::getArithKind(Combiner combiner, Type type,
                                             bool isUnsigned) {
  using enum arith::AtomicRMWKind;
  bool isFloat = isa<FloatType>(type);
  switch (combiner) {
  case Combiner::Sum:
    return isFloat ? addf : addi;
  case Combiner::Product:
    return isFloat ? mulf : muli;
  case Combiner::Min:
    return isFloat ? minimumf : (isUnsigned ? minu : mins);
  case Combiner::Max:
    return isFloat ? maximumf : (isUnsigned ? maxu : maxs);
  }
  llvm_unreachable("unknown combiner");
}

void onnx_lite::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}
