// Builds the entry function, whose signature is the model's inputs and outputs.

#include "BuilderState.h"
#include "Importer.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "onnx-lite/Dialect/Model.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// Weights that can be overridden are worth a remark from this size on.
static constexpr int64_t kNotableWeightBytes = 4096;

/// Whether exporters write `name` for sizes that need not be equal.
static bool isPlaceholder(StringRef name) {
  return llvm::is_contained({"", "?", "None", "-1"}, name);
}

namespace {
class EntryBuilder {
public:
  EntryBuilder(ModelFile &file, func::FuncOp entry,
               const ImportOptions &options)
      : file(file), entry(entry), options(options),
        state(entry.front(), entry.getLoc(), options.evaluate,
              options.multipliesIntegers),
        importer(file, state.builder, options) {}

  LogicalResult build();

private:
  void addInputs(Scope &scope);
  Datum addInput(const onnx::ValueInfoProto &input);
  Value addArgument(StringRef name, Type type, NamedAttrList attrs);
  void addOutputs(const Scope &scope, Results outputs);
  void checkOptionsWereUsed();

  ModelFile &file;
  func::FuncOp entry;
  const ImportOptions &options;
  GraphBuilder::State state;
  Importer importer;
  SmallVector<DictionaryAttr> argumentAttrs;
  llvm::StringMap<Dim> namedSizes;
  llvm::StringSet<> fixedNames, shapedInputs;
};
} // namespace

Value EntryBuilder::addArgument(StringRef name, Type type,
                                NamedAttrList attrs) {
  StringAttr text = state.ops.getStringAttr(name);
  attrs.set(kNameAttr, text);
  argumentAttrs.push_back(attrs.getDictionary(entry.getContext()));
  return entry.front().addArgument(type, NameLoc::get(text));
}

Datum EntryBuilder::addInput(const onnx::ValueInfoProto &input) {
  DatumType type = readType(input.type());
  const auto &declared = input.type().tensor_type().shape().dim();
  auto given = options.inputShapes.find(input.name());
  bool isGiven = given != options.inputShapes.end();
  shapedInputs.insert(input.name());
  if (type.isSequence || type.isOptional) {
    if (isGiven)
      refuse("--input-shape applies only to tensors");
    Value boxed =
        addArgument(input.name(), getDialectType(state.builder, type), {});
    // A box does not say its rank, so the model checks that as it unboxes.
    return adopt(state.builder, boxed, type);
  }
  if (type.hasAnyRank && !isGiven)
    refuse("the file gives it no rank; pass --input-shape={0}=1x?x..., with ? "
           "for sizes that vary",
           input.name());

  Ints sizes =
      isGiven ? given->second : Ints(declared.size(), ShapedType::kDynamic);
  if (!type.hasAnyRank && std::ssize(sizes) != declared.size())
    refuse("it has rank {0}, but --input-shape has {1}", declared.size(),
           sizes.size());
  if (std::ssize(sizes) > kMaxRank)
    refuse("it has a rank above {0}", kMaxRank);
  SmallVector<StringRef> names(sizes.size());
  for (auto [size, name, dim] : llvm::zip(sizes, names, declared)) {
    int64_t fixed = dim.has_dim_value() ? dim.dim_value() : -1;
    if (auto option = options.dims.find(dim.dim_param());
        option != options.dims.end()) {
      fixed = option->second;
      fixedNames.insert(dim.dim_param());
    }
    if (fixed >= 0 && size >= 0 && size != fixed)
      refuse("--input-shape gives {0} for a size of {1}", size, fixed);
    size = fixed >= 0 ? fixed : size;
    if (size < 0 && !isPlaceholder(dim.dim_param()))
      name = dim.dim_param();
  }

  Shape shape = llvm::map_to_vector(
      sizes, [](int64_t size) { return Dim(std::max<int64_t>(size, 0)); });
  NamedAttrList attrs;
  if (ShapedType::isDynamicShape(sizes))
    attrs.set(kDimsAttr, state.ops.getStrArrayAttr(names));
  Value value = addArgument(
      input.name(), state.getType(type.element, shape).clone(sizes), attrs);
  bool repeatsSize = false;
  for (auto [axis, name, size] : llvm::enumerate(names, shape)) {
    if (sizes[axis] >= 0)
      continue;
    if (auto known = namedSizes.find(name); known != namedSizes.end()) {
      size = known->second;
      repeatsSize = true;
      continue;
    }
    size = state.algebra.createSymbol(
        state.create<tensor::DimOp>(value, static_cast<int64_t>(axis)),
        Interval::ofSize(), name);
    if (!name.empty())
      namedSizes[name] = size;
  }
  return repeatsSize ? state.adopt(value, OpenShape(shape.begin(), shape.end()))
                     : state.wrap(value, shape);
}

