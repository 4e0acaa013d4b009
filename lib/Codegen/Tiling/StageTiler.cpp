// Covers one task's share of a stage with register tiles.

#include "Tiling/StageTiler.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Target/Cpu.h"

using namespace mlir;
using namespace mlir::onnx_lite;

StageTiler::StageTiler(ImplicitLocOpBuilder &builder, Shapes &shapes,
                       KernelMemory &memory, const Stage &stage,
                       const TaskSchedule &tasks, TaskBounds bounds,
                       bool contract)
    : builder(builder), shapes(shapes), memory(memory), stage(stage),
      tasks(tasks),
      schedule(TileSchedule::read(stage.result).value_or(TileSchedule())),
      bounds(std::move(bounds)), loops(builder, shapes.algebra),
      transposer(builder, memory),
      vectorizer(
          builder, shapes,
          [this](Value leaf, const Point &point) {
            return isLeaf(leaf) ? transposer.load(leaf, point)
                                : readPanel(point);
          },
          contract),
      shape(shapes.of(stage.anchor)) {
  if (stage.reduction && !stage.getFirstUnrolled())
    reduction = shapes.ofReduction(stage.reduction);
  while (blockedLoop + 1 < reduction.size() && reduction[blockedLoop] == 1)
    ++blockedLoop;
}

void StageTiler::allocate() {
  if (schedule.block != 0)
    partialSums =
        memory.allocateRows(builder, getElementTypeOrSelf(stage.anchor),
                            schedule.vectors * schedule.lanes);
  allocatePanel();
}

void StageTiler::forEachRowTile(function_ref<void(IndexExpr, int64_t)> body) {
  // A contraction's remainder is worth more code, since it can be most rows.
  SmallVector<int64_t> smaller;
  for (int64_t rows : {4, 2, 1})
    if (rows < schedule.rows && (rows == 1 || schedule.rowsInnermost))
      smaller.push_back(rows);
  Carried none;
  loops.tile(bounds.rows, schedule.rows, smaller, schedule.peels, none,
             [&](const IndexExpr &first, int64_t rows) {
               // LLVM would not hoist a division by a run-time size out of a
               // branch.
               for (const IndexExpr &index :
                    delinearize(first, ArrayRef(shape)
                                           .take_front(tasks.firstMiddle)
                                           .drop_front(tasks.firstRow)))
                 shapes.algebra.materialize(builder, builder.getLoc(), index);
               body(first, rows);
             });
}

void StageTiler::forEachColumnTile(function_ref<void(ArrayRef<Vector>)> body) {
  Carried none;
  loops.tileVectors(bounds.columns, schedule.vectors, schedule.lanes, none,
                    body);
}

void StageTiler::forEachBlock(
    function_ref<void(ArrayRef<Vector>, const Span &)> body) {
  const IndexExpr &depth = reduction[blockedLoop];
  forEachColumnTile([&](ArrayRef<Vector> columns) {
    loops.repeat(countBlocks(schedule.block, depth),
                 [&](const IndexExpr &number) {
                   body(columns, Span::block(number, schedule.block, depth));
                 });
  });
}

StageTiler::Tile StageTiler::createTile(const IndexExpr &firstRow, int64_t rows,
                                        const Span &middle,
                                        ArrayRef<Vector> columns,
                                        const Span &block) {
  auto append = [&](Indices indices, const IndexExpr &position, int64_t end) {
    indices.append(delinearize(
        position, ArrayRef(shape).take_front(end).drop_front(indices.size())));
    return indices;
  };
  Tile tile{firstRow, {}, block};
  for (int64_t row = 0; row < rows; ++row) {
    Indices outer = append(bounds.batch, firstRow + row, tasks.firstMiddle);
    for (int64_t step = 0; step < middle.count.getConstantTerm(); ++step) {
      Indices inner = append(outer, middle.begin + step, schedule.firstColumn);
      for (const Vector &column : columns)
        tile.points.push_back(
            {append(inner, column.position, std::ssize(shape)), column.lanes});
    }
  }
  return tile;
}

