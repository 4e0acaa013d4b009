// Compiles a model to an object, a shared library, or one of the phases
// between.

#include "CommandLine.h"

#include "onnx-lite/Support/Files.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace mlir::onnx_lite;
namespace cl = llvm::cl;

static constexpr StringLiteral kOverview =
    R"(Compiles an ONNX model ahead of time.

EXAMPLES:
  onnx-lite-translate model.onnx -o model.o     Writes model.o and model.h
  onnx-lite-translate model.onnx -o model.so --dim batch=1
  onnx-lite-translate model.onnx -o model.o --mtriple=aarch64-linux-gnu
  onnx-lite-translate model.onnx --emit=dialect
)";

static cl::opt<std::string> input(cl::Positional,
                                  cl::desc("<.onnx, .onnxtxt or .mlir file>"));
static cl::opt<std::string>
    output("o", cl::cat(getToolCategory()), cl::value_desc("file"),
           cl::desc("The output; a header goes beside an object or library"));
static cl::opt<Output> emit(
    "emit", cl::cat(getToolCategory()),
    cl::desc("What to write (default: by the output's extension)"),
    cl::values(
        clEnumValN(Output::Dialect, "dialect", "The onnx_lite dialect (.mlir)"),
        clEnumValN(Output::Linalg, "linalg", "Linalg on tensors"),
        clEnumValN(Output::Graph, "graph", "The kernels, for Graphviz (.dot)"),
        clEnumValN(Output::Vector, "vector", "Loops and vectors on buffers"),
        clEnumValN(Output::LLVM, "llvm", "LLVM IR (.ll)"),
        clEnumValN(Output::Assembly, "asm", "Assembly (.s)"),
        clEnumValN(Output::Object, "object", "An object (.o)"),
        clEnumValN(Output::Library, "library", "A shared library (.so)")));
static cl::opt<std::string>
    name("name", cl::cat(getToolCategory()), cl::value_desc("identifier"),
         cl::desc("Begins each exported symbol (default: the output's name)"));
static cl::opt<WeightsPlace>
    weights("weights", cl::cat(getToolCategory()),
            cl::desc("Where the weights go (default: a file, from 1 GiB on)"),
            cl::values(clEnumValN(WeightsPlace::Embedded, "embedded",
                                  "Into the output"),
                       clEnumValN(WeightsPlace::File, "file",
                                  "Into a .weights file beside it")));
static cl::opt<bool> singleThreaded(
    "single-threaded", cl::cat(getToolCategory()),
    cl::desc("Link no threads, and no malloc if the workspace is enough"));
static cl::opt<std::string>
    depfile("depfile", cl::cat(getToolCategory()), cl::value_desc("file"),
            cl::desc("List the files that were read, for Make and Ninja"));
static cl::opt<bool>
    listOperators("list-operators", cl::cat(getToolCategory()),
                  cl::desc("Print the table of operators, and exit"));

static Output chooseOutput() {
  if (output.empty() && (!emit.getNumOccurrences() || emit >= Output::Object))
    exitWithError("name the output with -o");
  if (emit.getNumOccurrences())
    return emit;
  std::optional<Output> kind = llvm::StringSwitch<std::optional<Output>>(
                                   llvm::sys::path::extension(output))
                                   .Case(".mlir", Output::Dialect)
                                   .Case(".dot", Output::Graph)
                                   .Case(".ll", Output::LLVM)
                                   .Case(".s", Output::Assembly)
                                   .Case(".o", Output::Object)
                                   .Case(".so", Output::Library)
                                   .Default(std::nullopt);
  if (!kind && !isStream(output))
    exitWithError("the extension of '" + output +
                  "' names no kind of output; pass --emit");
  return kind.value_or(Output::Object);
}

int main(int argc, char **argv) {
  llvm::InitLLVM process(argc, argv);
  CompileOptions options = parseCommandLine(argc, argv, kOverview);
  if (listOperators) {
    writeOperatorTable(llvm::outs());
    return EXIT_SUCCESS;
  }
  if (input.empty())
    exitWithError("name a model; --help has examples");
  options.import.name = name;
  options.weights = weights;
  options.isSingleThreaded = singleThreaded;
  options.depfile = depfile;
  options.output = chooseOutput();
  return failed(
             compile(input, output.empty() ? "-" : StringRef(output), options))
             ? EXIT_FAILURE
             : EXIT_SUCCESS;
}
