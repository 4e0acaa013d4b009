// Walks graphs and functions, and hands each node to what imports it.

#include "Importer.h"

#include "BuilderState.h"
#include "NarrowTypes.h"
#include "OperatorTable.h"
#include "Regions.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/SaveAndRestore.h"

#include "onnx/defs/schema.h"

using namespace mlir;
using namespace mlir::onnx_lite;

const Datum *Scope::find(StringRef name) const {
  auto found = values.find(name);
  if (found != values.end())
    return &found->second;
  return parent ? parent->find(name) : nullptr;
}

StringRef onnx_lite::normalizeDomain(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

llvm::StringMap<int64_t>
onnx_lite::readOpsets(const Repeated<onnx::OperatorSetIdProto> &imports) {
  const auto &known = onnx::OpSchemaRegistry::DomainToVersionRange::Instance();
  llvm::StringMap<int64_t> opsets;
  for (const onnx::OperatorSetIdProto &entry : imports) {
    StringRef domain = normalizeDomain(entry.domain());
    opsets[domain] = entry.version();
    if (auto range = known.Map().find(domain.str());
        range != known.Map().end() &&
        (entry.version() < 1 || entry.version() > range->second.second))
      refuse("opset {0} of {1} is unknown; the newest is {2}", entry.version(),
             domain.empty() ? "ai.onnx" : domain, range->second.second);
  }
  return opsets;
}

void onnx_lite::forEachSubgraph(
    const onnx::NodeProto &node,
    function_ref<void(const onnx::GraphProto &)> visit) {
  for (const onnx::AttributeProto &attribute : node.attribute())
    if (attribute.has_g())
      visit(attribute.g());
}

/// A node with no name goes by that of its first output.
static StringRef getNodeName(const onnx::NodeProto &node) {
  if (!node.name().empty() || node.output().empty())
    return node.name();
  return node.output(0);
}

static std::string describe(const onnx::NodeProto &node, int64_t opset) {
  StringRef domain = normalizeDomain(node.domain());
  return llvm::formatv("node \"{0}\" ({1}{2}{3}{4}): ", getNodeName(node),
                       domain, domain.empty() ? "" : "::", node.op_type(),
                       opset ? ", opset " + std::to_string(opset) : "");
}

static const onnx::OpSchema *findSchema(const onnx::NodeProto &node,
                                        int64_t opset) {
  return onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset),
                                        normalizeDomain(node.domain()).str());
}

static const Handler *findHandler(const onnx::NodeProto &node, int64_t opset) {
  return OperatorTable::get().lookup(normalizeDomain(node.domain()),
                                     node.op_type(), opset);
}

Importer::Importer(ModelFile &file, GraphBuilder &builder,
                   const ImportOptions &options)
    : file(file), builder(builder), options(options) {
  for (const onnx::FunctionProto &function : file.getModel().functions())
    functions[{normalizeDomain(function.domain()), function.name(),
               function.overload()}] = &function;
}

const onnx::FunctionProto *
Importer::findFunction(const onnx::NodeProto &node) const {
  auto found = functions.find(
      {normalizeDomain(node.domain()), node.op_type(), node.overload()});
  return found == functions.end() ? nullptr : found->second;
}

bool Importer::isCustom(const onnx::NodeProto &node) const {
  return llvm::is_contained(options.customOps,
                            node.domain() + "::" + node.op_type());
}

SmallVector<std::string> Importer::findUnsupported() {
  SmallVector<std::string> messages;
  llvm::StringSet<> reported;
  llvm::SetVector<const onnx::FunctionProto *> called;
  llvm::StringMap<int64_t> opsets = readOpsets(file.getModel().opset_import());
  auto visit = [&](auto &self, const Repeated<onnx::NodeProto> &nodes) -> void {
    for (const onnx::NodeProto &node : nodes) {
      forEachSubgraph(node,
                      [&](const auto &graph) { self(self, graph.node()); });
      StringRef domain = normalizeDomain(node.domain());
      int64_t opset = opsets.lookup(domain);
      std::string key = node.domain() + "::" + node.op_type();
      if (isCustom(node))
        continue;
      if (const onnx::FunctionProto *function = findFunction(node))
        called.insert(function);
      else if (!findHandler(node, opset) && !hasBody(findSchema(node, opset)) &&
               reported.insert(key).second)
        messages.push_back(
            describe(node, opset) +
            (!opset                    ? "the model imports no opset for it"
             : findSchema(node, opset) ? "the operator is not supported"
                                       : "the operator is unknown") +
            "; --custom-op=" + key + " binds it to a function of yours");
    }
  };
  visit(visit, file.getModel().graph().node());
  for (size_t next = 0; next < called.size();) {
    const onnx::FunctionProto &function = *called[next++];
    llvm::SaveAndRestore outer(opsets);
    for (const auto &entry : readOpsets(function.opset_import()))
      opsets[entry.first()] = entry.second;
    visit(visit, function.node());
  }
  return messages;
}

