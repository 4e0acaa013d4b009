// Rearranges a contraction of bytes so that 16-bit sums of it cannot saturate.

#include "Rewrites/AvoidSaturation.h"

#include "Analysis/ByteSlices.h"
#include "Analysis/Stage.h"
#include "Rewrites/TensorBuilder.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/TensorOps.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A step takes four rows, as two pairs that each go to a sum of their own.
static constexpr int64_t kDotLength = 4, kPair = 2;
static constexpr int64_t kMaxWeight = INT16_MAX / UINT8_MAX;
/// Stands for a row of zeros.
static constexpr int32_t kNoRow = -1;

/// Rows whose products meet in one 16-bit sum.
using Group = SmallVector<int32_t, 4>;

/// In how many columns the rows of `group` could saturate.
static int64_t countOverflows(const ByteSlices &rows, const Group &group) {
  size_t width = rows.front().size();
  std::vector<int> positive(width), negative(width);
  for (int32_t row : group) {
    if (row == kNoRow)
      continue;
    const int8_t *weights = rows[row].data();
    int *above = positive.data(), *below = negative.data();
    for (size_t column = 0; column < width; ++column) {
      above[column] += std::max<int>(weights[column], 0);
      below[column] -= std::min<int>(weights[column], 0);
    }
  }
  int64_t count = 0;
  for (size_t column = 0; column < width; ++column)
    count += std::max(positive[column], negative[column]) > kMaxWeight;
  return count;
}

/// Removes from `group` the rows that must go, the worst first.
static void thinOut(const ByteSlices &rows, Group &group,
                    SmallVectorImpl<int32_t> &removed) {
  for (int64_t overflows = countOverflows(rows, group); overflows != 0;) {
    int32_t *worst = nullptr;
    for (int32_t &row : group) {
      int32_t kept = std::exchange(row, kNoRow);
      if (int64_t left = countOverflows(rows, group);
          kept != kNoRow && left <= overflows)
        std::tie(worst, overflows) = std::pair(&row, left);
      row = kept;
    }
    removed.push_back(std::exchange(*worst, kNoRow));
  }
}

/// The row at each position of the new reduction, if that stays within `limit`.
static std::optional<SmallVector<int32_t>>
arrangeRows(const ByteSlices &rows, int64_t steps, double limit) {
  // A moved row looks for room in so many groups, which keeps the time linear.
  constexpr size_t kTriedGroups = 4;
  int64_t size = kPair * steps, unit = kDotLength * steps;
  auto locate = [&](int64_t group, int64_t member) {
    return group / 2 * unit + group % 2 * kPair + member / kPair * kDotLength +
           member % kPair;
  };
  SmallVector<Group> groups(2 * llvm::divideCeil(rows.size(), unit));
  SmallVector<int32_t> moved;
  for (auto [number, group] : llvm::enumerate(groups)) {
    for (int64_t member : llvm::seq(size)) {
      int64_t row = locate(static_cast<int64_t>(number), member);
      group.push_back(row < std::ssize(rows) ? static_cast<int32_t>(row)
                                             : kNoRow);
    }
    thinOut(rows, group, moved);
    if (static_cast<double>(rows.size() + moved.size()) > limit)
      return std::nullopt;
  }
  size_t numInPlace = groups.size();
  for (int32_t row : moved) {
    auto takes = [&](Group group) {
      group.push_back(row);
      return std::ssize(group) <= size && countOverflows(rows, group) == 0;
    };
    auto tried =
        MutableArrayRef(groups).drop_front(numInPlace).take_back(kTriedGroups);
    Group *room = llvm::find_if(tried, takes);
    (room == tried.end() ? groups.emplace_back() : *room).push_back(row);
  }
  SmallVector<int32_t> order(llvm::alignTo(groups.size() * size, unit), kNoRow);
  for (auto [number, group] : llvm::enumerate(groups))
    for (auto [member, row] : llvm::enumerate(group))
      order[locate(static_cast<int64_t>(number),
                   static_cast<int64_t>(member))] = row;
  if (static_cast<double>(order.size()) > limit)
    return std::nullopt;
  return order;
}

