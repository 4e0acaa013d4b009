// The sizes past which the importer refuses a model or stops folding. The
// refusals are listed in docs/guarantees.md.

#ifndef ONNX_LITE_LIB_IMPORT_LIMITS_H
#define ONNX_LITE_LIB_IMPORT_LIMITS_H

#include <cstdint>

namespace mlir::onnx_lite {

/// Subgraphs and function calls within one another. Exported models reach 10.
constexpr int64_t kMaxNesting = 64;

/// Nodes, once functions are expanded. Large language models have 50,000.
constexpr int64_t kMaxNodes = int64_t{1} << 20;

/// Branches and loop bodies within an outermost one. A body is built again if
/// it changes a size, and a node is built for each rank that its operands may
/// have, so nesting multiplies them.
constexpr int64_t kMaxRegions = 16384;

/// A tensor of at most this many elements may know its contents. The longest
/// list of sizes, the pads of a tensor of the highest rank, has 32.
constexpr int64_t kMaxKnownElements = 64;

/// A constant expression is evaluated during import only if its result, and
/// each of its steps, has at most this many elements.
constexpr int64_t kMaxEvaluatedElements = 4096;
constexpr int64_t kMaxEvaluatedStepElements = int64_t{1} << 24;

/// A sequence of at most this many tensors may know them.
constexpr int64_t kMaxKnownItems = 1024;

/// A size whose formula has more atoms than this becomes a symbol of its own,
/// so that formulas cannot grow exponentially along a chain of nodes.
constexpr int64_t kMaxFormulaAtoms = 96;

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_LIMITS_H
