# Everything that TableGen generates, behind one target.

set(LLVM_TARGET_DEFINITIONS Dialect/OnnxLiteDialect.td)
mlir_tablegen(Dialect/OnnxLiteDialect.h.inc -gen-dialect-decls -dialect=onnx_lite)
mlir_tablegen(Dialect/OnnxLiteDialect.cpp.inc -gen-dialect-defs -dialect=onnx_lite)
mlir_tablegen(Dialect/OnnxLiteTypes.h.inc -gen-typedef-decls -typedefs-dialect=onnx_lite)
mlir_tablegen(Dialect/OnnxLiteTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=onnx_lite)
mlir_tablegen(Dialect/OnnxLiteEnums.h.inc -gen-enum-decls)
mlir_tablegen(Dialect/OnnxLiteEnums.cpp.inc -gen-enum-defs)

foreach(family ElementwiseOps TensorOps ProgramOps BufferOps)
  set(LLVM_TARGET_DEFINITIONS Dialect/${family}.td)
  mlir_tablegen(Dialect/${family}.h.inc -gen-op-decls)
  mlir_tablegen(Dialect/${family}.cpp.inc -gen-op-defs)
endforeach()

foreach(stage Transforms Conversion Codegen Driver)
  set(LLVM_TARGET_DEFINITIONS ${stage}/Passes.td)
  mlir_tablegen(${stage}/Passes.h.inc -gen-pass-decls -name ${stage})
endforeach()

add_public_tablegen_target(OnnxLiteTableGen)
