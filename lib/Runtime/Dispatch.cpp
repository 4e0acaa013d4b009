// Runs a kernel's tasks: here, on the context's threads, or on the caller's.

#include "Context.h"

using namespace onnx_lite::runtime;

/// How this thread rounds, and whether it flushes small numbers to zero.
static uint64_t getFloatMode() {
#ifdef __x86_64__
  constexpr uint32_t kExceptionFlags = 0x3f;
  return __builtin_ia32_stmxcsr() & ~kExceptionFlags;
#else
  return __builtin_arm_rsr64("fpcr");
#endif
}

static void setFloatMode(uint64_t mode) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(mode);
#else
  __builtin_arm_wsr64("fpcr", mode);
#endif
}

void Job::run(int64_t begin, int64_t end, int32_t thread) const {
  uint64_t own = getFloatMode();
  if (own != floatMode)
    setFloatMode(floatMode);
  kernel(arguments, begin, end, scratch + thread * scratchStride);
  if (own != floatMode)
    setFloatMode(own);
}

namespace {
struct SharedJob {
  const Job &job;
  int32_t parts;
};
} // namespace

static void runPart(void *argument, int32_t index) {
  auto [job, parts] = *static_cast<SharedJob *>(argument);
  auto getStart = [&](int64_t part) {
    return job.tasks / parts * part + min(part, job.tasks % parts);
  };
  job.run(getStart(index), getStart(index + 1), index);
}

extern "C" void onnx_lite_dispatch(Context *context, Kernel *kernel,
                                   const void *arguments, int64_t tasks,
                                   int64_t scratchBytes, const char *node) {
  if (tasks <= 0)
    return;
  int64_t threads = tasks == 1 ? 1 : context->options.threads;
  Job job{kernel,
          arguments,
          tasks,
          context->scratch,
          context->scratchBytes,
          threads == 1 ? 0 : getFloatMode()};
  Block *block = nullptr;
  if (scratchBytes > job.scratchStride || scratchBytes < 0) {
    bool isPossible = scratchBytes > 0 && scratchBytes <= kMaxBytes / threads;
    block = allocate(*context, isPossible ? scratchBytes * threads : -1, node);
    job.scratch = block->getContents();
    job.scratchStride = scratchBytes;
  }

  if (threads == 1) {
    kernel(arguments, 0, tasks, job.scratch);
  } else if (context->pool) {
    context->program->threading->run(*context->pool, job);
  } else {
    const OnnxLiteThreadPool &pool = context->options.thread_pool;
    SharedJob shared{job, static_cast<int32_t>(min(threads, tasks))};
    pool.parallel_for(pool.user, shared.parts, runPart, &shared);
  }
  if (block)
    release(*context, block);
}
