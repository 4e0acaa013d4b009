// The files that the compiler carries.

#ifndef ONNX_LITE_LIB_TARGET_EMBEDDED_H
#define ONNX_LITE_LIB_TARGET_EMBEDDED_H

#include <stddef.h>

struct OnnxLiteFile {
  const void *data;
  size_t size;
};

#ifdef __cplusplus
extern "C" {
#endif

extern const struct OnnxLiteFile onnxLiteInterface, onnxLiteX86Runtime,
    onnxLiteAArch64Runtime;

#ifdef __cplusplus
}
#endif

#endif // ONNX_LITE_LIB_TARGET_EMBEDDED_H
