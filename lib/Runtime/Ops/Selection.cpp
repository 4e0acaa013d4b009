// Searches that return positions. The importer turns numbers into ordered
// integer keys beforehand, and fetches the elements afterwards.

#include "Sort.h"

#include <string.h>

using namespace onnx_lite::runtime;

/// (mask) -> the coordinates of its true elements, as [rank, count].
ONNX_LITE_FUNCTION(nonzero) {
  const Value &mask = call.input(0);
  Span<const uint8_t> bits{getData<uint8_t>(mask), getSize(mask)};
  int64_t count = 0;
  for (uint8_t bit : bits)
    count += bit != 0;
  auto *result = call.allocate<int64_t>(0, ONNX_LITE_INT64, {mask.rank, count});
  if (mask.rank == 0 || count == 0)
    return;

  int64_t last = mask.rank - 1, width = mask.shape[last], found = 0;
  int64_t position[ONNX_LITE_MAX_RANK] = {};
  int64_t *columns = result + last * count;
  for (const uint8_t *row = bits.data; found < count; row += width) {
    int64_t first = found;
    for (int64_t i = 0; i < width && found < count; ++i) {
      columns[found] = i;
      found += row[i] != 0;
    }
    for (int64_t axis = 0; axis < last; ++axis)
      for (int64_t i = first; i < found; ++i)
        result[axis * count + i] = position[axis];
    for (int64_t axis = last - 1;
         axis >= 0 && ++position[axis] == mask.shape[axis]; --axis)
      position[axis] = 0;
  }
}

/// (x, keys) -> for each element the last position of its key, or their number.
/// Strings are interned, so they compare as words too.
ONNX_LITE_FUNCTION(find_keys) {
  const auto *keys = getData<int64_t>(call.input(1));
  int64_t count = getSize(call.input(1));
  int bits = 64 - __builtin_clzll(2 * count + 1);
  Span<int64_t> slots{call.temporary<int64_t>(int64_t{1} << bits),
                      int64_t{1} << bits};
  for (int64_t &slot : slots)
    slot = count;
  auto findSlot = [&](int64_t key) -> int64_t & {
    for (uint64_t index = key * 0x9e3779b97f4a7c15U >> (64 - bits);; ++index)
      if (int64_t &slot = slots[index & (slots.size - 1)];
          slot == count || keys[slot] == key)
        return slot;
  };
  for (int64_t i = 0; i < count; ++i)
    findSlot(keys[i]) = i;
  const Value &x = call.input(0);
  auto *result = call.allocate<int64_t>(0, ONNX_LITE_INT64, getShape(x));
  for (int64_t i = 0, size = getSize(x); i < size; ++i)
    result[i] = findSlot(getData<int64_t>(x)[i]);
}

static bool isBefore(String lhs, String rhs) {
  int order =
      memcmp(getData(lhs), getData(rhs), min(getSize(lhs), getSize(rhs)));
  return order != 0 ? order < 0 : getSize(lhs) < getSize(rhs);
}

/// (rows) {sorted} -> [2, count]: each distinct row's first position and its
/// frequency; and for each row, its number among those.
ONNX_LITE_FUNCTION(unique) {
  const Value &x = call.input(0);
  int64_t rows = x.shape[0], width = getSize(x, 1, x.rank);
  const auto *keys = getData<int64_t>(x);
  auto isLess = [&](int64_t lhs, int64_t rhs) {
    for (int64_t i = 0; i < width; ++i) {
      int64_t left = keys[lhs * width + i], right = keys[rhs * width + i];
      if (left != right)
        return x.type == ONNX_LITE_STRING
                   ? isBefore(reinterpret_cast<String>(left),
                              reinterpret_cast<String>(right))
                   : left < right;
    }
    return false;
  };
  Span<int64_t> order = sortPositions(call, rows, isLess);
  auto *starts = call.temporary<int64_t>(rows + 1);
  int64_t count = 0;
  for (int64_t i = 0; i < rows; ++i)
    if (i == 0 || isLess(order[i - 1], order[i]))
      starts[count++] = i;
  starts[count] = rows;

  bool isSorted = call.getInt("sorted") != 0;
  Span<int64_t> groups =
      sortPositions(call, count, [&](int64_t lhs, int64_t rhs) {
        return !isSorted && order[starts[lhs]] < order[starts[rhs]];
      });
  auto *found = call.allocate<int64_t>(0, ONNX_LITE_INT64, {2, count});
  auto *inverse = call.allocate<int64_t>(1, ONNX_LITE_INT64, {rows});
  for (int64_t i = 0; i < count; ++i) {
    int64_t start = starts[groups[i]], end = starts[groups[i] + 1];
    found[i] = order[start];
    found[count + i] = end - start;
    for (; start < end; ++start)
      inverse[order[start]] = i;
  }
}

