// A context's state, and what the parts of the runtime offer each other.

#ifndef ONNX_LITE_LIB_RUNTIME_CONTEXT_H
#define ONNX_LITE_LIB_RUNTIME_CONTEXT_H

#include "Function.h"
#include "onnx-lite/Runtime/Program.h"

#include <setjmp.h>

namespace onnx_lite::runtime {

/// The header of a counted piece of heap memory.
struct alignas(ONNX_LITE_ALIGNMENT) Block {
  char *getContents() { return reinterpret_cast<char *>(this + 1); }
  Value *getValues() { return reinterpret_cast<Value *>(this + 1); }

  /// A block is on one list: this call's, the last call's, or a free one.
  Block *next;
  Block **link;
  int64_t references;
  int64_t capacity;
  /// How many values the contents are, each with a reference to its owner.
  int64_t numValues;
  /// While free, the call that last used it.
  uint32_t lastCall;
  bool isOutput;
  /// A block that the caller takes outlives its context.
  void (*deallocate)(void *user, void *memory, size_t bytes);
  void *user;
};
static_assert(sizeof(Block) == kBlockHeaderBytes);

/// Blocks come in four sizes for each power of two.
constexpr int kNumSizeClasses = 4 * 44;

struct Job {
  /// Runs tasks as thread number `thread`, in the caller's floating-point mode.
  void run(int64_t begin, int64_t end, int32_t thread) const;

  Kernel *kernel;
  const void *arguments;
  int64_t tasks;
  char *scratch;
  int64_t scratchStride;
  uint64_t floatMode;
};

struct Pool;

struct Threading {
  int32_t (*countCpus)();
  /// `memory` has kWorkerBytes for each of the context's threads.
  Pool *(*start)(Context &, char *memory);
  void (*run)(Pool &, const Job &);
  void (*stop)(Pool &);
};

/// A buffer as generated code holds it.
struct Buffer {
  Block *owner;
  void *data;
};

struct StringTable {
  String *slots;
  int64_t capacity, size;
  /// Room in the newest block of strings.
  char *next, *end;
};

} // namespace onnx_lite::runtime

struct OnnxLiteContext {
  const onnx_lite::runtime::Program *program;
  OnnxLiteOptions options;
  /// The workspace's size, if the context allocated it.
  int64_t ownedBytes;
  OnnxLiteValue *values;
  OnnxLiteBinding *bindings;
  char *arena, *scratch;
  const char *weights;
  int64_t scratchBytes;
  onnx_lite::runtime::Pool *pool;

  /// The caller's, during a call.
  OnnxLiteValue *outputs;
  uint32_t numCalls;
  uint64_t numDraws;
  onnx_lite::runtime::Block *live, *returned;
  onnx_lite::runtime::Block **free;
  onnx_lite::runtime::StringTable strings;

  OnnxLiteStatus status;
  jmp_buf exit;
  char message[ONNX_LITE_MESSAGE_SIZE];
};

namespace onnx_lite::runtime {

static_assert(sizeof(Context) <= kContextBytes);

/// Ends the call that is running.
[[noreturn, gnu::cold, gnu::format(printf, 3, 4)]] void
fail(Context &context, OnnxLiteStatus status, const char *format, ...);

// Memory.cpp

/// A block with one reference, or null.
Block *tryAllocate(Context &context, int64_t bytes);
/// The same, but it fails the call in the name of `node`.
Block *allocate(Context &context, int64_t bytes, const char *node);
extern "C" Buffer onnx_lite_allocate(Context *context, int64_t bytes,
                                     const char *node);
void release(Context &context, void *owner);
inline void retain(void *owner) {
  if (owner)
    ++static_cast<Block *>(owner)->references;
}
/// Makes a block last until the call ends, however often it is released.
extern "C" void onnx_lite_pin(Block *block);
/// Frees what the call before returned, and all that a failed call holds.
void finishCall(Context &context);
void freeAllBlocks(Context &context);

/// The bytes in a tensor or a sequence's list, or -1 if it cannot exist.
int64_t countBytes(const Value &value);
/// Gives `value` new contents. A sequence's are zeroed.
bool tryAllocateValue(Context &context, Value &value);
void allocateValue(Context &context, Value &value, const char *node);

// Ports.cpp

/// Fails the call unless `value` is what `port` declares. `role` and `name` say
/// which value it is.
void checkValue(Context &context, OnnxLiteStatus status, const Value &value,
                const OnnxLitePort &port, const char *role, const char *name);
void readInputs(Context &context, const Value *inputs);
void writeOutputs(Context &context);

// Strings.cpp

/// False if there is no memory for it.
bool tryIntern(Context &context, const char *data, int64_t size,
               String &result);

// Clock.cpp

/// In nanoseconds.
extern "C" int64_t onnx_lite_now();

// CheckCpu.cpp

/// Whether this CPU has all of `features`. If not, `message` names the others.
bool checkCpu(const char *features, char *message);

} // namespace onnx_lite::runtime

#endif // ONNX_LITE_LIB_RUNTIME_CONTEXT_H
