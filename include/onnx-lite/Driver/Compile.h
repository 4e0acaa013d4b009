// Takes a model from its file to any of the compiler's outputs.

#ifndef ONNX_LITE_DRIVER_COMPILE_H
#define ONNX_LITE_DRIVER_COMPILE_H

#include "onnx-lite/Import/Import.h"

namespace mlir::onnx_lite {

enum class Output : uint8_t {
  Dialect,
  Linalg,
  Graph,
  Vector,
  LLVM,
  Assembly,
  Object,
  Library
};

enum class WeightsPlace : uint8_t { Automatic, Embedded, File };

struct CompileOptions {
  /// If its name is empty, the model takes that of the output file.
  ImportOptions import;
  std::string triple, cpu, features;
  Output output = Output::Object;
  WeightsPlace weights = WeightsPlace::Automatic;
  /// If not empty, gets a rule for Make that lists the files that were read.
  std::string depfile;
  bool optimize = true;
  bool isSingleThreaded = false;
  bool profile = false;
  /// Runs the verifier after every pass.
  bool verifyEach = false;
  /// Is told of each phase as it begins, and of an empty one before any output.
  std::function<void(StringRef)> report;
};

/// Whether `input` is read as MLIR rather than imported.
bool isMLIRFile(StringRef input);

/// Compiles an ONNX or MLIR file. On failure it prints diagnostics to standard
/// error and writes nothing.
LogicalResult compile(StringRef input, StringRef output,
                      CompileOptions options);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DRIVER_COMPILE_H
