// The parts of the benchmark that must not be slowed by Python: calling a model
// through its C interface, and the loop that finds the machine's FMA peak.

#include "onnx-lite/Runtime/Interface.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const OnnxLiteModel *model;
  OnnxLiteContext *context;
  OnnxLiteValue *inputs, *outputs;
} Runner;

// A process times one model, and then ends.
static Runner runner;

/// Returns null, or the reason for a failure.
const char *load(const char *path, int32_t threads) {
  static char message[ONNX_LITE_MESSAGE_SIZE];
  void *library = dlopen(path, RTLD_NOW);
  if (!library || !(runner.model = dlsym(library, ONNX_LITE_MODEL_SYMBOL)))
    return dlerror();
  runner.inputs = calloc(runner.model->num_inputs, sizeof(OnnxLiteValue));
  runner.outputs = calloc(runner.model->num_outputs, sizeof(OnnxLiteValue));
  OnnxLiteOptions options = {.threads = threads};
  return runner.model->create(&options, &runner.context, message) ? message
                                                                  : nullptr;
}

void setInput(const char *name, void *data, int rank, const int64_t *shape) {
  for (int64_t i = 0; i < runner.model->num_inputs; ++i) {
    const OnnxLitePort *port = &runner.model->inputs[i];
    if (strcmp(port->name, name) != 0)
      continue;
    runner.inputs[i] =
        (OnnxLiteValue){ONNX_LITE_TENSOR, port->type, data, rank};
    memcpy(runner.inputs[i].shape, shape, rank * sizeof *shape);
  }
}

/// Returns null, or the reason for a failure.
const char *repeat(int count) {
  while (count--)
    if (runner.model->run(runner.context, runner.inputs, runner.outputs))
      return runner.model->error(runner.context);
  return nullptr;
}

/// Copies an output of the last call, if it has exactly `bytes` bytes.
int getOutput(int index, void *data, int64_t bytes) {
  const OnnxLiteValue *output = &runner.outputs[index];
  int64_t size = onnx_lite_type_size(output->type);
  for (int64_t axis = 0; axis < output->rank; ++axis)
    size *= output->shape[axis];
  if (size == bytes)
    memcpy(data, output->data, bytes);
  return size == bytes;
}

// Enough independent sums to fill every FMA unit's pipeline.
#if defined(__AVX512F__)
enum { kLanes = 16, kSums = 24 };
#elif defined(__AVX__)
enum { kLanes = 8, kSums = 12 };
#elif defined(__aarch64__)
enum { kLanes = 4, kSums = 24 };
#else
enum { kLanes = 4, kSums = 12 };
#endif
typedef float Vector [[gnu::vector_size(kLanes * sizeof(float))]];

/// Does nothing but fused multiply-adds, and returns the operations done.
double multiplyAndAdd(int steps) {
  // Volatile, so that the optimizer can neither foresee nor drop the sums.
  volatile Vector half = (Vector){} + 0.5F;
  Vector factor = half, sums[kSums];
  for (int i = 0; i < kSums; ++i)
    sums[i] = half;
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll kSums
    for (int i = 0; i < kSums; ++i)
      sums[i] = sums[i] * factor + factor;
  }
  for (int i = 0; i < kSums; ++i)
    half = sums[i];
  return 2.0 * kLanes * kSums * steps;
}
