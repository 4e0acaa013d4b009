// Files that are never seen half written, and folders that clean up.

#ifndef ONNX_LITE_SUPPORT_FILES_H
#define ONNX_LITE_SUPPORT_FILES_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <string>
#include <vector>

namespace mlir::onnx_lite {

/// A temporary folder that is removed with all in it.
class ScratchFolder {
public:
  static llvm::Expected<ScratchFolder> create();
  ScratchFolder(ScratchFolder &&other) noexcept
      : path(std::exchange(other.path, {})) {}
  ~ScratchFolder();

  /// The file is also removed if a signal ends the process.
  std::string getPath(const Twine &name) const;

private:
  explicit ScratchFolder(StringRef path) : path(path) {}

  std::string path;
};

/// Files that replace any of their names only once all have been written.
class OutputFiles {
public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles &) = delete;
  ~OutputFiles();

  /// Makes `add` refuse this file, by whatever path it is named.
  void protect(StringRef input) { inputs.emplace_back(input); }
  /// A stream is written at once.
  llvm::Error add(StringRef path,
                  function_ref<llvm::Error(raw_ostream &)> write);
  llvm::Error commit();

private:
  std::vector<std::string> inputs;
  std::vector<std::pair<llvm::sys::fs::TempFile, std::string>> pending;
};

/// Whether `path` is "-", for standard output, or a device or a pipe.
bool isStream(StringRef path);

/// Unlike `llvm::writeToOutput`, this reports a full disk and spares devices.
llvm::Error writeFile(StringRef path, function_ref<void(raw_ostream &)> write);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_SUPPORT_FILES_H
