// Where each stored tensor of a kernel is, during one task.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_KERNELMEMORY_H
#define ONNX_LITE_LIB_CODEGEN_TILING_KERNELMEMORY_H

#include "Analysis/Schedule.h"
#include "Tiling/Buffer.h"
#include "Tiling/Loops.h"
#include "Vectorize/Vectorizer.h"

namespace mlir::onnx_lite {

class KernelMemory {
public:
  /// Ops that must precede all tasks are put before `prologue`.
  KernelMemory(Shapes &shapes, Operation *prologue, const TaskSchedule &tasks,
               Span rows)
      : cpu(Cpu::of(prologue)), shapes(shapes), prologue(prologue),
        tasks(tasks), rows(std::move(rows)) {}

  /// Puts all of `tensor` in `memref`, one of the kernel's arguments.
  void place(Value tensor, Value memref);
  /// Puts the task's rows of `tensor` in scratch memory.
  void placeInScratch(ImplicitLocOpBuilder &builder, Value tensor);
  /// Scratch memory for `size` elements.
  Buffer allocate(ImplicitLocOpBuilder &builder, Type element,
                  const IndexExpr &size);
  /// The same for `width` elements for each of the task's rows.
  Buffer allocateRows(ImplicitLocOpBuilder &builder, Type element,
                      const IndexExpr &width);

  const Buffer &getBuffer(Value tensor) const;
  /// The row at which the buffer of `tensor`, which has the task's rows, ends.
  IndexExpr getRowLimit(Value tensor) const;
  IndexExpr getPosition(Value tensor, ArrayRef<IndexExpr> indices) const;
  Value load(ImplicitLocOpBuilder &builder, Value tensor,
             const Point &point) const;
  void store(ImplicitLocOpBuilder &builder, Value value, Value tensor,
             const Point &point) const;

  const Cpu cpu;

private:
  /// The most rows that any task has.
  IndexExpr getMostRows() const;

  struct Place {
    Buffer buffer;
    /// The distance between rows, for scratch memory.
    std::optional<IndexExpr> rowStride;
  };

  Shapes &shapes;
  Operation *prologue;
  TaskSchedule tasks;
  Span rows;
  DenseMap<Value, Place> places;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_KERNELMEMORY_H
