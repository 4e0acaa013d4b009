// The attention operators that ONNX Runtime's optimizer and exporters write.

#include "Attention.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Quantization.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

namespace {
struct Heads {
  Tensor queries, keys, values;
};
} // namespace

static void refuseFlags(Node &node, ArrayRef<StringRef> names) {
  for (StringRef name : names)
    if (node.attr(name, false))
      refuse("\"{0}\" is not supported", name);
}

/// Cuts the last axis into three parts of the given sizes.
static Heads splitFeatures(const Tensor &x, ArrayRef<Dim> sizes) {
  x.builder().requireEqual(
      x.dim(-1), sizes[0] + sizes[1] + sizes[2],
      "there are {0} features, but queries, keys and values take {1}");
  return {x.slice(-1, 0, sizes[0]), x.slice(-1, sizes[0], sizes[1]),
          x.slice(-1, sizes[0] + sizes[1], sizes[2])};
}

/// Which scores a mask keeps. It holds a flag for each key, or for each query
/// and key, or the end of each sequence and then perhaps the start of each.
static Tensor readPaddingMask(const Tensor &mask, const Tensor &scores) {
  GraphBuilder &builder = mask.builder();
  if (mask.rank() == 2 || mask.rank() == 3)
    return (mask > 0)
        .unsqueeze(mask.rank() == 2 ? Axes{1, 2} : Axes{1})
        .broadcastTo(scores.shape());
  if (mask.rank() != 1)
    refuse("a mask of the shape {0} is not supported", mask.shape());

  const Dim &batch = scores.dim(0);
  builder.requireAtMost(
      1, isEqual(mask.dim(0), batch) + isEqual(mask.dim(0), 2 * batch),
      "the mask must have one or two positions for each sequence");
  Tensor bounds =
      padAxis(mask.cast(DType::I64), 0, 0, 2 * batch - mask.dim(0), 0)
          .reshape({2, batch, 1, 1, 1});
  Tensor key = builder.iota(scores.dim(3));
  return (key < bounds.at(0, 0)) & (key >= bounds.at(0, 1));
}

/// Attention with an optional padding mask and bias. The first `past` keys
/// precede the queries.
static Tensor attend(Node &node, const Heads &heads, const Dim &past,
                     const Tensor &mask, const Tensor &bias) {
  Tensor scores = computeScores(node, heads.queries, heads.keys);
  if (bias)
    scores = scores + widen(bias).broadcastTo(scores.shape());
  double penalty = node.attr("mask_filter_value", -10000.0);
  if (mask)
    scores = where(readPaddingMask(mask, scores), scores, scores + penalty);
  // A single query sees every key, even if there are several after `past`.
  Dim later = scores.dim(3) - scores.dim(2) - past;
  if (node.attr("unidirectional", false))
    scores = hideFuture(scores, past + isEqual(scores.dim(2), 1) * later);
  return mergeHeads(weighValues(softmax(scores, {3}), heads.values));
}

/// Self-attention on `projected`, which has queries, keys and values side by
/// side. `past` stacks earlier keys and values, and so does the second result.
static Results attendToSelf(Node &node, const Tensor &projected,
                            const Tensor &mask, const Tensor &past,
                            const Tensor &bias, DType type) {
  refuseFlags(
      node, {"do_rotary", "rotary_embedding_dim", "past_present_share_buffer"});
  Shape sizes = llvm::to_vector_of<Dim>(node.attr("qkv_hidden_sizes", Ints()));
  if (sizes.empty())
    sizes.assign(3, floorDiv(projected.dim(-1), 3));
  if (sizes.size() != 3)
    refuse("\"qkv_hidden_sizes\" must have 3 values");
  auto count = node.attr<int64_t>("num_heads");
  auto [queries, keys, values] = splitFeatures(projected, sizes);
  Heads heads{splitHeads(queries, count), splitHeads(keys, count),
              splitHeads(values, count)};
  if (past) {
    heads.keys = extendCache(expectRank(past, 5, "past").at(0, 0), heads.keys);
    heads.values = extendCache(past.at(0, 1), heads.values);
  }
  Tensor y = attend(node, heads, past ? past.dim(3) : 0, mask, bias).cast(type);
  if (!node.wantsOutput(1))
    return y;
  return {y, concat({heads.keys.unsqueeze({0}), heads.values.unsqueeze({0})}, 0)
                 .cast(type)};
}

