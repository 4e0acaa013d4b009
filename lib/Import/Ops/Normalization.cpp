// Normalizations, and the Softmax family.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
/// Whether a normalization subtracts the mean, or only divides by the root of
/// the mean square.
enum class Centering : uint8_t { Mean, None };

/// The variance is taken about the mean in a second pass, since the difference
/// of two mean squares cancels when the mean is large.
struct Moments {
  Moments(const Tensor &x, ArrayRef<int64_t> axes,
          Centering centering = Centering::Mean)
      : mean(centering == Centering::Mean ? onnx_lite::mean(x, axes)
                                          : Tensor()),
        centered(mean ? x - mean : x),
        variance(onnx_lite::mean(centered * centered, axes)) {}

  Tensor getInverseDeviation(double epsilon) const {
    return 1 / sqrt(variance + epsilon);
  }

  Tensor mean, centered, variance;
};

struct Normalized {
  Tensor result, mean, inverseDeviation;
};
} // namespace

/// The default in ONNX's own operators, and in those of ONNX Runtime.
static constexpr double kOnnxEpsilon = 1e-5;
static constexpr double kMicrosoftEpsilon = 1e-12;

/// Normalizes the axes from `axis` on. `bias` may be null.
static Normalized normalizeLayer(const Tensor &x, int64_t axis, double epsilon,
                                 const Tensor &scale, const Tensor &bias,
                                 Centering centering) {
  Moments moments(x, axesFrom(x, x.axis(axis)), centering);
  Tensor inverseDeviation = moments.getInverseDeviation(epsilon);
  Tensor y = moments.centered * inverseDeviation *
             scale.cast(x.type()).broadcastTo(x.shape());
  if (bias)
    y = y + bias.cast(x.type()).broadcastTo(x.shape());
  return {y, moments.mean, inverseDeviation};
}

/// The input in the type of its statistics, which is never less than float.
static Tensor getStashedInput(Node &node) {
  Tensor x = widen(node.input(0));
  bool wantsDouble = node.attr("stash_type", DType::F32) == DType::F64;
  return wantsDouble ? x.cast(DType::F64) : x;
}

static Normalized normalizeInput(Node &node, Centering centering) {
  return normalizeLayer(getStashedInput(node), node.attr<int64_t>("axis", -1),
                        node.attr("epsilon", kOnnxEpsilon), node.input(1),
                        node.optionalInput(2), centering);
}

static Results importLayerNormalization(Node &node) {
  auto [y, mean, inverseDeviation] = normalizeInput(node, Centering::Mean);
  DType stash = node.attr("stash_type", DType::F32);
  return {y.roundTo(node.input(0).type()), mean.cast(stash),
          inverseDeviation.cast(stash)};
}

static Results importRmsNormalization(Node &node) {
  Normalized normalized = normalizeInput(node, Centering::None);
  return {
      normalized.result.roundTo(node.input(1).type()),
      normalized.inverseDeviation.cast(node.attr("stash_type", DType::F32))};
}

static Results importSkipNormalization(Node &node, Centering centering) {
  bool hasShift = centering == Centering::Mean;
  Tensor x = widen(node.input(0));
  x = addBias(x + widen(node.input(1)).broadcastTo(x.shape()),
              node.optionalInput(hasShift ? 4 : 3));
  auto [y, mean, inverseDeviation] = normalizeLayer(
      x, -1, node.attr("epsilon", kMicrosoftEpsilon), node.input(2),
      hasShift ? node.optionalInput(3) : Tensor(), centering);
  if (!mean)
    mean = node.builder().full(inverseDeviation.shape(), DType::F32, 0);
  DType type = node.input(0).type();
  return {y.cast(type), mean.cast(DType::F32),
          inverseDeviation.cast(DType::F32), x.cast(type)};
}

/// Sums the embeddings of words, positions and segments, and normalizes them.
/// `toFloat` gives the meaning of values that come from an input's weights.
static Results
embedAndNormalize(Node &node, const Tensor &positions, DType type,
                  function_ref<Tensor(int64_t, const Tensor &)> toFloat) {
  GraphBuilder &builder = node.builder();
  Tensor words = expectRank(node.input(0), 2, "the input ids");
  auto lookUp = [&](int64_t input, const Tensor &ids) {
    Tensor table = expectRank(node.input(input), 2, "an embedding");
    return toFloat(input, take(table, 0, checkIndices(ids, table.dim(0))));
  };
  Tensor x = lookUp(2, words);
  x = x + lookUp(3, positions ? positions : builder.iota(words.dim(1)))
              .broadcastTo(x.shape());
  if (Tensor segments = node.optionalInput(1))
    x = x + lookUp(4, segments).broadcastTo(x.shape());
  Normalized normalized = normalizeLayer(
      x, -1, node.attr("epsilon", kMicrosoftEpsilon), toFloat(5, node.input(5)),
      toFloat(6, node.input(6)), Centering::Mean);

  node.ignoreAttr("mask_index_type");
  Tensor lengths =
      node.hasInput(7)
          ? equal(node.input(7), 1).cast(DType::I32).sum({1}, false)
          : builder.full({words.dim(0)}, DType::I32, 0);
  return {normalized.result.cast(type), lengths, x.cast(type)};
}

