// Walks graphs and functions, and hands each node to what imports it.

#ifndef ONNX_LITE_LIB_IMPORT_IMPORTER_H
#define ONNX_LITE_LIB_IMPORT_IMPORTER_H

#include "Boxed.h"
#include "ModelFile.h"
#include "onnx-lite/Import/Import.h"
#include "llvm/ADT/MapVector.h"

#include <deque>

namespace onnx {
class OpSchema;
} // namespace onnx

namespace mlir::onnx_lite {

template <typename T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

struct Scope;

/// An attribute, with the scope whose names a graph in it may use.
struct BoundAttribute {
  const onnx::AttributeProto *proto = nullptr;
  const Scope *scope = nullptr;
  bool isRead = false;
};
using Attributes = llvm::MapVector<StringRef, BoundAttribute>;

/// What the model's graph or one call of a function shares with its subgraphs.
struct Frame {
  llvm::StringMap<int64_t> opsets;
  Attributes attributes;
  /// Whether ONNX wrote the body. Its nodes are then not checked, and go by
  /// their caller's name.
  bool isBuiltIn = false;
};

struct Scope {
  /// Null if no scope has the name.
  const Datum *find(StringRef name) const;

  const Frame &frame;
  const Scope *parent = nullptr;
  llvm::StringMap<Datum> values;
  llvm::StringMap<const onnx::TypeProto *> declared;
};

class Importer;

struct Node::State {
  const onnx::TypeProto *findDeclared(int64_t output) const;

  Importer &importer;
  const onnx::NodeProto &proto;
  const Scope &scope;
  int64_t opset;
  /// Null for an operator that ONNX does not define.
  const onnx::OpSchema *schema;
  Attributes attributes;
  Results inputs;
  /// One past the last input that the handler has asked about.
  int64_t numKnownInputs = 0;
};

/// Thrown by a handler's request for a tensor whose rank varies.
struct NeedsRank {
  Datum tensor;
};

/// The default domain has two names, of which this gives the empty one.
StringRef normalizeDomain(StringRef domain);
llvm::StringMap<int64_t>
readOpsets(const Repeated<onnx::OperatorSetIdProto> &imports);
/// The type, with a rank where there is one, but with no sizes.
DatumType readType(const onnx::TypeProto &type);
/// Calls `visit` with each graph among the attributes of `node`.
void forEachSubgraph(const onnx::NodeProto &node,
                     function_ref<void(const onnx::GraphProto &)> visit);

class Importer {
public:
  Importer(ModelFile &file, GraphBuilder &builder,
           const ImportOptions &options);

  /// Lists every operator that nothing can import, with a node that uses it.
  SmallVector<std::string> findUnsupported();

  /// Refuses, without building them, functions that multiply to too many nodes.
  void checkExpansion() const;

  /// Adds the graph's values to `scope`, which has its inputs, and returns its
  /// outputs.
  Results importGraph(const onnx::GraphProto &graph, Scope &scope);
  Results importSubgraph(const BoundAttribute &graph, ArrayRef<Datum> inputs);

  ModelFile &file;
  GraphBuilder &builder;

private:
  const onnx::FunctionProto *findFunction(const onnx::NodeProto &node) const;
  bool isCustom(const onnx::NodeProto &node) const;
  void importNodes(const Repeated<onnx::NodeProto> &nodes, Scope &scope);
  void importNode(const onnx::NodeProto &proto, Scope &scope);
  Results dispatch(Node::State &node);
  /// Imports the body by which ONNX defines the node's operator.
  Results expand(Node::State &node);
  Results callFunction(const onnx::FunctionProto &function, Node::State &node,
                       bool isBuiltIn);

  const ImportOptions &options;
  std::map<std::array<StringRef, 3>, const onnx::FunctionProto *> functions;
  /// The bodies that ONNX built for particular nodes.
  std::deque<onnx::FunctionProto> bodies;
  int64_t depth = 0, numNodes = 0;
};

/// Calls the function that the user binds to the node's operator.
Results importCustomOperator(Node &node);

/// Whether ONNX defines the operator by a function. `schema` may be null.
bool hasBody(const onnx::OpSchema *schema);

/// Checks the node's operands and attributes against its schema.
void checkSchema(const Node::State &node);

/// The nodes in an order in which each follows those that it reads from.
SmallVector<const onnx::NodeProto *>
sortNodes(const Repeated<onnx::NodeProto> &nodes);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_LIB_IMPORT_IMPORTER_H
