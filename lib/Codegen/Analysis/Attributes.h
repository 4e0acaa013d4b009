// The marks that one pass leaves on an op for a later one.
//
// Stage.h has `onnx_lite.store`, and Schedule.h the schedules, each behind
// functions of its own.

#ifndef ONNX_LITE_LIB_CODEGEN_ANALYSIS_ATTRIBUTES_H
#define ONNX_LITE_LIB_CODEGEN_ANALYSIS_ATTRIBUTES_H

#include "llvm/ADT/StringRef.h"

namespace mlir::onnx_lite {

// Set by use-winograd.

/// On a small reduction against a table of constants: the first of the result's
/// dimensions that are unrolled with it, up to the last, so that the table
/// folds away.
constexpr llvm::StringLiteral kUnrollAttr = "onnx_lite.unroll";
/// On a contraction of 16-bit integers, for pack-operands: the sum of a left
/// and a right element also fits in 16 bits.
constexpr llvm::StringLiteral kHeadroomAttr = "onnx_lite.headroom";

// Set by pack-operands, for fuse-stages and tiling.

/// On a contraction whose right operand is not stored, but computed a panel at
/// a time by each task. Its last dimensions are the reduction and the columns.
constexpr llvm::StringLiteral kPanelAttr = "onnx_lite.panel";
/// On the op that widens packed weights. It is constant, yet is computed where
/// it is read.
constexpr llvm::StringLiteral kDecodeAttr = "onnx_lite.decode";
/// On a contraction of bytes: for how many steps its products can be summed in
/// 16 bits; see AvoidSaturation.h.
constexpr llvm::StringLiteral kNarrowStepsAttr = "onnx_lite.narrow_steps";
/// On a contraction of bytes that is laid out for matrix registers; see
/// UseMatrices.h.
constexpr llvm::StringLiteral kMatricesAttr = "onnx_lite.matrices";
/// On a copy of a contraction's windows: a number that keeps CSE from sharing
/// it. With one reader, it need never exist whole.
constexpr llvm::StringLiteral kReaderAttr = "onnx_lite.reader";

// Set by outline-kernels, for `Shapes`.

/// On a kernel's index argument: the value that the cost model assumes.
constexpr llvm::StringLiteral kTypicalAttr = "onnx_lite.typical";
/// On the same, if it can be negative.
constexpr llvm::StringLiteral kSignedAttr = "onnx_lite.signed";

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_ANALYSIS_ATTRIBUTES_H
