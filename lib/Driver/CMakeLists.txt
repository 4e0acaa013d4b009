add_onnx_lite_library(OnnxLiteDriver
  AttachCpu.cpp
  Registration.cpp
  LINK OnnxLiteCpu)
