// The steps of attention. Heads are `[batch, heads, sequence, features]`, and
// scores are `[batch, heads, queries, keys]`.

#ifndef ONNX_LITE_LIB_IMPORT_OPS_ATTENTION_H
#define ONNX_LITE_LIB_IMPORT_OPS_ATTENTION_H

#include "Node.h"

namespace mlir::onnx_lite {

/// From `[batch, sequence, heads * features]`, and back.
Tensor splitHeads(const Tensor &x, const Dim &heads);
Tensor mergeHeads(const Tensor &x);

/// The heads of earlier calls, if `past` is not null, followed by `next`.
Tensor extendCache(const Tensor &past, const Tensor &next);

/// The products of queries and keys, times the node's `scale`. Consecutive
/// heads of queries may share one of keys.
Tensor computeScores(Node &node, const Tensor &queries, const Tensor &keys);
/// Squeezes scores into the node's `softcap`, if it has one.
Tensor capScores(Node &node, const Tensor &scores);
/// Hides from each query the keys after its own position, which is `offset`
/// more than its index.
Tensor hideFuture(const Tensor &scores, const Operand &offset);
/// The sums of `values` by each query's `weights`.
Tensor weighValues(const Tensor &weights, const Tensor &values);

/// Rotates pairs of the first features of `x`, which has heads on `headAxis`.
/// `cosines` and `sines` are `[batch, sequence, pairs]`. The two of a pair are
/// neighbours if `isInterleaved`, and otherwise `pairs` apart.
Tensor rotate(const Tensor &x, int64_t headAxis, const Tensor &cosines,
              const Tensor &sines, bool isInterleaved);
/// The rows of a table of cosines or sines at a user's `positions`.
Tensor lookUpAngles(const Tensor &table, const Tensor &positions);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_OPS_ATTENTION_H