void StageTiler::emit() {
  auto forEachMiddle = [&](function_ref<void(const Span &)> body) {
    if (stage.getFirstUnrolled())
      return body(bounds.middle);
    loops.repeat(bounds.middle.count, [&](const IndexExpr &step) {
      body({bounds.middle.begin + step, 1});
    });
  };
  if (!schedule.rowsInnermost) {
    IndexExpr depth = reduction.empty() ? 1 : reduction[blockedLoop];
    forEachRowTile([&](const IndexExpr &row, int64_t rows) {
      forEachMiddle([&](const Span &middle) {
        forEachColumnTile([&](ArrayRef<Vector> columns) {
          emitTile(createTile(row, rows, middle, columns, Span::whole(depth)));
        });
      });
    });
    return;
  }
  forEachMiddle([&](const Span &middle) {
    if (panel)
      return emitWithPanel(middle);
    forEachBlock([&](ArrayRef<Vector> columns, const Span &block) {
      forEachRowTile([&](const IndexExpr &row, int64_t rows) {
        emitTile(createTile(row, rows, middle, columns, block));
      });
    });
  });
}

/// A tile touches a few lines in each of several rows, which the hardware does
/// not foresee. Their addresses come from an epilogue that is dead code.
void StageTiler::prefetchEpilogue(const Tile &tile, ArrayRef<Value> sums) {
  int64_t count = 0;
  auto fetch = [&](Value tensor, const Point &point) {
    IndexExpr position = memory.getPosition(tensor, point.indices);
    Operation *source = tensor.getDefiningOp();
    int64_t bytes =
        schedule.lanes * getElementBytes(getElementTypeOrSelf(tensor));
    if (getStorage(source) == Storage::Scratch ||
        getLaneStride(position, point.lanes) != IndexExpr(1) ||
        2 * shapes.estimateBytes(tensor) < shapes.estimateProduct(shape) ||
        count % schedule.vectors * bytes % Cpu::kCacheLineBytes != 0)
      return;
    memory.getBuffer(tensor).prefetch(builder,
                                      position - point.lanes.getOffset());
  };
  Vectorizer rehearsal(
      builder, shapes,
      [&](Value leaf, const Point &point) {
        fetch(leaf, point);
        return memory.load(builder, leaf, point);
      },
      /*contract=*/false);
  for (auto [place, sum] : llvm::zip_equal(tile.points, sums)) {
    Point point = place;
    rehearsal.finish(stage, sum, point);
    ++count;
  }
}

/// Computes a tile once, to see what it loads. That code is dead, and is
/// erased.
void StageTiler::announceLoads(function_ref<void(Vectorizer &)> rehearse) {
  auto announce = [&](Value leaf, const Point &point) -> Value {
    transposer.expect(leaf, point);
    return memory.load(builder, leaf, point);
  };
  transposer.forget();
  Vectorizer rehearsal(builder, shapes, announce, /*contract=*/false);
  rehearse(rehearsal);
}

void StageTiler::emitTile(const Tile &tile) {
  vectorizer.forget();
  if (reduction.empty()) {
    if (schedule.transposes)
      announceLoads([&](Vectorizer &rehearsal) {
        for (const Point &point : tile.points)
          rehearsal.readAnchor(stage, point);
      });
    for (const Point &point : tile.points)
      write(point, vectorizer.readAnchor(stage, point));
    return;
  }
  if (schedule.block != 0)
    return emitBlockedTile(tile);
  Carried sums = startSums(tile);
  if (schedule.prefetchesEpilogue)
    prefetchEpilogue(tile, sums);
  reduceWindow(tile, sums);
  if (schedule.vectorLoops != 0)
    sums = sumLanes(tile, sums);
  for (auto [point, sum] : llvm::zip_equal(tile.points, sums))
    write(point, sum);
}

