// The instruction sets that a model checks for, and where a CPU reports them.

#ifndef ONNX_LITE_RUNTIME_CPUFEATURES_H
#define ONNX_LITE_RUNTIME_CPUFEATURES_H

#include <stdint.h>

namespace onnx_lite::runtime {

/// The words of CPUID's leaves on x86, and of the auxiliary vector on AArch64.
enum FeatureWord : uint8_t {
  Leaf1Ecx,
  Leaf7Ebx,
  Leaf7Ecx,
  Leaf7Edx,
  Leaf7Sub1Eax,
  ExtendedEcx,
  HwCap = 0,
  HwCap2,
};

struct CpuFeature {
  /// As LLVM spells it.
  char name[16];
  FeatureWord word;
  uint8_t bit;
};

/// Its registers need the system's permission.
constexpr char kMatrixFeature[] = "amx-int8";

/// Those that we use, or that LLVM may use without being asked to.
constexpr CpuFeature kX86Features[] = {
    {"sse3", Leaf1Ecx, 0},           {"ssse3", Leaf1Ecx, 9},
    {"fma", Leaf1Ecx, 12},           {"sse4.1", Leaf1Ecx, 19},
    {"sse4.2", Leaf1Ecx, 20},        {"movbe", Leaf1Ecx, 22},
    {"popcnt", Leaf1Ecx, 23},        {"avx", Leaf1Ecx, 28},
    {"f16c", Leaf1Ecx, 29},          {"bmi", Leaf7Ebx, 3},
    {"avx2", Leaf7Ebx, 5},           {"bmi2", Leaf7Ebx, 8},
    {"avx512f", Leaf7Ebx, 16},       {"avx512dq", Leaf7Ebx, 17},
    {"avx512ifma", Leaf7Ebx, 21},    {"avx512cd", Leaf7Ebx, 28},
    {"avx512bw", Leaf7Ebx, 30},      {"avx512vl", Leaf7Ebx, 31},
    {"avx512vbmi", Leaf7Ecx, 1},     {"avx512vbmi2", Leaf7Ecx, 6},
    {"gfni", Leaf7Ecx, 8},           {"avx512vnni", Leaf7Ecx, 11},
    {"avx512bitalg", Leaf7Ecx, 12},  {"avx512vpopcntdq", Leaf7Ecx, 14},
    {"avx512fp16", Leaf7Edx, 23},    {"avxvnni", Leaf7Sub1Eax, 4},
    {"avx512bf16", Leaf7Sub1Eax, 5}, {"lzcnt", ExtendedEcx, 5},
    {"sse4a", ExtendedEcx, 6},       {"xop", ExtendedEcx, 11},
    {"fma4", ExtendedEcx, 16},       {"tbm", ExtendedEcx, 21},
    {"avxifma", Leaf7Sub1Eax, 23},   {"amx-int8", Leaf7Edx, 25},
};

constexpr CpuFeature kAArch64Features[] = {
    {"fullfp16", HwCap, 10},  {"rdm", HwCap, 12},     {"fp16fml", HwCap, 23},
    {"sha3", HwCap, 17},      {"dotprod", HwCap, 20}, {"sve", HwCap, 22},
    {"sve2", HwCap2, 1},      {"i8mm", HwCap2, 13},   {"bf16", HwCap2, 14},
    {"complxnum", HwCap, 14}, {"fptoint", HwCap2, 8},
};

/// The newer ones that it may use too. No model checks for them, so the
/// compiler turns them off.
constexpr const char *kUnusedFeatures[] = {
    "avx10.2",   "avxneconvert", "avxvnniint16", "avxvnniint8", "ccmp",
    "cf",        "egpr",         "ndd",          "nf",          "ppx",
    "push2pop2", "zu",           "cmpbr",        "cpa",         "cssc",
    "faminmax",  "fprcvt",       "mops",         "sme",         "sve-b16b16",
    "sve2p1",
};

} // namespace onnx_lite::runtime

#endif // ONNX_LITE_RUNTIME_CPUFEATURES_H
