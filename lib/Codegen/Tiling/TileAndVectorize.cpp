// Applies a kernel's schedule: a loop over tasks, each of which runs the
// stages.

#include "Tiling/StageTiler.h"
#include "mlir/Dialect/AMX/AMXDialect.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "onnx-lite/Codegen/Passes.h"

namespace mlir::onnx_lite {
#define GEN_PASS_DEF_TILEANDVECTORIZE
#include "onnx-lite/Codegen/Passes.h.inc"
} // namespace mlir::onnx_lite

using namespace mlir;
using namespace mlir::onnx_lite;

static TileSchedule getTile(const Stage &stage) {
  return TileSchedule::read(stage.result).value_or(TileSchedule());
}

namespace {
/// The sizes of a stage's four groups of dimensions.
struct Extents {
  Extents(const Stage &stage, const TaskSchedule &tasks, Shapes &shapes) {
    Shape shape = shapes.of(stage.anchor);
    int64_t firstColumn = getTile(stage).firstColumn;
    ArrayRef<IndexExpr> outer = ArrayRef(shape).take_front(firstColumn);
    llvm::append_range(batch, outer.take_front(tasks.firstRow));
    rows =
        product(outer.take_front(tasks.firstMiddle).drop_front(batch.size()));
    middle = product(outer.drop_front(tasks.firstMiddle));
    columns = product(ArrayRef(shape).drop_front(firstColumn));
  }

  Shape batch;
  IndexExpr rows, middle, columns;
};
} // namespace

static void tileKernel(func::FuncOp kernel,
                       bufferization::MaterializeInDestinationOp output,
                       const TaskSchedule &tasks, bool allowFma) {
  Shapes shapes(kernel);
  SmallVector<Stage> stages = getStages(kernel.front());
  Extents extents(stages.back(), tasks, shapes);
  ImplicitLocOpBuilder builder(output.getSource().getLoc(), output);

  // The task's number runs over the batch and then over three kinds of block.
  int64_t middleSize = tasks.splitsMiddle ? 1 : 0;
  Shape counts = extents.batch;
  counts.append({countBlocks(tasks.rows, extents.rows),
                 countBlocks(middleSize, extents.middle),
                 countBlocks(tasks.columns, extents.columns)});
  if (tasks.rowsInnermost)
    std::rotate(counts.end() - 3, counts.end() - 2, counts.end());
  IndexExpr count = product(counts);

  // Scratch memory comes with tasks, so a serial kernel is one task.
  auto forall = scf::ForallOp::create(
      builder,
      shapes.algebra.materializeFolded(builder, builder.getLoc(),
                                       tasks.isSerial ? 1 : count),
      ValueRange(), std::nullopt);
  builder.setInsertionPointToStart(forall.getBody());

  auto emitTask = [&](const IndexExpr &number) {
    Indices position = delinearize(number, counts);
    if (tasks.rowsInnermost)
      std::rotate(position.end() - 3, position.end() - 1, position.end());
    IndexExpr column = position.pop_back_val(),
              middle = position.pop_back_val();
    Span rows = Span::block(position.pop_back_val(), tasks.rows, extents.rows);

    KernelMemory memory(shapes, forall, tasks, rows);
    for (auto input : kernel.getOps<bufferization::ToTensorOp>())
      memory.place(input, input.getBuffer());
    memory.place(output.getSource(), output.getDest());
    for (const Stage &stage : stages) {
      Extents own(stage, tasks, shapes);
      StageTiler tiler(builder, shapes, memory, stage, tasks, getTile(stage),
                       {position, rows,
                        Span::block(middle, middleSize, own.middle),
                        Span::block(column, tasks.columns, own.columns)},
                       allowFma);
      {
        OpBuilder::InsertionGuard guard(builder);
        builder.setInsertionPointToStart(forall.getBody());
        if (getStorage(stage.result) == Storage::Scratch)
          memory.placeInScratch(builder, stage.result->getResult(0));
        tiler.allocate();
      }
      tiler.emit();
    }
  };
  if (tasks.isSerial)
    LoopBuilder(builder, shapes.algebra).repeat(count, emitTask);
  else
    emitTask(shapes.algebra.createSymbol(
        forall.getInductionVar(0),
        {0, std::max<int64_t>(count.getRange().max, 1) - 1}));
}

namespace {
struct TileAndVectorizePass
    : onnx_lite::impl::TileAndVectorizeBase<TileAndVectorizePass> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    auto outputs = kernel.getOps<bufferization::MaterializeInDestinationOp>();
    if (outputs.empty())
      return;
    bufferization::MaterializeInDestinationOp output = *outputs.begin();
    Operation *result = output.getSource().getDefiningOp();
    std::optional<TaskSchedule> tasks =
        result ? TaskSchedule::read(result) : std::nullopt;
    if (!tasks)
      return;
    for (const Stage &stage : getStages(kernel.front()))
      if (failed(verifySchedule(stage, *tasks)))
        return signalPassFailure();
    tileKernel(kernel, output, *tasks, allowFma);
    output.erase();
    eraseDeadOps(kernel);
  }
};
} // namespace
