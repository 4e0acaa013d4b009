// Pools over windows and over whole images, and MaxUnpool.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"
#include "Window.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static Ints getKernelShape(Node &node, int64_t imageRank) {
  if (!node.hasAttr("kernel_shape"))
    refuse("attribute \"kernel_shape\" is missing");
  return getAxisAttr(node, "kernel_shape", imageRank - 2, 1);
}

namespace {
/// A channels-last image, and the windows that a node puts on it.
struct Pool {
  Pool(Node &node, const Tensor &image)
      : image(image), kernel(getKernelShape(node, image.rank())),
        window(Window::read(node, image, Shape(kernel.begin(), kernel.end()))) {
  }

  Tensor combine(Combiner combiner, const Tensor &padding) const {
    return pool(combiner, window.pad(image, padding), kernel, window.strides,
                window.dilations);
  }
  Tensor sum() const {
    return combine(Combiner::Sum, image.builder().scalar(image.type(), 0));
  }

  Tensor image;
  Ints kernel;
  Window window;
};
} // namespace

Tensor onnx_lite::averagePool(Node &node, const Tensor &image) {
  GraphBuilder &builder = node.builder();
  Pool pool(node, image);
  const Window &window = pool.window;
  bool countsPadding = node.attr("count_include_pad", false);

  // A window's count is the product of its counts along each axis.
  Tensor count = builder.scalar(image.type(), 1);
  for (int64_t axis : llvm::seq(window.rank())) {
    bool isPadded = window.low[axis] != 0 || window.high[axis] != 0;
    if (!window.mayOverhang && (countsPadding || !isPadded)) {
      count = count * window.kernel[axis];
      continue;
    }
    Dim first = countsPadding ? -window.low[axis] : 0;
    Dim end = window.input[axis] + (countsPadding ? window.high[axis] : 0);
    Tensor position = window.coordinates(builder, axis);
    Tensor counts = ((position >= first) & (position < end)).cast(image.type());
    count = count *
            counts.sum(axesFrom(counts, window.rank()), false).unsqueeze({-1});
  }
  return pool.sum() / count;
}

/// Where in all of `x` the first maximum of each window lies.
static Tensor findMaxima(const Tensor &x, const Tensor &maxima,
                         const Window &window, bool isColumnMajor) {
  GraphBuilder &builder = x.builder();
  Shape shape = maxima.shape();
  shape.append(window.kernel);
  SmallVector<Subscript> subscripts{int64_t{0}, int64_t{1}};
  Tensor isInside = builder.scalar(DType::Bool, 1);
  Tensor offset = builder.scalar(DType::I64, 0);
  for (auto [axis, size] : llvm::enumerate(window.input)) {
    Tensor position = window.coordinates(builder, static_cast<int64_t>(axis));
    subscripts.emplace_back(position);
    isInside = isInside & (position >= 0) & (position < size);
    offset = offset * size + position;
  }
  Tensor elements = gather(x, subscripts, shape);
  Tensor isMaximum =
      equal(elements, appendAxes(maxima, elements.rank())) | isNaN(elements);
  Dim area = product(window.input);
  Tensor index =
      where(isInside & isMaximum, offset, area)
          .reduce(Combiner::Min, axesFrom(elements, x.rank()), false);

  if (isColumnMajor) {
    Tensor rest = index;
    index = builder.scalar(DType::I64, 0);
    for (const Dim &size : llvm::reverse(window.input)) {
      index = index * size + rest % size;
      rest = rest / size;
    }
  }
  Tensor plane = builder.iota(maxima.shape(), 0) * x.dim(1) +
                 builder.iota(maxima.shape(), 1);
  return plane * area + index;
}

/// Whether no window can lie wholly in the padding.
static bool seesImage(const Window &window) {
  return llvm::all_of(llvm::seq(window.rank()), [&](int64_t axis) {
    return window.dilations[axis] == 1 &&
           (!window.mayOverhang || isAtMost(1, window.input[axis])) &&
           isAtMost(window.low[axis] + window.high[axis],
                    window.kernel[axis] - 1);
  });
}

static Results importMaxPool(Node &node) {
  Tensor x = node.input(0);
  Pool pool(node, toChannelsLast(x));
  auto maximize = [&] {
    return toChannelsFirst(pool.combine(Combiner::Max, lowest(pool.image)));
  };
  Tensor maxima;
  if (seesImage(pool.window) && Quantized::findOrderedScale(x)) {
    Quantized source = Quantized::findSource(x).value();
    pool.image = toChannelsLast(source.values);
    source.values = maximize();
    maxima = source.dequantizeTraceably();
  } else {
    maxima = maximize();
  }
  bool isColumnMajor = node.attr("storage_order", false);
  if (!node.wantsOutput(1))
    return maxima;
  return {maxima, findMaxima(x, maxima, pool.window, isColumnMajor)};
}

