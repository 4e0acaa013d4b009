add_onnx_lite_library(OnnxLiteDriver
  AttachCpu.cpp
  Compile.cpp
  EvaluateConstant.cpp
  Evaluator.cpp
  FoldWeights.cpp
  KernelGraph.cpp
  Pipelines.cpp
  Registration.cpp
  LINK OnnxLiteCodegen OnnxLiteConversion OnnxLiteImport OnnxLiteTarget
    OnnxLiteTransforms)
