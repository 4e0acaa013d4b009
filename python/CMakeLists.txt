# Lays out the onnx_lite package in the build tree, and installs its compiled
# parts into a wheel.

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module NumPy)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

set(package ${CMAKE_CURRENT_BINARY_DIR}/onnx_lite)
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS onnx_lite/*.py onnx_lite/*.pyi)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

nanobind_add_module(OnnxLitePython NOMINSIZE NB_SUPPRESS_WARNINGS
  native/CustomOperator.cpp native/Model.cpp native/Module.cpp native/Values.cpp)
target_link_libraries(OnnxLitePython PRIVATE Python::NumPy ${CMAKE_DL_LIBS})
target_compile_options(OnnxLitePython PRIVATE -O2 -Wall -Wextra)
target_compile_options(nanobind-static PRIVATE -O2)
set_target_properties(OnnxLitePython PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS OnnxLitePython DESTINATION onnx_lite COMPONENT Python)
  install(TARGETS onnx-lite-opt onnx-lite-run onnx-lite-translate
    DESTINATION onnx_lite/bin COMPONENT Python)
endif()