void Importer::checkExpansion() const {
  DenseMap<const onnx::FunctionProto *, int64_t> sizes;
  auto count = [&](auto &self, const Repeated<onnx::NodeProto> &nodes,
                   int64_t level) -> int64_t {
    int64_t total = nodes.size();
    // The walk itself refuses what nests deeper, and names the node.
    if (level > kMaxNesting)
      return total;
    for (const onnx::NodeProto &node : nodes) {
      forEachSubgraph(node, [&](const auto &graph) {
        total += self(self, graph.node(), level + 1);
      });
      if (const onnx::FunctionProto *function = findFunction(node)) {
        if (sizes.try_emplace(function).second)
          sizes[function] = self(self, function->node(), level + 1);
        total += sizes[function];
      }
      if (total > kMaxNodes)
        refuse("the model expands to more than {0} nodes", kMaxNodes);
    }
    return total;
  };
  count(count, file.getModel().graph().node(), 1);
}

static Datum lookUp(const Scope &scope, StringRef name) {
  if (name.empty())
    return {};
  const Datum *datum = scope.find(name);
  if (!datum)
    refuse("nothing computes \"{0}\"", name);
  return *datum;
}

void Importer::importNodes(const Repeated<onnx::NodeProto> &nodes,
                           Scope &scope) {
  llvm::SaveAndRestore nesting(depth, depth + 1);
  if (depth > kMaxNesting)
    refuse("graphs and functions nest more than {0} deep, or a function calls "
           "itself",
           kMaxNesting);
  for (const onnx::NodeProto *node : sortNodes(nodes))
    importNode(*node, scope);
}

Results Importer::importGraph(const onnx::GraphProto &graph, Scope &scope) {
  for (const auto *list : {&graph.value_info(), &graph.output()})
    for (const onnx::ValueInfoProto &value : *list)
      if (value.type().value_case() != onnx::TypeProto::VALUE_NOT_SET)
        scope.declared[value.name()] = &value.type();
  for (const onnx::TensorProto &tensor : graph.initializer())
    if (!scope.values.contains(tensor.name()))
      scope.values[tensor.name()] = file.read(builder, tensor);
  for (const onnx::SparseTensorProto &tensor : graph.sparse_initializer())
    scope.values.try_emplace(tensor.values().name(),
                             file.read(builder, tensor));
  importNodes(graph.node(), scope);
  Results outputs;
  for (const onnx::ValueInfoProto &output : graph.output()) {
    outputs.push_back(lookUp(scope, output.name()));
    if (!outputs.back())
      refuse("the output \"{0}\" has no value", output.name());
  }
  return outputs;
}

Results Importer::importSubgraph(const BoundAttribute &graph,
                                 ArrayRef<Datum> inputs) {
  const onnx::GraphProto &proto = graph.proto->g();
  // Old files list initializers as further inputs.
  if (std::ssize(inputs) > proto.input_size())
    refuse("its graph has {0} inputs, but needs {1}", proto.input_size(),
           inputs.size());
  Scope scope{graph.scope->frame, graph.scope};
  for (auto [formal, input] : llvm::zip(proto.input(), inputs))
    scope.values[formal.name()] = input;
  return importGraph(proto, scope);
}

Results Importer::callFunction(const onnx::FunctionProto &function,
                               Node::State &node, bool isBuiltIn) {
  if (std::ssize(node.inputs) > function.input_size() ||
      node.proto.output_size() > function.output_size())
    refuse("the function has only {0} inputs and {1} outputs",
           function.input_size(), function.output_size());
  // A built body has copies of the node's graphs. Their nodes are the user's,
  // and may read outer names.
  bool copiesGraphs =
      isBuiltIn && llvm::any_of(node.attributes, [](const auto &entry) {
        return entry.second.proto->has_g();
      });
  Frame frame{node.scope.frame.opsets, node.attributes,
              isBuiltIn && !copiesGraphs};
  for (const auto &entry : readOpsets(function.opset_import()))
    frame.opsets[entry.first()] = entry.second;
  Scope scope{frame, copiesGraphs ? &node.scope : nullptr};
  for (const onnx::AttributeProto &fallback : function.attribute_proto())
    frame.attributes.insert({fallback.name(), {&fallback, &scope}});
  if (isBuiltIn)
    for (const auto &[name, formal] : node.schema->attributes())
      if (formal.default_value.has_type())
        frame.attributes.insert({name, {&formal.default_value, &scope}});
  for (BoundAttribute &attribute : llvm::make_second_range(node.attributes))
    attribute.isRead = true;
  for (auto [index, name] : llvm::enumerate(function.input()))
    scope.values[name] =
        index < node.inputs.size() ? node.inputs[index] : Datum();
  for (const onnx::ValueInfoProto &value : function.value_info())
    scope.declared[value.name()] = &value.type();
  for (int64_t index : llvm::seq(node.proto.output_size()))
    if (const onnx::TypeProto *type = node.findDeclared(index))
      scope.declared[function.output(index)] = type;

  importNodes(function.node(), scope);
  Results outputs;
  for (auto [name, formal] : llvm::zip(node.proto.output(), function.output()))
    outputs.push_back(name.empty() ? Datum() : lookUp(scope, formal));
  return outputs;
}

