add_onnx_lite_library(OnnxLiteDriver
  AttachCpu.cpp
  Compile.cpp
  Evaluator.cpp
  FoldWeights.cpp
  KernelGraph.cpp
  Pipelines.cpp
  Registration.cpp
  LINK OnnxLiteCodegen OnnxLiteImport OnnxLiteMemory OnnxLiteTarget
    OnnxLiteToLLVM OnnxLiteTransforms)
