// Writes the C header that declares a compiled model.

#include "Embedded.h"
#include "onnx-lite/Runtime/Interface.h"
#include "onnx-lite/Target/Emit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::onnx_lite;
using llvm::formatv;

/// Users' text with escapes for all that could end a comment or join lines.
static std::string quote(StringRef text) {
  std::string quoted;
  for (char c : text)
    quoted += llvm::isPrint(c) && !StringRef("*\\?\"").contains(c)
                  ? std::string(1, c)
                  : "\\x" + llvm::toHex(StringRef(&c, 1));
  return quoted;
}

static std::string describe(const ModelInfo::Port &port) {
  std::string type = onnx_lite_type_name(port.onnxType);
  if (port.shape) {
    SmallVector<std::string> sizes;
    for (auto [size, name] : llvm::zip_equal(*port.shape, port.dimNames))
      sizes.push_back(size >= 0      ? std::to_string(size)
                      : name.empty() ? "?"
                                     : quote(name));
    type += "[" + llvm::join(sizes, ", ") + "]";
  }
  return formatv("\"{0}\": {1}{2}{3}{4}", quote(port.name),
                 port.isOptional ? "optional " : "",
                 port.isSequence ? "sequence of " : "", type,
                 port.defaultOffset ? ", with a default" : "");
}

static std::string getCType(int32_t type) {
  StringRef name = onnx_lite_type_name(type);
  int64_t bits = CHAR_BIT * onnx_lite_type_size(type);
  if (type == ONNX_LITE_FLOAT || type == ONNX_LITE_DOUBLE)
    return name.str();
  return formatv("{0}int{1}_t", name.starts_with("int") ? "" : "u", bits);
}

/// `<name>_call`, which takes a plain pointer for each port that needs one.
static void writeTypedCall(const ModelInfo &model, raw_ostream &out) {
  std::string parameters, body;
  auto addPorts = [&](ArrayRef<ModelInfo::Port> ports, StringRef role) {
    bool isOutput = role == "output";
    body += formatv("  OnnxLiteValue {0}s[{1}] = {{\n", role, ports.size() + 1);
    for (auto [index, port] : llvm::enumerate(ports)) {
      if (port.defaultOffset) {
        body += "      {0, 0, NULL, 0, {0}, 0, NULL},\n";
        continue;
      }
      int64_t count = llvm::product_of(*port.shape);
      parameters += formatv(",\n    {0}{1} *{2}{3} /* {4} elements */",
                            isOutput ? "" : "const ", getCType(port.onnxType),
                            role, index, count);
      body += formatv(
          "      {{ONNX_LITE_TENSOR, ONNX_LITE_{0}, (void *){1}{2}, {3}, "
          "{{{4:$[, ]}{5}}, {6}, NULL},\n",
          StringRef(onnx_lite_type_name(port.onnxType)).upper(), role, index,
          port.shape->size(),
          llvm::make_range(port.shape->begin(), port.shape->end()),
          port.shape->empty() ? "0" : "",
          isOutput
              ? std::max<int64_t>(count * onnx_lite_type_size(port.onnxType), 1)
              : 0);
    }
    // C has no empty arrays.
    body += "      {0, 0, NULL, 0, {0}, 0, NULL}};\n";
  };
  addPorts(model.inputs, "input");
  addPorts(model.outputs, "output");
  out << formatv(R"(
/* Runs the model on row-major arrays. */
static inline OnnxLiteStatus {0}_call(
    OnnxLiteContext *context{1}) {{
{2}  return {0}_run(context, inputs, outputs);
}
)",
                 model.name, parameters, body);
}

void mlir::onnx_lite::writeHeader(const ModelInfo &model, raw_ostream &out) {
  out << "/* The model \"" << model.name << "\", compiled by onnx-lite.\n *\n";
  for (auto [role, ports] :
       {std::pair("Input", &model.inputs), {"Output", &model.outputs}})
    for (auto [index, port] : llvm::enumerate(*ports))
      out << formatv(" * {0} {1}, {2}\n", role, index, describe(port));
  out << " */\n\n"
      << StringRef(static_cast<const char *>(onnxLiteInterface.data),
                   onnxLiteInterface.size);
  out << formatv(R"(
#ifndef ONNX_LITE_MODEL_{0}_H
#define ONNX_LITE_MODEL_{0}_H

#if ONNX_LITE_INTERFACE_VERSION != {2}
#error "the models in one source file must share an interface version"
#endif

#ifdef __cplusplus
extern "C" {{
#endif

#define {1}_NUM_INPUTS {3}
#define {1}_NUM_OUTPUTS {4}
/* The size of a workspace that the caller provides. */
#define {1}_WORKSPACE_BYTES(threads) ({5} + (size_t)(threads) * {6})

/* OnnxLiteModel describes each of these. */
extern const OnnxLiteModel {0}_model;
OnnxLiteStatus {0}_create(const OnnxLiteOptions *options,
    OnnxLiteContext **context, char *message);
void {0}_destroy(OnnxLiteContext *context);
OnnxLiteStatus {0}_run(OnnxLiteContext *context, const OnnxLiteValue *inputs,
    OnnxLiteValue *outputs);
const char *{0}_error(const OnnxLiteContext *context);
void {0}_take(OnnxLiteContext *context, const OnnxLiteValue *tensor);
void {0}_release(void *data);
void {0}_recycle(OnnxLiteContext *context, void *data);
)",
                 model.name, StringRef(model.name).upper(),
                 ONNX_LITE_INTERFACE_VERSION, model.inputs.size(),
                 model.outputs.size(), model.getWorkspaceBytes(),
                 model.getThreadBytes());
  for (const ModelInfo::Operator &custom : model.operators)
    out << "\n/* Define this, or bind the operator in OnnxLiteOptions. */\n"
        << "OnnxLiteOperator " << custom.getSymbol() << ";\n";
  auto isStatic = std::mem_fn(&ModelInfo::Port::isStaticTensor);
  if (llvm::all_of(model.inputs, isStatic) &&
      llvm::all_of(model.outputs, isStatic))
    writeTypedCall(model, out);
  out << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}
