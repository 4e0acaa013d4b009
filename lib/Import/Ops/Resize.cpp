// Resize and Upsample, one axis at a time.
//
// Scales and coordinates are float32 unless the data is float64. That is the
// precision of the `scales` input, and what decides ties in other engines.

#include "Indices.h"
#include "Interpolation.h"
#include "Numerics.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// How one axis changes. The tensors are floats of rank 0.
struct AxisChange {
  int64_t axis;
  Dim from, to;
  Tensor scale;
  /// `scale * from`, which is fractional only if the model gives a scale.
  Tensor extent;
  /// The region of interest, as fractions of the axis, if the axis is cropped.
  Tensor cropStart, cropEnd;
  /// The scale, where that is known to be a whole number.
  std::optional<int64_t> factor;
};

class Resizer {
public:
  explicit Resizer(Node &node);
  Tensor run();

private:
  SmallVector<AxisChange> getChanges();
  void applyScale(AxisChange &change, const Tensor &scale);
  void applySizes(MutableArrayRef<AxisChange> changes, const Tensor &list);
  Tensor number(const Operand &value) { return builder.scalar(real, value); }

  Tensor getCoordinates(const AxisChange &change);
  Tensor roundCoordinates(const Tensor &coordinates, const AxisChange &change);
  bool repeatsElements(const AxisChange &change) const;
  Tensor interpolate(const Tensor &x, const AxisChange &change,
                     const Tensor &coordinates);
  Tensor resizeAxis(const Tensor &x, const AxisChange &change);

  Node &node;
  GraphBuilder &builder;
  Tensor input;
  DType real;
  /// Upsample and the first Resize have none of the attributes below.
  bool isLegacy;
  StringRef transform = "asymmetric", rounding = "legacy";
  /// Empty for the nearest element.
  std::optional<Filter> filter;
  bool antialiases, excludesOutside;
  double extrapolation;
};
} // namespace

