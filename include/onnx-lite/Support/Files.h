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

  /// "-" is standard output. That and devices are written at once.
  llvm::Error add(StringRef path,
                  function_ref<llvm::Error(raw_ostream &)> write);
  llvm::Error commit();

private:
  std::vector<std::pair<llvm::sys::fs::TempFile, std::string>> pending;
};

llvm::Error writeFile(StringRef path, function_ref<void(raw_ostream &)> write);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_SUPPORT_FILES_H
