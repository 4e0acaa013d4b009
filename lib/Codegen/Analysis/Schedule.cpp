// The cost model's choices, as attributes that the tiling pass applies.

#include "Analysis/Schedule.h"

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
