// Takes a model from its file to any of the compiler's outputs.

#include "onnx-lite/Driver/Compile.h"

#include "EvaluateConstant.h"
#include "KernelGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "onnx-lite/Conversion/Passes.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Driver/Pipelines.h"
#include "onnx-lite/Driver/Registration.h"
#include "onnx-lite/Support/Files.h"
#include "onnx-lite/Target/Emit.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::onnx_lite;
using llvm::Error;
namespace paths = llvm::sys::path;

/// A program's code must reach all its data within 2 GB, and it may hold more
/// than one model.
static constexpr int64_t kMaxEmbeddedBytes = int64_t{1} << 30;

static void printDiagnostic(StringRef input, Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  raw_ostream &out = llvm::errs();
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    out << place.getFilename().getValue() << ":" << place.getLine() << ":"
        << place.getColumn();
  else
    out << input;
  out << (diagnostic.getSeverity() == DiagnosticSeverity::Error
              ? ": error: "
              : ": warning: ");
  if (loc->findInstanceOf<NameLoc>())
    out << describeNodes(loc) << ": ";
  out << diagnostic << "\n";
}

static std::string escapeForMake(StringRef path) {
  std::string escaped;
  for (char c : path)
    escaped += std::string(c == '$'               ? "$"
                           : c == ' ' || c == '#' ? "\\"
                                                  : "") +
               (c == '\n' ? '?' : c);
  return escaped;
}

bool onnx_lite::isMLIRFile(StringRef input) {
  return input.ends_with(".mlir") || input.ends_with(".mlirbc");
}

namespace {
class Compilation {
public:
  Compilation(MLIRContext &context, StringRef output, CompileOptions options)
      : context(context), output(output), options(std::move(options)) {}

  LogicalResult run(StringRef input);

private:
  LogicalResult translate(StringRef input);
  void noteInput(StringRef path) {
    files.protect(path);
    prerequisites += " " + escapeForMake(path);
  }
  LogicalResult check(Error error) {
    if (error)
      return emitError(UnknownLoc::get(&context),
                       llvm::toString(std::move(error)));
    return success();
  }
  void report(StringRef phase) const {
    if (options.report)
      options.report(phase);
  }
  LogicalResult load(StringRef input);
  LogicalResult runPipeline(const Pipeline &pipeline);
  Error addFile(StringRef path, function_ref<void(raw_ostream &)> write) {
    return files.add(path, [&](raw_ostream &out) {
      write(out);
      return Error::success();
    });
  }
  LogicalResult print(function_ref<void(raw_ostream &)> write) {
    return check(addFile(output, write));
  }
  LogicalResult emitCode(ModelInfo model);
  Error emitBinary(ModelInfo &model);

  MLIRContext &context;
  StringRef output;
  CompileOptions options;
  Cpu cpu;
  OwningOpRef<ModuleOp> module;
  OutputFiles files;
  std::string prerequisites;
};
} // namespace

LogicalResult Compilation::load(StringRef input) {
  report("Import the model");
  std::string &name = options.import.name;
  if (name.empty())
    name = toIdentifier(paths::stem(isStream(output) ? input : output));
  if (name != toIdentifier(name))
    return check(llvm::createStringError("--name must be a C identifier"));
  noteInput(input);
  if (isMLIRFile(input)) {
    if (options.import.changesModel())
      return check(llvm::createStringError(
          "this model is imported already, so it takes no option for shapes, "
          "outputs, operators, initializers or traces"));
    module = parseSourceFile<ModuleOp>(input, &context);
  } else {
    options.import.noteFile = [this](StringRef path) { noteInput(path); };
    options.import.multipliesIntegers = options.optimize;
    options.import.evaluate = evaluateConstant;
    module = importModel(input, &context, options.import);
  }
  if (!module || failed(verify(*module)))
    return failure();
  FailureOr<func::FuncOp> entry = findEntry(*module);
  if (failed(entry))
    return failure();
  entry->setName(name);
  if (entry->getName().starts_with("onnx_lite"))
    return check(llvm::createStringError(
        "names that start with onnx_lite are reserved; pass --name"));
  return success();
}

