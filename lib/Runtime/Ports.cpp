// Checks a call's inputs, and hands its outputs to the caller.

#include "Context.h"

#include <string.h>

using namespace onnx_lite::runtime;

static void checkTensor(Context &context, OnnxLiteStatus status,
                        const Value &tensor, const OnnxLitePort &port,
                        const char *role, const char *name) {
  if (tensor.kind != ONNX_LITE_TENSOR)
    fail(context, status, "%s%s must %s", role, name,
         port.kind == ONNX_LITE_TENSOR ? "be a tensor" : "hold only tensors");
  if (tensor.type != port.type)
    fail(context, status, "%s%s has the element type %s, but must have %s",
         role, name, onnx_lite_type_name(tensor.type),
         onnx_lite_type_name(port.type));
  if (port.rank >= 0 && tensor.rank != port.rank)
    fail(context, status, "%s%s has rank %ld, but must have rank %ld", role,
         name, tensor.rank, port.rank);
  for (int64_t axis = 0; axis < port.rank; ++axis)
    if (port.shape[axis] >= 0 && tensor.shape[axis] != port.shape[axis])
      fail(context, status,
           "%s%s has the size %ld on axis %ld, but must have %ld", role, name,
           tensor.shape[axis], axis, port.shape[axis]);
  int64_t bytes = countBytes(tensor);
  if (bytes < 0)
    fail(context, status, "%s%s has an impossible shape", role, name);
  auto address = reinterpret_cast<uintptr_t>(tensor.data);
  if (bytes != 0 &&
      (!address || (address & (onnx_lite_type_size(tensor.type) - 1))))
    fail(context, status, "%s%s has null or misaligned data", role, name);
}

void onnx_lite::runtime::checkValue(Context &context, OnnxLiteStatus status,
                                    const Value &value,
                                    const OnnxLitePort &port, const char *role,
                                    const char *name) {
  if (value.kind == ONNX_LITE_NONE) {
    if (!port.is_optional)
      fail(context, status, "%s%s is missing", role, name);
    return;
  }
  if (port.kind == ONNX_LITE_TENSOR)
    return checkTensor(context, status, value, port, role, name);
  if (value.kind != ONNX_LITE_SEQUENCE || value.rank != 1 ||
      countBytes(value) < 0 || (value.shape[0] != 0 && !value.data))
    fail(context, status, "%s%s must be a sequence", role, name);
  for (const Value &item : getItems(value))
    checkTensor(context, status, item, port, role, name);
}

/// Dimensions of one name have one pointer to it.
static void checkNamedSizes(Context &context, int64_t index) {
  const OnnxLitePort *ports = context.program->model.inputs;
  const OnnxLitePort &port = ports[index];
  auto hasNames = [&](int64_t input) {
    return ports[input].kind == ONNX_LITE_TENSOR && !ports[input].is_optional;
  };
  auto checkAxis = [&](int64_t axis) {
    int64_t size = context.values[index].shape[axis];
    for (int64_t other = 0; other <= index; ++other)
      for (int64_t i = 0; hasNames(other) && i < ports[other].rank; ++i) {
        if (ports[other].dim_names[i] != port.dim_names[axis])
          continue;
        if (int64_t first = context.values[other].shape[i]; first != size)
          fail(context, ONNX_LITE_INVALID_ARGUMENT,
               "dimension %s is %ld in input %s, but %ld in input %s",
               port.dim_names[axis], first, ports[other].name, size, port.name);
        return;
      }
  };
  for (int64_t axis = 0; hasNames(index) && axis < port.rank; ++axis)
    if (port.shape[axis] < 0 && *port.dim_names[axis])
      checkAxis(axis);
}

/// Makes `value` one that the model can count references to and compare.
static void adopt(Context &context, Value &value, const char *name) {
  value.owner = nullptr;
  if (value.kind == ONNX_LITE_NONE ||
      (value.kind == ONNX_LITE_TENSOR && value.type != ONNX_LITE_STRING))
    return;
  const void *given = value.data;
  allocateValue(context, value, name);
  for (int64_t i = 0, size = getSize(value); i < size; ++i) {
    if (value.kind == ONNX_LITE_SEQUENCE) {
      Value &item = static_cast<Value *>(value.data)[i];
      item = static_cast<const Value *>(given)[i];
      adopt(context, item, name);
      continue;
    }
    String string = static_cast<const String *>(given)[i];
    if (getSize(string) < 0)
      fail(context, ONNX_LITE_INVALID_ARGUMENT,
           "input %s has a string of negative size", name);
    if (!tryIntern(context, getData(string), getSize(string),
                   static_cast<String *>(value.data)[i]))
      fail(context, ONNX_LITE_OUT_OF_MEMORY,
           "input %s: cannot allocate a string", name);
  }
  // The copy lasts for the whole call, as the caller's memory does.
  onnx_lite_pin(static_cast<Block *>(value.owner));
}

