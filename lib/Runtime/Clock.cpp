// The clock, and the times of kernels for a profiler.

#include "Context.h"

#include <time.h>

using namespace onnx_lite::runtime;

int64_t onnx_lite::runtime::onnx_lite_now() {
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
