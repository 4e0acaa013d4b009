// Orders a graph's nodes, which exporters do not always do.

#include "Importer.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// The names that `node` reads, in its subgraphs too.
static SmallVector<StringRef> getReads(const onnx::NodeProto &node) {
  auto names = llvm::to_vector_of<StringRef>(node.input());
  forEachSubgraph(node, [&](const onnx::GraphProto &graph) {
    llvm::StringSet<> own;
    SmallVector<StringRef> inner;
    for (const auto &input : graph.input())
      own.insert(input.name());
    for (const auto &tensor : graph.initializer())
      own.insert(tensor.name());
    for (const auto &output : graph.output())
      inner.push_back(output.name());
    for (const onnx::NodeProto &nested : graph.node()) {
      own.insert_range(nested.output());
      inner.append(getReads(nested));
    }
    llvm::copy_if(inner, std::back_inserter(names),
                  [&](StringRef name) { return !own.contains(name); });
  });
  return names;
}

SmallVector<const onnx::NodeProto *>
onnx_lite::sortNodes(const Repeated<onnx::NodeProto> &nodes) {
  llvm::StringMap<const onnx::NodeProto *> producers;
  for (const onnx::NodeProto &node : nodes)
    for (StringRef name : node.output())
      if (!name.empty() && !producers.try_emplace(name, &node).second)
        refuse("\"{0}\" is computed twice", name);

  // Depth first, which keeps an order that is right already.
  SmallVector<const onnx::NodeProto *> sorted;
  DenseMap<const onnx::NodeProto *, bool> isDone;
  SmallVector<std::pair<const onnx::NodeProto *, SmallVector<StringRef>>> stack;
  auto enter = [&](const onnx::NodeProto *node) {
    auto [state, isNew] = isDone.try_emplace(node, false);
    if (isNew)
      stack.emplace_back(node, getReads(*node));
    return isNew || state->second;
  };
  for (const onnx::NodeProto &root : nodes) {
    for (enter(&root); !stack.empty();) {
      auto &[node, reads] = stack.back();
      if (reads.empty()) {
        isDone[node] = true;
        sorted.push_back(node);
        stack.pop_back();
        continue;
      }
      StringRef name = reads.pop_back_val();
      if (const auto *producer = producers.lookup(name);
          producer && !enter(producer))
        refuse("the graph has a cycle through \"{0}\"", name);
    }
  }
  return sorted;
}
