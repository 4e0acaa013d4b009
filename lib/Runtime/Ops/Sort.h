// Sorting, for a runtime that has no C++ library.

#ifndef ONNX_LITE_LIB_RUNTIME_OPS_SORT_H
#define ONNX_LITE_LIB_RUNTIME_OPS_SORT_H

#include "Function.h"

namespace onnx_lite::runtime {

/// A stable merge sort. `spare` has room for half of `items`, rounded up.
template <typename T, typename Less>
void sort(Span<T> items, T *spare, Less isLess) {
  constexpr int64_t kMaxInserted = 12;
  if (items.size <= kMaxInserted) {
    for (int64_t i = 1; i < items.size; ++i) {
      T item = items[i];
      int64_t place = i;
      for (; place > 0 && isLess(item, items[place - 1]); --place)
        items[place] = items[place - 1];
      items[place] = item;
    }
    return;
  }
  int64_t half = items.size / 2;
  sort(Span<T>{items.data, half}, spare, isLess);
  sort(Span<T>{items.data + half, items.size - half}, spare, isLess);
  __builtin_memcpy(spare, items.data, half * sizeof(T));
  const T *left = spare, *right = items.data + half;
  T *to = items.data;
  while (left != spare + half && right != items.end()) {
    bool takesRight = isLess(*right, *left);
    *to++ = *(takesRight ? right : left);
    right += takesRight;
    left += !takesRight;
  }
  __builtin_memcpy(to, left, (spare + half - left) * sizeof(T));
}

/// The numbers below `count`, stably sorted.
template <typename Less>
Span<int64_t> sortPositions(Call &call, int64_t count, Less isLess) {
  Span<int64_t> order{call.temporary<int64_t>(2 * count), count};
  for (int64_t i = 0; i < count; ++i)
    order[i] = i;
  sort(order, order.end(), isLess);
  return order;
}

} // namespace onnx_lite::runtime

#endif // ONNX_LITE_LIB_RUNTIME_OPS_SORT_H
