// What the passes know about the CPU that they compile for.

#ifndef ONNX_LITE_TARGET_CPU_H
#define ONNX_LITE_TARGET_CPU_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <string>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::onnx_lite {

/// Describes a CPU by its capabilities, so that no pass names an instruction
/// set.
struct Cpu {
  /// As LLVM spells them.
  std::string triple, name, features;

  int64_t vectorBytes = 16;
  /// The most 32-bit elements that a vector holds on any CPU.
  static constexpr int64_t kMaxLanes = 16;
  int64_t vectorRegisters = 16;
  bool hasFusedMultiplyAdd = false;
  /// The size of the narrowest elements that can be loaded under a mask.
  int64_t smallestMaskedBytes = INT64_MAX;
  /// The LLVM intrinsic that adds, to each i32 lane of a full vector, four
  /// products of an unsigned and a signed byte. Empty if there is none.
  std::string byteDotIntrinsic;
  /// The one that sums two such products into each i16 lane, and saturates.
  std::string bytePairIntrinsic;
  /// The one that sums two products of i16 into each i32 lane.
  std::string wordPairIntrinsic;
  /// The rows of a register that multiplies matrices of bytes, each a full
  /// vector. It is 0 if there are no such registers, and otherwise there are 8.
  int64_t matrixRows = 0;

  /// The data caches that one core has to itself.
  int64_t l1Bytes = 32 << 10;
  int64_t l2Bytes = 512 << 10;
  static constexpr int64_t kCacheLineBytes = 64;

  /// Describes the CPU that `--mtriple`, `--mcpu` and `--mattr` name in `llc`.
  /// With no triple and no name it is this machine, and with a triple alone it
  /// is that architecture's baseline.
  static llvm::Expected<Cpu> lookup(StringRef triple, StringRef name,
                                    StringRef features);

  /// Records this CPU on `module`, as the attribute `onnx_lite.cpu`.
  void attachTo(ModuleOp module) const;

  /// The CPU recorded on the module that is or holds `op`, or else the host.
  static Cpu of(Operation *op);

  /// This machine.
  static const Cpu &host();

  /// The instruction sets that a model checks for, separated by spaces. Matrix
  /// registers need the system's permission, so only their users list them.
  std::string getCheckedFeatures(bool usesMatrices) const;

  /// LLVM's generator of position-independent code for this CPU.
  llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
  createTargetMachine() const;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TARGET_CPU_H