void StageTiler::emitBlockedTile(const Tile &tile) {
  int64_t width = schedule.vectors * schedule.lanes;
  auto getPlace = [&](const Point &point) {
    int64_t count = tasks.firstMiddle - tasks.firstRow;
    IndexExpr row =
        linearize(ArrayRef(point.indices).slice(tasks.firstRow, count),
                  ArrayRef(shape).slice(tasks.firstRow, count));
    return (row - bounds.rows.begin) * width +
           floorMod(point.indices.back(), width);
  };
  auto getLanes = [](const Point &point) {
    return Lanes{point.lanes.lane, point.lanes.width};
  };
  auto isEqual = [&](const IndexExpr &lhs, const IndexExpr &rhs) -> Value {
    Value first = shapes.algebra.materialize(builder, builder.getLoc(), lhs);
    return arith::CmpIOp::create(
        builder, arith::CmpIPredicate::eq, first,
        shapes.algebra.materialize(builder, builder.getLoc(), rhs));
  };
  Value isFirst = isEqual(tile.block.begin, 0);
  Value isLast = isEqual(tile.block.begin + tile.block.count, tile.block.total);

  Carried sums = startSums(tile);
  auto resume = scf::IfOp::create(builder, ValueRange(sums).getTypes(), isFirst,
                                  /*withElseRegion=*/true);
  builder.setInsertionPointToStart(resume.thenBlock());
  scf::YieldOp::create(builder, sums);
  builder.setInsertionPointToStart(resume.elseBlock());
  for (auto [point, sum] : llvm::zip_equal(tile.points, sums))
    sum = partialSums->load(builder, getPlace(point), getLanes(point));
  scf::YieldOp::create(builder, sums);
  builder.setInsertionPointAfter(resume);

  sums = resume.getResults();
  reduce(tile, {}, sums);

  auto finish = scf::IfOp::create(builder, isLast, /*withElseRegion=*/true);
  builder.setInsertionPointToStart(finish.thenBlock());
  for (auto [point, sum] : llvm::zip_equal(tile.points, sums))
    write(point, sum);
  builder.setInsertionPointToStart(finish.elseBlock());
  for (auto [point, sum] : llvm::zip_equal(tile.points, sums))
    partialSums->store(builder, sum, getPlace(point), getLanes(point));
  builder.setInsertionPointAfter(finish);
}

static vector::CombiningKind getKind(Combiner combiner, Type type,
                                     bool isUnsigned) {
  using enum vector::CombiningKind;
  bool isFloat = isa<FloatType>(type);
  switch (combiner) {
  case Combiner::Sum:
    return ADD;
  case Combiner::Product:
    return MUL;
  case Combiner::Min:
    return isFloat ? MINIMUMF : (isUnsigned ? MINUI : MINSI);
  case Combiner::Max:
    return isFloat ? MAXIMUMF : (isUnsigned ? MAXUI : MAXSI);
  }
  llvm_unreachable("unknown combiner");
}

void StageTiler::write(Point point, Value value) {
  Value result = stage.result->getResult(0);
  value = vectorizer.finish(stage, value, point);
  Type element = getElementTypeOrSelf(result);
  auto combineWith = [&](const Point &source, Combiner combiner,
                         bool isUnsigned) {
    Type type = point.lanes.getType(element);
    Value old = spread(builder, memory.load(builder, result, source), type);
    return vector::makeArithReduction(builder, builder.getLoc(),
                                      getKind(combiner, element, isUnsigned),
                                      old, spread(builder, value, type));
  };

  if (auto scatter = dyn_cast<ScatterOp>(stage.result)) {
    if (std::optional<Combiner> combiner = scatter.getCombiner())
      value = combineWith(point, *combiner, scatter.getIsUnsigned());
  } else if (auto scan = dyn_cast<ScanOp>(stage.result)) {
    Point before = point;
    IndexExpr &index = before.indices[scan.getAxis()];
    index += -1;
    before.lanes = restrictLanes(builder, shapes.algebra, before.lanes, index,
                                 shape[scan.getAxis()]);
    Value running = combineWith(before, scan.getCombiner(), false);
    value = arith::SelectOp::create(builder, before.lanes.condition, running,
                                    spread(builder, value, running.getType()));
  }
  memory.store(builder, value, result, point);
}
