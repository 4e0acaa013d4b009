// The discrete Fourier transform of any length, in O(n log n).
//
// Lengths with small factors use Stockham's self-sorting passes. Others become
// a convolution of a power-of-two length, after Bluestein.

#include "Function.h"

#include <math.h>

using namespace onnx_lite::runtime;

/// A pass of radix r costs r multiplications an element, and Bluestein's way
/// about this many.
static constexpr int64_t kMaxRadix = 47;

namespace {
/// Several signals are transformed side by side, one in each lane.
template <typename T>
using Lanes [[gnu::vector_size(16)]] = T;

template <typename T>
struct Complex {
  Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  template <typename U>
  Complex operator*(Complex<U> z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  Complex conjugate() const { return {re, -im}; }

  T re, im;
};

template <typename T>
class Transform {
public:
  using Element = Complex<Lanes<T>>;
  Transform(Call &call, int64_t length);

  Element *getInput() const { return data; }
  /// The forward transform of the input, valid until the input is written.
  const Element *run();

private:
  void runPasses();
  void runPass(int64_t radix, int64_t count, int64_t stride);

  int64_t length, size;
  Element *data, *spare, *filter = nullptr;
  Complex<T> *roots, *chirp = nullptr;
};
} // namespace

/// exp(-2 pi i numerator / denominator)
template <typename T>
static Complex<T> getRoot(int64_t numerator, int64_t denominator) {
  double angle = -2 * M_PI * static_cast<double>(numerator) /
                 static_cast<double>(denominator);
  return {static_cast<T>(cos(angle)), static_cast<T>(sin(angle))};
}

static bool hasSmallFactors(int64_t length) {
  for (int64_t radix = 2; radix <= kMaxRadix; ++radix)
    while (length % radix == 0)
      length /= radix;
  return length == 1;
}

template <typename T>
Transform<T>::Transform(Call &call, int64_t length)
    : length(length), size(length) {
  if (!hasSmallFactors(length))
    size = int64_t{1} << (64 - __builtin_clzll(2 * length - 2));
  data = call.temporary<Element>(size);
  spare = call.temporary<Element>(size);
  roots = call.temporary<Complex<T>>(size);
  for (int64_t i = 0; i < size; ++i)
    roots[i] = 2 * i > size ? roots[size - i].conjugate() : getRoot<T>(i, size);
  if (size == length)
    return;

  chirp = call.temporary<Complex<T>>(length);
  for (int64_t i = 0; i < size; ++i)
    data[i] = {};
  for (int64_t i = 0, square = 0; i < length; ++i) {
    chirp[i] = getRoot<T>(square, 2 * length);
    square = (square + 2 * i + 1) % (2 * length);
    data[i] = data[(size - i) % size] =
        Element{Lanes<T>{} + T(1) / size, {}} * chirp[i].conjugate();
  }
  runPasses();
  filter = data;
  data = call.temporary<Element>(size);
}

template <typename T>
void Transform<T>::runPass(int64_t radix, int64_t count, int64_t stride) {
  int64_t gap = count * stride;
  for (int64_t p = 0; p < count; ++p) {
    for (int64_t q = 0; q < stride; ++q) {
      const Element *x = data + q + stride * p;
      Element *y = spare + q + stride * radix * p;
      if (radix == 4) {
        Element a = x[0] + x[2 * gap], b = x[0] - x[2 * gap];
        Element c = x[gap] + x[3 * gap], d = x[gap] - x[3 * gap];
        d = {d.im, -d.re};
        y[0] = a + c;
        y[stride] = (b + d) * roots[p * stride];
        y[2 * stride] = (a - c) * roots[2 * p * stride];
        y[3 * stride] = (b - d) * roots[3 * p * stride];
        continue;
      }
      for (int64_t k = 0; k < radix; ++k) {
        Element sum = x[0];
        for (int64_t j = 1, turn = k; j < radix; ++j) {
          sum = sum + x[j * gap] * roots[turn * gap];
          turn += turn + k >= radix ? k - radix : k;
        }
        y[k * stride] = sum * roots[k * p * stride];
      }
    }
  }
}

template <typename T>
void Transform<T>::runPasses() {
  for (int64_t count = size, stride = 1; count > 1;) {
    int64_t radix = count % 4 == 0 ? 4 : 2;
    while (count % radix != 0)
      ++radix;
    count /= radix;
    runPass(radix, count, stride);
    stride *= radix;
    Element *result = spare;
    spare = data;
    data = result;
  }
}

template <typename T>
const typename Transform<T>::Element *Transform<T>::run() {
  if (!chirp) {
    runPasses();
    return data;
  }
  for (int64_t i = 0; i < size; ++i)
    data[i] = i < length ? data[i] * chirp[i] : Element{};
  runPasses();
  for (int64_t i = 0; i < size; ++i)
    data[i] = (data[i] * filter[i]).conjugate();
  runPasses();
  for (int64_t i = 0; i < length; ++i)
    data[i] = data[i].conjugate() * chirp[i];
  return data;
}

/// The elements are `T`, and the arithmetic is in `Real`.
template <typename T, typename Real>
static void transformAll(Call &call) {
  constexpr int64_t kLanes = sizeof(Lanes<Real>) / sizeof(Real);
  const Value &x = call.input(0);
  int64_t axis = getData<int64_t>(call.input(1))[0];
  int64_t length = getData<int64_t>(call.input(1))[1];
  bool isInverse = call.getInt("inverse"), isHalf = call.getInt("onesided");
  Value y = x;
  int64_t last = x.rank - 1, half = length / 2 + 1;
  y.shape[axis] = isHalf && !isInverse ? half : length;
  y.shape[last] = isHalf && isInverse ? 1 : 2;
  T *result = call.allocate<T>(0, x.type, getShape(y));

  int64_t inner = getSize(x, axis + 1, last);
  int64_t signals = getSize(x, 0, axis) * inner;
  int64_t given = min(x.shape[axis], isHalf && isInverse ? half : length);
  auto locate = [&](const Value &tensor, int64_t signal) {
    return (signal / inner * tensor.shape[axis] * inner + signal % inner) *
           tensor.shape[last];
  };
  // The inverse is the conjugate of the conjugate's transform.
  Real sign = isInverse ? -1 : 1, scale = isInverse ? Real(1) / length : 1;
  Transform<Real> transform(call, length);
  for (int64_t first = 0; first < signals; first += kLanes) {
    int64_t lanes = min(kLanes, signals - first);
    auto *input = transform.getInput();
    __builtin_memset(input, 0, length * sizeof *input);
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const T *from = getData<T>(x) + locate(x, first + lane);
      for (int64_t i = 0; i < given; ++i, from += inner * x.shape[last]) {
        input[i].re[lane] = from[0];
        input[i].im[lane] = x.shape[last] == 2 ? sign * from[1] : 0;
      }
    }
    for (int64_t i = half; isHalf && isInverse && i < length; ++i)
      input[i] = input[length - i].conjugate();
    const auto *output = transform.run();
    for (int64_t lane = 0; lane < lanes; ++lane) {
      T *to = result + locate(y, first + lane);
      for (int64_t i = 0; i < y.shape[axis]; ++i, to += inner * y.shape[last]) {
        to[0] = scale * output[i].re[lane];
        if (y.shape[last] == 2)
          to[1] = sign * scale * output[i].im[lane];
      }
    }
  }
}

/// (x, [axis, length]) {inverse, onesided}, as in ONNX's DFT.
ONNX_LITE_FUNCTION(fourier_transform) {
  const Value &x = call.input(0);
  if (x.type != ONNX_LITE_FLOAT)
    return transformAll<double, double>(call);
  // Terms of a real signal's spectrum cancel. In float they would leave errors
  // as large as the quietest bins, whose phases models go on to use.
  (x.shape[x.rank - 1] == 1 ? transformAll<float, double>
                            : transformAll<float, float>)(call);
}
