add_onnx_lite_library(OnnxLiteTransforms
  PropagateTransposes.cpp
  Simplify.cpp
  LINK OnnxLiteDialect)
