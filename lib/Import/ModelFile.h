// Reads a model's file, and the tensors in it and beside it.

#ifndef ONNX_LITE_LIB_IMPORT_MODELFILE_H
#define ONNX_LITE_LIB_IMPORT_MODELFILE_H

#include "GraphBuilder.h"

#include "onnx/onnx_pb.h"

#include <set>

namespace mlir::onnx_lite {

/// The element type with this code, which must be a known one.
DType toDType(int64_t code);

/// The numbers in `proto`. They are moved out of it, so that weights are never
/// in memory twice. External data is beside `modelPath`.
ElementsAttr takeElements(MLIRContext *context, onnx::TensorProto &proto,
                          StringRef modelPath);

class ModelFile {
public:
  explicit ModelFile(StringRef path);

  const onnx::ModelProto &getModel() const { return model; }

  /// `proto` must outlive all reading, and can be read again only through this.
  ElementsAttr readElements(MLIRContext *context,
                            const onnx::TensorProto &proto);
  Tensor read(GraphBuilder &builder, const onnx::TensorProto &proto);
  Tensor read(GraphBuilder &builder, const onnx::SparseTensorProto &proto);

  /// The paths of the external data that has been read.
  const std::set<std::string> &getExternalFiles() const {
    return externalFiles;
  }

private:
  std::string path;
  onnx::ModelProto model;
  DenseMap<const onnx::TensorProto *, ElementsAttr> taken;
  std::set<std::string> externalFiles;
};

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_MODELFILE_H
