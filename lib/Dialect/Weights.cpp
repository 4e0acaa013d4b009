// Creates, reads and frees the values of constants.

#include "onnx-lite/Dialect/Weights.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A dense attribute is never freed, so only values that are worth reading in
/// the IR get one: scalars, shapes and short tables.
constexpr size_t kMaxDenseBytes = 512;

/// Whether a dense attribute of `element` keeps every bit of its storage.
static bool hasDenseForm(Type element) {
  return element.isInteger(1) ||
         (element.isIntOrFloat() &&
          element.getIntOrFloatBitWidth() % CHAR_BIT == 0);
}

/// `bytes` holds every element, or the one element of a splat.
static DenseElementsAttr createDense(RankedTensorType type,
                                     ArrayRef<char> bytes) {
  if (!type.getElementType().isInteger(1))
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  return DenseElementsAttr::get(type, SmallVector<bool>(bytes));
}

ElementsAttr onnx_lite::createElements(RankedTensorType type,
                                       AsmResourceBlob bytes) {
  if (bytes.getData().size() <= kMaxDenseBytes &&
      hasDenseForm(type.getElementType()))
    return createDense(type, bytes.getData());
  return DenseResourceElementsAttr::get(type, "weights", std::move(bytes));
}

ArrayRef<char> onnx_lite::getBytes(ElementsAttr value,
                                   SmallVectorImpl<char> &storage) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return resource.getData();
  auto dense = cast<DenseElementsAttr>(value);
  storage.clear();
  if (dense.getElementType().isInteger(1)) {
    llvm::append_range(storage, dense.getValues<bool>());
    return storage;
  }
  if (!dense.isSplat())
    return dense.getRawData();
  storage.reserve(dense.size() * dense.getRawData().size());
  for (int64_t i = 0, size = dense.size(); i < size; ++i)
    llvm::append_range(storage, dense.getRawData());
  return storage;
}

ElementsAttr onnx_lite::reinterpretElements(ElementsAttr value,
                                            RankedTensorType type) {
  Type element = type.getElementType();
  SmallVector<char> storage;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    ArrayRef<char> bytes = resource.getData();
    if (!hasDenseForm(value.getElementType()) && hasDenseForm(element) &&
        bytes.size() <= kMaxDenseBytes)
      return createDense(type, bytes);
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  }
  if (!hasDenseForm(element))
    return createElements(
        type, HeapAsmResourceBlob::allocateAndCopyWithAlign(
                  getBytes(value, storage), alignof(std::max_align_t)));
  // A splat stays one, however many elements it has.
  if (auto splat = dyn_cast<SplatElementsAttr>(value);
      splat && value.getNumElements() == type.getNumElements())
    value = splat.resizeSplat(splat.getType().clone(ArrayRef<int64_t>()));
  return createDense(type, getBytes(value, storage));
}

const void *onnx_lite::getIdentity(ElementsAttr value) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return resource.getRawHandle().getResource();
  return value.getAsOpaquePointer();
}

void onnx_lite::releaseElements(ElementsAttr value) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    if (AsmResourceBlob *blob = resource.getRawHandle().getBlob())
      *blob = AsmResourceBlob();
}
