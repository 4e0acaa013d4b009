add_onnx_lite_library(OnnxLiteCommandLine CommandLine.cpp LINK OnnxLiteDriver)
target_include_directories(OnnxLiteCommandLine PUBLIC .)
set_source_files_properties(CommandLine.cpp PROPERTIES
  COMPILE_DEFINITIONS ONNX_LITE_VERSION="${PROJECT_VERSION}")

add_onnx_lite_tool(onnx-lite-opt onnx-lite-opt.cpp LINK OnnxLiteDriver)
add_onnx_lite_tool(onnx-lite-translate onnx-lite-translate.cpp
  LINK OnnxLiteCommandLine)
add_onnx_lite_tool(onnx-lite-run
  onnx-lite-run.cpp run/Arrays.cpp run/Profile.cpp run/Summary.cpp
  LINK OnnxLiteCommandLine)

set(tools onnx-lite-opt onnx-lite-run onnx-lite-translate)
set_target_properties(${tools} PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
if(NOT SKBUILD)
  install(TARGETS ${tools} DESTINATION bin)
  install(FILES ../utils/cmake/OnnxLiteConfig.cmake DESTINATION lib/cmake/OnnxLite)
  install(FILES ../include/onnx-lite/Runtime/Interface.h
    DESTINATION include/onnx-lite/Runtime)
endif()
