// Layers that take quantized operands. A product multiplies its 8-bit operands
// as they are, and corrects for their zero points by sums outside it.

#include "NarrowTypes.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"
#include "Window.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A zero point as i32, or null if it is known to be 0.
static Tensor getOffset(const Tensor &zero) {
  if (!zero)
    return {};
  std::optional<Ints> known = zero.constantInts();
  if (known && llvm::all_of(*known, [](int64_t value) { return value == 0; }))
    return {};
  return zero.cast(DType::I32);
}

/// Constants stay constants, whose values later passes can read.
static Tensor flipTopBits(const Tensor &bytes, DType type) {
  constexpr uint8_t kTop = 0x80;
  std::optional<Ints> known = bytes.constantInts();
  if (!known)
    return (bytes.bitcast(DType::U8) ^ kTop).bitcast(type);
  auto flipped = llvm::map_to_vector(
      *known, [](int64_t x) { return static_cast<char>(x ^ kTop); });
  return bytes.builder()
      .fromBytes(type, std::ssize(flipped), flipped)
      .reshape(bytes.shape());
}

/// The same numbers in bytes of `type`. CPUs multiply unsigned bytes by signed
/// ones.
static Quantized shiftTo(DType type, const Quantized &x) {
  if (x.values.type() == type || !isInteger(x.values.type()) ||
      getBitWidth(x.values.type()) != 8)
    return x;
  Tensor zero = x.zero ? x.zero : x.values.builder().scalar(x.values.type(), 0);
  return {flipTopBits(x.values, type), x.scale, flipTopBits(zero, type)};
}

static Tensor multiplyScales(const Quantized &lhs, const Quantized &rhs) {
  return lhs.scale
             ? convert(lhs.scale, DType::F32) * convert(rhs.scale, DType::F32)
             : Tensor();
}

Quantized onnx_lite::multiplyMatrices(const Quantized &lhs,
                                      const Quantized &rhs) {
  Quantized a = shiftTo(DType::U8, lhs), b = shiftTo(DType::I8, rhs);
  // A vector is a matrix of one row or column, which the product then drops.
  if (bool isRow = a.values.rank() == 1; isRow || b.values.rank() == 1) {
    int64_t axis = isRow ? -2 : -1;
    Tensor &vector = isRow ? a.values : b.values;
    vector = vector.unsqueeze({axis});
    Quantized y = multiplyMatrices(a, b);
    axis = std::max(axis, -y.values.rank());
    auto drop = [&](const Tensor &x) {
      return x.rank() < -axis ? x : x.squeeze({axis});
    };
    return mapParameters({drop(y.values), y.scale}, drop);
  }
  a = a.along(-2);
  b = b.along(-1);
  Tensor y = matmul(a.values, b.values, DType::I32);
  auto sum = [](const Tensor &x, int64_t axis) {
    return x.cast(DType::I32).sum({axis});
  };
  Tensor aZero = getOffset(a.zero), bZero = getOffset(b.zero);
  if (aZero)
    y = y - aZero * sum(b.values, -2);
  if (bZero) {
    Tensor rows = sum(a.values, -1);
    y = y - bZero * (aZero ? rows - aZero * a.values.dim(-1) : rows);
  }
  return {y, multiplyScales(a, b)};
}

Quantized onnx_lite::convolve(Node &node, const Quantized &image,
                              const Quantized &filters) {
  GraphBuilder &builder = node.builder();
  Quantized x = image.perTensor(), w = filters;
  // A depthwise layer has no dot products.
  if (w.values.rank() > 1 && w.values.dim(1) != 1) {
    x = shiftTo(DType::U8, x);
    w = shiftTo(DType::I8, w);
  }
  Convolution convolution(node, x.values, w.values);
  w = Quantized{convolution.weights, w.scale, w.zero}.along(-1);
  Tensor padded = convolution.window.pad(
      x.values, x.zero ? x.zero : builder.scalar(x.values.type(), 0));
  Tensor y = convolution.apply(padded, DType::I32);

  Axes perFilter = llvm::to_vector(llvm::seq(w.values.rank() - 1));
  Tensor xZero = getOffset(x.zero), wZero = getOffset(w.zero);
  if (xZero)
    y = y - xZero * w.values.cast(DType::I32).sum(perFilter, false);
  if (wZero) {
    // Filters of ones sum each group's channels over each window.
    Convolution summation = convolution;
    int64_t groups = convolution.groups;
    Shape shape = convolution.window.kernel;
    shape.append({1, groups});
    summation.weights = builder.full(shape, DType::I32, 1);
    Tensor pixels = padded.cast(DType::I32)
                        .unflatten(-1, {groups, w.values.dim(-2)})
                        .sum({-1}, false);
    Tensor sums = summation.apply(pixels, DType::I32);
    if (xZero)
      sums = sums - xZero * countAlong(w.values, perFilter);
    y = y - wZero * repeat(sums, -1, floorDiv(y.dim(-1), groups));
  }
  return {y, multiplyScales(x, w)};
}

