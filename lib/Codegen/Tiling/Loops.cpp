// Builds loops over symbolic ranges, in tiles of static size.

#include "Tiling/Loops.h"

#include "Vectorize/Branches.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::onnx_lite;

IndexExpr onnx_lite::countBlocks(int64_t size, const IndexExpr &total) {
  return size == 0 ? 1 : ceilDiv(total, size);
}

Span Span::block(const IndexExpr &number, int64_t size,
                 const IndexExpr &total) {
  if (size == 0 || isAtMost(total, size))
    return whole(total);
  IndexExpr begin = number * size;
  if (total.divideExactly(size))
    return {begin, size, total, size};
  return {begin, maxOf(minOf(total - begin, size), 0), total, size};
}

Span Span::getPart(const IndexExpr &number, int64_t size) const {
  Span part = block(number, size, count);
  return {begin + part.begin, part.count, total, size};
}

void LoopBuilder::repeat(const IndexExpr &count, Carried &carried,
                         function_ref<void(IndexExpr)> body) {
  int64_t most = count.getRange().max;
  if (most <= 0)
    return;
  if (count == 1)
    return body(0);
  auto get = [&](const IndexExpr &index) {
    return algebra.materialize(builder, builder.getLoc(), index);
  };
  Value zero = get(0), end = get(count), one = get(1);
  auto loop = scf::ForOp::create(builder, zero, end, one, carried);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  carried.assign(loop.getRegionIterArgs().begin(),
                 loop.getRegionIterArgs().end());
  body(algebra.createSymbol(loop.getInductionVar(), {0, most - 1}));
  if (!carried.empty())
    scf::YieldOp::create(builder, carried);
  carried = loop.getResults();
}

void LoopBuilder::repeat(const IndexExpr &count,
                         function_ref<void(IndexExpr)> body) {
  Carried none;
  repeat(count, none, body);
}

void LoopBuilder::ifAtMost(const IndexExpr &lhs, const IndexExpr &rhs,
                           function_ref<void()> then,
                           function_ref<void()> otherwise) {
  if (isAtMost(lhs, rhs))
    return then();
  if (isAtMost(rhs + 1, lhs))
    return otherwise();
  createIf(builder, createEqual(builder, algebra, minOf(lhs, rhs), lhs), then,
           otherwise);
}

void LoopBuilder::tile(const Span &span, int64_t size,
                       ArrayRef<int64_t> smaller, bool peels, Carried &carried,
                       function_ref<void(IndexExpr, int64_t)> body) {
  assert(span.unit % size == 0 && "each block would leave a remainder");
  IndexExpr done = span.begin;
  auto advance = [&](const IndexExpr &tiles, int64_t length) {
    repeat(tiles, carried, [&](const IndexExpr &number) {
      body(done + number * length, length);
    });
    done += tiles * length;
  };
  IndexExpr tiles = floorDiv(span.count, size),
            rest = floorMod(span.count, size);
  if (peels && tiles.getConstant() > 1) {
    int64_t atEnd = rest == 0 ? 1 : 0;
    advance(1, size);
    advance(tiles - 1 - atEnd, size);
    advance(atEnd, size);
  } else {
    advance(tiles, size);
  }

  if (std::optional<int64_t> known = floorMod(span.total, size).getConstant()) {
    done = span.total - *known;
    if (*known != 0)
      advance(minOf(rest, 1), *known);
    return;
  }
  for (int64_t length : smaller) {
    advance(floorDiv(rest, length), length);
    rest = floorMod(rest, length);
  }
}

void LoopBuilder::tileVectors(const Span &span, int64_t count, int64_t width,
                              Carried &carried,
                              function_ref<void(ArrayRef<Vector>)> body) {
  auto emit = [&](const IndexExpr &first, const IndexExpr &length,
                  int64_t vectors) {
    Lanes full = createLanes(builder, algebra, width, width);
    SmallVector<Vector> tile;
    for (int64_t vector = 0; vector < vectors; ++vector) {
      IndexExpr left = length - vector * width;
      Lanes lanes = isAtMost(width, left)
                        ? full
                        : createLanes(builder, algebra, width, left);
      tile.push_back({first + vector * width + lanes.getOffset(), lanes});
    }
    body(tile);
  };
  int64_t size = count * width;
  tile(span, size, {}, /*peels=*/false, carried,
       [&](const IndexExpr &first, int64_t length) {
         emit(first, length, llvm::divideCeilSigned(length, width));
       });
  if (floorMod(span.total, size).isConstant())
    return;
  IndexExpr done = span.begin + floorDiv(span.count, size) * size;
  IndexExpr rest = floorMod(span.count, size);
  bool isWhole = span.total.divideExactly(width).has_value();
  repeat(ceilDiv(rest, width), carried, [&](const IndexExpr &number) {
    emit(done + number * width, isWhole ? width : rest - number * width, 1);
  });
}
