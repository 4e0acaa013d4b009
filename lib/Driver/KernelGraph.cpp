// Draws the kernels of a model, and the tensors between them.

#include "KernelGraph.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Dialect/ProgramOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A label that shows each of `lines` as it is.
static std::string quote(ArrayRef<std::string> lines) {
  std::string label = "\"";
  for (StringRef line : lines) {
    for (char c :
         llvm::json::isUTF8(line) ? line.str() : llvm::json::fixUTF8(line))
      label += c == '&'                                ? "&amp;"
               : c == '"'                              ? "&quot;"
               : c == '\\'                             ? "\\\\"
               : llvm::isASCII(c) && !llvm::isPrint(c) ? " "
                                                       : std::string(1, c);
    label += "\\n";
  }
  return label + "\"";
}

static std::string getLabel(Operation *op) {
  SmallVector<std::string> lines{op->getName().stripDialect().str()};
  if (auto call = dyn_cast<CallOp>(op))
    lines[0] = call.getCallee();
  if (auto launch = dyn_cast<LaunchOp>(op))
    lines[0] = launch.getKernel();
  if (auto schedule = op->getAttrOfType<StringAttr>(kScheduleAttr))
    lines.push_back(schedule.str());
  std::string nodes = getNodeNames(op->getLoc());
  for (StringRef name : llvm::split(nodes, ", "))
    lines.push_back(name.str());
  return quote(lines);
}

void onnx_lite::writeKernelGraph(ModuleOp module, raw_ostream &out) {
  func::FuncOp entry = *findEntry(module);
  DenseMap<Value, int64_t> sources;
  int64_t count = 0;
  out << "digraph {\n  node [shape=box];\n";
  for (Value input : entry.getArguments())
    out << llvm::formatv("  {0} [shape=ellipse, label={1}];\n",
                         sources[input] = ++count,
                         quote(getNodeNames(input.getLoc())));
  entry.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      sources[reshape] = sources.lookup(reshape.getInput());
    if (!isa<CallOp, LaunchOp, RegionBranchOpInterface,
             RegionBranchTerminatorOpInterface>(op))
      return;
    out << llvm::formatv("  {0} [label={1}];\n", ++count, getLabel(op));
    for (Value operand : op->getOperands())
      if (int64_t source = sources.lookup(operand))
        out << llvm::formatv(
            "  {0} -> {1} [label={2}];\n", source, count,
            quote(llvm::formatv("{0}", operand.getType()).str()));
    for (Value result : op->getResults())
      sources[result] = count;
    for (Region &region : op->getRegions())
      for (Value argument : region.getArguments())
        sources[argument] = count;
  });
  out << "}\n";
}
