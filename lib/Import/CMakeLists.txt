# Each file in Ops/ enters itself in the operator table and nothing refers to
# it, so these are linked as objects: an archive would drop them.
file(GLOB operators CONFIGURE_DEPENDS Ops/*.cpp)
add_library(OnnxLiteOperators OBJECT OperatorTable.cpp ${operators})
onnx_lite_configure_target(OnnxLiteOperators)
target_include_directories(OnnxLiteOperators PRIVATE .)

file(GLOB core CONFIGURE_DEPENDS *.cpp)
list(FILTER core EXCLUDE REGEX "/OperatorTable\\.cpp$")
add_onnx_lite_library(OnnxLiteImport ${core} LINK OnnxLiteDialect OnnxLiteSupport)
target_link_libraries(OnnxLiteImport
  PRIVATE Onnx re2 INTERFACE $<TARGET_OBJECTS:OnnxLiteOperators>)
add_dependencies(OnnxLiteImport OnnxLiteOperators)
