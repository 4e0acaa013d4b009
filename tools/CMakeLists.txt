add_onnx_lite_tool(onnx-lite-opt onnx-lite-opt.cpp LINK OnnxLiteDriver)
