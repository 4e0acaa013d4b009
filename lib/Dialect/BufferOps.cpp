// Ops that manage the entry function's buffers after bufferization.

#include "onnx-lite/Dialect/BufferOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::onnx_lite;

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/BufferOps.cpp.inc"

void OnnxLiteDialect::registerBufferOps() {
  addOperations<
#define GET_OP_LIST
#include "onnx-lite/Dialect/BufferOps.cpp.inc"
      >();
}

bool onnx_lite::isCounted(Type type) {
  return isa<MemRefType>(type) || isBoxed(type);
}

Value onnx_lite::getViewedBuffer(Value value) {
  while (auto view = value.getDefiningOp<ViewOp>())
    value = view->getOperand(0);
  return value;
}

Value onnx_lite::getSize(OpBuilder &builder, Location loc, Value buffer,
                         int64_t dim) {
  auto type = cast<MemRefType>(buffer.getType());
  if (type.isDynamicDim(dim)) {
    if (auto alloc = buffer.getDefiningOp<AllocOp>())
      return alloc.getSizes()[type.getDynamicDimIndex(dim)];
    if (auto view = buffer.getDefiningOp<ViewOp>())
      return view.getSizes()[type.getDynamicDimIndex(dim)];
  }
  return builder.createOrFold<memref::DimOp>(loc, buffer, dim);
}

SmallVector<Value> onnx_lite::getDynamicSizes(OpBuilder &builder, Location loc,
                                              MemRefType type, Value like) {
  SmallVector<Value> sizes;
  for (int64_t dim = 0; dim < type.getRank(); ++dim)
    if (type.isDynamicDim(dim))
      sizes.push_back(getSize(builder, loc, like, dim));
  return sizes;
}

int64_t onnx_lite::getStaticBytes(ShapedType type) {
  uint64_t bytes = getElementBytes(type.getElementType());
  for (int64_t size : type.getShape())
    if (ShapedType::isStatic(size))
      bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return static_cast<int64_t>(std::min<uint64_t>(bytes, INT64_MAX));
}

static LogicalResult verifySizes(Operation *op, MemRefType type, size_t count) {
  if (type.getNumDynamicDims() != count || !type.getLayout().isIdentity())
    return op->emitOpError("needs a plain layout and a size for each dynamic "
                           "dimension, but has ")
           << count << " for " << type;
  return success();
}

LogicalResult AllocOp::verify() {
  if (getOffset() && !getSizes().empty())
    return emitOpError("has run-time sizes, so it cannot be in the arena");
  return verifySizes(*this, getType(), getSizes().size());
}

LogicalResult ViewOp::verify() {
  return verifySizes(*this, getType(), getSizes().size());
}

std::array<Type, 3> onnx_lite::getTaskTypes(MLIRContext *context) {
  Builder b(context);
  return {b.getIndexType(), b.getIndexType(),
          MemRefType::get({ShapedType::kDynamic}, b.getI8Type())};
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  SmallVector<Type> types(getArguments().getTypes());
  llvm::append_range(types, getTaskTypes(getContext()));
  if (!kernel || kernel.getArgumentTypes() != ArrayRef(types))
    return emitOpError("has arguments that do not suit ") << getKernelAttr();
  return success();
}