/// The scale at input `index` and the zero point after it, for a result.
static Quantized readTarget(Node &node, int64_t index) {
  return Quantized{{}, node.input(index), node.optionalInput(index + 1)}
      .perTensor();
}

/// Quantizes floats to the target at input `index`. Without a zero point, the
/// result has the type of the first input.
static Tensor quantizeTo(Node &node, int64_t index, const Tensor &x) {
  auto [unused, scale, zero] = readTarget(node, index);
  return quantizeSteps(x / widen(scale), zero,
                       (zero ? zero : node.input(0)).type());
}

/// The same for a product's sums, with one multiplication for each.
static Tensor requantizeTo(Node &node, int64_t index, const Quantized &sums) {
  auto [unused, scale, zero] = readTarget(node, index);
  Tensor steps = Quantized{sums.values, sums.scale / widen(scale)}.dequantize();
  return quantizeSteps(steps, zero, (zero ? zero : node.input(0)).type());
}

static Tensor importMatMulInteger(Node &node) {
  return multiplyMatrices({node.input(0), {}, node.optionalInput(2)},
                          {node.input(1), {}, node.optionalInput(3)})
      .values;
}

static Tensor importQLinearMatMul(Node &node) {
  Quantized a = Quantized::read(node, 0), b = Quantized::read(node, 3);
  if (isFloat(a.values.type()) || isFloat(b.values.type()))
    return quantizeTo(
        node, 6, matmul(a.along(-2).dequantize(), b.along(-1).dequantize()));
  return requantizeTo(node, 6, multiplyMatrices(a, b));
}

static Tensor importConvInteger(Node &node) {
  Quantized x{toChannelsLast(node.input(0)), {}, node.optionalInput(2)};
  return toChannelsFirst(
      convolve(node, x, {node.input(1), {}, node.optionalInput(3)}).values);
}

/// Runs `layer` on the first input as a channels-last image.
static Tensor onImage(Node &node,
                      function_ref<Tensor(const Quantized &)> layer) {
  Quantized x = Quantized::read(node, 0).perTensor();
  if (node.attr("channels_last", false)) {
    check(x.values.rank() >= 3, "the shape {0} is not that of images",
          x.values.shape());
    return layer(x);
  }
  x.values = toChannelsLast(x.values);
  return toChannelsFirst(layer(x));
}

static Tensor importQLinearConv(Node &node) {
  return onImage(node, [&](const Quantized &x) {
    Quantized y = convolve(node, x, Quantized::read(node, 3));
    y.values = addBias(y.values, node.optionalInput(8));
    return requantizeTo(node, 6, y);
  });
}

static Tensor importQLinearAveragePool(Node &node) {
  return onImage(node, [&](const Quantized &x) {
    return quantizeTo(node, 3, averagePool(node, x.dequantize()));
  });
}

static Tensor importQLinearGlobalAveragePool(Node &node) {
  return onImage(node, [&](const Quantized &x) {
    Axes spatial = axesFrom(x.values, 1);
    spatial.pop_back();
    return quantizeTo(node, 3, mean(x.dequantize(), spatial));
  });
}

