add_onnx_lite_library(OnnxLiteCpu Cpu.cpp)

find_package(LLD REQUIRED CONFIG HINTS ${MLIR_CMAKE_DIR}/../lld)
add_onnx_lite_library(OnnxLiteTarget
  GenerateCode.cpp
  Header.cpp
  Interface.cpp
  Link.cpp
  ModelInfo.cpp
  Weights.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/Embedded.o
  LINK OnnxLiteCpu OnnxLiteDialect OnnxLiteSupport lldELF lldCommon)

# Built by hand, since ccache does not see the files that an assembler reads.
set(interface ${PROJECT_SOURCE_DIR}/include/onnx-lite/Runtime/Interface.h)
add_custom_command(OUTPUT Embedded.o
  COMMAND ${CMAKE_C_COMPILER} -c ${CMAKE_CURRENT_SOURCE_DIR}/Embedded.S -o Embedded.o
    -DINTERFACE="${interface}"
    -DRUNTIME_X86_64="$<TARGET_FILE:OnnxLiteRuntime-x86_64>"
    -DRUNTIME_AARCH64="$<TARGET_FILE:OnnxLiteRuntime-aarch64>"
  DEPENDS Embedded.S ${interface} OnnxLiteRuntime-x86_64 OnnxLiteRuntime-aarch64
  VERBATIM)

# The name by which a compiled library asks for RE2.
find_library(RE2_LIBRARY re2 REQUIRED)
file(REAL_PATH ${RE2_LIBRARY} re2_file)
string(REGEX MATCH "libre2\\.so\\.[0-9]+" re2_name ${re2_file})
set_source_files_properties(Link.cpp PROPERTIES
  COMPILE_DEFINITIONS ONNX_LITE_RE2_LIBRARY="${re2_name}")
