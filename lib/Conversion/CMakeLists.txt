add_onnx_lite_library(OnnxLiteConversion
  ExpandMath.cpp
  ToLLVM/ConvertToLLVM.cpp
  ToLLVM/DescriptorBuilder.cpp
  ToLLVM/LowerEntry.cpp
  ToLLVM/LowerKernel.cpp
  ToLinalg/ConvertToLinalg.cpp
  ToLinalg/Elementwise.cpp
  ToLinalg/Movement.cpp
  ToLinalg/Patterns.cpp
  ToLinalg/Reductions.cpp
  ToLinalg/Scalars.cpp
  LINK OnnxLiteDialect OnnxLiteSupport)
