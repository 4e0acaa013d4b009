configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-onnx-lite
  COMMAND ${Python_EXECUTABLE} -c "from lit.main import main; main()"
    -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS onnx-lite-opt onnx-lite-run onnx-lite-translate
  USES_TERMINAL VERBATIM)

if(NOT SKBUILD)
  set(generator ${PROJECT_SOURCE_DIR}/utils/node_cases.py)
  add_custom_command(OUTPUT node.stamp
    COMMAND ${Python_EXECUTABLE} ${generator} node
    COMMAND ${CMAKE_COMMAND} -E touch node.stamp
    DEPENDS ${generator} ${PROJECT_SOURCE_DIR}/utils/requirements.txt
    COMMENT "Generating ONNX's node tests"
    VERBATIM)
  add_custom_target(onnx-node-cases ALL DEPENDS node.stamp)
endif()