static Tensor importQGemm(Node &node) {
  auto getOperand = [&](int64_t index, StringRef flag) {
    Quantized x = Quantized::read(node, index);
    expectRank(x.values, 2, "each operand");
    if (node.attr(flag, false))
      x.values = x.values.transpose({1, 0});
    return x;
  };
  Quantized y =
      multiplyMatrices(getOperand(0, "transA"), getOperand(3, "transB"));
  y.scale = y.scale * node.attr("alpha", 1.0);
  if (Tensor bias = node.optionalInput(6))
    y.values = y.values + bias.broadcastTo(y.values.shape());
  return node.hasInput(7) ? requantizeTo(node, 7, y) : y.dequantize();
}

static Tensor importMatMulIntegerToFloat(Node &node) {
  Quantized y = multiplyMatrices({node.input(0), {}, node.optionalInput(4)},
                                 {node.input(1), {}, node.optionalInput(5)});
  // These come in the order of the Mul that was fused, and broadcast as in it.
  y.scale = widen(node.input(2)) * widen(node.input(3));
  return addBias(y.dequantize(), node.optionalInput(6))
      .cast(node.input(2).type());
}

static Tensor importDynamicQuantizeMatMul(Node &node) {
  Quantized y = multiplyMatrices(Quantized::fromRangeOf(node.input(0)),
                                 Quantized::read(node, 1));
  return addBias(y.dequantize(), node.optionalInput(4));
}

static Tensor readReal(Node &node, int64_t first) {
  return Quantized::read(node, first).perTensor().dequantize();
}

static Tensor importQLinearLeakyRelu(Node &node) {
  Tensor x = readReal(node, 0);
  return quantizeTo(node, 3, where(x < 0, x * node.attr("alpha", 0.01), x));
}

static Tensor importQLinearSoftmax(Node &node) {
  Tensor x = readReal(node, 0);
  Axes axes = getSoftmaxAxes(x, node.attr<int64_t>("axis", -1),
                             node.attr<int64_t>("opset"));
  return quantizeTo(node, 3, softmax(x, axes));
}

static Tensor importQLinearConcat(Node &node) {
  // Each part is converted first, so that only bytes are moved.
  Tensors parts;
  for (int64_t first = 2; first < node.numInputs(); first += 3)
    parts.push_back(quantizeTo(node, 0, readReal(node, first)));
  if (parts.empty())
    refuse("there is nothing to join");
  return concat(parts, node.attr<int64_t>("axis"));
}

static void addOperators(OperatorTable &table) {
  table.add("MatMulInteger", 10, importMatMulInteger);
  table.add("QLinearMatMul", 10, importQLinearMatMul);
  table.add("ConvInteger", 10, importConvInteger);
  table.add("QLinearConv", 10, importQLinearConv);

  auto addMicrosoft = [&](StringRef name, Handler handler) {
    table.add(kMicrosoftDomain, name, 1, std::move(handler));
  };
  addMicrosoft("QGemm", importQGemm);
  addMicrosoft("MatMulIntegerToFloat", importMatMulIntegerToFloat);
  addMicrosoft("DynamicQuantizeMatMul", importDynamicQuantizeMatMul);
  addMicrosoft("QLinearConv", importQLinearConv);
  addMicrosoft("QLinearAveragePool", importQLinearAveragePool);
  addMicrosoft("QLinearGlobalAveragePool", importQLinearGlobalAveragePool);
  addMicrosoft("QLinearLeakyRelu", importQLinearLeakyRelu);
  addMicrosoft("QLinearSoftmax", importQLinearSoftmax);
  addMicrosoft("QLinearConcat", importQLinearConcat);
  addMicrosoft("QLinearAdd", [](Node &node) {
    return quantizeTo(node, 6, readReal(node, 0) + readReal(node, 3));
  });
  addMicrosoft("QLinearMul", [](Node &node) {
    return quantizeTo(node, 6, readReal(node, 0) * readReal(node, 3));
  });
  addMicrosoft("QLinearSigmoid", [](Node &node) {
    return quantizeTo(node, 3, sigmoid(readReal(node, 0)));
  });
  addMicrosoft("QLinearWhere", [](Node &node) {
    return quantizeTo(
        node, 7, where(node.input(0), readReal(node, 1), readReal(node, 4)));
  });
}

static const OperatorFamily family(addOperators);
