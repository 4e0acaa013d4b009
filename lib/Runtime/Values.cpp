// The runtime functions that pass on or describe any value, or the context.

#include "Context.h"

using namespace onnx_lite::runtime;

ONNX_LITE_FUNCTION(identity) { call.forward(0, call.input(0)); }

ONNX_LITE_FUNCTION(rank) {
  call.setScalar(0, ONNX_LITE_INT64, call.input(0).rank);
}

ONNX_LITE_FUNCTION(optional_none) {}

ONNX_LITE_FUNCTION(optional_has_value) {
  call.setScalar(0, ONNX_LITE_BOOL, call.input(0).kind != ONNX_LITE_NONE);
}

ONNX_LITE_FUNCTION(random_state) {
  auto *state = call.allocate<uint64_t>(0, ONNX_LITE_UINT64, {2});
  state[0] = call.context.options.seed;
  state[1] = call.context.numDraws++;
}
