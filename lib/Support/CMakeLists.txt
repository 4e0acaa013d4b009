add_onnx_lite_library(OnnxLiteSupport
  Files.cpp
  Generics.cpp
  IndexAlgebra.cpp
  IndexExpr.cpp)