Resizer::Resizer(Node &node)
    : node(node), builder(node.builder()), input(node.input(0)),
      isLegacy(node.opType() == "Upsample" || node.opset() < 11),
      antialiases(node.attr("antialias", false)),
      excludesOutside(node.attr("exclude_outside", false)),
      extrapolation(node.attr("extrapolation_value", 0.0)) {
  StringRef mode =
      node.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
  double slope = node.attr("cubic_coeff_a", Filter().slope);
  if (mode != "nearest")
    filter = Filter{mode == "cubic" ? 2 : 1, slope};
  real = filter && input.type() == DType::F64 ? DType::F64 : DType::F32;
  if (isLegacy)
    return;
  transform = node.choice("coordinate_transformation_mode",
                          {"half_pixel", "half_pixel_symmetric",
                           "pytorch_half_pixel", "align_corners", "asymmetric",
                           "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  rounding =
      node.choice("nearest_mode",
                  {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

void Resizer::applyScale(AxisChange &change, const Tensor &scale) {
  builder.require(scale > 0, "a scale is not positive");
  change.scale = scale.cast(real);
  change.extent = change.scale * change.from;

  // A scale such as 2 or 0.75 is exact, so the size can stay symbolic.
  constexpr int64_t kDenominator = 64;
  if (auto known = scale.constantFloats()) {
    double numerator = known->front() * kDenominator;
    if (numerator == std::floor(numerator) && numerator <= INT16_MAX) {
      auto whole = static_cast<int64_t>(numerator);
      change.to = floorDiv(change.from * whole, kDenominator);
      if (whole % kDenominator == 0)
        change.factor = whole / kDenominator;
      return;
    }
  }
  Tensor size = scale * change.from;
  builder.require(size <= Interval::ofSize().max, "a scale is too large");
  change.to = builder.readSize(size.cast(DType::I64));
}

void Resizer::applySizes(MutableArrayRef<AxisChange> changes,
                         const Tensor &list) {
  Shape sizes = requireSizes(
      builder, readList(list, std::ssize(changes), "the list of sizes"),
      "a size");
  StringRef policy = node.choice("keep_aspect_ratio_policy",
                                 {"stretch", "not_larger", "not_smaller"});
  Tensor common;
  for (auto [change, size] : llvm::zip_equal(changes, sizes)) {
    change.to = size;
    change.scale = number(size) / maxOf(change.from, 1);
    common = !common                  ? change.scale
             : policy == "not_larger" ? minimum(common, change.scale)
                                      : maximum(common, change.scale);
  }
  for (AxisChange &change : changes) {
    if (policy != "stretch") {
      change.scale = common;
      change.to =
          builder.readSize((common * change.from + 0.5).cast(DType::I64));
    } else if (std::optional<Dim> ratio =
                   change.to.divideExactly(change.from)) {
      change.factor = ratio->getConstant();
    }
    change.extent = number(change.to);
    builder.requireAtMost(minOf(change.to, 1), change.from,
                          "an empty axis cannot grow");
  }
}

SmallVector<AxisChange> Resizer::getChanges() {
  SmallVector<AxisChange> changes;
  for (int64_t axis :
       input.axes(node.attr("axes", llvm::to_vector(llvm::seq(input.rank())))))
    changes.push_back({axis, input.dim(axis)});
  int64_t count = std::ssize(changes);

  Tensor scales = node.opset() < 7
                      ? builder.floats({1, 1, node.attr<double>("height_scale"),
                                        node.attr<double>("width_scale")})
                      : node.attrOrInput("scales", isLegacy ? 1 : 2);
  if (Tensor sizes = node.optionalInput(3); sizes && sizes.size() != 0) {
    if (scales)
      builder.requireEqual(scales.size(), 0, "both scales and sizes are given");
    applySizes(changes, sizes);
  } else {
    check(static_cast<bool>(scales), "neither scales nor sizes are given");
    node.ignoreAttr("keep_aspect_ratio_policy");
    scales = builder.requireShape(scales, {count}, "the list of scales");
    for (int64_t index : llvm::seq(count))
      applyScale(changes[index], scales.at(0, index));
  }

  if (transform == "tf_crop_and_resize") {
    check(node.hasInput(1), "tf_crop_and_resize needs the input \"roi\"");
    Tensor roi =
        builder.requireShape(node.input(1), {2 * count}, "roi").cast(real);
    for (int64_t index : llvm::seq(count)) {
      changes[index].cropStart = roi.at(0, index);
      changes[index].cropEnd = roi.at(0, count + index);
    }
  }
  return changes;
}

/// Where in the input each position of the result lies.
Tensor Resizer::getCoordinates(const AxisChange &change) {
  Tensor i = builder.iota(change.to).cast(real);
  Dim last = change.from - 1;
  if (transform == "asymmetric")
    return i / change.scale;
  if (transform == "align_corners")
    return i * last / maxOf(change.to - 1, 1);
  if (transform == "tf_crop_and_resize") {
    Tensor width = change.cropEnd - change.cropStart;
    // The last position must not round to just outside the input.
    Tensor end =
        where(equal(i, 0), change.cropStart + width / 2, change.cropEnd);
    return where(i < change.to - 1,
                 change.cropStart * last + i * width * last / (change.to - 1),
                 end * last);
  }
  Tensor center = (i + 0.5) / change.scale;
  if (transform == "tf_half_pixel_for_nn")
    return center;
  if (transform == "pytorch_half_pixel")
    return where(number(change.to) > 1, center - 0.5, 0);
  if (transform == "half_pixel_symmetric")
    return (change.from - change.to / change.scale) / 2 + center - 0.5;
  return center - 0.5;
}

Tensor Resizer::roundCoordinates(const Tensor &coordinates,
                                 const AxisChange &change) {
  if (rounding == "round_prefer_floor")
    return ceil(coordinates - 0.5);
  if (rounding == "round_prefer_ceil")
    return floor(coordinates + 0.5);
  if (rounding == "legacy")
    return where(change.scale < 1, ceil(coordinates), floor(coordinates));
  return rounding == "floor" ? floor(coordinates) : ceil(coordinates);
}

/// Whether position `i` of the result is element `i / factor` of the input.
bool Resizer::repeatsElements(const AxisChange &change) const {
  if (filter || !change.factor)
    return false;
  if (transform == "asymmetric" || transform == "tf_half_pixel_for_nn")
    return rounding == "floor" || rounding == "legacy";
  return transform.contains("half_pixel") && rounding.starts_with("round");
}

Tensor Resizer::interpolate(const Tensor &x, const AxisChange &change,
                            const Tensor &coordinates) {
  // Antialiasing widens the filter by as much as the axis shrinks.
  Tensor shrink = number(1);
  Dim reach = filter->radius;
  if (antialiases && !change.factor) {
    shrink = where(number(change.to) > 0, minimum(change.scale, 1), 1);
    reach = builder.readSize(ceil(filter->radius / shrink).cast(DType::I64));
  }
  Dim numTaps = 2 * reach;
  Tensor base = floor(coordinates);
  Tensor offsets = (builder.iota(numTaps) - (reach - 1)).unsqueeze({1});
  Tensor indices = base.cast(DType::I64) + offsets;
  Tensor weights =
      (*filter)((offsets.cast(real) - (coordinates - base)) * shrink);
  if (excludesOutside)
    weights = where((indices >= 0) & (indices < change.from), weights, 0);
  if (excludesOutside || antialiases) {
    Tensor total = weights.sum({0});
    weights = weights / where(equal(total, 0), 1, total);
  }
  weights = weights.cast(x.type());

  auto weigh = [&](const Tensor &positions, const Tensor &factors) {
    Tensor taken = take(x, change.axis, positions);
    return taken * placeAt(factors, change.axis, taken.rank());
  };
  if (reach != filter->radius)
    return weigh(indices, weights).sum({change.axis}, /*keepDims=*/false);
  // A few taps written out stay elementwise, and fuse with their neighbours.
  Tensor sum = weigh(indices.at(0, 0), weights.at(0, 0));
  for (int64_t tap : llvm::seq<int64_t>(1, 2 * filter->radius))
    sum = sum + weigh(indices.at(0, tap), weights.at(0, tap));
  return sum;
}

Tensor Resizer::resizeAxis(const Tensor &x, const AxisChange &change) {
  if (repeatsElements(change))
    return repeat(x, change.axis, *change.factor);
  Tensor coordinates = getCoordinates(change);
  Tensor result =
      filter ? interpolate(x, change, coordinates)
             : take(x, change.axis,
                    roundCoordinates(coordinates, change).cast(DType::I64));
  if (!change.cropStart)
    return result;
  Tensor isInside = (coordinates >= 0) & (coordinates <= change.from - 1);
  return where(placeAt(isInside, change.axis, x.rank()), result, extrapolation);
}

Tensor Resizer::run() {
  // The last axis has the costliest reads, so it goes when the tensor is at its
  // smallest: after the other axes that shrink, and before those that grow.
  SmallVector<AxisChange> changes = getChanges();
  llvm::sort(changes, [](const AxisChange &lhs, const AxisChange &rhs) {
    auto turn = [](const AxisChange &change) {
      bool shrinks = isAtMost(change.to, change.from);
      return std::pair(!shrinks, shrinks ? change.axis : -change.axis);
    };
    return turn(lhs) < turn(rhs);
  });

  Tensor x = filter ? input.cast(getInterpolationType(input.type())) : input;
  for (const AxisChange &change : changes) {
    if (change.factor == 1 && !change.cropStart)
      continue;
    Tensor isSame = equal(change.scale, 1);
    if (change.cropStart)
      isSame = isSame & equal(change.cropStart, 0) & equal(change.cropEnd, 1);
    // Run-time sizes and scales nearly always leave the batch and channels be.
    bool isLikelySame = change.axis < input.rank() - 2 || change.cropStart;
    // This transform would shift even an axis that keeps its size.
    bool shifts = transform == "tf_half_pixel_for_nn";
    if (change.factor > 1 || !(isLikelySame || shifts)) {
      x = resizeAxis(x, change);
      continue;
    }
    x = builder.ifThenElse(
        isSame, [&] { return Tensors{x.slice(change.axis, 0, change.to)}; },
        [&] { return Tensors{resizeAxis(x, change)}; })[0];
  }
  return filter ? fromInterpolationType(x, input.type()) : x;
}

static void addOperators(OperatorTable &table) {
  auto importResize = [](Node &node) -> Results { return Resizer(node).run(); };
  table.add("Upsample", 1, importResize);
  table.add("Resize", 10, importResize);
}

static const OperatorFamily family(addOperators);
