// The files that the compiler carries. This is C, since C++23 has no #embed.

#include "Embedded.h"

static const unsigned char interface[] = {
#embed "onnx-lite/Runtime/Interface.h"
};
// The linker reads an archive's objects in place.
alignas(max_align_t) static const unsigned char x86[] = {
#embed "libOnnxLiteRuntime-x86_64.a"
};
alignas(max_align_t) static const unsigned char aarch64[] = {
#embed "libOnnxLiteRuntime-aarch64.a"
};

const struct OnnxLiteFile onnxLiteInterface = {interface, sizeof interface},
                          onnxLiteX86Runtime = {x86, sizeof x86},
                          onnxLiteAArch64Runtime = {aarch64, sizeof aarch64};
