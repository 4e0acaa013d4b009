add_onnx_lite_library(OnnxLiteToLLVM
  ConvertToLLVM.cpp
  DescriptorBuilder.cpp
  LowerEntry.cpp
  LowerKernel.cpp
  LINK OnnxLiteConversion OnnxLiteDialect)
