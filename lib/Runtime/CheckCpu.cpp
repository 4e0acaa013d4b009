// Finds the instruction sets that a model needs and this CPU lacks.

#include "Context.h"
#include "onnx-lite/Runtime/CpuFeatures.h"

#include <stdio.h>
#include <string.h>

using namespace onnx_lite::runtime;

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

static constexpr const auto &kFeatures = kX86Features;

namespace {
struct Capabilities {
  Capabilities() {
    unsigned unused = 0;
    __get_cpuid(1, &unused, &unused, &words[Leaf1Ecx], &unused);
    __get_cpuid_count(7, 0, &unused, &words[Leaf7Ebx], &words[Leaf7Ecx],
                      &words[Leaf7Edx]);
    __get_cpuid_count(7, 1, &words[Leaf7Sub1Eax], &unused, &unused, &unused);
    __get_cpuid(0x80000001, &unused, &unused, &words[ExtendedEcx], &unused);
    if (words[Leaf1Ecx] & bit_OSXSAVE)
      asm("xgetbv" : "=a"(savedState), "=d"(unused) : "c"(0));
  }

  /// The system must also save the wider registers.
  bool has(const CpuFeature &feature) const {
    constexpr unsigned kAvxState = 0x06, kAvx512State = 0xe6;
    unsigned needed = strncmp(feature.name, "avx512", 6) == 0 ? kAvx512State
                      : strncmp(feature.name, "avx", 3) == 0  ? kAvxState
                                                              : 0;
    return (words[feature.word] >> feature.bit & 1) &&
           (savedState & needed) == needed;
  }

  unsigned words[ExtendedEcx + 1] = {}, savedState = 0;
};
} // namespace
#else
#include <sys/auxv.h>

static constexpr const auto &kFeatures = kAArch64Features;

namespace {
struct Capabilities {
  bool has(const CpuFeature &feature) const {
    return getauxval(feature.word == HwCap ? AT_HWCAP : AT_HWCAP2) >>
               feature.bit &
           1;
  }
};
} // namespace
#endif

static bool isListed(const char *list, const char *name) {
  size_t length = strlen(name);
  for (const char *at = list; (at = strstr(at, name)); at += length)
    if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
      return true;
  return false;
}

bool onnx_lite::runtime::checkCpu(const char *features, char *message) {
  Capabilities cpu;
  int length = 0;
  for (const CpuFeature &feature : kFeatures)
    if (isListed(features, feature.name) && !cpu.has(feature))
      length += snprintf(
          message + length, ONNX_LITE_MESSAGE_SIZE - length, "%s %s",
          length ? "" : "the model needs instructions that this CPU lacks:",
          feature.name);
#ifdef __x86_64__
  // Headers before Linux 5.16 lack ARCH_REQ_XCOMP_PERM.
  constexpr int kRequestPermission = 0x1023, kMatrixState = 18;
  if (length == 0 && isListed(features, kMatrixFeature) &&
      syscall(SYS_arch_prctl, kRequestPermission, kMatrixState) != 0)
    length = snprintf(message, ONNX_LITE_MESSAGE_SIZE,
                      "the system denies this process AMX, which needs Linux "
                      "5.16 and large signal stacks; compile with --mattr=-%s",
                      kMatrixFeature);
#endif
  return length == 0;
}
