add_onnx_lite_library(OnnxLiteTransforms
  PropagateTransposes.cpp
  Requantize.cpp
  Simplify.cpp
  LINK OnnxLiteDialect)
