# Builds ONNX's C++ library from the sources in the `onnx` Python package.
# Debian's own build is too old, and this way the schemas and the conformance
# tests come from one release.

find_package(Protobuf REQUIRED)

execute_process(
  COMMAND ${Python_EXECUTABLE} -c
    "import importlib.util; print(importlib.util.find_spec('onnx').origin)"
  OUTPUT_VARIABLE onnx_init OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET onnx_init PARENT_PATH onnx_dir)
cmake_path(GET onnx_dir PARENT_PATH onnx_root)

file(GLOB_RECURSE onnx_sources ${onnx_dir}/common/*.cc ${onnx_dir}/defs/*.cc
  ${onnx_dir}/shape_inference/*.cc ${onnx_dir}/inliner/*.cc
  ${onnx_dir}/version_converter/*.cc ${onnx_dir}/checker.cc)

set(onnx_generated ${PROJECT_BINARY_DIR}/onnx-proto)
file(MAKE_DIRECTORY ${onnx_generated})
foreach(proto onnx-ml onnx-operators-ml onnx-data)
  set(stem ${onnx_generated}/onnx/${proto}.pb)
  add_custom_command(OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc -I ${onnx_root} --cpp_out ${onnx_generated}
      ${onnx_dir}/${proto}.proto
    DEPENDS ${onnx_dir}/${proto}.proto)
  list(APPEND onnx_sources ${stem}.cc)
endforeach()

add_library(Onnx STATIC ${onnx_sources})
target_include_directories(Onnx SYSTEM PUBLIC ${onnx_generated} ${onnx_root})
target_compile_options(Onnx PUBLIC -DONNX_NAMESPACE=onnx -DONNX_ML=1
  -DONNX_USE_LITE_PROTO=1 -D__ONNX_NO_DOC_STRINGS PRIVATE -O1 -w)
target_link_libraries(Onnx PUBLIC protobuf::libprotobuf-lite)