static Results callHandler(const Handler &handler, Node &node) {
  Results results = handler(node);
  // As a misfit, this also bounds the ranks that a loop is built for.
  for (const Datum &result : results)
    check(!result || getType(result).shapes.empty() ||
              getType(result).shapes.rbegin()->first <= kMaxRank,
          "a result has a rank above {0}", kMaxRank);
  const Node::State &state = node.getState();
  for (int64_t index = state.numKnownInputs; index < node.numInputs(); ++index)
    if (!state.schema && state.inputs[index])
      refuse("input {0} is not supported", index);
  return results;
}

Results Importer::dispatch(Node::State &state) {
  Node node(state);
  try {
    if (isCustom(state.proto))
      return importCustomOperator(node);
    if (const onnx::FunctionProto *function = findFunction(state.proto))
      return callFunction(*function, state, /*isBuiltIn=*/false);
    if (state.schema && !state.scope.frame.isBuiltIn)
      checkSchema(state);
    if (const Handler *handler = findHandler(state.proto, state.opset))
      return callHandler(*handler, node);
    if (!hasBody(state.schema))
      refuse("the operator {0} is not supported", state.proto.op_type());
    return expand(state);
  } catch (const NeedsRank &request) {
    return buildForEachRank(builder, request.tensor,
                            [&] { return dispatch(state); });
  }
}

static Attributes bindAttributes(const onnx::NodeProto &node,
                                 const Scope &scope) {
  Attributes attributes;
  for (const onnx::AttributeProto &proto : node.attribute()) {
    StringRef name = proto.name();
    // ONNX reserves the underscores, and the other is a hint for opset 1.
    if (name.starts_with("__") || name == "consumed_inputs")
      continue;
    BoundAttribute attribute{&proto, &scope};
    if (!proto.ref_attr_name().empty())
      attribute = scope.frame.attributes.lookup(proto.ref_attr_name());
    attribute.isRead = false;
    if (attribute.proto && !attributes.insert({name, attribute}).second)
      refuse("attribute \"{0}\" is given twice", name);
  }
  return attributes;
}

static void trace(GraphBuilder &builder, StringRef name, const Datum &datum) {
  Results operands(datum);
  if (datum.tensor && datum.tensor.type() != DType::String)
    for (Combiner combiner : {Combiner::Min, Combiner::Max})
      operands.push_back(
          convert(datum.tensor, DType::F64).flatten().reduce(combiner, {0}));
  createCall(builder, "trace", operands, {},
             {{"name", builder.ops().getStringAttr(name)}});
}

void Importer::importNode(const onnx::NodeProto &proto, Scope &scope) {
  GraphBuilder::State &graph = builder.getState();
  int64_t opset = scope.frame.opsets.lookup(normalizeDomain(proto.domain()));
  llvm::SaveAndRestore label(graph.label);
  llvm::SaveAndRestore loc(graph.loc);
  if (!scope.frame.isBuiltIn) {
    graph.label = describe(proto, opset);
    graph.loc = NameLoc::get(graph.ops.getStringAttr(getNodeName(proto)));
  }
  try {
    if (++numNodes > kMaxNodes)
      refuse("the model expands to more than {0} nodes", kMaxNodes);
    Node::State node{*this,
                     proto,
                     scope,
                     opset,
                     findSchema(proto, opset),
                     bindAttributes(proto, scope)};
    for (StringRef name : proto.input())
      node.inputs.push_back(lookUp(scope, name));
    Results results = dispatch(node);
    for (const auto &[name, attribute] : node.attributes)
      if (!attribute.isRead)
        refuse("attribute \"{0}\" is not supported", name);

    for (auto [index, name] : llvm::enumerate(proto.output())) {
      if (name.empty())
        continue;
      if (index >= results.size() || !results[index])
        refuse("output {0} is not supported here", index);

      if (!scope.values.try_emplace(name, results[index]).second)
        refuse("\"{0}\" has a value already", name);
      if (options.trace && !scope.frame.isBuiltIn)
        trace(builder, graph.label + name, results[index]);
    }
  } catch (const ImportError &error) {
    throw locate(error, graph.label);
  } catch (const std::exception &error) {
    throw locate({ImportError::Kind::Refusal, error.what()}, graph.label);
  }
}
