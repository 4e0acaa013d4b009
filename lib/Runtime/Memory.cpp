// Counted blocks of memory for whatever has no place in the arena.
//
// Freed blocks are kept for the next calls, since the system would hand a large
// one back as untouched pages, each of which costs a fault.

#include "Context.h"

#include <string.h>

using namespace onnx_lite::runtime;

/// A free block that so many calls had no use for goes back to the allocator.
static constexpr uint32_t kIdleCalls = 16;
static constexpr int kSmallestBits = 8;

static int getSizeClass(int64_t bytes) {
  if (bytes <= int64_t{1} << kSmallestBits)
    return 0;
  int bits = 63 - __builtin_clzll(bytes - 1);
  return 4 * (bits - kSmallestBits) +
         static_cast<int>((bytes - 1) >> (bits - 2)) - 3;
}

static int64_t getCapacity(int sizeClass) {
  return int64_t{4 + sizeClass % 4} << (sizeClass / 4 + kSmallestBits - 2);
}

static void push(Block *&list, Block *block) {
  block->next = list;
  block->link = &list;
  if (list)
    list->link = &block->next;
  list = block;
}

static void unlink(Block *block) {
  *block->link = block->next;
  if (block->next)
    block->next->link = block->link;
}

static void deallocate(Block *block) {
  block->deallocate(block->user, block, sizeof(Block) + block->capacity);
}

static void recycle(Context &context, Block *block) {
  unlink(block);
  block->lastCall = context.numCalls;
  push(context.free[getSizeClass(block->capacity)], block);
}

static void trim(Context &context, uint32_t idleCalls) {
  for (int sizeClass = 0; sizeClass < kNumSizeClasses; ++sizeClass) {
    for (Block *block = context.free[sizeClass], *next; block; block = next) {
      next = block->next;
      if (context.numCalls - block->lastCall >= idleCalls) {
        unlink(block);
        deallocate(block);
      }
    }
  }
}

static constexpr int64_t kListsBytes =
    alignUp(kNumSizeClasses * sizeof(Block *));

Block *onnx_lite::runtime::tryAllocate(Context &context, int64_t bytes) {
  const OnnxLiteAllocator &allocator = context.options.allocator;
  if (bytes < 0 || bytes > kMaxBytes || !allocator.allocate)
    return nullptr;
  if (!context.free) {
    context.free =
        static_cast<Block **>(allocator.allocate(allocator.user, kListsBytes));
    if (!context.free)
      return nullptr;
    memset(context.free, 0, kListsBytes);
  }

  // A block of up to twice the size will do.
  int sizeClass = getSizeClass(bytes);
  Block *block = nullptr;
  for (int larger = 0; larger <= 4 && !block; ++larger)
    block = context.free[sizeClass + larger];
  int64_t capacity = block ? block->capacity : getCapacity(sizeClass);
  if (block)
    unlink(block);
  else
    block = static_cast<Block *>(
        allocator.allocate(allocator.user, sizeof(Block) + capacity));
  if (!block)
    return nullptr;
  *block = {.references = 1,
            .capacity = capacity,
            .deallocate = allocator.deallocate,
            .user = allocator.user};
  push(context.live, block);
  return block;
}

[[noreturn]] static void failToAllocate(Context &context, int64_t bytes,
                                        const char *node) {
  if (bytes < 0 || bytes > kMaxBytes)
    fail(context, ONNX_LITE_OUT_OF_MEMORY,
         "%s: a tensor is too large for any memory", node);
  fail(context, ONNX_LITE_OUT_OF_MEMORY, "%s: cannot allocate %ld bytes%s",
       node, bytes,
       context.options.allocator.allocate ? "" : " without an allocator");
}

Block *onnx_lite::runtime::allocate(Context &context, int64_t bytes,
                                    const char *node) {
  Block *block = tryAllocate(context, bytes);
  if (!block)
    failToAllocate(context, bytes, node);
  return block;
}

void onnx_lite::runtime::release(Context &context, void *owner) {
  auto *block = static_cast<Block *>(owner);
  if (!block || --block->references != 0)
    return;
  for (Value &value : Span<Value>{block->getValues(), block->numValues})
    release(context, value.owner);
  recycle(context, block);
}

void onnx_lite::runtime::finishCall(Context &context) {
  if (!context.free)
    return;
  context.strings = {};
  while (context.returned)
    recycle(context, context.returned);
  while (Block *block = context.live) {
    if (context.status != ONNX_LITE_OK) {
      recycle(context, block);
      continue;
    }
    unlink(block);
    push(context.returned, block);
  }
  if (++context.numCalls % (kIdleCalls / 4) == 0)
    trim(context, kIdleCalls);
}

void onnx_lite::runtime::freeAllBlocks(Context &context) {
  if (!context.free)
    return;
  finishCall(context);
  trim(context, 0);
  const OnnxLiteAllocator &allocator = context.options.allocator;
  allocator.deallocate(allocator.user, context.free, kListsBytes);
}

int64_t onnx_lite::runtime::countBytes(const Value &value) {
  if (value.rank < 0 || value.rank > ONNX_LITE_MAX_RANK)
    return -1;
  int64_t bytes = value.kind == ONNX_LITE_SEQUENCE
                      ? int64_t{sizeof(Value)}
                      : onnx_lite_type_size(value.type);
  // The other sizes of an empty tensor still make strides.
  bool isEmpty = false;
  for (int64_t size : getShape(value)) {
    isEmpty |= size == 0;
    if (size < 0 || __builtin_mul_overflow(bytes, size ? size : 1, &bytes) ||
        bytes > kMaxBytes)
      return -1;
  }
  return isEmpty ? 0 : bytes;
}

bool onnx_lite::runtime::tryAllocateValue(Context &context, Value &value) {
  int64_t bytes = countBytes(value);
  Block *block = tryAllocate(context, bytes);
  if (!block)
    return false;
  value.owner = block;
  value.data = block->getContents();
  value.capacity = 0;
  if (value.kind == ONNX_LITE_SEQUENCE) {
    memset(value.data, 0, bytes);
    block->numValues = value.shape[0];
  }
  return true;
}

void onnx_lite::runtime::allocateValue(Context &context, Value &value,
                                       const char *node) {
  if (!tryAllocateValue(context, value))
    failToAllocate(context, countBytes(value), node);
}

Buffer onnx_lite::runtime::onnx_lite_allocate(Context *context, int64_t bytes,
                                              const char *node) {
  Block *block = allocate(*context, bytes, node);
  return {block, block->getContents()};
}

extern "C" void onnx_lite_retain(void *owner) { retain(owner); }

extern "C" void onnx_lite_pin(Block *block) {
  block->references = INT64_MAX / 2;
}

extern "C" void onnx_lite_drop(Context *context, void *owner) {
  release(*context, owner);
}

/// A block that holds `value`, and takes over its reference.
extern "C" Block *onnx_lite_box(Context *context, const Value *value) {
  Block *block = allocate(*context, sizeof(Value), "a boxed value");
  *block->getValues() = *value;
  block->numValues = 1;
  return block;
}

extern "C" void onnx_lite_take(Context * /*context*/, const Value *tensor) {
  unlink(static_cast<Block *>(tensor->owner));
}

extern "C" void onnx_lite_recycle(Context *context, void *data) {
  Block *block = static_cast<Block *>(data) - 1;
  if (!context->free)
    return deallocate(block);
  push(context->live, block);
  recycle(*context, block);
}

extern "C" void onnx_lite_release(void *data) {
  deallocate(static_cast<Block *>(data) - 1);
}