/// The slices of `tensor` along `dim` that `rows` lists.
static Value takeRows(TensorBuilder &builder, Value tensor, Shape shape,
                      int64_t dim, ArrayRef<int32_t> rows) {
  Value table = ConstantOp::create(builder, builder.getI32TensorAttr(rows));
  shape[dim] = std::ssize(rows);
  Type type = getElementTypeOrSelf(tensor);
  return builder
      .generic(table, {{builder.getAffineDimExpr(dim)}}, shape, type, {},
               [&](ValueRange elements) -> Value {
                 Value zero = arith::ConstantIntOp::create(builder, 0, 32);
                 auto indices = llvm::map_to_vector(
                     llvm::seq(std::ssize(shape)), [&](int64_t loop) -> Value {
                       return linalg::IndexOp::create(builder, loop);
                     });
                 indices[dim] = arith::IndexCastOp::create(
                     builder, builder.getIndexType(),
                     arith::MaxSIOp::create(builder, elements[0], zero));
                 Value exists = arith::CmpIOp::create(
                     builder, arith::CmpIPredicate::sge, elements[0], zero);
                 Value element =
                     tensor::ExtractOp::create(builder, tensor, indices);
                 return arith::SelectOp::create(
                     builder, exists, element,
                     arith::ConstantIntOp::create(builder, type, 0));
               })
      .getResult(0);
}

static void rearrange(const Contraction &contraction, int64_t dim,
                      ArrayRef<int32_t> order, Shapes &shapes) {
  TensorBuilder builder(contraction.op, shapes);
  Value lhs = contraction.lhs->get(), rhs = contraction.rhs->get();
  Shape shape = shapes.of(lhs);
  int64_t last = std::ssize(shape) - 1;
  ArrayRef<int32_t> tail = order.drop_front(shape.back().getConstantTerm());
  if (tail.empty())
    return;
  contraction.rhs->set(takeRows(builder, rhs, shapes.of(rhs), dim, order));
  Shape longer = shape;
  longer.back() = std::ssize(order);
  Indices offsets(shape.size());
  Value extended = builder.insert(
      lhs, builder.empty(longer, getElementTypeOrSelf(lhs)), offsets);
  offsets.back() = shape.back();
  contraction.lhs->set(builder.insert(takeRows(builder, lhs, shape, last, tail),
                                      extended, offsets));
}

LogicalResult onnx_lite::avoidSaturation(Contraction &contraction,
                                         Shapes &shapes) {
  linalg::GenericOp op = contraction.op;
  std::optional<unsigned> dim = op.getIndexingMapsArray()[1].getResultPosition(
      getAffineDimExpr(op.getNumLoops() - 1, op.getContext()));
  ByteSlices rows =
      dim ? readByteSlices(contraction.rhs->get(), *dim) : ByteSlices();
  if (!dim || rows.empty() || rows.front().empty() ||
      shapes.of(contraction.lhs->get()).back() != std::ssize(rows))
    return failure();

  // Products a cycle, measured on Zen 3: of 16-bit operands, and of bytes with
  // one and with two steps in a sum. A moved column costs a gather.
  constexpr double kWideRate = 25, kRates[] = {30, 35.5}, kGatherCycles = 2;
  auto depth = static_cast<double>(rows.size()),
       width = static_cast<double>(rows.front().size());
  double fewest = depth * width / kWideRate;
  std::optional<SmallVector<int32_t>> best;
  for (int64_t steps : {2, 1}) {
    double perRow = width / kRates[steps - 1] + kGatherCycles;
    double limit = (fewest + depth * kGatherCycles) / perRow;
    if (auto order =
            limit >= depth ? arrangeRows(rows, steps, limit) : std::nullopt) {
      fewest =
          static_cast<double>(order->size()) * perRow - depth * kGatherCycles;
      best = std::move(order);
      op->setAttr(kNarrowStepsAttr, Builder(op).getI64IntegerAttr(steps));
    }
  }
  if (!best)
    return failure();
  rearrange(contraction, *dim, *best, shapes);
  contraction = Contraction::match(op, shapes).value_or(contraction);
  return success();
}
