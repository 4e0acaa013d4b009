// Creates, reads and frees the values of constants.

#ifndef ONNX_LITE_DIALECT_WEIGHTS_H
#define ONNX_LITE_DIALECT_WEIGHTS_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"

namespace mlir::onnx_lite {

/// A constant's value from row-major elements of `getElementBytes` each. Small
/// values are copied into a dense attribute; larger ones keep the blob.
ElementsAttr createElements(RankedTensorType type, AsmResourceBlob bytes);

/// The bytes of `value` in that same form. `storage` backs the result where the
/// attribute holds another form, as a splat does.
ArrayRef<char> getBytes(ElementsAttr value, SmallVectorImpl<char> &storage);

/// The same bytes under another type of the same size. No blob is copied.
ElementsAttr reinterpretElements(ElementsAttr value, RankedTensorType type);

/// Equal for two values exactly if they share their bytes.
const void *getIdentity(ElementsAttr value);

/// Frees the blob behind `value`, if it has one. Nothing may read it later.
void releaseElements(ElementsAttr value);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_WEIGHTS_H
