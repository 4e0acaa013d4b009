// Turns an ONNX model into a module in the onnx_lite dialect.

#ifndef ONNX_LITE_IMPORT_IMPORT_H
#define ONNX_LITE_IMPORT_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <string>

namespace mlir::onnx_lite {

struct ImportOptions {
  /// Whether any is set that changes what the model computes or takes.
  bool changesModel() const {
    return !dims.empty() || !inputShapes.empty() || !extraOutputs.empty() ||
           !customOps.empty() || freezeInitializers || trace;
  }

  /// Names the entry function, and so the exported symbols.
  std::string name;
  /// Sizes for named dimensions.
  llvm::StringMap<int64_t> dims;
  /// Shapes for inputs. ShapedType::kDynamic leaves a size open.
  llvm::StringMap<SmallVector<int64_t>> inputShapes;
  /// Intermediate tensors to return after the model's own outputs.
  SmallVector<std::string> extraOutputs;
  /// Operators, as `domain::type`, that the user binds to functions.
  SmallVector<std::string> customOps;
  /// Treats initializers that are also inputs as constants.
  bool freezeInitializers = false;
  /// Prints each node's outputs' type, shape and range when the model runs.
  bool trace = false;
  /// Lets Conv, Gemm and MatMul multiply the integers that their operands were
  /// dequantized from.
  bool multipliesIntegers = true;
  /// Is told of each file of external data that the model reads.
  std::function<void(StringRef)> noteFile;
  /// Computes a tensor that depends on constants alone, for the few values that
  /// decide a shape.
  std::function<FailureOr<ElementsAttr>(Value)> evaluate;
};

/// Reads a binary model or one in ONNX's text syntax. On failure, emits a
/// diagnostic and returns null.
OwningOpRef<ModuleOp> importModel(StringRef path, MLIRContext *context,
                                  const ImportOptions &options);

/// Reads a file that holds one TensorProto of numbers.
llvm::Expected<ElementsAttr> importTensor(StringRef path, MLIRContext *context);

/// Lists every operator, and how it is imported, in Markdown.
void writeOperatorTable(raw_ostream &out);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_IMPORT_IMPORT_H
