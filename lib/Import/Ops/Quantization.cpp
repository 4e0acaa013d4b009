// Conversions between floats and quantized values.

#include "Quantization.h"

#include "NarrowTypes.h"
#include "Numerics.h"
#include "OperatorTable.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Quantized
onnx_lite::mapParameters(const Quantized &x,
                         function_ref<Tensor(const Tensor &)> function) {
  return {x.values, x.scale ? function(x.scale) : Tensor(),
          x.zero ? function(x.zero) : Tensor()};
}

static Tensor toScalar(const Tensor &parameter) {
  parameter.builder().requireEqual(
      parameter.size(), 1,
      "a scale or zero point has {0} elements, but must have one");
  return parameter.reshape({});
}

Quantized Quantized::read(Node &node, int64_t first) {
  return {node.input(first), node.input(first + 1),
          node.optionalInput(first + 2)};
}

Quantized Quantized::fromRangeOf(const Tensor &x) {
  auto steps = static_cast<double>(getIntegerRange(DType::U8).max);
  Tensor low = minimum(x.reduce(Combiner::Min, axesFrom(x, 0), false), 0);
  Tensor high = maximum(x.reduce(Combiner::Max, axesFrom(x, 0), false), 0);
  // Any scale represents a tensor of zeros, but 0 cannot be divided by.
  Tensor scale = where(equal(low, high), 1, (high - low) / steps);
  Tensor zero = quantizeSteps(-low / scale, {}, DType::U8);
  return {quantizeSteps(x / scale, zero, DType::U8), scale, zero};
}

Quantized Quantized::perTensor() const {
  return mapParameters(*this, toScalar);
}

Quantized Quantized::along(int64_t axis) const {
  return mapParameters(*this, [&](const Tensor &parameter) {
    // The default axis need not exist where one value serves the whole tensor.
    bool hasAxis = axis >= -values.rank() && axis < values.rank();
    if (parameter.size() == 1 || (!hasAxis && !parameter.size().isConstant()))
      return toScalar(parameter);
    if (parameter.rank() > 1)
      return parameter;
    return appendAxes(parameter.broadcastTo({values.dim(axis)}),
                      values.rank() - values.axis(axis));
  });
}

Quantized Quantized::inBlocks(int64_t axis, int64_t blockSize) const {
  if (blockSize < 1)
    refuse("\"block_size\" must be positive, not {0}", blockSize);
  Shape shape = values.shape();
  shape[values.axis(axis)] = ceilDiv(values.dim(axis), blockSize);
  return mapParameters(*this, [&](const Tensor &parameter) {
    if (parameter.size() == 1)
      return toScalar(parameter);
    Tensor blocks = values.builder().requireShape(
        parameter, shape, "a scale or zero point for blocks");
    return repeat(blocks, axis, blockSize).slice(axis, 0, values.dim(axis));
  });
}

std::optional<Quantized> Quantized::findSource(const Tensor &x,
                                               std::optional<int64_t> axis) {
  if (!x.getQuantizedSource())
    return std::nullopt;
  Quantized source = *x.getQuantizedSource();
  for (const Tensor &parameter : {source.scale, source.zero})
    if (parameter && parameter.rank() != 0 &&
        (!axis || parameter.rank() != x.rank() - x.axis(*axis) ||
         parameter.size() != parameter.dim(0)))
      return std::nullopt;
  return mapParameters(source, [](const Tensor &parameter) {
    return parameter.rank() == 0 ? parameter : parameter.flatten();
  });
}

std::optional<double> Quantized::findOrderedScale(const Tensor &x) {
  std::optional<Quantized> source = findSource(x);
  std::optional<Floats> scale =
      source ? convert(source->scale, DType::F32).constantFloats()
             : std::nullopt;
  using Limits = std::numeric_limits<float>;
  if (scale && scale->front() >= Limits::min() &&
      scale->front() <= Limits::max() / 256)
    return scale->front();
  return std::nullopt;
}

Tensor Quantized::dequantizeTraceably() const {
  Tensor y = dequantize();
  y.setQuantizedSource(std::make_shared<const Quantized>(*this));
  return y;
}

Tensor Quantized::dequantize() const {
  Tensor steps = convert(values, DType::F32);
  if (zero)
    steps = steps - convert(zero, DType::F32);
  return steps * convert(scale, DType::F32);
}