void onnx_lite::runtime::readInputs(Context &context, const Value *inputs) {
  const Program &program = *context.program;
  for (int64_t i = 0; i < program.model.num_inputs; ++i) {
    const OnnxLitePort &port = program.model.inputs[i];
    Value &value = context.values[i] = inputs[i];
    if (value.kind == ONNX_LITE_NONE && port.has_default) {
      value = {ONNX_LITE_TENSOR, port.type,
               const_cast<char *>(context.weights) + program.defaults[i],
               port.rank};
      memcpy(value.shape, port.shape, port.rank * sizeof *port.shape);
    }
    checkValue(context, ONNX_LITE_INVALID_ARGUMENT, value, port, "input ",
               port.name);
    checkNamedSizes(context, i);
    if (value.kind == ONNX_LITE_SEQUENCE)
      value.type = port.type;
    adopt(context, value, port.name);
  }
}

/// How many of the tensors in `values` share bytes with `output`'s buffer.
static int64_t countOverlaps(const Value &output, Span<const Value> values) {
  const char *begin = static_cast<const char *>(output.data);
  int64_t count = 0;
  for (const Value &value : values) {
    const char *data = getData<char>(value);
    if (value.kind == ONNX_LITE_SEQUENCE)
      count += countOverlaps(output, getItems(value));
    else if (value.kind == ONNX_LITE_TENSOR)
      count += data < begin + output.capacity && begin < data + getBytes(value);
  }
  return count;
}

static int64_t countInputsUnder(Context &context, const Value &output) {
  return countOverlaps(output,
                       {context.values, context.program->model.num_inputs});
}

static bool hasBuffer(Context &context, int64_t index) {
  const OnnxLitePort &port = context.program->model.outputs[index];
  return context.outputs[index].capacity > 0 && port.kind == ONNX_LITE_TENSOR &&
         port.type != ONNX_LITE_STRING;
}

static bool fits(Context &context, int64_t index, int64_t bytes) {
  const Value &output = context.outputs[index];
  int32_t type = context.program->model.outputs[index].type;
  auto address = reinterpret_cast<uintptr_t>(output.data);
  return hasBuffer(context, index) && bytes >= 0 && bytes <= output.capacity &&
         address && !(address & (onnx_lite_type_size(type) - 1));
}

extern "C" Buffer onnx_lite_allocate_output(Context *context, int64_t bytes,
                                            const char *node, int64_t index) {
  const Value &output = context->outputs[index];
  if (fits(*context, index, bytes) && countInputsUnder(*context, output) == 0)
    return {nullptr, output.data};
  return onnx_lite_allocate(context, bytes, node);
}

/// The `unique` op. `index` is that of its output, or -1.
extern "C" Buffer onnx_lite_unique(Context *context, int64_t bytes,
                                   const char *node, int64_t index,
                                   Block *owner, void *data) {
  if (owner ? owner->references == 1
            : index >= 0 && fits(*context, index, bytes) &&
                  context->outputs[index].data == data &&
                  countInputsUnder(*context, context->outputs[index]) == 1)
    return {owner, data};
  Buffer copy = index >= 0
                    ? onnx_lite_allocate_output(context, bytes, node, index)
                    : onnx_lite_allocate(context, bytes, node);
  if (bytes != 0)
    memcpy(copy.data, data, bytes);
  release(*context, owner);
  return copy;
}

/// Gives `value` memory of the context's that no other output has.
static void makeExclusive(Context &context, Value &value, const char *name) {
  auto *owner = static_cast<Block *>(value.owner);
  value.capacity = 0;
  if (value.kind == ONNX_LITE_NONE)
    return;
  if (!owner || owner->isOutput || value.kind == ONNX_LITE_SEQUENCE) {
    const void *source = value.data;
    allocateValue(context, value, name);
    if (int64_t bytes = countBytes(value))
      memcpy(value.data, source, bytes);
  }
  static_cast<Block *>(value.owner)->isOutput = true;
  if (value.kind == ONNX_LITE_SEQUENCE)
    for (Value &item :
         Span<Value>{static_cast<Value *>(value.data), value.shape[0]})
      makeExclusive(context, item, name);
}

void onnx_lite::runtime::writeOutputs(Context &context) {
  const OnnxLiteModel &model = context.program->model;
  Value *results = context.values + model.num_inputs;
  // A result may be an input that another result's buffer is about to cover.
  bool coversInputs = false;
  for (int64_t i = 0; i < model.num_outputs; ++i)
    coversInputs |= hasBuffer(context, i) &&
                    context.outputs[i].data != results[i].data &&
                    countInputsUnder(context, context.outputs[i]) != 0;
  for (int64_t i = 0; i < model.num_outputs; ++i) {
    const char *name = model.outputs[i].name;
    bool isCopied = hasBuffer(context, i) && results[i].kind != ONNX_LITE_NONE;
    if (isCopied && !fits(context, i, getBytes(results[i])))
      fail(context, ONNX_LITE_INVALID_ARGUMENT,
           "output %s needs an aligned buffer of %ld bytes, but has %ld", name,
           getBytes(results[i]), context.outputs[i].capacity);
    if (!isCopied ||
        (coversInputs && context.outputs[i].data != results[i].data))
      makeExclusive(context, results[i], name);
  }

  for (int64_t i = 0; i < model.num_outputs; ++i) {
    Value &result = results[i], &output = context.outputs[i];
    if (hasBuffer(context, i)) {
      if (result.kind != ONNX_LITE_NONE && result.data != output.data &&
          getBytes(result) != 0)
        memcpy(output.data, result.data, getBytes(result));
      result.data = output.data;
      result.capacity = output.capacity;
      result.owner = nullptr;
    }
    output = result;
  }
}
