// The cost model's choices, as attributes that the tiling pass applies.

#include "Analysis/Schedule.h"

#include "Analysis/RegisterTile.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
template <typename Schedule>
struct Field {
  StringLiteral name;
  int64_t Schedule::*member;
};
} // namespace

static constexpr StringLiteral kTasksAttr = "onnx_lite.tasks";
static constexpr auto kTaskFields = std::to_array<Field<TaskSchedule>>({
    {"first_row", &TaskSchedule::firstRow},
    {"first_middle", &TaskSchedule::firstMiddle},
    {"rows", &TaskSchedule::rows},
    {"columns", &TaskSchedule::columns},
    {"splits_middle", &TaskSchedule::splitsMiddle},
    {"rows_innermost", &TaskSchedule::rowsInnermost},
    {"serial", &TaskSchedule::isSerial},
});

static constexpr StringLiteral kTileAttr = "onnx_lite.tile";
static constexpr auto kTileFields = std::to_array<Field<TileSchedule>>({
    {"first_column", &TileSchedule::firstColumn},
    {"rows", &TileSchedule::rows},
    {"vectors", &TileSchedule::vectors},
    {"lanes", &TileSchedule::lanes},
    {"vector_loops", &TileSchedule::vectorLoops},
    {"rows_innermost", &TileSchedule::rowsInnermost},
    {"block", &TileSchedule::block},
    {"dot_length", &TileSchedule::dotLength},
    {"narrow_steps", &TileSchedule::narrowSteps},
    {"matrices", &TileSchedule::matrices},
    {"prefetches", &TileSchedule::prefetches},
    {"prefetches_epilogue", &TileSchedule::prefetchesEpilogue},
    {"streams", &TileSchedule::streams},
    {"peels", &TileSchedule::peels},
    {"transposes", &TileSchedule::transposes},
});

template <typename Schedule>
static std::optional<Schedule> readFields(Operation *op, StringRef name,
                                          ArrayRef<Field<Schedule>> fields) {
  auto dictionary = op->getAttrOfType<DictionaryAttr>(name);
  if (!dictionary)
    return std::nullopt;
  Schedule schedule;
  for (const Field<Schedule> &field : fields)
    if (auto value = dictionary.getAs<IntegerAttr>(field.name))
      schedule.*field.member = value.getInt();
  return schedule;
}

/// Leaves out the fields that have their default values.
template <typename Schedule>
static void writeFields(Operation *op, StringRef name, const Schedule &schedule,
                        ArrayRef<Field<Schedule>> fields) {
  Builder builder(op);
  NamedAttrList values;
  for (const Field<Schedule> &field : fields)
    if (schedule.*field.member != Schedule().*field.member)
      values.set(field.name, builder.getI64IntegerAttr(schedule.*field.member));
  op->setAttr(name, values.getDictionary(op->getContext()));
}

template <typename Schedule>
static LogicalResult verifyFields(Operation *op, StringRef name,
                                  ArrayRef<Field<Schedule>> fields) {
  auto dictionary = op->getAttrOfType<DictionaryAttr>(name);
  if (!dictionary)
    return success();
  for (NamedAttribute entry : dictionary) {
    const auto *field = llvm::find_if(fields, [&](const Field<Schedule> &each) {
      return each.name == entry.getName().getValue();
    });
    if (field == fields.end())
      return op->emitError() << name << " has no field " << entry.getName();
    // Each default is also the least value.
    int64_t least = Schedule().*field->member;
    auto value = dyn_cast<IntegerAttr>(entry.getValue());
    if (!value || value.getInt() < least)
      return op->emitError()
             << name << " needs " << entry.getName() << " to be at least "
             << least << ", not " << entry.getValue();
  }
  return success();
}

static bool suitsMatrixTile(const Stage &stage, const TileSchedule &tile) {
  Shapes shapes(stage.result->getParentOfType<func::FuncOp>());
  std::optional<Contraction> product =
      Contraction::match(stage.reduction, shapes);
  Cpu cpu = Cpu::of(stage.result);
  return product && product->usesMatrices && tile.rowsInnermost &&
         tile.block == 0 && tile.rows == kMatricesPerSide * cpu.matrixRows &&
         tile.lanes == getLaneCount(cpu, getElementTypeOrSelf(stage.anchor)) &&
         tile.getWidth() == product->panelWidth &&
         tile.dotLength == product->dotLength;
}

LogicalResult onnx_lite::verifySchedule(const Stage &stage,
                                        const TaskSchedule &tasks) {
  Operation *result = stage.result;
  int64_t rank = cast<ShapedType>(stage.anchor.getType()).getRank();
  if (failed(verifyFields<TaskSchedule>(result, kTasksAttr, kTaskFields)) ||
      failed(verifyFields<TileSchedule>(result, kTileAttr, kTileFields)))
    return failure();
  std::optional<TileSchedule> tile = TileSchedule::read(result);
  if (!tile)
    return result->emitError("a stage has no tile; choose the schedules first");
  std::array dims{int64_t{0}, tasks.firstRow, tasks.firstMiddle,
                  tile->firstColumn, rank};
  if (!llvm::is_sorted(dims))
    return result->emitError("the batch, rows, middle and columns must begin "
                             "in order, and within the rank, not at ")
           << ArrayRef(dims);
  if (tile->rows < 1 || tile->getWidth() < 1 || tasks.rows % tile->rows != 0 ||
      tasks.columns % tile->getWidth() != 0)
    return result->emitError() << "tiles of " << tile->rows << " x "
                               << tile->getWidth() << " do not divide tasks of "
                               << tasks.rows << " x " << tasks.columns;
  if (tile->matrices && !suitsMatrixTile(stage, *tile))
    return result->emitError(
        "matrices need a contraction that was packed for them, and the tile "
        "that choose-schedules gives it");
  return success();
}

std::optional<TaskSchedule> TaskSchedule::read(Operation *op) {
  return readFields<TaskSchedule>(op, kTasksAttr, kTaskFields);
}

void TaskSchedule::write(Operation *op) const {
  writeFields<TaskSchedule>(op, kTasksAttr, *this, kTaskFields);
}

std::optional<TileSchedule> TileSchedule::read(Operation *op) {
  return readFields<TileSchedule>(op, kTileAttr, kTileFields);
}

void TileSchedule::write(Operation *op) const {
  writeFields<TileSchedule>(op, kTileAttr, *this, kTileFields);
}
