// Where each stored tensor of a kernel is, during one task.

#include "Tiling/KernelMemory.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "onnx-lite/Target/Cpu.h"

using namespace mlir;
using namespace mlir::onnx_lite;

void KernelMemory::place(Value tensor, Value memref) {
  ImplicitLocOpBuilder builder(tensor.getLoc(), prologue);
  if (auto tie = memref.getDefiningOp<memref::ReinterpretCastOp>())
    memref = tie.getSource();
  IndexExpr size = product(shapes.of(tensor));
  Value flat = memref::ReinterpretCastOp::create(
      builder,
      MemRefType::get({size.getStaticSize()}, getElementTypeOrSelf(tensor)),
      memref, builder.getIndexAttr(0),
      {shapes.algebra.materializeFolded(builder, builder.getLoc(), size)},
      {builder.getIndexAttr(1)});
  places.insert({tensor, {Buffer(flat, shapes.algebra, cpu)}});
}

IndexExpr KernelMemory::getMostRows() const {
  return tasks.rows == 0 ? rows.total : minOf(rows.total, tasks.rows);
}

IndexExpr KernelMemory::getRowLimit(Value tensor) const {
  return places.at(tensor).rowStride ? rows.begin + getMostRows() : rows.total;
}

Buffer KernelMemory::allocateRows(ImplicitLocOpBuilder &builder, Type element,
                                  const IndexExpr &width) {
  return allocate(builder, element, width * getMostRows());
}

Buffer KernelMemory::allocate(ImplicitLocOpBuilder &builder, Type element,
                              const IndexExpr &size) {
  OpBuilder outside(prologue);
  auto type = MemRefType::get({size.getStaticSize()}, element);
  return {memref::AllocOp::create(
              builder, type,
              shapes.materializeDynamic(outside, builder.getLoc(), size, type)),
          shapes.algebra, cpu};
}

void KernelMemory::placeInScratch(ImplicitLocOpBuilder &builder, Value tensor) {
  // Addresses this far apart share a set of the L1 cache, or nearly.
  constexpr int64_t kAliasingBytes = 2048;
  Type element = getElementTypeOrSelf(tensor);
  int64_t line = Cpu::kCacheLineBytes / getElementBytes(element);
  IndexExpr stride = product(
      ArrayRef<IndexExpr>(shapes.of(tensor)).drop_front(tasks.firstMiddle));
  if (!isAtMost(stride, line))
    stride = ceilDiv(stride, line) * line;
  if (stride.divideExactly(kAliasingBytes / getElementBytes(element)))
    stride += line;
  Buffer buffer = allocateRows(builder, element, stride);
  buffer.setHasGaps();
  places.insert({tensor, {buffer, stride}});
}

const Buffer &KernelMemory::getBuffer(Value tensor) const {
  return places.at(tensor).buffer;
}

IndexExpr KernelMemory::getPosition(Value tensor,
                                    ArrayRef<IndexExpr> indices) const {
  Shape sizes = shapes.of(tensor);
  auto flatten = [&](int64_t first, int64_t end) {
    return linearize(indices.slice(first, end - first),
                     ArrayRef(sizes).slice(first, end - first));
  };
  const std::optional<IndexExpr> &rowStride = places.at(tensor).rowStride;
  if (!rowStride)
    return flatten(0, std::ssize(sizes));
  return (flatten(tasks.firstRow, tasks.firstMiddle) - rows.begin) *
             *rowStride +
         flatten(tasks.firstMiddle, std::ssize(sizes));
}

Value KernelMemory::load(ImplicitLocOpBuilder &builder, Value tensor,
                         const Point &point) const {
  return getBuffer(tensor).load(builder, getPosition(tensor, point.indices),
                                point.lanes);
}

void KernelMemory::store(ImplicitLocOpBuilder &builder, Value value,
                         Value tensor, const Point &point) const {
  getBuffer(tensor).store(builder, value, getPosition(tensor, point.indices),
                          point.lanes);
}
