# The runtime is compiled for each target architecture, which one Clang can do
# and one GCC cannot. So it is a project of its own.
include(ExternalProject)
find_program(ONNX_LITE_CLANG clang++ HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
set(runtime_dir ${PROJECT_BINARY_DIR}/runtime)
set(runtime_archives ${runtime_dir}/libOnnxLiteRuntime-x86_64.a
  ${runtime_dir}/libOnnxLiteRuntime-aarch64.a)
ExternalProject_Add(OnnxLiteRuntime
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/Runtime
  BINARY_DIR ${runtime_dir}
  CMAKE_ARGS -DCMAKE_CXX_COMPILER=${ONNX_LITE_CLANG}
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${runtime_archives}
  INSTALL_COMMAND "")

add_subdirectory(Support)
add_subdirectory(Dialect)
add_subdirectory(Import)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
add_subdirectory(Codegen)
add_subdirectory(Target)
add_subdirectory(Driver)
