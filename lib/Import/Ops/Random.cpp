// Operators that draw random numbers.

#include "Random.h"
#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"

#include <bit>
#include <numbers>

using namespace mlir;
using namespace mlir::onnx_lite;

/// SplitMix64's finalizer (Steele, Lea and Flood, 2014), a bijection on u64.
static Tensor mix(Tensor bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

Tensor onnx_lite::randomUniform(GraphBuilder &builder, ArrayRef<Dim> shape,
                                DType type, std::optional<double> seed) {
  // An odd step, so the counter visits every state.
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;
  Tensor state = builder.call("random_state", {}, {{DType::U64, {2}}})[0];
  Tensor stream =
      seed ? builder.scalar(DType::U64, std::bit_cast<int64_t>(*seed))
           : state.at(0, 0);
  Tensor key = mix(mix(stream + kGoldenRatio) + state.at(0, 1) * kGoldenRatio);
  Tensor counter = builder.iota(product(shape)).cast(DType::U64);
  // Only as many bits as the type holds, so that none rounds up to 1.
  check(isFloat(type) && getBitWidth(type) >= 16,
        "cannot draw numbers of type {0}", type);
  int64_t precision = countSignificantBits(builder, type);
  Tensor bits = mix(key + counter * kGoldenRatio) >> (64 - precision);
  return (bits.cast(precision < 32 ? DType::I32 : DType::I64).cast(type) *
          std::ldexp(1.0, static_cast<int>(-precision)))
      .reshape(shape);
}

static Tensor drawUniform(Node &node, ArrayRef<Dim> shape, DType type) {
  return randomUniform(node.builder(), shape, type,
                       node.findAttr<double>("seed"));
}

/// The shape and type that attributes give, or else the input of a `...Like`.
static std::pair<Shape, DType> getResultType(Node &node) {
  if (node.hasInput(0))
    return {node.input(0).shape(), node.attr("dtype", node.input(0).type())};
  Shape shape = llvm::to_vector_of<Dim>(node.attr<Ints>("shape"));
  return {requireSizes(node.builder(), shape, "a size"),
          node.attr<DType>("dtype")};
}

static Results importRandomUniform(Node &node) {
  auto [shape, type] = getResultType(node);
  auto low = node.attr<double>("low"), high = node.attr<double>("high");
  Tensor unit = drawUniform(node, shape, type).cast(widen(type));
  // Weighing the ends cannot overflow, as their difference can.
  return ((1 - unit) * low + unit * high).cast(type);
}

/// The Box-Muller transform.
static Results importRandomNormal(Node &node) {
  auto [shape, type] = getResultType(node);
  check(isFloat(type), "cannot draw numbers of type {0}", type);
  DType wide = widen(type);
  Tensor radius = sqrt(-2 * log(1 - drawUniform(node, shape, wide)));
  Tensor angle = drawUniform(node, shape, wide) * (2 * std::numbers::pi);
  return (radius * cos(angle) * node.attr<double>("scale") +
          node.attr<double>("mean"))
      .cast(type);
}

static Results importBernoulli(Node &node) {
  Tensor chance = node.input(0);
  DType wide = widen(chance.type());
  return (drawUniform(node, chance.shape(), wide) < chance.cast(wide))
      .cast(node.attr("dtype", chance.type()));
}

/// For each of `values`, how many of its row's ascending `bounds` it reaches,
/// but at most the last position.
static Tensor bisectRows(const Tensor &bounds, const Tensor &values) {
  GraphBuilder &builder = bounds.builder();
  return builder.whileLoop(
      {builder.full(values.shape(), DType::I64, 0),
       builder.scalar(DType::I64, bounds.dim(1))},
      [](ArrayRef<Tensor> range) { return range[1] > 1; },
      [&](ArrayRef<Tensor> range) -> Tensors {
        const Tensor &first = range[0], &count = range[1];
        Tensor half = count >> 1, middle = first + half;
        Tensor bound = gather(bounds, {0, middle - 1}, values.shape());
        return {where(bound <= values, middle, first), count - half};
      })[0];
}

static Results importMultinomial(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor logits = node.input(0).cast(DType::F64);
  auto type = node.attr<DType>("dtype");
  expectRank(logits, 2, "the input");
  check(type == DType::I32 || type == DType::I64,
        "dtype is {0}, not int32 or int64", type);
  builder.requireAtMost(1, logits.dim(1), "there are no classes");
  Dim count = builder.requireSize(node.attr<int64_t>("sample_size"),
                                  "sample_size must not be negative");
  Tensor bounds =
      exp(logits - logits.reduce(Combiner::Max, {1})).scan(Combiner::Sum, 1);
  Tensor total = bounds.slice(1, logits.dim(1) - 1, 1);
  builder.require(total >= 1, "a row's largest log-probability is not finite");
  Tensor draws = drawUniform(node, {logits.dim(0), count}, DType::F64);
  return bisectRows(bounds, draws * total).cast(type);
}

static void addOperators(OperatorTable &table) {
  table.add("RandomUniform", 1, importRandomUniform);
  table.add("RandomUniformLike", 1, importRandomUniform);
  table.add("RandomNormal", 1, importRandomNormal);
  table.add("RandomNormalLike", 1, importRandomNormal);
  table.add("Bernoulli", 15, importBernoulli);
  table.add("Multinomial", 7, importMultinomial);
}

static const OperatorFamily family(addOperators);