Tensor onnx_lite::quantizeSteps(const Tensor &steps, const Tensor &zero,
                                DType type, bool saturates) {
  if (isFloat(type))
    return convert(zero ? steps + convert(zero, steps.type()) : steps, type,
                   {saturates});

  if (steps.type() == DType::F32 &&
      llvm::is_contained({8, 16}, getBitWidth(type)))
    return quantize(steps,
                    zero ? convert(zero, DType::I32)
                         : steps.builder().scalar(DType::I32, 0),
                    type);
  Interval range = getIntegerRange(type);
  // Float holds neither end of int32's range exactly.
  Tensor result =
      round(getBitWidth(type) > 16 ? steps.cast(DType::F64) : steps);
  if (zero)
    result = result + convert(zero, result.type());
  return convert(clamp(result, range.min, range.max), type);
}

/// The operands of QuantizeLinear or DequantizeLinear.
static Quantized readLinear(Node &node) {
  Quantized x = Quantized::read(node, 0);
  auto axis = node.attr<int64_t>("axis", 1);
  if (auto blockSize = node.attr<int64_t>("block_size", 0))
    return x.inBlocks(axis, blockSize);
  check(x.scale.rank() <= 1 || x.scale.size() == 1,
        "without \"block_size\", the scale cannot have the shape {0}",
        x.scale.shape());
  return x.along(axis);
}

/// A type that an attribute may name, where 0 means none.
static DType getTypeAttr(Node &node, StringRef name, DType fallback) {
  return node.attr<int64_t>(name, 0) == 0 ? fallback : node.attr<DType>(name);
}

/// The type of arithmetic with a scale, which may be stored as an exponent or
/// an integer.
static DType getPrecision(const Tensor &scale) {
  return widen(scale.type()) == DType::F32 ? scale.type() : DType::F32;
}

/// The bytes that `x.values` was dequantized from, if that was by the scale and
/// zero point of `x`.
static Tensor findOriginal(const Quantized &x, DType type) {
  std::optional<double> scale = Quantized::findOrderedScale(x.values);
  if (!scale || x.scale.type() != DType::F32 ||
      x.scale.constantFloats() != Floats{*scale})
    return {};
  auto getZero = [](const Quantized &of) {
    return of.zero ? of.zero.constantInts() : Ints{0};
  };
  Quantized source = Quantized::findSource(x.values).value();
  return source.values.type() == type && getZero(source) &&
                 getZero(source) == getZero(x)
             ? source.values
             : Tensor();
}

static Tensor importQuantizeLinear(Node &node) {
  auto [x, scale, zero] = readLinear(node);
  DType type =
      getTypeAttr(node, "output_dtype", zero ? zero.type() : DType::U8);
  if (zero && zero.type() != type)
    refuse("\"output_dtype\" is {0}, but the zero point is {1}", type,
           zero.type());
  DType precision = getTypeAttr(node, "precision", getPrecision(scale));
  if (Tensor original = findOriginal({x, scale, zero}, type);
      original && precision == DType::F32)
    return original;
  Tensor steps =
      widen((widen(x.cast(precision)) / widen(convert(scale, precision)))
                .cast(precision));
  return quantizeSteps(steps, zero, type, node.attr("saturate", true));
}

static Tensor importDequantizeLinear(Node &node) {
  Quantized x = readLinear(node);
  DType type = getTypeAttr(node, "output_dtype", getPrecision(x.scale));
  if (type == DType::F32 &&
      (x.values.type() == DType::U8 || x.values.type() == DType::I8))
    return x.dequantizeTraceably();
  return x.dequantize().cast(type);
}

static void addOperators(OperatorTable &table) {
  table.add("QuantizeLinear", 10, importQuantizeLinear);
  table.add("DequantizeLinear", 10, importDequantizeLinear);
  table.add("DynamicQuantizeLinear", 11, [](Node &node) -> Results {
    auto [values, scale, zero] = Quantized::fromRangeOf(node.input(0));
    return {values, scale, zero};
  });

  table.add(kMicrosoftDomain, "QuantizeLinear", 1, importQuantizeLinear);
  table.add(kMicrosoftDomain, "DequantizeLinear", 1, importDequantizeLinear);
}

static const OperatorFamily family(addOperators);
