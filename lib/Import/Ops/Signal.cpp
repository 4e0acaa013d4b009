// Fourier transforms, their windows, and the mel filter bank.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"

#include <numbers>

using namespace mlir;
using namespace mlir::onnx_lite;

/// Transforms `axis` of `x`, whose last axis holds real and imaginary parts,
/// after cutting or padding it to `length`.
static Tensor transform(const Tensor &x, const Dim &axis, const Dim &length,
                        bool isInverse, bool isOneSided) {
  GraphBuilder &builder = x.builder();
  builder.requireEqual(clampTo(x.dim(-1), 1, 2), x.dim(-1),
                       "the input's last size is {1}, not 1 or 2");
  builder.requireAtMost(1, length, "the transform's length is {1}");
  if (isOneSided && !isInverse)
    builder.requireEqual(x.dim(-1), 1,
                         "a one-sided transform needs real input");

  Dim count = isOneSided && !isInverse ? floorDiv(length, 2) + 1 : length;
  ResultType result{widen(x.type())};
  for (int64_t other : llvm::seq(x.rank() - 1))
    result.shape.push_back(
        builder.requireSize(select(isEqual(axis, other), count, x.dim(other)),
                            "the transform is too long"));
  result.shape.push_back(isOneSided && isInverse ? 1 : 2);
  OpBuilder &ops = builder.ops();
  return builder
      .call("fourier_transform",
            {x.cast(result.type), builder.fromDims({axis, length})}, {result},
            {{"inverse", ops.getBoolAttr(isInverse)},
             {"onesided", ops.getBoolAttr(isOneSided)}})[0]
      .cast(x.type());
}

static Results importDFT(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0), named = node.attrOrInput("axis", 2);
  Dim axis = checkIndex(builder, named ? named.item() : -2, x.rank(), "axis");
  builder.requireAtMost(axis, x.rank() - 2,
                        "the last axis holds real and imaginary parts, and "
                        "cannot be transformed");
  bool isInverse = node.attr<bool>("inverse");
  bool isOneSided = node.attr<bool>("onesided");
  Dim size = pick(x.shape(), axis);
  Dim length = node.hasInput(1)          ? node.input(1).item()
               : isInverse && isOneSided ? 2 * (size - 1)
                                         : size;
  return transform(x, axis, length, isInverse, isOneSided);
}

static Results importSTFT(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor signal = node.input(0), window = node.optionalInput(2);
  // PyTorch exports a real signal without the axis for its parts.
  if (signal.rank() == 2)
    signal = signal.unsqueeze({2});
  expectRank(signal, 3, "the signal");
  Dim step = node.input(1).item();
  builder.requireAtMost(1, step, "frame_step is {1}, but must be positive");
  Dim length = node.hasInput(3) ? builder.readSize(node.input(3))
               : window         ? window.size()
                                : signal.dim(1);
  Dim room = builder.requireSize(signal.dim(1) - length,
                                 "a frame is longer than the signal");
  Tensor starts = builder.iota(floorDiv(room, step) + 1) * step;
  DType wide = widen(signal.type());
  Tensor frames =
      take(signal, 1, starts.unsqueeze({1}) + builder.iota(length)).cast(wide);
  if (window)
    frames = frames * builder.requireShape(window, {length}, "the window")
                          .cast(wide)
                          .unsqueeze({1});
  return transform(frames, 2, length, /*isInverse=*/false,
                   node.attr<bool>("onesided"))
      .cast(signal.type());
}

/// The window `a0 - a1 cos(t) + a2 cos(2t)` over one period.
static Handler importWindow(double a0, double a1, double a2) {
  return [=](Node &node) -> Results {
    Dim size = node.builder().readSize(node.input(0));
    Dim period = node.attr<bool>("periodic") ? size : size - 1;
    Tensor angle = node.builder().iota(size).cast(DType::F64) *
                   (2 * std::numbers::pi) / maxOf(period, 1);
    return (a0 - a1 * cos(angle) + a2 * cos(2 * angle))
        .cast(node.attr<DType>("output_datatype"));
  };
}

static Results importMelWeightMatrix(Node &node) {
  GraphBuilder &builder = node.builder();
  Dim numFilters = builder.readSize(node.input(0));
  Dim length = builder.readSize(node.input(1));
  Dim rate = node.input(2).item();
  builder.requireAtMost(1, rate, "sample_rate is {1}, but must be positive");

  // Mels are proportional to log(1 + hertz / 700), and the factor cancels.
  constexpr double kCornerHertz = 700;
  auto readMels = [&](int64_t input) {
    return log1p(node.input(input).reshape({}).cast(DType::F64) / kCornerHertz);
  };
  Tensor lowest = readMels(3), highest = readMels(4);
  Dim numEdges = numFilters + 2;
  Tensor mels = lowest + builder.iota(numEdges).cast(DType::F64) *
                             ((highest - lowest) / numEdges);
  Tensor edges = floor(expm1(mels) * kCornerHertz * (length + 1) / rate);
  Dim numBins = floorDiv(length, 2) + 1;
  builder.require((edges >= 0) & (edges <= numBins),
                  "a frequency is negative or above half the sample rate");

  Tensor left = edges.slice(0, 0, numFilters),
         peak = edges.slice(0, 1, numFilters),
         right = edges.slice(0, 2, numFilters);
  Tensor bin = builder.iota(numBins).cast(DType::F64).unsqueeze({1});
  Tensor slope = where(bin < peak, (bin - left) / maximum(peak - left, 1),
                       (right - bin) / maximum(right - peak, 1));
  return where(equal(bin, peak), 1, maximum(slope, 0))
      .cast(node.attr<DType>("output_datatype"));
}

static void addOperators(OperatorTable &table) {
  table.add("DFT", 17, importDFT);
  table.add("STFT", 17, importSTFT);
  table.add("HannWindow", 17, importWindow(0.5, 0.5, 0));
  table.add("HammingWindow", 17, importWindow(25.0 / 46, 21.0 / 46, 0));
  table.add("HammingWindow", 29, [](Node &node) {
    auto alpha = node.attr<double>("alpha"), beta = node.attr<double>("beta");
    return importWindow(alpha, beta, 0)(node);
  });
  table.add("BlackmanWindow", 17, importWindow(0.42, 0.5, 0.08));
  table.add("MelWeightMatrix", 17, importMelWeightMatrix);
}

static const OperatorFamily family(addOperators);