static Results importAttention(Node &node) {
  Tensor x = node.input(0);
  Tensor projected =
      addBias(matmul(x, node.input(1), widen(x.type())), node.optionalInput(2));
  return attendToSelf(node, projected, node.optionalInput(3),
                      node.optionalInput(4), node.optionalInput(5), x.type());
}

static Results importQAttention(Node &node) {
  Quantized product =
      multiplyMatrices({node.input(0), node.input(3), node.optionalInput(6)},
                       {node.input(1), node.input(4), node.optionalInput(7)});
  return attendToSelf(node, addBias(product.dequantize(), node.input(2)),
                      node.optionalInput(5), node.optionalInput(8), {},
                      node.input(2).type());
}

/// MultiHeadAttention's operands with their bias. They may be packed as
/// `[batch, sequence, heads, 3 or 2, features]`, or already be heads.
static Heads readMultiHeadOperands(Node &node) {
  Tensors parts;
  for (int64_t index = 0; parts.size() < 3; ++index) {
    Tensor x = node.input(index);
    int64_t packed = 3 - index;
    if (x.rank() != 5) {
      parts.push_back(x);
      continue;
    }
    node.builder().requireEqual(x.dim(3), packed,
                                "a packed input has {0} parts instead of {1}");
    for (int64_t part : llvm::seq(packed))
      parts.push_back(x.at(3, part).flatten(2));
  }

  auto count = node.attr<int64_t>("num_heads");
  Tensor bias = node.optionalInput(3);
  Dim offset;
  for (Tensor &x : parts) {
    // Keys and values that come as heads have had their bias added.
    if (x.rank() == 4)
      continue;
    if (bias) {
      node.builder().requireAtMost(offset + x.dim(-1), bias.dim(0),
                                   "the bias needs {0} elements, but has {1}");
      x = addBias(widen(x), bias.slice(0, offset, x.dim(-1)));
    }
    offset += x.dim(-1);
    x = splitHeads(x, count);
  }
  return {parts[0], parts[1], parts[2]};
}

static Results importMultiHeadAttention(Node &node) {
  if (node.wantsOutput(3))
    refuse("the output \"qk\" is not supported");
  Heads heads = readMultiHeadOperands(node);
  Tensor past = node.optionalInput(6);
  heads.keys = extendCache(past, heads.keys);
  heads.values = extendCache(node.optionalInput(7), heads.values);
  Tensor y = attend(node, heads, past ? past.dim(2) : 0, node.optionalInput(4),
                    node.optionalInput(5));
  DType type = node.input(0).type();
  return {y.cast(type), heads.keys.cast(type), heads.values.cast(type)};
}

static Heads readGroupQueryOperands(Node &node) {
  auto queries = node.attr<int64_t>("num_heads");
  auto keys = node.attr<int64_t>("kv_num_heads");
  Tensor x = node.input(0);
  Heads flat{x};
  if (node.hasInput(1)) {
    flat.keys = node.input(1);
    flat.values = node.input(2);
  } else {
    Dim size = floorDiv(x.dim(-1), queries + 2 * keys);
    flat = splitFeatures(x, {size * queries, size * keys, size * keys});
  }
  return {splitHeads(flat.queries, queries), splitHeads(flat.keys, keys),
          splitHeads(flat.values, keys)};
}

/// Writes `next` at `positions` of a cache, which grows to hold `total` tokens
/// if it must. `positions` is `[batch, sequence]`.
static Tensor updateCache(const Tensor &past, const Tensor &next,
                          const Tensor &positions, const Dim &total) {
  GraphBuilder &builder = next.builder();
  Shape shape = next.shape();
  shape[2] = past ? past.dim(2) : total;
  Tensor cache = past ? builder.requireShape(past, shape, "a cache")
                      : builder.full(shape, next.type(), 0);
  return scatter(
      padAxis(cache, 2, 0, maxOf(total - shape[2], 0), 0),
      {int64_t{0}, int64_t{1}, positions.unsqueeze({1, 3}), int64_t{3}}, next);
}

