// Prints what a node computed.

#include "Function.h"

#include <stdio.h>

using namespace onnx_lite::runtime;

/// The inputs are the value and, for a tensor of numbers, its minimum and
/// maximum as doubles.
ONNX_LITE_FUNCTION(trace) {
  const Value &value = call.input(0);
  fprintf(stderr, "%s: ", getData(call.getString("name")));
  if (value.kind == ONNX_LITE_NONE) {
    fputs("none\n", stderr);
    return;
  }
  fprintf(stderr, value.kind == ONNX_LITE_SEQUENCE ? "seq(%s)[" : "%s[",
          onnx_lite_type_name(value.type));
  for (int64_t axis = 0; axis < value.rank; ++axis)
    fprintf(stderr, axis ? ",%ld" : "%ld", value.shape[axis]);
  if (call.numInputs() == 3 && getSize(value) != 0)
    fprintf(stderr, "] from %g to %g\n", *getData<double>(call.input(1)),
            *getData<double>(call.input(2)));
  else
    fputs("]\n", stderr);
}
