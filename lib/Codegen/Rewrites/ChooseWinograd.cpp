// The cost model's choice of Winograd forms for one convolution.

#include "Rewrites/ChooseWinograd.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>
#include <deque>

using namespace mlir;
using namespace mlir::onnx_lite;

/// A transform is unrolled over a tile's products.
static constexpr double kMaxProducts = 144;
/// Weights that grew much more would not be transformed when compiling.
static constexpr double kMaxProductsPerTap = 12;

/// Leaves a margin to the 1e-5 that docs/guarantees.md states.
static constexpr double kMaxError = 7.5e-6;

namespace {
/// Bounds what a transform, along one axis or several, makes of bytes.
struct Reach {
  static Reach of(const Coefficients &matrix) {
    Reach reach{0, 0};
    for (int64_t row : llvm::seq(matrix.rows)) {
      double magnitude = 0;
      for (double entry : matrix.getRow(row))
        magnitude += std::abs(entry);
      reach = {std::max(reach.magnitude, magnitude),
               std::max(reach.sum, std::abs(llvm::sum_of(matrix.getRow(row))))};
    }
    return reach;
  }
  Reach operator*(Reach other) const {
    return {magnitude * other.magnitude, sum * other.sum};
  }
  /// A byte is within 128 of either 0 or 128.
  double getLargest() const { return 128 * (magnitude + sum); }

  /// The largest of a row's sum of magnitudes, and of its sum.
  double magnitude = 1, sum = 1;
};

/// A transform's size along one axis, or along several in turn.
struct Work {
  static Work of(const Coefficients &matrix) {
    return {static_cast<double>(matrix.columns),
            static_cast<double>(matrix.rows),
            static_cast<double>(std::ssize(matrix.entries) - matrix.rows -
                                llvm::count(matrix.entries, 0))};
  }
  Work operator*(Work next) const {
    return {reads * next.reads, writes * next.writes,
            operations * next.reads + writes * next.operations};
  }

  double reads = 1, writes = 1, operations = 0;
};

/// What matters of the forms for some axes.
struct Candidate {
  Candidate operator*(const Candidate &next) const {
    Candidate both{forms,
                   input * next.input,
                   output * next.output,
                   inputReach * next.inputReach,
                   filterReach * next.filterReach,
                   tiles * next.tiles,
                   errorGrowth * next.errorGrowth,
                   lostBits + next.lostBits};
    both.forms.append(next.forms);
    return both;
  }

  SmallVector<const WinogradForm *, 3> forms;
  Work input, output;
  Reach inputReach, filterReach;
  double tiles = 1, errorGrowth = 1;
  /// Sums of integers may wrap, but dividing by the gain loses so many bits.
  int lostBits = 0;
};
} // namespace

static WinogradForms listForms(FilterAxis axis, int64_t size, bool isWhole) {
  WinogradForms forms{WinogradForm::create(axis, 1, 1, isWhole)};
  int64_t most =
      isWhole ? WinogradForm::kMaxWholePoints : WinogradForm::kMaxPoints;
  // Results that share no input save nothing.
  if (axis.taps > axis.stride)
    for (int64_t tile = 2; tile < most && axis.dilation < size / (tile - 1);
         ++tile)
      for (int64_t points = most; points > tile; --points)
        if (WinogradForm form =
                WinogradForm::create(axis, tile, points, isWhole);
            form.input.entries != forms.back().input.entries)
          forms.push_back(std::move(form));
  return forms;
}

static Candidate describe(const WinogradForm &form, FilterAxis axis,
                          int64_t size) {
  int64_t phases = countPhases(axis, form);
  return {{&form},
          Work::of(form.input),
          Work::of(form.output),
          Reach::of(form.input),
          Reach::of(form.filter),
          static_cast<double>(
              llvm::divideCeilSigned(size, form.getTile() * phases) * phases),
          form.getErrorGrowth(),
          llvm::countr_zero<uint64_t>(form.gain)};
}

