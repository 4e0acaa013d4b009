add_onnx_lite_library(OnnxLiteCpu Cpu.cpp)

find_package(LLD REQUIRED CONFIG HINTS ${MLIR_CMAKE_DIR}/../lld)
add_onnx_lite_library(OnnxLiteTarget
  GenerateCode.cpp
  Header.cpp
  Interface.cpp
  Link.cpp
  ModelInfo.cpp
  Weights.cpp
  LINK OnnxLiteCpu OnnxLiteDialect OnnxLiteEmbedded OnnxLiteSupport lldELF lldCommon)

add_library(OnnxLiteEmbedded STATIC Embedded.c)
target_compile_options(OnnxLiteEmbedded PRIVATE
  --embed-dir=${PROJECT_SOURCE_DIR}/include --embed-dir=${runtime_dir})
set_source_files_properties(Embedded.c PROPERTIES OBJECT_DEPENDS "${runtime_archives}")

# The name by which a compiled library asks for RE2.
find_library(RE2_LIBRARY re2 REQUIRED)
file(REAL_PATH ${RE2_LIBRARY} re2_file)
string(REGEX MATCH "libre2\\.so\\.[0-9]+" re2_name ${re2_file})
set_source_files_properties(Link.cpp PROPERTIES
  COMPILE_DEFINITIONS ONNX_LITE_RE2_LIBRARY="${re2_name}")
