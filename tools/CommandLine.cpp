// The options of the tools that compile a model.

#include "CommandLine.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Process.h"

#include <chrono>

using namespace mlir;
using namespace mlir::onnx_lite;
namespace cl = llvm::cl;

static cl::OptionCategory category("Compiler options");

static cl::list<std::string>
    dims("dim", cl::cat(category), cl::value_desc("name=size"),
         cl::desc("Fix the inputs' dimensions of that name"));
static cl::list<std::string>
    inputShapes("input-shape", cl::cat(category),
                cl::value_desc("name=1x3x?x?"),
                cl::desc("Give an input's shape, with ? for sizes that vary"));
static cl::list<std::string>
    extraOutputs("extra-output", cl::cat(category), cl::value_desc("name"),
                 cl::desc("Also return this intermediate tensor"));
static cl::list<std::string>
    customOps("custom-op", cl::cat(category), cl::value_desc("domain::Type"),
              cl::desc("Call a function of yours for this operator"));
static cl::opt<bool> freezeInitializers(
    "freeze-initializers", cl::cat(category),
    cl::desc("Treat weights that are also inputs as constants"));
static cl::opt<bool>
    trace("trace", cl::cat(category),
          cl::desc("Print each node's type, shape and range as it runs"));
static cl::opt<bool> profile("profile", cl::cat(category),
                             cl::desc("Time each kernel"));
static cl::opt<bool>
    plainLoops("O0", cl::cat(category),
               cl::desc("Use plain loops, libm and no graph rewrites"));
static cl::opt<std::string>
    triple("mtriple", cl::cat(category), cl::value_desc("triple"),
           cl::desc("x86_64-linux-gnu or aarch64-linux-gnu"));
static cl::opt<std::string>
    cpu("mcpu", cl::cat(category), cl::value_desc("name"),
        cl::desc("The CPU, such as x86-64-v3 (default: this machine)"));
static cl::opt<std::string> features("mattr", cl::cat(category),
                                     cl::value_desc("+a,-b"),
                                     cl::desc("CPU features to add or remove"));
static cl::opt<bool> verifyEach("verify-each", cl::cat(category),
                                cl::desc("Check the IR after every pass"));

cl::OptionCategory &onnx_lite::getToolCategory() {
  static cl::OptionCategory own("Options");
  return own;
}

void onnx_lite::exitWithError(const Twine &message) {
  llvm::outs().flush();
  llvm::errs() << "error: " << message << "\n";
  std::exit(EXIT_FAILURE);
}

static int64_t parseSize(StringRef text, StringRef option) {
  int64_t size = 0;
  if (text.getAsInteger(10, size) || size < 0)
    exitWithError("\"" + text + "\" in \"" + option + "\" is not a size");
  return size;
}

static ImportOptions readImportOptions() {
  ImportOptions options{.extraOutputs = llvm::to_vector(extraOutputs),
                        .customOps = llvm::to_vector(customOps),
                        .freezeInitializers = freezeInitializers,
                        .trace = trace};
  for (StringRef option : dims) {
    auto [name, size] = option.rsplit('=');
    options.dims[name] = parseSize(size, option);
  }
  for (StringRef option : inputShapes) {
    auto [name, sizes] = option.rsplit('=');
    if (!option.contains('='))
      exitWithError("\"" + option + "\" is not of the form name=1x2x3");
    SmallVector<int64_t> &shape = options.inputShapes[name] = {};
    if (!sizes.empty())
      for (StringRef size : llvm::split(sizes, 'x'))
        shape.push_back(size == "?" ? ShapedType::kDynamic
                                    : parseSize(size, option));
  }
  return options;
}

/// Shows the phase on one line of a terminal, once compiling has taken a while.
static void showProgress(StringRef phase) {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point start = Clock::now();
  if (Clock::now() - start > std::chrono::milliseconds(500))
    llvm::errs() << "\r\033[K" << phase << (phase.empty() ? "" : "...");
}

CompileOptions onnx_lite::parseCommandLine(int argc, char **argv,
                                           StringRef overview) {
  llvm::setBugReportMsg(
      "This is a fault in onnx-lite. Please report it, with the model.\n");
  cl::HideUnrelatedOptions({&getToolCategory(), &category});
  cl::SetVersionPrinter(
      [](raw_ostream &out) { out << "onnx-lite " ONNX_LITE_VERSION "\n"; });
  cl::ParseCommandLineOptions(argc, argv, overview);
  // The linker registers some of the same names, and resets all that it finds.
  llvm::SetVector<cl::Option *> ours(
      llvm::from_range, cl::SubCommand::getTopLevel().PositionalOpts);
  for (const auto &entry : cl::getRegisteredOptions())
    if (llvm::is_contained({&category, &getToolCategory()},
                           entry.second->Categories.front()))
      ours.insert(entry.second);
  for (cl::Option *option : ours)
    option->removeArgument();
  return {.import = readImportOptions(),
          .triple = triple,
          .cpu = cpu,
          .features = features,
          .optimize = !plainLoops,
          .profile = profile,
          .verifyEach =
              verifyEach || llvm::sys::Process::GetEnv("ONNX_LITE_VERIFY_EACH"),
          .report = llvm::sys::Process::StandardErrIsDisplayed() ? showProgress
                                                                 : nullptr};
}