/// Keeps the candidates that beat the k-th best so far, and sorts whenever they
/// are twice as many as wanted. Most elements then cost one comparison.
template <typename Key>
static void findSmallest(Call &call, int64_t k, int64_t *result) {
  struct Candidate {
    Key key;
    int64_t position;
  };
  const Value &x = call.input(0);
  int64_t width = x.shape[x.rank - 1], room = min(2 * k + 2, width);
  auto *kept = call.temporary<Candidate>(2 * room);
  for (int64_t row = 0, rows = getSize(x, 0, x.rank - 1); row < rows; ++row) {
    const Key *keys = getData<Key>(x) + row * width;
    int64_t count = 0, next = 0;
    for (; next < room; ++next)
      kept[count++] = {keys[next], next};
    while (true) {
      sort(Span<Candidate>{kept, count}, kept + room,
           [](Candidate lhs, Candidate rhs) { return lhs.key < rhs.key; });
      if (next == width)
        break;
      Key bound = kept[k - 1].key;
      for (count = k; next < width && count < room; ++next) {
        kept[count] = {keys[next], next};
        count += keys[next] < bound;
      }
    }
    for (int64_t i = 0; i < k; ++i)
      *result++ = kept[i].position;
  }
}

/// (keys, k) -> the positions of the k smallest along the last axis, in order.
ONNX_LITE_FUNCTION(find_smallest) {
  Value shaped = call.input(0);
  int64_t k = shaped.shape[shaped.rank - 1] = *getData<int64_t>(call.input(1));
  auto *result = call.allocate<int64_t>(0, ONNX_LITE_INT64, getShape(shaped));
  if (k != 0)
    (shaped.type == ONNX_LITE_INT32 ? findSmallest<int32_t>
                                    : findSmallest<int64_t>)(call, k, result);
}

namespace {
struct Box {
  static Box of(const float *corners) {
    return {min(corners[0], corners[2]), min(corners[1], corners[3]),
            max(corners[0], corners[2]), max(corners[1], corners[3])};
  }
  float getArea() const { return (bottom - top) * (right - left); }

  bool overlaps(const Box &other, float threshold) const {
    float height = min(bottom, other.bottom) - max(top, other.top);
    float width = min(right, other.right) - max(left, other.left);
    float shared = max(height, 0.0F) * max(width, 0.0F);
    return shared / (getArea() + other.getArea() - shared) > threshold;
  }

  float top, left, bottom, right;
};
} // namespace

/// (boxes, scores, most, overlap, least score or NaN) -> [count, 3], as in
/// ONNX's NonMaxSuppression.
ONNX_LITE_FUNCTION(suppress_boxes) {
  struct Candidate {
    float score;
    int64_t box;
  };
  const Value &scores = call.input(1);
  int64_t classes = scores.shape[1], boxes = scores.shape[2];
  int64_t most = min(max<int64_t>(*getData<int64_t>(call.input(2)), 0), boxes);
  float overlap = *getData<float>(call.input(3));
  float least = *getData<float>(call.input(4));
  int64_t rows = scores.shape[0] * classes, count = 0;
  auto *selected = call.temporary<int64_t>(3 * rows * most);
  auto *candidates = call.temporary<Candidate>(boxes);
  auto *kept = call.temporary<Box>(most);

  for (int64_t row = 0; row < rows; ++row) {
    Span<Candidate> ranked{candidates, 0};
    for (int64_t box = 0; box < boxes; ++box)
      if (float score = getData<float>(scores)[row * boxes + box];
          score > least || __builtin_isnan(least))
        ranked[ranked.size++] = {score, box};
    // A heap, since the search often ends long before the last candidate.
    auto sink = [&](int64_t place) {
      auto isBetter = [](Candidate lhs, Candidate rhs) {
        return lhs.score > rhs.score ||
               (lhs.score == rhs.score && lhs.box < rhs.box);
      };
      Candidate moved = ranked[place];
      for (int64_t child; (child = 2 * place + 1) < ranked.size;
           place = child) {
        child += child + 1 < ranked.size &&
                 isBetter(ranked[child + 1], ranked[child]);
        if (!isBetter(ranked[child], moved))
          break;
        ranked[place] = ranked[child];
      }
      ranked[place] = moved;
    };
    for (int64_t place = ranked.size / 2; place-- > 0;)
      sink(place);
    int64_t image = row / classes, numKept = 0;
    while (ranked.size > 0 && numKept < most) {
      int64_t best = ranked[0].box;
      ranked[0] = ranked[--ranked.size];
      sink(0);
      Box box =
          Box::of(getData<float>(call.input(0)) + 4 * (image * boxes + best));
      int64_t rival = 0;
      while (rival < numKept && !box.overlaps(kept[rival], overlap))
        ++rival;
      if (rival < numKept)
        continue;
      kept[numKept++] = box;
      int64_t entry[] = {image, row % classes, best};
      memcpy(selected + 3 * count++, entry, sizeof entry);
    }
  }
  memcpy(call.allocate(0, ONNX_LITE_INT64, {count, 3}), selected,
         3 * count * sizeof *selected);
}