static Results importEmbedLayerNormalization(Node &node) {
  return embedAndNormalize(
      node, node.optionalInput(8), node.input(2).type(),
      [](int64_t /*input*/, const Tensor &values) { return widen(values); });
}

static Results importQEmbedLayerNormalization(Node &node) {
  // The five weights are followed by the mask, five scales and five zero
  // points.
  return embedAndNormalize(
      node, {}, DType::F32, [&](int64_t input, const Tensor &values) {
        return Quantized{values, node.input(input + 6), node.input(input + 11)}
            .perTensor()
            .dequantize();
      });
}

static Results importBatchNormalization(Node &node) {
  Tensor input = node.input(0);
  Tensor x = widen(input.rank() == 1 ? input.unsqueeze({1}) : input);
  // Without `spatial`, each position has statistics of its own.
  bool isSpatial = node.attr("spatial", true);
  Shape shape = isSpatial ? Shape{x.dim(1)}
                          : Shape(ArrayRef(x.shape()).drop_front(x.axis(1)));
  auto getParameter = [&](int64_t index, StringRef what) {
    Tensor values = node.builder().requireShape(node.input(index), shape, what);
    return appendAxes(values.cast(x.type()), x.rank() - 1);
  };
  Tensor scale = getParameter(1, "the scale"),
         bias = getParameter(2, "the bias");
  Tensor mean = getParameter(3, "the mean");
  Tensor variance = getParameter(4, "the variance");
  auto epsilon = node.attr<double>("epsilon");
  auto momentum = node.attr<double>("momentum");
  auto finish = [&](const Tensor &y) {
    return y.reshape(input.shape()).cast(input.type());
  };

  // Before opset 14, the outputs that a node asks for say whether it trains.
  node.ignoreAttr("is_test");
  bool wantsStatistics = llvm::any_of(
      llvm::seq(1, 5), [&](int index) { return node.wantsOutput(index); });
  if (!node.attr("training_mode", wantsStatistics)) {
    if (wantsStatistics)
      refuse("running statistics need training_mode=1");
    Tensor factor = scale / sqrt(variance + epsilon);
    return finish(x * factor + (bias - mean * factor));
  }

  Axes axes{0};
  if (isSpatial)
    axes.append(axesFrom(x, 2));
  Moments batch(x, axes);
  auto report = [&](const Tensor &statistic) {
    return statistic.reshape(shape).cast(node.input(3).type());
  };
  return {finish(batch.centered * (batch.getInverseDeviation(epsilon) * scale) +
                 bias),
          report(mean * momentum + batch.mean * (1 - momentum)),
          report(variance * momentum + batch.variance * (1 - momentum)),
          report(batch.mean), report(batch.variance)};
}

static Tensor importInstanceNormalization(Node &node) {
  Tensor x = widen(node.input(0));
  Tensor scale = alongAxis(widen(node.input(1)), x, 1, "the scale");
  Tensor bias = alongAxis(widen(node.input(2)), x, 1, "the bias");
  Moments moments(x, axesFrom(x, 2));
  Tensor factor =
      moments.getInverseDeviation(node.attr<double>("epsilon")) * scale;
  return (moments.centered * factor + bias).roundTo(node.input(0).type());
}

static Tensor importGroupNormalization(Node &node) {
  Tensor x = getStashedInput(node);
  auto groups = node.attr<int64_t>("num_groups");
  Dim members = divideEvenly(node.builder(), x.dim(1), groups, "the channels");
  Tensor grouped = x.unflatten(1, {groups, members});
  auto getParameter = [&](int64_t index, StringRef what) {
    Tensor values = node.input(index).cast(x.type());
    // Opset 18 has a value for each group, and later ones for each channel.
    if (node.opset() < 21)
      return alongAxis(values, grouped, 1, what);
    return alongAxis(values, x, 1, what).unflatten(0, {groups, members});
  };
  Moments moments(grouped, axesFrom(grouped, 2));
  Tensor factor = moments.getInverseDeviation(node.attr<double>("epsilon")) *
                  getParameter(1, "the scale");
  return (moments.centered * factor + getParameter(2, "the bias"))
      .reshape(x.shape())
      .roundTo(node.input(0).type());
}

