add_onnx_lite_library(OnnxLiteMemory
  BufferizeEntry.cpp
  DispatchTasks.cpp
  Ownership.cpp
  PlanMemory.cpp
  LINK OnnxLiteDialect)
