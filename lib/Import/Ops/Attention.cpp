// Attention and rotary position embeddings.

#include "Attention.h"

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"

#include <cmath>

using namespace mlir;
using namespace mlir::onnx_lite;

static Tensor unflattenHeads(const Tensor &x, const Dim &heads) {
  expectRank(x, 3, "an input without an axis for heads");
  return x.unflatten(
      2, {heads, divideEvenly(x.builder(), x.dim(2), heads, "the features")});
}

Tensor onnx_lite::splitHeads(const Tensor &x, const Dim &heads) {
  return unflattenHeads(x, heads).moveAxis(2, 1);
}

Tensor onnx_lite::mergeHeads(const Tensor &x) {
  return x.moveAxis(1, 2).flatten(2);
}

Tensor onnx_lite::extendCache(const Tensor &past, const Tensor &next) {
  return past ? concat({past, next.cast(past.type())}, 2) : next;
}

/// Multiplies each head of `lhs` by the head of `rhs` that it shares with its
/// neighbours. Those are stacked as rows, so that `rhs` is read only once.
static Tensor multiplyHeads(const Tensor &lhs, const Tensor &rhs) {
  GraphBuilder &builder = lhs.builder();
  Dim batch = builder.requireEqual(lhs.dim(0), rhs.dim(0),
                                   "the batch sizes {0} and {1} differ");
  Dim sharing =
      divideEvenly(builder, lhs.dim(1), rhs.dim(1), "the query heads");
  Tensor rows =
      lhs.reshape({batch, rhs.dim(1), sharing * lhs.dim(2), lhs.dim(3)});
  return matmul(widen(rows), widen(rhs))
      .reshape({batch, lhs.dim(1), lhs.dim(2), rhs.dim(3)});
}

Tensor onnx_lite::computeScores(Node &node, const Tensor &queries,
                                const Tensor &keys) {
  Tensor scores = multiplyHeads(queries, keys.moveAxis(3, 2));
  if (double scale = node.attr("scale", 0.0); scale != 0)
    return scores * scale;
  return scores *
         (1 / sqrt(node.builder().scalar(scores.type(), queries.dim(3))));
}

Tensor onnx_lite::capScores(Node &node, const Tensor &scores) {
  double cap = node.attr("softcap", 0.0);
  return cap > 0 ? tanh(scores * (1 / cap)) * cap : scores;
}

Tensor onnx_lite::hideFuture(const Tensor &scores, const Operand &offset) {
  GraphBuilder &builder = scores.builder();
  Tensor position = builder.iota(scores.shape(), 2) + offset;
  return where(builder.iota(scores.shape(), 3) <= position, scores, -INFINITY);
}

Tensor onnx_lite::weighValues(const Tensor &weights, const Tensor &values) {
  return multiplyHeads(weights.cast(widen(values.type())), values);
}

Tensor onnx_lite::rotate(const Tensor &x, int64_t headAxis,
                         const Tensor &cosines, const Tensor &sines,
                         bool isInterleaved) {
  GraphBuilder &builder = x.builder();
  Dim pairs = expectRank(cosines, 3, "the cosines").dim(2);
  builder.requireAtMost(2 * pairs, x.dim(3),
                        "{0} features are rotated, but a head has {1}");
  int64_t pairAxis = isInterleaved ? 4 : 3;
  Tensor points =
      widen(x)
          .slice(3, 0, 2 * pairs)
          .unflatten(3, isInterleaved ? Shape{pairs, 2} : Shape{2, pairs});
  auto spread = [&](const Tensor &table) {
    return builder.requireShape(widen(table), cosines.shape(), "the sines")
        .unsqueeze({headAxis, pairAxis})
        .broadcastTo(points.shape());
  };
  Tensor signs =
      appendAxes(builder.floats({-1, 1}, points.type()), 5 - pairAxis);
  Tensor rotated = (points * spread(cosines) +
                    reverse(points, pairAxis) * (spread(sines) * signs))
                       .flatten(3)
                       .cast(x.type());
  if (x.dim(3) == 2 * pairs)
    return rotated;
  return concat({rotated, x.slice(3, 2 * pairs, x.dim(3) - 2 * pairs)}, 3)
      .reshape(x.shape());
}

Tensor onnx_lite::lookUpAngles(const Tensor &table, const Tensor &positions) {
  expectRank(table, 2, "a table of cosines or sines");
  return take(table, 0, checkIndices(positions, table.dim(0)));
}

static Tensor applyMask(const Tensor &scores, Tensor mask, int64_t opset) {
  // From opset 24, the keys that a short mask does not reach are hidden.
  if (opset < 24)
    mask = mask.broadcastTo(scores.shape());

  scores.builder().requireAtMost(mask.dim(-1), scores.dim(3),
                                 "the mask covers {0} keys, but there are {1}");
  Dim missing = scores.dim(3) - mask.dim(-1);
  if (mask.type() == DType::Bool)
    return where(padAxis(mask, -1, 0, missing, 0).broadcastTo(scores.shape()),
                 scores, -INFINITY);
  return scores + padAxis(mask.cast(scores.type()), -1, 0, missing, -INFINITY)
                      .broadcastTo(scores.shape());
}

/// Hides the keys that lie outside the node's window around each query, whose
/// position is `offset` more than its index.
static Tensor applyWindow(Node &node, Tensor scores, const Operand &offset) {
  GraphBuilder &builder = node.builder();
  for (auto [name, direction] :
       {std::pair("left_window_size", -1), {"right_window_size", 1}}) {
    auto size = node.attr<int64_t>(name, -1);
    if (size < -1)
      refuse("\"{0}\" must be at least -1, not {1}", name, size);
    if (size == -1)
      continue;
    Tensor position = builder.iota(scores.shape(), 2) + offset;
    Tensor distance = (builder.iota(scores.shape(), 3) - position) * direction;
    scores = where(distance <= size, scores, -INFINITY);
  }
  return scores;
}

