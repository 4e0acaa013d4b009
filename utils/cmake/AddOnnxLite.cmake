# Declares the project's libraries and tools with one set of flags.

add_library(OnnxLiteOptions INTERFACE)
target_compile_options(OnnxLiteOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers)
target_link_libraries(OnnxLiteOptions INTERFACE MLIR LLVM)

option(ONNX_LITE_SANITIZE "Build the tools under ASan and UBSan" OFF)
if(ONNX_LITE_SANITIZE)
  target_compile_options(OnnxLiteOptions INTERFACE -O0 -g1
    -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(OnnxLiteOptions INTERFACE -fsanitize=address,undefined)
endif()

# Parsing MLIR's headers is most of a file's compile time, so they are parsed
# once, for this target, and every other target reuses the result.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(OnnxLitePrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(OnnxLitePrecompiled PRIVATE OnnxLiteOptions)
target_include_directories(OnnxLitePrecompiled SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_precompile_headers(OnnxLitePrecompiled PRIVATE
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/ControlFlow/IR/ControlFlowOps.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <mlir/Transforms/GreedyPatternRewriteDriver.h>)

# A precompiled header holds its checkout's path, so ccache must neither store
# nor hash it. ccache hashes this file instead, and each header that went in.
set_target_properties(OnnxLitePrecompiled PROPERTIES CXX_COMPILER_LAUNCHER "")
file(CONFIGURE CONTENT "${LLVM_PACKAGE_VERSION}" OUTPUT
  ${PROJECT_BINARY_DIR}/CMakeFiles/OnnxLitePrecompiled.dir/cmake_pch.hxx.gch.sum)

function(onnx_lite_configure_target name)
  target_link_libraries(${name} PUBLIC OnnxLiteOptions ${ARGN})
  target_precompile_headers(${name} REUSE_FROM OnnxLitePrecompiled)
  add_dependencies(${name} OnnxLiteTableGen)
endfunction()

# add_onnx_lite_library(<name> <source>... [LINK <library>...])
function(add_onnx_lite_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  onnx_lite_configure_target(${name} ${ARG_LINK})
endfunction()

# add_onnx_lite_tool(<name> <source>... [LINK <library>...])
function(add_onnx_lite_tool name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  onnx_lite_configure_target(${name} ${ARG_LINK})
endfunction()