void EntryBuilder::addInputs(Scope &scope) {
  const onnx::GraphProto &graph = file.getModel().graph();
  llvm::StringMap<const onnx::TensorProto *> stored;
  for (const onnx::TensorProto &tensor : graph.initializer())
    stored[tensor.name()] = &tensor;
  for (const onnx::SparseTensorProto &tensor : graph.sparse_initializer())
    stored[tensor.values().name()] = nullptr;
  // Before IR version 4, every initializer had to be listed as an input.
  bool freezes = options.freezeInitializers || file.getModel().ir_version() < 4;
  int64_t overridableBytes = 0;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    try {
      Datum datum;
      const onnx::TensorProto *tensor = stored.lookup(input.name());
      if (!stored.contains(input.name())) {
        datum = addInput(input);
      } else if (freezes || !tensor ||
                 tensor->data_type() == onnx::TensorProto::STRING) {
        continue;
      } else {
        ElementsAttr value = file.readElements(entry.getContext(), *tensor);
        overridableBytes +=
            value.getNumElements() * getElementBytes(value.getElementType());
        datum = state.wrap(
            addArgument(input.name(), value.getType(),
                        ArrayRef{NamedAttribute(kDefaultAttr, value)}),
            llvm::to_vector_of<Dim>(tensor->dims()));
      }
      if (!scope.values.try_emplace(input.name(), datum).second)
        refuse("it is listed twice");
    } catch (const ImportError &error) {
      throw locate(error, "input \"" + input.name() + "\": ");
    }
  }
  if (overridableBytes >= kNotableWeightBytes)
    emitWarning(entry.getLoc(),
                "the weights are also inputs, so they cannot be prepared ahead "
                "of time; --freeze-initializers makes the model faster");
}

void EntryBuilder::addOutputs(const Scope &scope, Results outputs) {
  auto names = llvm::map_to_vector(file.getModel().graph().output(),
                                   [](const onnx::ValueInfoProto &output) {
                                     return StringRef(output.name());
                                   });
  for (StringRef name : options.extraOutputs) {
    if (!scope.find(name))
      refuse("the main graph has no value \"{0}\" to add as an output", name);
    if (llvm::is_contained(names, name))
      continue;
    names.push_back(name);
    outputs.push_back(*scope.find(name));
  }

  SmallVector<DictionaryAttr> resultAttrs;
  for (auto [name, output] : llvm::zip_equal(names, outputs)) {
    NamedAttrList attrs;
    attrs.set(kNameAttr, state.ops.getStringAttr(name));
    if (output.tensor)
      output = state.refine(output.tensor);
    if (output.tensor && !getStaticCount(output.tensor.shape()))
      attrs.set(kDimsAttr, state.ops.getStrArrayAttr(llvm::map_to_vector(
                               output.tensor.shape(), [](const Dim &size) {
                                 return size.getAtom()
                                            ? StringRef(size.getAtom()->name)
                                            : "";
                               })));
    resultAttrs.push_back(attrs.getDictionary(entry.getContext()));
  }
  auto op =
      state.create<func::ReturnOp>(llvm::map_to_vector(outputs, getValue));
  entry.setType(state.ops.getFunctionType(entry.front().getArgumentTypes(),
                                          op.getOperandTypes()));
  entry.setAllArgAttrs(argumentAttrs);
  entry.setAllResultAttrs(resultAttrs);
}

void EntryBuilder::checkOptionsWereUsed() {
  for (StringRef name : options.dims.keys())
    if (!fixedNames.contains(name))
      refuse("no input has a dimension named \"{0}\"", name);
  for (StringRef name : options.inputShapes.keys())
    if (!shapedInputs.contains(name))
      refuse("the model has no input \"{0}\", other than one with a stored "
             "value and shape",
             name);
}

LogicalResult EntryBuilder::build() {
  SmallVector<std::string> unsupported = importer.findUnsupported();
  for (const std::string &message : unsupported)
    emitError(entry.getLoc(), message);
  if (!unsupported.empty())
    return failure();
  importer.checkExpansion();
  Frame frame{readOpsets(file.getModel().opset_import())};
  Scope scope{frame};
  addInputs(scope);
  checkOptionsWereUsed();
  addOutputs(scope, importer.importGraph(file.getModel().graph(), scope));
  state.finish();
  return success();
}

static DictionaryAttr countOperators(const onnx::GraphProto &graph,
                                     Builder builder) {
  std::map<StringRef, int64_t> counts;
  for (const onnx::NodeProto &node : graph.node())
    ++counts[node.op_type()];
  return builder.getDictionaryAttr(
      llvm::map_to_vector(counts, [&](const auto &entry) {
        return NamedAttribute(entry.first,
                              builder.getI64IntegerAttr(entry.second));
      }));
}

OwningOpRef<ModuleOp> onnx_lite::importModel(StringRef path,
                                             MLIRContext *context,
                                             const ImportOptions &options) {
  context->loadDialect<cf::ControlFlowDialect, func::FuncDialect,
                       OnnxLiteDialect, scf::SCFDialect>();
  Location loc = UnknownLoc::get(context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto builder = OpBuilder::atBlockEnd(module->getBody());
  auto entry = func::FuncOp::create(builder, loc, options.name,
                                    builder.getFunctionType({}, {}));
  entry.addEntryBlock();
  try {
    ModelFile file(path);
    if (failed(EntryBuilder(file, entry, options).build()))
      return nullptr;
    module.get()->setAttr(kOperatorCountsAttr,
                          countOperators(file.getModel().graph(), builder));
    if (options.noteFile)
      llvm::for_each(file.getExternalFiles(), options.noteFile);
    return module;
  } catch (const std::exception &error) {
    emitError(loc, error.what());
    return nullptr;
  }
}
