// Runs a kernel's tasks: here, on the context's threads, or on the caller's.

#include "Context.h"

#include <time.h>

using namespace onnx_lite::runtime;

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
  job.kernel(job.arguments, getStart(index), getStart(index + 1),
             job.scratch + index * job.scratchStride);
}

extern "C" void onnx_lite_dispatch(Context *context, Kernel *kernel,
                                   const void *arguments, int64_t tasks,
                                   int64_t scratchBytes, const char *node) {
  if (tasks <= 0)
    return;
  int64_t threads = tasks == 1 ? 1 : context->options.threads;
  Job job{kernel, arguments, tasks, context->scratch, context->scratchBytes};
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

extern "C" int64_t onnx_lite_now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

extern "C" void onnx_lite_record(Context *context, int64_t launch,
                                 int64_t start) {
  const OnnxLiteProfiler &profiler = context->options.profiler;
  if (profiler.record)
    profiler.record(profiler.user, &context->program->model.launches[launch],
                    start, onnx_lite_now() - start);
}
