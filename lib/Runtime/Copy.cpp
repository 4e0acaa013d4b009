// What a shared library calls for `memcpy`.
//
// Its references carry no symbol versions, so glibc would give it the oldest
// `memcpy`, which uses SSE2 on every CPU. `memmove` has one version.

#include <string.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's `--wrap` names it.
extern "C" void *__wrap_memcpy(void *to, const void *from, size_t bytes) {
  return memmove(to, from, bytes);
}
