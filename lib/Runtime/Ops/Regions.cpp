// Pools regions of interest, whose sizes decide how many samples they take.
//
// The inputs are images `[n, h, w, c]`, scaled regions `[r, 4]` and each one's
// image. The result is `[r, bins..., c]`.

#include "Function.h"

#include <math.h>

using namespace onnx_lite::runtime;

/// Beyond this a region's samples would take unbounded time.
static constexpr double kMaxCoordinate = 1 << 24;

/// Calls `pool(image, corners, y, x, result)` for each bin.
template <typename T>
static void forEachBin(Call &call, auto pool) {
  const Value &x = call.input(0);
  Span<const int64_t> bins = call.getList<int64_t>("bins");
  int64_t regions = call.input(1).shape[0], channels = x.shape[3];
  T *result =
      call.allocate<T>(0, x.type, {regions, bins[0], bins[1], channels});
  for (int64_t region = 0; region < regions; ++region) {
    const T *corners = getData<T>(call.input(1)) + 4 * region;
    for (T corner : Span<const T>{corners, 4})
      if (!(fabs(corner) <= kMaxCoordinate))
        call.fail("region %ld has the coordinate %g", region, double{corner});
    const T *image = getData<T>(x) +
                     getData<int64_t>(call.input(2))[region] * getSize(x, 1, 4);
    for (int64_t row = 0; row < bins[0]; ++row)
      for (int64_t column = 0; column < bins[1]; ++column, result += channels)
        pool(image, corners, row, column, Span<T>{result, channels});
  }
}

namespace {
/// The samples of one bin along one axis.
template <typename T>
struct Samples {
  struct Tap {
    int64_t low, high;
    T lowWeight, highWeight;
  };

  Samples(T first, T last, int64_t bin, int64_t bins, int64_t wanted,
          bool isHalfPixel, int64_t size)
      : size(size) {
    T length = isHalfPixel ? last - first : max<T>(last - first, 1);
    binLength = length / bins;
    start = first - (isHalfPixel ? T(0.5) : 0) + bin * binLength;
    count = wanted > 0 ? wanted : static_cast<int64_t>(ceil(binLength));
  }

  /// False if the sample lies outside the image.
  bool get(int64_t index, Tap &tap) const {
    T at = start + (index + T(0.5)) * binLength / count;
    if (at < -1 || at > size || size == 0)
      return false;
    at = min<T>(max<T>(at, 0), size - 1);
    auto low = static_cast<int64_t>(at);
    tap = {low, min(low + 1, size - 1), 1 - (at - low), at - low};
    return true;
  }

  T start, binLength;
  int64_t count, size;
};
} // namespace

template <typename T>
static void alignRegions(Call &call) {
  const int64_t *shape = call.input(0).shape;
  Span<const int64_t> bins = call.getList<int64_t>("bins");
  bool isHalfPixel = call.getInt("half_pixel"), isMax = call.getInt("max");
  int64_t wanted = call.getInt("samples");
  forEachBin<T>(call, [&](const T *image, const T *corners, int64_t row,
                          int64_t column, Span<T> result) {
    Samples<T> ys(corners[1], corners[3], row, bins[0], wanted, isHalfPixel,
                  shape[1]);
    Samples<T> xs(corners[0], corners[2], column, bins[1], wanted, isHalfPixel,
                  shape[2]);
    int64_t total = max<int64_t>(ys.count, 0) * max<int64_t>(xs.count, 0);
    for (T &element : result)
      element = isMax && total != 0 ? -INFINITY : 0;
    int64_t inside = 0;
    typename Samples<T>::Tap y, x;
    for (int64_t i = 0; i < ys.count; ++i) {
      for (int64_t j = 0; j < xs.count && ys.get(i, y); ++j) {
        if (!xs.get(j, x))
          continue;
        ++inside;
        auto at = [&](int64_t down, int64_t across) {
          return image + (down * shape[2] + across) * result.size;
        };
        const T *a = at(y.low, x.low), *b = at(y.low, x.high),
                *c = at(y.high, x.low), *d = at(y.high, x.high);
        T wa = y.lowWeight * x.lowWeight, wb = y.lowWeight * x.highWeight,
          wc = y.highWeight * x.lowWeight, wd = y.highWeight * x.highWeight;
        T *__restrict to = result.data;
        if (isMax)
          for (int64_t k = 0; k < result.size; ++k)
            to[k] = max(max(max(wa * a[k], wb * b[k]), wc * c[k]),
                        max(wd * d[k], to[k]));
        else
          for (int64_t k = 0; k < result.size; ++k)
            to[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k];
      }
    }
    // A sample outside the image counts as zero.
    for (T &element : result)
      element = !isMax           ? element / max<int64_t>(total, 1)
                : inside < total ? max<T>(element, 0)
                                 : element;
  });
}

/// {bins, half_pixel, max, samples}
ONNX_LITE_FUNCTION(roi_align) {
  (call.input(0).type == ONNX_LITE_FLOAT ? alignRegions<float>
                                         : alignRegions<double>)(call);
}

template <typename T>
static void poolRegions(Call &call) {
  const int64_t *shape = call.input(0).shape;
  Span<const int64_t> bins = call.getList<int64_t>("bins");
  auto getEdge = [&](const T *corners, int axis, int64_t bin, bool isEnd) {
    int64_t first = lround(corners[1 - axis]), last = lround(corners[3 - axis]);
    T edge = T(max<int64_t>(last - first + 1, 1)) / bins[axis] * (bin + isEnd);
    first += static_cast<int64_t>(isEnd ? ceil(edge) : floor(edge));
    return min(max<int64_t>(first, 0), shape[1 + axis]);
  };
  forEachBin<T>(call, [&](const T *image, const T *corners, int64_t row,
                          int64_t column, Span<T> result) {
    int64_t top = getEdge(corners, 0, row, false);
    int64_t bottom = getEdge(corners, 0, row, true);
    int64_t left = getEdge(corners, 1, column, false);
    int64_t right = getEdge(corners, 1, column, true);
    for (T &element : result)
      element = top < bottom && left < right ? -INFINITY : 0;
    for (int64_t y = top; y < bottom; ++y)
      for (int64_t x = left; x < right; ++x)
        for (int64_t k = 0; k < result.size; ++k)
          result[k] =
              max(result[k], image[(y * shape[2] + x) * result.size + k]);
  });
}

/// {bins}
ONNX_LITE_FUNCTION(max_roi_pool) {
  (call.input(0).type == ONNX_LITE_FLOAT ? poolRegions<float>
                                         : poolRegions<double>)(call);
}
