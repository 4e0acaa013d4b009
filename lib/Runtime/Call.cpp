// Calls a runtime function or a custom operator, and checks what it returns.

#include "Context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

using namespace onnx_lite::runtime;

void Call::fail(const char *format, ...) const {
  char cause[ONNX_LITE_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  runtime::fail(context, ONNX_LITE_FAILED, "%s: %s", node.name, cause);
}

const Value *Call::findParameter(const char *name) const {
  for (const OnnxLiteAttribute &attribute :
       Span<const OnnxLiteAttribute>{node.attributes, node.num_attributes})
    if (strcmp(attribute.name, name) == 0)
      return &attribute.value;
  return nullptr;
}

int64_t Call::getInt(const char *name, int64_t fallback) const {
  const Value *value = findParameter(name);
  return value ? *getData<int64_t>(*value) : fallback;
}

String Call::getString(const char *name) const {
  const Value *value = findParameter(name);
  return value ? *getData<String>(*value) : nullptr;
}

void Call::forward(int64_t output, const Value &value) {
  outputs[output] = value;
  retain(value.owner);
}

String Call::intern(const char *data, int64_t size) {
  String string = nullptr;
  if (!tryIntern(context, data, size, string))
    runtime::fail(context, ONNX_LITE_OUT_OF_MEMORY,
                  "%s: cannot allocate a string", node.name);
  return string;
}

/// Whether `value` could be given that kind, type and shape.
static bool describe(Value &value, int32_t kind, int32_t type,
                     Span<const int64_t> shape) {
  if (shape.size < 0 || shape.size > ONNX_LITE_MAX_RANK)
    return false;
  Value fresh{kind, type, nullptr, shape.size};
  for (int64_t axis = 0; axis < shape.size; ++axis)
    fresh.shape[axis] = shape[axis];
  value = fresh;
  return true;
}

void *Call::allocateTensor(Value &tensor, int32_t type,
                           Span<const int64_t> shape) {
  if (!describe(tensor, ONNX_LITE_TENSOR, type, shape))
    fail("a rank of %ld is too high", shape.size);
  allocateValue(context, tensor, node.name);
  return tensor.data;
}

void *Call::allocateTemporary(int64_t count, int64_t elementBytes) {
  // Each temporary begins with a value that owns the one before it.
  constexpr int64_t kLinkBytes = alignUp(sizeof(Value));
  bool isPossible = count >= 0 && count <= kMaxBytes / elementBytes;
  Block *block = runtime::allocate(
      context, isPossible ? kLinkBytes + count * elementBytes : -1, node.name);
  block->getValues()->owner = temporaries;
  block->numValues = 1;
  temporaries = block;
  return block->getContents() + kLinkBytes;
}

namespace {
struct CustomCall : OnnxLiteCall {
  Context *context;
};
} // namespace

static void *allocateForCustom(OnnxLiteCall *call, Value *value, int32_t kind,
                               int32_t type, int64_t rank,
                               const int64_t *shape) {
  Value fresh;
  if (!(kind == ONNX_LITE_TENSOR ||
        (kind == ONNX_LITE_SEQUENCE && rank == 1)) ||
      !describe(fresh, kind, type, {shape, rank}) ||
      !tryAllocateValue(*static_cast<CustomCall *>(call)->context, fresh))
    return nullptr;
  if (kind == ONNX_LITE_TENSOR && type == ONNX_LITE_STRING)
    memset(fresh.data, 0, getBytes(fresh));
  *value = fresh;
  return fresh.data;
}

static OnnxLiteStatus setString(OnnxLiteCall *call, String *element,
                                const char *data, int64_t size) {
  return tryIntern(*static_cast<CustomCall *>(call)->context, data, size,
                   *element)
             ? ONNX_LITE_OK
             : ONNX_LITE_OUT_OF_MEMORY;
}

static void callCustom(Call &call, const OnnxLiteBinding &binding) {
  char message[ONNX_LITE_MESSAGE_SIZE] = "the custom operator failed";
  CustomCall custom{{&call.node, call.inputs, call.outputs, binding.user,
                     message, allocateForCustom, setString},
                    &call.context};
  if (OnnxLiteStatus status = binding.function(&custom))
    fail(call.context, status, "%s: %.*s", call.node.name,
         ONNX_LITE_MESSAGE_SIZE - 1, message);
}

/// `values` holds the inputs, and then has room for the outputs.
extern "C" void onnx_lite_call(Context *context, int64_t index, Value *values) {
  const CallSite &site = context->program->calls[index];
  const OnnxLiteNode &node = site.node;
  Call call{*context, node, values, values + node.num_inputs};
  memset(call.outputs, 0, node.num_outputs * sizeof(Value));
  if (site.function)
    site.function(call);
  else
    callCustom(call, context->bindings[site.operatorIndex]);
  release(*context, call.temporaries);
  for (int64_t i = 0; i < node.num_outputs; ++i)
    // Looking at each tensor would make a sequence's appends quadratic.
    if (!site.function || call.outputs[i].kind != ONNX_LITE_SEQUENCE)
      checkValue(*context, ONNX_LITE_FAILED, call.outputs[i], node.outputs[i],
                 node.name, ": a result");
}
