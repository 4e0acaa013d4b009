// Covers one task's share of a stage with register tiles.

#include "Tiling/StageTiler.h"

#include "Vectorize/Branches.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

StageTiler::StageTiler(ImplicitLocOpBuilder &builder, Shapes &shapes,
                       KernelMemory &memory, const Stage &stage,
                       const TaskSchedule &tasks, const TileSchedule &schedule,
                       TaskBounds bounds, bool allowFma)
    : builder(builder), shapes(shapes), memory(memory), stage(stage),
      tasks(tasks), schedule(schedule), bounds(std::move(bounds)),
      allowFma(allowFma), loops(builder, shapes.algebra),
      transposer(builder, memory), vectorizer(
                                       builder, shapes,
                                       [this](Value leaf, const Point &point) {
                                         return transposer.load(leaf, point);
                                       },
                                       allowFma),
      shape(shapes.of(stage.anchor)) {
  if (stage.reduction && !stage.getFirstUnrolled())
    reduction = shapes.ofReduction(stage.reduction);
  while (blockedLoop + 1 < reduction.size() && reduction[blockedLoop] == 1)
    ++blockedLoop;
}

void StageTiler::allocate() {
  if (schedule.block != 0)
    partialSums = memory.allocateRows(
        builder, getElementTypeOrSelf(stage.anchor), schedule.getWidth());
  if (schedule.matrices)
    partialSums = memory.allocate(builder, getElementTypeOrSelf(stage.anchor),
                                  locateSum(0, schedule.rows, 0));
  linalg::GenericOp op = stage.reduction;
  if (schedule.rowsInnermost && op->hasAttr(kPanelAttr) &&
      !isLeaf(op.getInputs().back()) &&
      !isAtMost(bounds.rows.total, schedule.rows))
    panel.emplace(builder, shapes, op, schedule,
                  schedule.block != 0 ? schedule.block
                                      : reduction.back().getConstantTerm());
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
    if (schedule.matrices)
      return emitMatrices(middle);
    if (panel)
      return emitWithPanel(middle);
    forEachBlock([&](ArrayRef<Vector> columns, const Span &block) {
      forEachRowTile([&](const IndexExpr &row, int64_t rows) {
        emitTile(createTile(row, rows, middle, columns, block));
      });
    });
  });
}

void StageTiler::emitWithPanel(const Span &middle) {
  auto emitRows = [&] {
    forEachBlock([&](ArrayRef<Vector> columns, const Span &block) {
      panel->fill(
          createTile(bounds.rows.begin, 1, middle, columns, block).points,
          block, vectorizer, transposer);
      vectorizer.withRightOperand(
          stage.reduction,
          [&](const Point &point) { return panel->load(point); },
          [&] {
            forEachRowTile([&](const IndexExpr &row, int64_t rows) {
              emitTile(createTile(row, rows, middle, columns, block));
            });
          });
    });
  };
  if (bounds.rows.total.isConstant())
    return emitRows();
  createIf(
      builder, createEqual(builder, shapes.algebra, bounds.rows.count, 1),
      [&] { emitSingleRow(middle); }, emitRows);
}

/// A decoder's step has one row, which reads the right operand where it is.
void StageTiler::emitSingleRow(const Span &middle) {
  if (!schedule.transposes)
    return forEachBlock([&](ArrayRef<Vector> columns, const Span &block) {
      emitTile(createTile(bounds.rows.begin, 1, middle, columns, block));
    });
  // The elements of each column are neighbours in memory, so vectors lie along
  // them, in eight independent sums.
  constexpr int64_t kColumns = 4, kVectors = 2;
  StageTiler alongLanes(builder, shapes, memory, stage, tasks,
                        {.firstColumn = schedule.firstColumn,
                         .vectors = kVectors,
                         .lanes = schedule.lanes,
                         .vectorLoops = 1},
                        bounds, allowFma);
  Carried none;
  loops.tile(bounds.columns, std::gcd(kColumns, bounds.columns.unit), {1},
             /*peels=*/false, none, [&](const IndexExpr &first, int64_t count) {
               SmallVector<Vector> columns;
               for (int64_t column : llvm::seq(count))
                 columns.push_back({first + column});
               alongLanes.emitTile(
                   createTile(bounds.rows.begin, 1, middle, columns,
                              Span::whole(reduction[blockedLoop])));
             });
}

void StageTiler::emitTile(const Tile &tile) {
  vectorizer.forget();
  if (reduction.empty()) {
    if (schedule.transposes)
      transposer.announce(shapes, [&](Vectorizer &rehearsal) {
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
  int64_t width = schedule.getWidth();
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
  Value isFirst = createEqual(builder, shapes.algebra, tile.block.begin, 0);
  Value isLast =
      createEqual(builder, shapes.algebra, tile.block.begin + tile.block.count,
                  tile.block.total);

  Carried initial = startSums(tile);
  Carried sums = createBranch(
      builder, isFirst, ValueRange(initial).getTypes(), [&](bool starts) {
        return starts
                   ? initial
                   : llvm::map_to_vector(tile.points, [&](const Point &point) {
                       return partialSums->load(builder, getPlace(point),
                                                getLanes(point));
                     });
      });
  reduce(tile, {}, sums);
  createIf(
      builder, isLast,
      [&] {
        for (auto [point, sum] : llvm::zip_equal(tile.points, sums))
          write(point, sum);
      },
      [&] {
        for (auto [point, sum] : llvm::zip_equal(tile.points, sums))
          partialSums->store(builder, sum, getPlace(point), getLanes(point));
      });
}

void StageTiler::write(Point point, Value value) {
  Value result = stage.result->getResult(0);
  value = vectorizer.finish(stage, value, point);
  Type element = getElementTypeOrSelf(result);
  auto combineWith = [&](const Point &source, Combiner combiner,
                         bool isUnsigned) {
    Type type = point.lanes.getType(element);
    Value old = spread(builder, memory.load(builder, result, source), type);
    return arith::getReductionOp(getArithKind(combiner, element, isUnsigned),
                                 builder, builder.getLoc(), old,
                                 spread(builder, value, type));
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
