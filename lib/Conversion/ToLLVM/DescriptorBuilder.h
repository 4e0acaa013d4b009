// Moves between buffers and the words and structs that the runtime passes.

#ifndef ONNX_LITE_LIB_CONVERSION_TOLLVM_DESCRIPTORBUILDER_H
#define ONNX_LITE_LIB_CONVERSION_TOLLVM_DESCRIPTORBUILDER_H

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::onnx_lite {

/// A buffer taken apart. The owner is the runtime's block, or null.
struct BufferParts {
  Value owner, data;
  /// One i64 for each dynamic dimension.
  SmallVector<Value> sizes;
};

/// Builds LLVM ops among ops that are not converted yet. Casts join the two,
/// and cancel once the rest has been converted.
class DescriptorBuilder : public ImplicitLocOpBuilder {
public:
  DescriptorBuilder(Location loc, const LLVMTypeConverter &converter)
      : ImplicitLocOpBuilder(loc, loc.getContext()),
        pointerType(LLVM::LLVMPointerType::get(loc.getContext())),
        converter(converter) {}

  Value toLLVM(Value value);
  Value fromLLVM(Value value, Type type);
  BufferParts unpack(Value buffer);
  Value pack(MemRefType type, const BufferParts &parts);

  Value getWord(int64_t value);
  Value getNull();
  Value advance(Value pointer, int64_t bytes);
  Value load(Type type, Value pointer, int64_t offset);
  void store(Value value, Value pointer, int64_t offset);

  const Type pointerType;

private:
  const LLVMTypeConverter &converter;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_CONVERSION_TOLLVM_DESCRIPTORBUILDER_H
