// Moves between buffers and the words and structs that the runtime passes.

#include "DescriptorBuilder.h"

using namespace mlir;
using namespace mlir::onnx_lite;

Value DescriptorBuilder::toLLVM(Value value) {
  return fromLLVM(value, converter.convertType(value.getType()));
}

Value DescriptorBuilder::fromLLVM(Value value, Type type) {
  SmallVector<Value, 1> results;
  createOrFold<UnrealizedConversionCastOp>(results, type, value);
  return results.front();
}

BufferParts DescriptorBuilder::unpack(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  Value descriptor = toLLVM(buffer);
  // Folding sees through the descriptors that `pack` made, which then die.
  auto get = [&](ArrayRef<int64_t> position) {
    return createOrFold<LLVM::ExtractValueOp>(descriptor, position);
  };
  constexpr int64_t kOwner = 0, kData = 1, kSizes = 3;
  BufferParts parts{get(kOwner), get(kData)};
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      parts.sizes.push_back(get({kSizes, dim}));
  return parts;
}

Value DescriptorBuilder::pack(MemRefType type, const BufferParts &parts) {
  auto descriptor =
      MemRefDescriptor::poison(*this, getLoc(), converter.convertType(type));
  descriptor.setOffset(*this, getLoc(), getWord(0));
  Value stride = getWord(1);
  for (int64_t dim : llvm::reverse(llvm::seq(type.getRank()))) {
    Value size = type.isDynamicDim(dim)
                     ? parts.sizes[type.getDynamicDimIndex(dim)]
                     : getWord(type.getDimSize(dim));
    descriptor.setSize(*this, getLoc(), dim, size);
    descriptor.setStride(*this, getLoc(), dim, stride);
    stride = LLVM::MulOp::create(*this, stride, size);
  }
  descriptor.setAllocatedPtr(*this, getLoc(),
                             parts.owner ? parts.owner : getNull());
  descriptor.setAlignedPtr(*this, getLoc(), parts.data);
  return fromLLVM(descriptor, type);
}

Value DescriptorBuilder::getWord(int64_t value) {
  return LLVM::ConstantOp::create(*this, getI64IntegerAttr(value));
}

Value DescriptorBuilder::getNull() {
  return LLVM::ZeroOp::create(*this, pointerType);
}

Value DescriptorBuilder::advance(Value pointer, int64_t bytes) {
  if (bytes == 0)
    return pointer;
  return LLVM::GEPOp::create(*this, pointerType, getI8Type(), pointer,
                             ValueRange(getWord(bytes)));
}

Value DescriptorBuilder::load(Type type, Value pointer, int64_t offset) {
  return LLVM::LoadOp::create(*this, type, advance(pointer, offset));
}

void DescriptorBuilder::store(Value value, Value pointer, int64_t offset) {
  LLVM::StoreOp::create(*this, value, advance(pointer, offset));
}
