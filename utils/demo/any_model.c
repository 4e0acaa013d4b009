// Runs any compiled model on zeros, through its general call.

#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/// A tensor with 1 for each open size, or an empty sequence.
static OnnxLiteValue createZeros(const OnnxLitePort *port) {
  if (port->kind == ONNX_LITE_SEQUENCE)
    return (OnnxLiteValue){ONNX_LITE_SEQUENCE, port->type, NULL, 1};
  if (port->has_default || port->is_optional)
    return (OnnxLiteValue){ONNX_LITE_NONE};
  OnnxLiteValue value = {ONNX_LITE_TENSOR, port->type, NULL, port->rank};
  size_t count = 1;
  for (int64_t axis = 0; axis < port->rank; ++axis)
    count *= value.shape[axis] = llabs(port->shape[axis]);
  value.data = calloc(count, onnx_lite_type_size(port->type));
  return value;
}

int main(void) {
  static OnnxLiteValue inputs[MODEL_NUM_INPUTS + 1],
      outputs[MODEL_NUM_OUTPUTS + 1];
  for (int i = 0; i < MODEL_NUM_INPUTS; ++i)
    inputs[i] = createZeros(&model_model.inputs[i]);

  OnnxLiteContext *context;
  char message[ONNX_LITE_MESSAGE_SIZE];
  if (model_create(NULL, &context, message))
    return fprintf(stderr, "%s\n", message), 1;
  // The first call also pages the weights in.
  struct timespec start, end;
  for (int call = 0; call < 2; ++call) {
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (model_run(context, inputs, outputs))
      return fprintf(stderr, "%s\n", model_error(context)), 1;
    clock_gettime(CLOCK_MONOTONIC, &end);
  }

  for (int i = 0; i < MODEL_NUM_OUTPUTS; ++i) {
    printf("%s: %s[", model_model.outputs[i].name,
           onnx_lite_type_name(outputs[i].type));
    for (int64_t axis = 0; axis < outputs[i].rank; ++axis)
      printf(axis ? ",%lld" : "%lld", (long long)outputs[i].shape[axis]);
    puts("]");
  }
  printf("A call takes %.3f ms.\n", (end.tv_sec - start.tv_sec) * 1e3 +
                                        (end.tv_nsec - start.tv_nsec) / 1e6);
  model_destroy(context);
  return 0;
}
