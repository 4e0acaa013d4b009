# The CMake package of an installed onnx-lite.

cmake_policy(VERSION 4.4)

include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET OnnxLite::translate)
  add_executable(OnnxLite::translate IMPORTED)
  set_target_properties(OnnxLite::translate PROPERTIES
    IMPORTED_LOCATION ${CMAKE_CURRENT_LIST_DIR}/../../../bin/onnx-lite-translate)
endif()

# onnx_lite_add_model(<name> <file> [OPTIONS <option>...])
#
# Adds the static library <name>, which provides the header <name>.h. It is built
# again when the model, its external data, the options or the compiler change. If its
# weights get a file of their own, that is ${<name>_WEIGHTS_FILE}.
function(onnx_lite_add_model name file)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" OPTIONS)
  cmake_path(ABSOLUTE_PATH file)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.model)
  set(stem ${folder}/${name})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${stem}.o ${stem}.h
    COMMAND OnnxLite::translate ${file} -o ${stem}.o --depfile ${stem}.d ${ARG_OPTIONS}
    DEPENDS ${file} $<TARGET_FILE:OnnxLite::translate>
    DEPFILE ${stem}.d
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_library(${name} STATIC ${stem}.o ${stem}.h)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${name} INTERFACE ${folder})
  target_link_libraries(${name} INTERFACE m Threads::Threads)
  set(${name}_WEIGHTS_FILE ${stem}.weights PARENT_SCOPE)
endfunction()
