// The matrices of Winograd's minimal filtering forms, along one axis.

#include "Rewrites/WinogradForms.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// One product: a weighted sum of inputs times one of taps, and its share in
/// each result once it is divided by `divisor`.
struct Product {
  SmallVector<double> inputs, taps, results;
  double divisor = 1;
};
} // namespace

/// All but the last of `count` points, which is at infinity.
static ArrayRef<double> getFinitePoints(int64_t count, bool isWhole) {
  static constexpr std::array kUsual{0., 1., -1., 2., -2., 0.5, -0.5};
  // These halve the error of the first five above, and are as sparse.
  static constexpr std::array kFive{0., 0.625, -0.625, 1.5, -1.5};
  if (count - 1 == std::ssize(kFive) && !isWhole)
    return kFive;
  return ArrayRef(kUsual).take_front(count - 1);
}

/// The coefficients of the polynomial with `roots`, from the constant up.
static SmallVector<double> expandRoots(ArrayRef<double> roots) {
  SmallVector<double> terms{1};
  for (double root : roots) {
    terms.insert(terms.begin(), 0);
    for (size_t degree = 0; degree + 1 < terms.size(); ++degree)
      terms[degree] -= root * terms[degree + 1];
  }
  return terms;
}

static SmallVector<double> getPowers(double base, int64_t count) {
  return llvm::map_to_vector(
      llvm::seq(count), [&](int64_t power) { return std::pow(base, power); });
}

/// Zeros, and then a one at `position`.
static SmallVector<double> select(int64_t position) {
  SmallVector<double> weights(position);
  weights.push_back(1);
  return weights;
}

/// The products for adjacent taps. Their lists may leave out trailing zeros.
static SmallVector<Product, 0> getProducts(int64_t tile, int64_t taps,
                                           bool isWhole) {
  SmallVector<Product, 0> products;
  int64_t count = tile + taps - 1;
  if (tile == 1 || taps == 1) {
    for (int64_t index : llvm::seq(count))
      products.push_back(
          {select(index), select(index % taps), select(index % tile)});
    return products;
  }
  ArrayRef<double> points = getFinitePoints(count, isWhole);
  for (double point : points) {
    SmallVector<double> others(points);
    llvm::erase(others, point);
    Product product{expandRoots(others), getPowers(point, taps),
                    getPowers(point, tile)};
    for (double other : others)
      product.divisor *= point - other;
    products.push_back(product);
  }
  products.push_back({expandRoots(points), select(taps - 1), select(tile - 1)});
  return products;
}

WinogradForm WinogradForm::create(FilterAxis axis, int64_t tile, int64_t points,
                                  bool isWhole) {
  // Each with the first tap of its piece.
  SmallVector<std::pair<int64_t, Product>, 0> products;
  int64_t longest = tile == 1 ? axis.taps : points - tile + 1;
  for (int64_t phase : llvm::seq(std::min(axis.stride, axis.taps))) {
    int64_t left = llvm::divideCeilSigned(axis.taps - phase, axis.stride);
    for (int64_t done = 0, taps = 0; left > 0; done += taps, left -= taps) {
      taps =
          llvm::divideCeilSigned(left, llvm::divideCeilSigned(left, longest));
      for (Product &product : ::getProducts(tile, taps, isWhole))
        products.emplace_back(phase + done * axis.stride, std::move(product));
    }
  }

  int64_t count = std::ssize(products);
  WinogradForm form{{count, (tile - 1) * axis.stride + axis.taps},
                    {tile, count},
                    {count, axis.taps}};
  if (isWhole)
    for (const Product &product : llvm::make_second_range(products))
      form.gain = std::lcm(form.gain, std::lround(product.divisor));
  for (int64_t row : llvm::seq(count)) {
    const auto &[first, product] = products[row];
    // Floats are divided when compiling, and integers only at the very end.
    double early = isWhole ? 1 : product.divisor;
    double late = static_cast<double>(form.gain) * early / product.divisor;
    for (int64_t index : llvm::seq(std::ssize(product.inputs)))
      form.input.at(row, first + index * axis.stride) = product.inputs[index];
    for (int64_t index : llvm::seq(std::ssize(product.taps)))
      form.filter.at(row, first + index * axis.stride) =
          product.taps[index] / early;
    for (int64_t index : llvm::seq(std::ssize(product.results)))
      form.output.at(index, row) = product.results[index] * late;
  }
  return form;
}

double WinogradForm::getErrorGrowth() const {
  auto sumSquares = [](ArrayRef<double> row) {
    return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  };
  double worst = 0;
  for (int64_t result : llvm::seq(getTile())) {
    double variance = 0;
    for (int64_t row : llvm::seq(getProducts()))
      variance += std::pow(output.getRow(result)[row], 2) *
                  sumSquares(input.getRow(row)) *
                  sumSquares(filter.getRow(row));
    worst = std::max(worst, variance);
  }
  return std::sqrt(worst / static_cast<double>(filter.columns));
}