/// A query that sees no key gives none any weight, as ONNX's erratum has it.
static Tensor softmaxOrZero(const Tensor &scores) {
  Tensor largest = scores.reduce(Combiner::Max, {3});
  Tensor weights = exp(scores - where(equal(largest, -INFINITY), 0, largest));
  // The largest weight is 1, unless all are 0.
  return weights * (1 / maximum(weights.sum({3}), 1));
}

static Results importAttention(Node &node) {
  GraphBuilder &builder = node.builder();
  auto getHeads = [&](int64_t index, StringRef count) {
    Tensor x = node.input(index);
    if (x.rank() != 4)
      return splitHeads(x, node.attr<int64_t>(count));
    if (std::optional<int64_t> heads = node.findAttr<int64_t>(count))
      builder.requireEqual(x.dim(1), *heads,
                           "an input has {0} heads, but " + count + " is {1}");
    return x;
  };
  Tensor queries = getHeads(0, "q_num_heads"), past = node.optionalInput(4);
  if (node.hasInput(4) != node.hasInput(5))
    refuse("past_key and past_value must be given together");
  Tensor keys = extendCache(past, getHeads(1, "kv_num_heads"));
  Tensor values =
      extendCache(node.optionalInput(5), getHeads(2, "kv_num_heads"));

  Tensor products = computeScores(node, queries, keys);
  Tensor capped = capScores(node, products), masked = capped;
  Tensor mask = node.optionalInput(3), lengths = node.optionalInput(6);
  if (mask)
    masked = applyMask(masked, mask, node.opset());
  if (lengths) {
    lengths = alongAxis(lengths, masked, 0, "nonpad_kv_seqlen");
    masked = where(builder.iota(masked.dim(3)) < lengths, masked, -INFINITY);
  }
  // By ONNX's erratum, the queries are the last tokens of an outside cache.
  Operand offset = lengths && !past ? Operand(lengths - masked.dim(2))
                                    : Operand(past ? past.dim(2) : 0);
  if (node.attr("is_causal", false))
    masked = hideFuture(masked, offset);
  masked = applyWindow(node, masked, offset);
  bool mayHideAll =
      mask || lengths || node.attr<int64_t>("left_window_size", -1) >= 0;
  bool wantsDouble = node.attr("softmax_precision", DType::F32) == DType::F64;
  Tensor logits = wantsDouble ? masked.cast(DType::F64) : masked;
  Tensor weights = mayHideAll ? softmaxOrZero(logits) : softmax(logits, {3});
  Tensor y = weighValues(weights, values).cast(queries.type());

  Tensors stages{products, capped, masked, weights};
  auto stage = node.attr<int64_t>("qk_matmul_output_mode");
  if (stage < 0 || stage >= std::ssize(stages))
    refuse("\"qk_matmul_output_mode\" must be from 0 to 3, not {0}", stage);
  return {node.input(0).rank() == 4 ? y : mergeHeads(y), keys, values,
          stages[stage].cast(queries.type())};
}

/// Rotates the first input, with `heads` heads if it has no axis for them.
static Tensor rotateInput(Node &node, const Dim &heads, const Tensor &cosines,
                          const Tensor &sines) {
  Tensor input = node.input(0);
  bool hasHeads = input.rank() == 4;
  Tensor x = hasHeads ? input : unflattenHeads(input, heads);
  Dim width = node.attr<int64_t>("rotary_embedding_dim", 0);
  if (width == 0)
    width = x.dim(3);
  Dim pairs = divideEvenly(node.builder(), width, 2, "the rotated features");
  node.builder().requireAtMost(
      pairs, cosines.dim(-1), "{0} angles are needed, but the tables have {1}");
  return rotate(x, hasHeads ? 1 : 2, cosines.slice(-1, 0, pairs),
                sines.slice(-1, 0, pairs), node.attr("interleaved", false))
      .reshape(input.shape());
}

static Tensor importRotaryEmbedding(Node &node) {
  Tensor positions = node.optionalInput(3);
  auto getAngles = [&](int64_t index) {
    return positions ? lookUpAngles(node.input(index), positions)
                     : node.input(index);
  };
  return rotateInput(node, node.attr<int64_t>("num_heads", 0), getAngles(1),
                     getAngles(2));
}

static Tensor importMicrosoftRotaryEmbedding(Node &node) {
  if (node.attr("scale", 1.0) != 1 || node.attr("is_packed_batching", false))
    refuse("\"scale\" and \"is_packed_batching\" are not supported");
  Tensor x = node.input(0), positions = node.input(1);
  // A single position is that of the first token.
  if (positions.rank() < 2)
    positions = positions.reshape({1, 1}) + node.builder().iota(x.dim(-2));
  Dim heads = node.attr<int64_t>("num_heads", 0);
  if (heads == 0)
    heads = floorDiv(x.dim(-1), 2 * node.input(2).dim(-1));
  return rotateInput(node, heads, lookUpAngles(node.input(2), positions),
                     lookUpAngles(node.input(3), positions));
}

static void addOperators(OperatorTable &table) {
  table.add("Attention", 23, importAttention);
  table.add("RotaryEmbedding", 23, importRotaryEmbedding);
  table.add(kMicrosoftDomain, "RotaryEmbedding", 1,
            importMicrosoftRotaryEmbedding);
}

static const OperatorFamily family(addOperators);
