add_onnx_lite_library(OnnxLiteSupport
  Files.cpp
  IndexAlgebra.cpp
  IndexExpr.cpp)