LogicalResult Compilation::runPipeline(const Pipeline &pipeline) {
  report(pipeline.description);
  PassManager pm(&context);
  pm.enableVerifier(options.verifyEach);
  pipeline.build(pm, options.optimize ? Tuning::Full : Tuning::None);
  return pm.run(*module);
}

Error Compilation::emitBinary(ModelInfo &model) {
  auto beside = [&](StringRef extension) {
    SmallString<128> path(output);
    paths::replace_extension(path, extension);
    return path.str().str();
  };
  if (options.weights == WeightsPlace::File ||
      (options.weights == WeightsPlace::Automatic &&
       model.weightsBytes > kMaxEmbeddedBytes)) {
    if (isStream(output))
      return llvm::createStringError(
          "the weights go beside the output, so -o must name a file");
    std::string path = beside("weights");
    if (Error error = addFile(path, [&](raw_ostream &out) {
          model.weightsFile = {paths::filename(path).str(),
                               writeWeightsFile(model, out)};
        }))
      return error;
  }
  auto objects =
      generateCode(*module, cpu, &model, CodeFormat::Object, options.optimize);
  if (!objects)
    return objects.takeError();
  report("Link");
  if (Error error = files.add(output, [&](raw_ostream &out) {
        return link(*objects, model, cpu, options.output == Output::Library,
                    out);
      }))
    return error;
  if (isStream(output))
    return Error::success();
  return addFile(beside("h"),
                 [&](raw_ostream &out) { writeHeader(model, out); });
}

LogicalResult Compilation::emitCode(ModelInfo model) {
  report("Generate machine code");
  model.isSingleThreaded = options.isSingleThreaded;
  model.isProfiled = options.profile;
  if (options.output >= Output::Object)
    return check(emitBinary(model));
  auto text = generateCode(
      *module, cpu, &model,
      options.output == Output::LLVM ? CodeFormat::LLVM : CodeFormat::Assembly,
      options.optimize);
  if (!text)
    return check(text.takeError());
  return print([&](raw_ostream &out) { out << text->front(); });
}

LogicalResult Compilation::translate(StringRef input) {
  if (failed(check(Cpu::lookup(options.triple, options.cpu, options.features)
                       .moveInto(cpu))) ||
      failed(load(input)))
    return failure();
  auto printModule = [&] {
    return print([&](raw_ostream &out) {
      // Locations carry the nodes' names.
      module->print(out, OpPrintingFlags().enableDebugInfo());
    });
  };
  if (options.output == Output::Dialect)
    return printModule();
  cpu.attachTo(*module);
  if (failed(runPipeline(kToLinalg)))
    return failure();
  if (options.output == Output::Linalg)
    return printModule();
  if (failed(runPipeline(kToKernels)))
    return failure();
  if (options.output == Output::Graph)
    return print([&](raw_ostream &out) { writeKernelGraph(*module, out); });
  if (failed(runPipeline(kToVectors)) || failed(runPipeline(kToBuffers)))
    return failure();
  if (options.output == Output::Vector)
    return printModule();

  FailureOr<ModelInfo> model = ModelInfo::read(*module);
  if (options.profile)
    module.get()->setAttr(kProfileAttr, UnitAttr::get(&context));
  if (failed(model) || failed(runPipeline(kToLLVM)))
    return failure();
  return emitCode(std::move(*model));
}

LogicalResult Compilation::run(StringRef input) {
  if (failed(translate(input)))
    return failure();
  if (!options.depfile.empty() &&
      failed(check(addFile(options.depfile, [&](raw_ostream &out) {
        out << escapeForMake(output) << ":" << prerequisites << "\n";
      }))))
    return failure();
  return check(files.commit());
}

LogicalResult onnx_lite::compile(StringRef input, StringRef output,
                                 CompileOptions options) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  context.loadAllAvailableDialects();
  context.printOpOnDiagnostic(false);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    if (options.report)
      options.report("");
    printDiagnostic(input, diagnostic);
  });
  LogicalResult result = Compilation(context, output, options).run(input);
  if (options.report)
    options.report("");
  return result;
}
