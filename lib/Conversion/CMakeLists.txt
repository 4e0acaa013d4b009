add_onnx_lite_library(OnnxLiteConversion
  ExpandMath.cpp
  ToLinalg/ConvertToLinalg.cpp
  ToLinalg/Elementwise.cpp
  ToLinalg/Movement.cpp
  ToLinalg/Patterns.cpp
  ToLinalg/Reductions.cpp
  ToLinalg/Scalars.cpp
  LINK OnnxLiteCpu OnnxLiteDialect)

add_subdirectory(ToLLVM)
