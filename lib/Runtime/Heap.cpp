// The allocator of a context that is given none.

#include "Context.h"

#include <stdlib.h>
#include <sys/mman.h>

static constexpr size_t kHugePageBytes = size_t{2} << 20;

static void *allocateFromHeap(void * /*user*/, size_t bytes) {
  if (bytes < kHugePageBytes)
    return aligned_alloc(ONNX_LITE_ALIGNMENT, bytes);
  // Tiles step through many pages, and huge ones also fill the L2 cache evenly.
  void *memory = nullptr;
  if (posix_memalign(&memory, kHugePageBytes, bytes) != 0)
    return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

static void freeToHeap(void * /*user*/, void *memory, size_t /*bytes*/) {
  free(memory);
}

extern "C" const OnnxLiteAllocator onnx_lite_heap{allocateFromHeap, freeToHeap};
