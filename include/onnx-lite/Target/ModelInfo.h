// What the C interface says of a model, and what the runtime needs to know.

#ifndef ONNX_LITE_TARGET_MODELINFO_H
#define ONNX_LITE_TARGET_MODELINFO_H

#include "mlir/IR/BuiltinOps.h"

#include <optional>
#include <string>

namespace mlir::onnx_lite {

/// Its strings and attributes live as long as the MLIR context.
struct ModelInfo {
  /// A constant, and its place among the weights: a multiple of 64.
  struct Weight {
    int64_t offset;
    ElementsAttr value;
  };

  /// As in `OnnxLitePort`.
  struct Port {
    bool isStaticTensor() const;

    std::string name;
    bool isSequence = false;
    bool isOptional = false;
    int32_t onnxType = 0;
    /// Absent if the rank is open. An open size is -1.
    std::optional<SmallVector<int64_t>> shape;
    SmallVector<StringRef> dimNames;
    /// Where the value is that stands in if the caller leaves this input out.
    std::optional<int64_t> defaultOffset;
  };

  struct Operator {
    /// The C function that is bound to it at link time.
    std::string getSymbol() const;
    bool operator==(const Operator &) const = default;

    StringRef domain, type;
  };

  struct Call {
    std::string nodes;
    StringRef callee;
    /// Absent for a function of the runtime.
    std::optional<int64_t> operatorIndex;
    int64_t numInputs;
    SmallVector<Port> outputs;
    DictionaryAttr parameters;
  };

  struct Launch {
    StringRef kernel;
    std::string nodes;
    StringRef schedule;
    int64_t flops;
  };

  /// A file that holds the weights and then the 8 bytes of `checksum`.
  struct WeightsFile {
    /// Without a folder: it is looked for beside the program or library.
    std::string name;
    uint64_t checksum = 0;
  };

  /// Reads a module whose tasks are dispatched.
  static FailureOr<ModelInfo> read(ModuleOp module);

  /// The fields of `OnnxLiteModel` with these names.
  int64_t getWorkspaceBytes() const;
  int64_t getThreadBytes() const;
  /// The hidden symbol at which the weights are, unless they have a file.
  std::string getWeightsSymbol() const { return name + "_weights"; }

  /// A C identifier, with which every exported symbol starts.
  std::string name;
  SmallVector<Port> inputs, outputs;
  SmallVector<Operator> operators;
  /// In the order of the text.
  SmallVector<Call, 0> calls;
  SmallVector<Launch, 0> launches;
  /// In order of offset. The gaps, and the rest up to `weightsBytes`, are zero.
  SmallVector<Weight> weights;
  int64_t weightsBytes = 0;
  /// The buffers of static size, and each thread's scratch memory.
  int64_t arenaBytes = 0, scratchBytes = 0;
  /// Whether running needs memory besides the workspace and the outputs.
  bool usesHeap = false;
  /// Whether any kernel has more than one task.
  bool isParallel = false;
  DictionaryAttr operatorCounts;

  // The choices of whoever compiles.
  bool isSingleThreaded = false, isProfiled = false;
  std::optional<WeightsFile> weightsFile;
};

/// `text` with an underscore for each character that no C identifier has there.
std::string toIdentifier(StringRef text);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TARGET_MODELINFO_H