/// Relative to the largest result. The constants are fitted to random layers.
static double estimateError(const Candidate &candidate,
                            const ConvLayer &layer) {
  // In a shorter sum, the transforms' own roundings come to matter.
  constexpr int64_t kLeastDepth = 256;
  constexpr double kErrorOfOneTerm = 2.4e-8;
  return kErrorOfOneTerm * candidate.errorGrowth *
         std::sqrt(std::max(layer.channels / layer.groups, kLeastDepth));
}

static bool isAdmissible(const Candidate &candidate, const ConvLayer &layer) {
  if (candidate.input.writes > kMaxProducts)
    return false;
  if (!layer.largestSum)
    return estimateError(candidate, layer) <= kMaxError;
  // The products may be paired, which adds an input to a weight.
  return candidate.inputReach.getLargest() +
                 candidate.filterReach.getLargest() <=
             INT16_MAX &&
         *layer.largestSum <= INT32_MAX >> candidate.lostBits;
}

namespace {
/// Estimates times, in cycles of one core.
struct CostModel {
  double inVectors(int64_t size) const {
    return static_cast<double>(
        llvm::divideCeilSigned(size, cpu.vectorBytes / sizeof(float)));
  }

  /// Of so many matrix products, each with so many rows.
  double timeProducts(double count, double rows) const {
    // Weights are used once a call, so they come from memory, and arrive while
    // the products run. Where the two take about as long, neither hides the
    // other in full.
    constexpr double kMemoryBytesPerCycle = 6;
    double fetch = static_cast<double>(cpu.vectorBytes) / kMemoryBytesPerCycle;
    double cycles = count * static_cast<double>(layer.channels) *
                    inVectors(layer.columns / layer.groups) *
                    std::cbrt(std::pow(rows / 2, 3) + std::pow(fetch, 3));
    // Integers are multiplied in pairs, and take half the space.
    return layer.largestSum ? cycles / 2 : cycles;
  }

  double time(const Candidate &candidate) const {
    // A transformed vector costs a store and a load that often miss L1.
    constexpr double kCyclesPerTransformed = 4.5;
    double tiles = candidate.tiles * static_cast<double>(layer.batch);
    double products = candidate.input.writes;
    auto timeTransform = [&](Work work, int64_t channels) {
      return tiles * inVectors(channels) *
             (work.operations / 2 + products * kCyclesPerTransformed);
    };
    return timeProducts(products, tiles) +
           timeTransform(candidate.input, layer.channels) +
           timeTransform(candidate.output, layer.columns);
  }

  const ConvLayer &layer;
  const Cpu &cpu;
};
} // namespace

WinogradForms onnx_lite::chooseWinograd(const ConvLayer &layer,
                                        const Cpu &cpu) {
  double taps = 1;
  auto results = static_cast<double>(layer.batch);
  for (auto [axis, size] : llvm::zip_equal(layer.axes, layer.sizes)) {
    taps *= static_cast<double>(axis.taps);
    results *= static_cast<double>(size);
  }
  if (taps > kMaxProducts)
    return {};

  std::deque<WinogradForms> lists;
  std::vector<Candidate> candidates(1);
  for (auto [axis, size] : llvm::zip_equal(layer.axes, layer.sizes)) {
    std::vector<Candidate> longer;
    for (const WinogradForm &form : lists.emplace_back(
             listForms(axis, size, layer.largestSum.has_value()))) {
      Candidate last = describe(form, axis, size);
      for (const Candidate &first : candidates)
        if (Candidate both = first * last; isAdmissible(both, layer))
          longer.push_back(both);
    }
    candidates = std::move(longer);
  }

  CostModel costs{layer, cpu};
  const Candidate *best = nullptr;
  // A smaller gain would not repay the larger weights.
  constexpr double kMargin = 0.9;
  double fewest = costs.timeProducts(taps, results) * kMargin;
  for (const Candidate &candidate : candidates)
    if (double cycles = costs.time(candidate);
        cycles < fewest && candidate.input.writes <= kMaxProductsPerTap * taps)
      std::tie(fewest, best) = std::pair(cycles, &candidate);
  if (!best)
    return {};
  return WinogradForms(llvm::make_pointee_range(best->forms));
}
