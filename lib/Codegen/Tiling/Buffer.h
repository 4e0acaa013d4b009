// Loads and stores of vectors at symbolic positions in a flat buffer.

#ifndef ONNX_LITE_LIB_CODEGEN_TILING_BUFFER_H
#define ONNX_LITE_LIB_CODEGEN_TILING_BUFFER_H

#include "Vectorize/Lanes.h"
#include "onnx-lite/Target/Cpu.h"

namespace mlir::onnx_lite {

/// A vector whose elements lie in a few contiguous windows.
struct Shuffle {
  /// Null if the lanes' distances are not constant, or need too many windows.
  static std::optional<Shuffle> match(const IndexExpr &position,
                                      const Lanes &lanes);

  IndexExpr base;
  /// From the base: where each real lane's element is, and each window begins.
  SmallVector<int64_t> offsets, windows;
};

/// Picks the cheapest access that a position allows: a scalar, a contiguous
/// vector, whole vectors and a shuffle, or a gather or scatter.
class Buffer {
public:
  /// `memref` has rank 1.
  Buffer(Value memref, IndexAlgebra &algebra, const Cpu &cpu);

  /// Says that nothing is written between the rows. What lies there may be
  /// subnormal, which some CPUs take a hundred cycles to multiply.
  void setHasGaps() { hasGaps = true; }

  /// The result is a scalar if `position` is the same in every lane. Excluded
  /// lanes are undefined, unless it is a `vector.maskedload`.
  Value load(ImplicitLocOpBuilder &builder, const IndexExpr &position,
             const Lanes &lanes) const;
  void store(ImplicitLocOpBuilder &builder, Value value,
             const IndexExpr &position, const Lanes &lanes) const;
  /// The same for a matrix register, whose rows are `stride` elements apart.
  Value loadMatrix(ImplicitLocOpBuilder &builder, Type type,
                   const IndexExpr &position, const IndexExpr &stride) const;
  void storeMatrix(ImplicitLocOpBuilder &builder, Value value,
                   const IndexExpr &position, const IndexExpr &stride) const;
  /// Asks for the line at `position`, which need not exist, to be put in L2.
  void prefetch(ImplicitLocOpBuilder &builder, const IndexExpr &position) const;

private:
  Value get(ImplicitLocOpBuilder &builder, const IndexExpr &index) const;

  /// Whether `count` elements from `first` on are known to end in the buffer.
  bool isWithin(const IndexExpr &first, int64_t count) const;

  Value loadScalar(ImplicitLocOpBuilder &builder, const IndexExpr &position,
                   const Lanes &lanes) const;
  Value loadVector(ImplicitLocOpBuilder &builder, const IndexExpr &first,
                   int64_t width, Value mask) const;
  Value loadShuffled(ImplicitLocOpBuilder &builder, const Shuffle &shuffle,
                     const Lanes &lanes) const;
  Value gather(ImplicitLocOpBuilder &builder, const IndexExpr &position,
               const Lanes &lanes) const;
  /// The operands that a gather or scatter at `position` takes.
  struct Scattered {
    Value base, offsets, mask;
  };
  Scattered getScattered(ImplicitLocOpBuilder &builder,
                         const IndexExpr &position, const Lanes &lanes) const;

  TypedValue<MemRefType> memref;
  IndexAlgebra *algebra;
  bool hasMasks, hasGaps = false;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CODEGEN_TILING_BUFFER_H
