// The runtime functions on sequences.
//
// Sequences never change, but several can be prefixes of one block's values.

#include "Context.h"

#include <string.h>

using namespace onnx_lite::runtime;

/// Makes the result a sequence of `count` zeroed values, with room for `room`.
static Value *allocateSequence(Call &call, int64_t count, int64_t room = 0) {
  Value &sequence = call.outputs[0];
  sequence = {ONNX_LITE_SEQUENCE,
              call.node.outputs[0].type,
              nullptr,
              1,
              {max(count, room)}};
  allocateValue(call.context, sequence, call.node.name);
  static_cast<Block *>(sequence.owner)->numValues = sequence.shape[0] = count;
  return static_cast<Value *>(sequence.data);
}

static void share(Value *to, const Value *from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    to[i] = from[i];
    retain(from[i].owner);
  }
}

/// The position that is input `index`, or else the last of `count`.
static int64_t readPosition(Call &call, int64_t index, int64_t count) {
  int64_t length = call.input(0).shape[0];
  int64_t given = index < call.numInputs()
                      ? *getData<int64_t>(call.input(index))
                      : count - 1;
  int64_t position = given < 0 ? given + length : given;
  if (position < 0 || position >= count)
    call.fail("position %ld is out of range for a sequence of length %ld",
              given, length);
  return position;
}

ONNX_LITE_FUNCTION(sequence_construct) {
  share(allocateSequence(call, call.numInputs()), call.inputs,
        call.numInputs());
}

ONNX_LITE_FUNCTION(sequence_insert) {
  Span<const Value> items = getItems(call.input(0));
  int64_t position = readPosition(call, 2, items.size + 1);
  auto *block = static_cast<Block *>(call.input(0).owner);
  if (position == block->numValues && position == items.size &&
      block->capacity >= (position + 1) * int64_t{sizeof(Value)}) {
    share(block->getValues() + block->numValues++, &call.input(1), 1);
    call.forward(0, call.input(0));
    ++call.outputs[0].shape[0];
    return;
  }
  Value *result = allocateSequence(call, items.size + 1, 2 * items.size);
  share(result, items.data, position);
  share(result + position, &call.input(1), 1);
  share(result + position + 1, items.data + position, items.size - position);
}

ONNX_LITE_FUNCTION(sequence_erase) {
  Span<const Value> items = getItems(call.input(0));
  int64_t position = readPosition(call, 1, items.size);
  if (position + 1 == items.size) {
    call.forward(0, call.input(0));
    --call.outputs[0].shape[0];
    return;
  }
  Value *result = allocateSequence(call, items.size - 1);
  share(result, items.data, position);
  share(result + position, items.data + position + 1,
        items.size - position - 1);
}

ONNX_LITE_FUNCTION(sequence_at) {
  Span<const Value> items = getItems(call.input(0));
  call.forward(0, items[readPosition(call, 1, items.size)]);
}

ONNX_LITE_FUNCTION(sequence_length) {
  call.setScalar(0, ONNX_LITE_INT64, call.input(0).shape[0]);
}

static int64_t readAxis(Call &call, int64_t rank) {
  int64_t axis = call.getInt("axis");
  if (axis < -rank || axis >= rank)
    call.fail("axis %ld is out of range for rank %ld", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

/// Copies `rows` rows of `bytes` between tensors with those distances.
static void copyRows(char *to, int64_t toStride, const char *from,
                     int64_t fromStride, int64_t rows, int64_t bytes) {
  for (int64_t row = 0; row < rows && bytes != 0; ++row)
    memcpy(to + row * toStride, from + row * fromStride, bytes);
}

ONNX_LITE_FUNCTION(sequence_concat) {
  Span<const Value> items = getItems(call.input(0));
  if (items.size == 0) {
    if (call.numInputs() < 2)
      call.fail("the sequence is empty");
    return call.forward(0, call.input(1));
  }
  const Value &first = items[0];
  bool stacks = call.getInt("new_axis") != 0;
  int64_t axis = readAxis(call, first.rank + stacks), total = 0;
  for (const Value &item : items) {
    bool agrees = item.rank == first.rank;
    for (int64_t i = 0; agrees && i < first.rank; ++i)
      agrees = item.shape[i] == first.shape[i] || (i == axis && !stacks);
    if (!agrees)
      call.fail("the tensors' shapes differ");
    total += stacks ? 1 : item.shape[axis];
  }
  int64_t shape[ONNX_LITE_MAX_RANK + 1];
  for (int64_t i = 0; i < first.rank; ++i)
    shape[i + (stacks && i >= axis)] = first.shape[i];
  shape[axis] = total;
  char *data = call.allocate<char>(
      0, first.type, Span<const int64_t>{shape, first.rank + stacks});
  auto getRowBytes = [&](const Value &tensor) {
    return getSize(tensor, axis, tensor.rank) * onnx_lite_type_size(first.type);
  };
  for (const Value &item : items) {
    int64_t bytes = getRowBytes(item);
    copyRows(data, getRowBytes(call.outputs[0]), getData<char>(item), bytes,
             getSize(first, 0, axis), bytes);
    data += bytes;
  }
}

ONNX_LITE_FUNCTION(sequence_split) {
  const Value &x = call.input(0);
  int64_t axis = readAxis(call, x.rank), size = x.shape[axis];
  bool isGiven = call.numInputs() > 1, isList = isGiven && call.input(1).rank;
  const int64_t one = 1;
  const int64_t *lengths = isGiven ? getData<int64_t>(call.input(1)) : &one;
  if (!isList && *lengths <= 0)
    call.fail("the split is %ld, but must be positive", *lengths);
  int64_t count = isList ? getSize(call.input(1))
                         : size / *lengths + (size % *lengths != 0);
  int64_t inner = getSize(x, axis + 1, x.rank) * onnx_lite_type_size(x.type);

  Value *items = allocateSequence(call, count);
  int64_t start = 0;
  for (int64_t i = 0; i < count; ++i) {
    int64_t length = isList ? lengths[i] : min(*lengths, size - start);
    if (length < 0 || length > size - start)
      call.fail("the splits do not add up to %ld", size);
    Value part = x;
    part.shape[axis] = length;
    if (!isGiven && !call.getInt("keepdims", 1))
      memmove(part.shape + axis, part.shape + axis + 1,
              (--part.rank - axis) * sizeof *part.shape);
    copyRows(static_cast<char *>(
                 call.allocateTensor(items[i], x.type, getShape(part))),
             length * inner, getData<char>(x) + start * inner, size * inner,
             getSize(x, 0, axis), length * inner);
    start += length;
  }
  if (start != size)
    call.fail("the splits do not add up to %ld", size);
}
