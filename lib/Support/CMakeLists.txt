add_onnx_lite_library(OnnxLiteSupport
  IndexAlgebra.cpp
  IndexExpr.cpp)
