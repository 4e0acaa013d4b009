configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-onnx-lite
  COMMAND ${Python_EXECUTABLE} -c "from lit.main import main; main()"
    -sv ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS onnx-lite-opt onnx-lite-run onnx-lite-translate
  USES_TERMINAL VERBATIM)
