// Files that are never seen half written, and folders that clean up.

#include "onnx-lite/Support/Files.h"

#include "llvm/Support/Signals.h"

using namespace mlir;
using namespace mlir::onnx_lite;
using llvm::Error;
namespace fs = llvm::sys::fs;

llvm::Expected<ScratchFolder> ScratchFolder::create() {
  SmallString<128> path;
  if (std::error_code error = fs::createUniqueDirectory("onnx-lite", path))
    return llvm::createStringError("cannot make a temporary folder: " +
                                   error.message());
  return ScratchFolder(path);
}

ScratchFolder::~ScratchFolder() {
  if (!path.empty())
    (void)fs::remove_directories(path);
}

std::string ScratchFolder::getPath(const Twine &name) const {
  std::string file = (path + "/" + name).str();
  llvm::sys::RemoveFileOnSignal(file);
  return file;
}

OutputFiles::~OutputFiles() {
  for (auto &[file, path] : pending)
    llvm::consumeError(file.discard());
}

static Error writeTo(llvm::raw_fd_ostream &out, StringRef path,
                     function_ref<Error(raw_ostream &)> write) {
  Error error = write(out);
  out.flush();
  std::error_code code = out.error();
  out.clear_error();
  if (error || !code)
    return error;
  return llvm::createFileError(path, code);
}

bool onnx_lite::isStream(StringRef path) {
  return path == "-" || (fs::exists(path) && !fs::is_regular_file(path));
}

Error OutputFiles::add(StringRef path,
                       function_ref<Error(raw_ostream &)> write) {
  if (fs::is_directory(path))
    return llvm::createFileError(
        path, std::make_error_code(std::errc::is_a_directory));
  if (isStream(path)) {
    std::error_code code;
    llvm::raw_fd_ostream out(path, code);
    return code ? llvm::createFileError(path, code) : writeTo(out, path, write);
  }
  for (StringRef input : inputs)
    if (fs::equivalent(input, path))
      return llvm::createStringError("'" + path +
                                     "' would replace the input '" + input +
                                     "'; name another output");
  if (llvm::is_contained(llvm::make_second_range(pending), path))
    return llvm::createStringError("'" + path +
                                   "' would hold two outputs; name another");
  llvm::Expected<fs::TempFile> file =
      fs::TempFile::create(path + ".%%%%%%.tmp");
  if (!file)
    return llvm::createFileError(path, file.takeError());
  llvm::raw_fd_ostream out(file->FD, /*shouldClose=*/false);
  pending.emplace_back(std::move(*file), path);
  return writeTo(out, path, write);
}

Error OutputFiles::commit() {
  for (; !pending.empty(); pending.pop_back())
    if (auto &[file, path] = pending.back(); Error error = file.keep(path))
      return llvm::createFileError(path, std::move(error));
  return Error::success();
}

Error onnx_lite::writeFile(StringRef path,
                           function_ref<void(raw_ostream &)> write) {
  OutputFiles files;
  Error error = files.add(path, [&](raw_ostream &out) {
    write(out);
    return Error::success();
  });
  return error ? std::move(error) : files.commit();
}
