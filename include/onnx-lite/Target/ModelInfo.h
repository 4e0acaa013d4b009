// What a module in the LLVM dialect records about the model that it computes.

#ifndef ONNX_LITE_TARGET_MODELINFO_H
#define ONNX_LITE_TARGET_MODELINFO_H

#include "mlir/IR/BuiltinOps.h"

#include <optional>
#include <string>

namespace mlir::onnx_lite {

/// Its strings and attributes live as long as the MLIR context.
struct ModelInfo {
  /// A constant, and its place in the weights area: a multiple of 64.
  struct Weight {
    int64_t offset;
    ElementsAttr value;
  };

  /// An input or an output, as in `OnnxLitePort`.
  struct Port {
    StringRef name;
    bool isSequence = false;
    bool isOptional = false;
    int32_t onnxType = 0;
    /// Absent if the rank is open. An open size is -1.
    std::optional<SmallVector<int64_t>> shape;
    SmallVector<StringRef> dimNames;
    /// The value that stands in if the caller leaves this input out.
    std::optional<Weight> fallback;
  };

  struct Operator {
    StringRef domain, type;
    /// The C function that is bound to it at link time.
    std::string getSymbol() const;
  };

  /// A C identifier, with which every exported symbol starts.
  std::string name;
  SmallVector<Port> inputs, outputs;
  SmallVector<Operator> operators;
  /// In order of offset. The gaps, and the rest up to `weightsBytes`, are zero.
  SmallVector<Weight> weights;
  int64_t weightsBytes = 0;
  /// The buffers of static size, and each thread's scratch memory.
  int64_t arenaBytes = 0, scratchBytes = 0;
  int64_t numLaunches = 0;
  bool isSingleThreaded = false;
  /// Whether running needs memory besides the workspace and the outputs.
  bool usesHeap = false;

  /// Reads the result of `buildToLLVMPipeline`.
  static ModelInfo read(ModuleOp module);

  /// The fields of `OnnxLiteModel` with these names.
  int64_t getWorkspaceBytes() const;
  int64_t getThreadBytes() const;

  /// The exported `OnnxLiteModel`. A shared library also needs it under the
  /// name `ONNX_LITE_MODEL_SYMBOL`, which the linker's `--defsym` can give.
  std::string getModelSymbol() const { return name + "_model"; }
  /// The hidden symbol at which the emitter puts the weights area, aligned to
  /// 64 bytes. It is referenced only if there are weights and no weights file.
  std::string getWeightsSymbol() const { return name + "_weights"; }
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TARGET_MODELINFO_H
