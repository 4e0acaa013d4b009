// Interns a call's strings, so that kernels can compare and move them as words.

#include "Context.h"

#include <string.h>

using namespace onnx_lite::runtime;

static constexpr int64_t kFewestSlots = 64, kChunkBytes = 8192;

/// FNV-1a.
static uint64_t hash(const char *data, int64_t size) {
  uint64_t state = 0xcbf29ce484222325U;
  for (char byte : Span<const char>{data, size})
    state = (state ^ static_cast<uint8_t>(byte)) * 0x100000001b3U;
  return state ^ (state >> 32);
}

static String &findSlot(const StringTable &table, const char *data,
                        int64_t size) {
  for (uint64_t index = hash(data, size);; ++index) {
    String &slot = table.slots[index & (table.capacity - 1)];
    if (!slot || (slot->size == size && memcmp(slot->data, data, size) == 0))
      return slot;
  }
}

static bool grow(Context &context) {
  StringTable &table = context.strings;
  Span<String> old{table.slots, table.capacity};
  int64_t capacity = old.size ? 2 * old.size : kFewestSlots;
  Block *block = tryAllocate(context, capacity * sizeof(String));
  if (!block)
    return false;
  table.slots = static_cast<String *>(
      memset(block->getContents(), 0, capacity * sizeof(String)));
  table.capacity = capacity;
  for (String string : old)
    if (string)
      findSlot(table, string->data, string->size) = string;
  if (old.data)
    release(context, reinterpret_cast<Block *>(old.data) - 1);
  return true;
}

bool onnx_lite::runtime::tryIntern(Context &context, const char *data,
                                   int64_t size, String &result) {
  StringTable &table = context.strings;
  result = nullptr;
  if (size == 0)
    return true;
  if (size < 0 || size > kMaxBytes ||
      (2 * table.size >= table.capacity && !grow(context)))
    return false;
  String &slot = findSlot(table, data, size);
  if (!slot) {
    // The header, the bytes and a terminator, up to the next header's
    // alignment.
    int64_t bytes = int64_t{sizeof(OnnxLiteString)} + (size + 8) / 8 * 8;
    if (table.end - table.next < bytes) {
      Block *block = tryAllocate(context, max(bytes, kChunkBytes));
      if (!block)
        return false;
      table.next = block->getContents();
      table.end = table.next + block->capacity;
    }
    auto *string = reinterpret_cast<OnnxLiteString *>(table.next);
    char *text = static_cast<char *>(memcpy(string + 1, data, size));
    text[size] = 0;
    *string = {text, size};
    table.next += bytes;
    ++table.size;
    slot = string;
  }
  result = slot;
  return true;
}
