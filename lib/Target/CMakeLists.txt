add_onnx_lite_library(OnnxLiteCpu Cpu.cpp)
