// What generated code and the embedded runtime agree on. Users never see this.

#ifndef ONNX_LITE_RUNTIME_PROGRAM_H
#define ONNX_LITE_RUNTIME_PROGRAM_H

#include "onnx-lite/Runtime/Interface.h"

namespace onnx_lite::runtime {

/// No address space holds more.
constexpr int64_t kMaxBytes = int64_t{1} << 48;
/// The room that a workspace has for the context, and for each thread's state.
constexpr int64_t kContextBytes = 2048, kWorkerBytes = 128;
/// From a heap block's header to its contents.
constexpr int64_t kBlockHeaderBytes = 64;

constexpr int64_t alignUp(int64_t bytes) {
  return (bytes + ONNX_LITE_ALIGNMENT - 1) & -int64_t{ONNX_LITE_ALIGNMENT};
}

/// Runs the tasks from `begin` to `end`. `arguments` has a word for each index,
/// and for each buffer its address and then its dynamic sizes.
using Kernel = void(const void *arguments, int64_t begin, int64_t end,
                    void *scratch);

/// The model's entry function. `values` holds the checked inputs, and then has
/// room for the outputs.
using Entry = void(OnnxLiteContext *context, OnnxLiteValue *values, char *arena,
                   const char *weights);

struct Call;
struct Threading;

/// An `onnx_lite.call`.
struct CallSite {
  OnnxLiteNode node;
  /// Null for a custom operator, which has a place in the model's `operators`.
  void (*function)(Call &);
  int64_t operatorIndex;
};

/// All that the compiler tells the runtime of a model. The optional parts of
/// the runtime are reached only from here, so that they link only if needed.
struct Program {
  OnnxLiteModel model;
  Entry *entry;
  int64_t arenaBytes;
  /// For each input, where among the weights its default is.
  const int64_t *defaults;
  const CallSite *calls;
  const OnnxLiteAllocator *allocator;
  const Threading *threading;
  bool (*mapWeights)(OnnxLiteContext &, const char *path);
  void (*unmapWeights)(OnnxLiteContext &);
  /// The last 8 bytes of the weights file.
  uint64_t checksum;
};

/// The part of a workspace that precedes the arena.
constexpr int64_t getStateBytes(int64_t numPorts, int64_t numOperators) {
  return kContextBytes +
         alignUp(numPorts * int64_t{sizeof(OnnxLiteValue)} +
                 numOperators * int64_t{sizeof(OnnxLiteBinding)});
}

} // namespace onnx_lite::runtime

#endif // ONNX_LITE_RUNTIME_PROGRAM_H