static Tensor importAveragePool(Node &node) {
  Tensor x = node.input(0);
  return toChannelsFirst(averagePool(node, toChannelsLast(widen(x))))
      .roundTo(x.type());
}

/// The `p`-norm of the groups of elements that `sum` adds up.
static Tensor computeNorm(Node &node,
                          function_ref<Tensor(const Tensor &)> sum) {
  double p = node.opset() < 2 ? node.attr<double>("p")
                              : static_cast<double>(node.attr<int64_t>("p"));
  if (p <= 0)
    refuse("\"p\" must be positive, not {0}", p);
  Tensor x = node.input(0);
  return power(sum(power(abs(widen(x)), p)), 1 / p).roundTo(x.type());
}

static Tensor importLpPool(Node &node) {
  return computeNorm(node, [&](const Tensor &x) {
    return toChannelsFirst(Pool(node, toChannelsLast(x)).sum());
  });
}

namespace {
/// Reads the indices that MaxPool returned.
struct Unpool {
  explicit Unpool(Node &node)
      : x(node.input(0)), rank(std::ssize(getSpatialShape(toChannelsLast(x)))),
        indices(
            x.builder().requireShape(node.input(1), x.shape(), "the indices")),
        kernel(getKernelShape(node, x.rank())),
        strides(getAxisAttr(node, "strides", rank, 1)),
        pads(getAxisAttr(node, "pads", 2 * rank, 0)) {}

  /// The smallest that pools to the shape of `x`.
  Shape getImpliedShape() const {
    Shape shape{x.dim(0), x.dim(1)};
    for (int64_t axis : llvm::seq(rank))
      shape.push_back(x.builder().requireSize(
          (x.dim(axis + 2) - 1) * strides[axis] + kernel[axis] - pads[axis] -
              pads[rank + axis],
          "the result would have the size {0}"));
    return shape;
  }

  Tensor getCoordinate(ArrayRef<Dim> shape, int64_t axis) const {
    return indices / product(shape.drop_front(axis + 1)) % shape[axis];
  }

  /// Whether pooling an image of `shape` could have given the indices.
  Tensor comeFrom(ArrayRef<Dim> shape) const {
    Tensor fits = indices < product(shape);
    for (int64_t axis : llvm::seq(rank)) {
      Tensor tap = getCoordinate(shape, axis + 2) + pads[axis] -
                   x.builder().iota(x.shape(), axis + 2) * strides[axis];
      fits = fits & (tap >= 0) & (tap < kernel[axis]);
    }
    return fits.reduce(Combiner::Min, axesFrom(x, 0));
  }

  /// The indices of the same coordinates in another shape.
  Tensor move(ArrayRef<Dim> from, ArrayRef<Dim> to) const {
    Tensor moved = getCoordinate(from, 0);
    for (int64_t axis : llvm::seq<int64_t>(1, x.rank()))
      moved = moved * to[axis] + getCoordinate(from, axis);
    return moved;
  }

  Tensor x;
  int64_t rank;
  Tensor indices;
  Ints kernel, strides, pads;
};
} // namespace

static Tensor importMaxUnpool(Node &node) {
  GraphBuilder &builder = node.builder();
  Unpool unpool(node);
  Shape implied = unpool.getImpliedShape(), shape = implied;
  Tensor indices = unpool.indices;
  if (Tensor given = node.optionalInput(2))
    shape = requireSizes(builder,
                         readList(given, unpool.x.rank(), "the output shape"),
                         "a size");
  // The indices count in the shape that was pooled. That is `output_shape`,
  // unless only the implied one suits them, as in ONNX's own example.
  if (shape != implied)
    indices = where(unpool.comeFrom(implied) & ~unpool.comeFrom(shape),
                    unpool.move(implied, shape), indices);
  return scatter(builder.full({product(shape)}, unpool.x.type(), 0),
                 {checkIndices(indices, product(shape))}, unpool.x)
      .reshape(shape);
}

static void addOperators(OperatorTable &table) {
  table.add("MaxPool", 1, importMaxPool);
  table.add("AveragePool", 1, importAveragePool);
  table.add("LpPool", 1, importLpPool);
  table.add("MaxUnpool", 9, importMaxUnpool);
  table.add("GlobalMaxPool", 1, [](Node &node) {
    Tensor x = node.input(0);
    return x.reduce(Combiner::Max, axesFrom(x, 2));
  });
  table.add("GlobalAveragePool", 1, [](Node &node) {
    Tensor x = node.input(0);
    return mean(widen(x), axesFrom(x, 2)).roundTo(x.type());
  });
  table.add("GlobalLpPool", 1, [](Node &node) {
    return computeNorm(node,
                       [](const Tensor &x) { return x.sum(axesFrom(x, 2)); });
  });
}

static const OperatorFamily family(addOperators);
