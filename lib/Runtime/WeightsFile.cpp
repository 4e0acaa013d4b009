// Maps the weights of a model that keeps them in a file of their own.

#include "Context.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace onnx_lite::runtime;

/// The path of the weights file beside the program or library that has `model`.
static void findBesideCode(const OnnxLiteModel &model, char (&path)[PATH_MAX]) {
  Dl_info info;
  link_map *object = nullptr;
  dladdr1(&model, &info, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  if (object && *object->l_name)
    snprintf(path, sizeof path, "%s", object->l_name);
  else
    path[max<int64_t>(readlink("/proc/self/exe", path, sizeof path - 1), 0)] =
        0;
  char *slash = strrchr(path, '/');
  char *name = slash ? slash + 1 : path;
  snprintf(name, sizeof path - (name - path), "%s", model.weights_file);
}

extern "C" bool onnx_lite_map_weights(Context &context, const char *path) {
  const Program &program = *context.program;
  char beside[PATH_MAX];
  if (!path) {
    findBesideCode(program.model, beside);
    path = beside;
  }
  int64_t bytes = program.model.weights_bytes;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  struct stat status{};
  uint64_t checksum = 0;
  const char *cause = nullptr;
  void *memory = nullptr;
  if (file < 0 || fstat(file, &status) != 0) {
    cause = strerror(errno);
  } else if (status.st_size != bytes + int64_t{sizeof checksum} ||
             pread(file, &checksum, sizeof checksum, bytes) < 0 ||
             checksum != program.checksum) {
    cause = "they were not compiled with this model";
  } else {
    memory = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    cause = memory == MAP_FAILED ? strerror(errno) : nullptr;
  }
  if (file >= 0)
    close(file);
  if (cause)
    snprintf(context.message, sizeof context.message,
             "cannot load the weights in %.400s: %s", path, cause);
  context.weights = static_cast<const char *>(memory);
  return !cause;
}

extern "C" void onnx_lite_unmap_weights(Context &context) {
  munmap(const_cast<char *>(context.weights),
         context.program->model.weights_bytes + sizeof(uint64_t));
}