/// Softmax with one more logit in the denominator, which takes up the weight
/// that no key deserves.
static Tensor softmaxWithSink(const Tensor &scores, const Operand &sink) {
  Tensor largest = maximum(scores.reduce(Combiner::Max, {3}), sink);
  Tensor weights = exp(scores - largest);
  return weights * (1 / (weights.sum({3}) + exp(sink - largest)));
}

static Results importGroupQueryAttention(Node &node) {
  GraphBuilder &builder = node.builder();
  refuseFlags(node,
              {"qk_output", "kv_cache_bit_width", "sliding_window_cache"});
  node.choice("k_quant_type", {"NONE"});
  node.choice("v_quant_type", {"NONE"});
  // They belong to inputs that are refused.
  for (StringRef name : {"qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"})
    node.ignoreAttr(name);
  auto [queries, keys, values] = readGroupQueryOperands(node);

  // A first prompt starts at 0 and is padded at its end. Later tokens end at
  // their sequence's last position.
  const Dim &tokens = queries.dim(2);
  Dim total = builder.readSize(node.input(6));
  Tensor last = node.input(5).reshape({queries.dim(0), 1}).cast(DType::I64);
  Tensor isFirst = equal(builder.scalar(DType::I64, total), tokens);
  Tensor start = where(isFirst, 0, last + 1 - tokens);
  builder.require(
      (start >= 0) & (last >= 0) & (last < total),
      "seqlens_k does not fit the tokens and total_sequence_length");
  Tensor positions = start + builder.iota(tokens);

  bool isInterleaved = node.attr("rotary_interleaved", false);
  if (node.attr("do_rotary", false)) {
    Tensor ids = positions;
    // A first prompt counts on from the first of the given positions.
    if (Tensor given = node.optionalInput(9))
      ids = where(isFirst, positions + given.flatten().at(0, 0), given);
    Tensor cosines = lookUpAngles(node.input(7), ids);
    Tensor sines = lookUpAngles(node.input(8), ids);
    queries = rotate(queries, 1, cosines, sines, isInterleaved);
    keys = rotate(keys, 1, cosines, sines, isInterleaved);
  }
  keys = updateCache(node.optionalInput(3), keys, positions, total);
  values = updateCache(node.optionalInput(4), values, positions, total);

  Tensor scores =
      capScores(node, computeScores(node, queries, keys.slice(2, 0, total)));
  if (Tensor bias = node.optionalInput(10)) {
    builder.requireAtMost(total, bias.dim(-1),
                          "there are {0} keys, but the bias covers {1}");
    scores =
        scores + widen(bias).slice(-1, 0, total).broadcastTo(scores.shape());
  }
  bool isCausal = node.attr("causal", true);
  scores = isCausal ? hideFuture(scores, appendAxes(start, 4))
                    : where(builder.iota(total) <= appendAxes(last, 4), scores,
                            -INFINITY);
  auto window = node.attr<int64_t>("local_window_size", -1);
  if (window >= 0 && !isCausal)
    refuse("a local window is supported only with causal=1");
  if (window >= 0)
    scores = where(builder.iota(total) > positions.unsqueeze({1, 3}) - window,
                   scores, -INFINITY);

  bool isSmooth = node.attr<int64_t>("smooth_softmax", -1) == 1;
  Tensor weights;
  if (Tensor sinks = node.optionalInput(11))
    weights = softmaxWithSink(scores,
                              alongAxis(widen(sinks), scores, 1, "head_sink"));
  else
    weights = isSmooth ? softmaxWithSink(scores, 0) : softmax(scores, {3});
  Tensor y = mergeHeads(weighValues(weights, values.slice(2, 0, total)));
  return {y.cast(queries.type()), keys, values};
}

static void addOperators(OperatorTable &table) {
  table.add(kMicrosoftDomain, "Attention", 1, importAttention);
  table.add(kMicrosoftDomain, "QAttention", 1, importQAttention);
  table.add(kMicrosoftDomain, "MultiHeadAttention", 1,
            importMultiHeadAttention);
  table.add(kMicrosoftDomain, "GroupQueryAttention", 1,
            importGroupQueryAttention);
}

static const OperatorFamily family(addOperators);