static Tensor importMeanVarianceNormalization(Node &node) {
  double epsilon = node.attr("epsilon", 1e-9);
  Tensor x = node.input(0);
  auto axes = node.attr<Ints>("axes");
  Moments moments(widen(x), axes.empty() ? axesFrom(x, 0) : axes);
  return (moments.centered * (1 / (sqrt(moments.variance) + epsilon)))
      .cast(x.type());
}

static Tensor importLpNormalization(Node &node) {
  Tensor x = widen(node.input(0));
  auto axis = node.attr<int64_t>("axis"), p = node.attr<int64_t>("p");
  if (p != 1 && p != 2)
    refuse("\"p\" must be 1 or 2, not {0}", p);
  Tensor norm = p == 1 ? abs(x).sum({axis}) : sqrt((x * x).sum({axis}));
  return where(equal(norm, 0), 0, x / norm).roundTo(node.input(0).type());
}

static Tensor importLrn(Node &node) {
  Tensor x = widen(node.input(0));
  auto size = node.attr<int64_t>("size");
  if (size < 1)
    refuse("\"size\" must be positive, not {0}", size);
  // The channels are the one spatial axis of a pool.
  Tensor squares =
      (x * x).reshape({x.dim(0), x.dim(1), countAlong(x, axesFrom(x, 2))});
  Tensor sums =
      pool(Combiner::Sum, padAxis(squares, 1, (size - 1) / 2, size / 2, 0),
           {size}, {1}, {1});
  Tensor base = sums.reshape(x.shape()) *
                    (node.attr<double>("alpha") / static_cast<double>(size)) +
                node.attr<double>("bias");
  return (x * power(base, -node.attr<double>("beta")))
      .roundTo(node.input(0).type());
}

static Tensor logSoftmax(const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor shifted = x - x.reduce(Combiner::Max, axes);
  // The largest term is 1, beside which the others could be rounded away.
  Tensor isLargest = equal(shifted, 0);
  Tensor ties = isLargest.cast(x.type()).sum(axes) - 1;
  return shifted - log1p(where(isLargest, 0, exp(shifted)).sum(axes) + ties);
}

static Tensor hardmax(const Tensor &x, ArrayRef<int64_t> axes) {
  int64_t axis = axes.front();
  Tensor rows = x.flatten(axis, axes.back());
  return equal(x.builder().iota(rows.shape(), axis),
               argExtreme(Combiner::Max, rows, axis))
      .reshape(x.shape());
}

static Handler softmaxLike(Tensor (*function)(const Tensor &,
                                              ArrayRef<int64_t>)) {
  return [function](Node &node) {
    Tensor x = node.input(0);
    Axes axes = getSoftmaxAxes(x, node.attr<int64_t>("axis"), node.opset());
    return function(widen(x), axes).roundTo(x.type());
  };
}

static void addOperators(OperatorTable &table) {
  table.add("BatchNormalization", 1, importBatchNormalization);
  table.add("InstanceNormalization", 1, importInstanceNormalization);
  table.add("GroupNormalization", 18, importGroupNormalization);
  // ONNX Runtime's optimizer writes these two into the default domain at any
  // opset.
  table.add("LayerNormalization", 1, importLayerNormalization);
  table.add("SimplifiedLayerNormalization", 1, importRmsNormalization);
  table.add("RMSNormalization", 23, importRmsNormalization);
  table.add("MeanVarianceNormalization", 9, importMeanVarianceNormalization);
  table.add("LpNormalization", 1, importLpNormalization);
  table.add("LRN", 1, importLrn);
  table.add("Softmax", 1, softmaxLike(softmax));
  table.add("LogSoftmax", 1, softmaxLike(logSoftmax));
  table.add("Hardmax", 1, softmaxLike(hardmax));

  table.add(kMicrosoftDomain, "SkipLayerNormalization", 1, [](Node &node) {
    return importSkipNormalization(node, Centering::Mean);
  });
  table.add(kMicrosoftDomain, "SkipSimplifiedLayerNormalization", 1,
            [](Node &node) {
              return importSkipNormalization(node, Centering::None);
            });
  table.add(kMicrosoftDomain, "EmbedLayerNormalization", 1,
            importEmbedLayerNormalization);
  table.add(kMicrosoftDomain, "QEmbedLayerNormalization", 1,
            importQEmbedLayerNormalization);
}

static const OperatorFamily family(addOperators);
