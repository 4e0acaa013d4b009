// Runs, checks, times and profiles a model or a compiled library.

#include "CommandLine.h"
#include "run/Arrays.h"
#include "run/Profile.h"
#include "run/Summary.h"

#include "onnx-lite/Support/Files.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

#include <chrono>

using namespace mlir;
using namespace mlir::onnx_lite;
namespace cl = llvm::cl;

static constexpr StringLiteral kOverview =
    R"(Runs a model or a compiled library.

Inputs with no file are generated, with --dim and --input-shape, or else 1, for
their open sizes.

EXAMPLES:
  onnx-lite-run model.onnx --input x=x.npy --save y=y.npy
  onnx-lite-run model.onnx --input x=input_0.pb --expect y=output_0.pb
  onnx-lite-run model.so --dim seq=128 --threads 2 --time 3
  onnx-lite-run model.onnx --profile --profile-trace trace.json
  onnx-lite-run model.so --summary
)";

static cl::opt<std::string> path(cl::Positional, cl::Required,
                                 cl::desc("<model or .so file>"));
static cl::list<std::string>
    inputFiles("input", cl::cat(getToolCategory()), cl::value_desc("name=file"),
               cl::desc("Read an input from a .npy or .pb file"));
static cl::list<std::string> expectedFiles(
    "expect", cl::cat(getToolCategory()), cl::value_desc("name=file"),
    cl::desc("Fail unless an output agrees with a .npy or .pb file"));
static cl::list<std::string>
    savedFiles("save", cl::cat(getToolCategory()), cl::value_desc("name=file"),
               cl::desc("Write an output as a .npy file"));
static cl::opt<double>
    relative("rtol", cl::cat(getToolCategory()), cl::init(1e-3),
             cl::desc("The relative tolerance (default: 1e-3)"));
static cl::opt<double>
    absolute("atol", cl::cat(getToolCategory()), cl::init(1e-5),
             cl::desc("The absolute tolerance (default: 1e-5)"));
/// LLVM has an option of this name, for its link-time optimizer.
static StringRef claimOption(StringRef name) {
  cl::getRegisteredOptions().lookup(name)->removeArgument();
  return name;
}
static cl::opt<int>
    threads(claimOption("threads"), cl::cat(getToolCategory()),
            cl::desc("The number of threads (default: one for each CPU)"));
static cl::opt<uint64_t>
    seed("seed", cl::cat(getToolCategory()),
         cl::desc("For generated inputs and random operators"));
static cl::opt<double>
    seconds("time", cl::cat(getToolCategory()), cl::value_desc("seconds"),
            cl::desc("Repeat the call for so long, and print its time"));
static cl::opt<std::string>
    traceFile("profile-trace", cl::cat(getToolCategory()),
              cl::value_desc("file"),
              cl::desc("Write a profiled call's kernels for Perfetto"));
static cl::opt<bool>
    summary("summary", cl::cat(getToolCategory()),
            cl::desc("Describe the model instead of running it"));

static const OnnxLiteModel &loadLibrary(StringRef file) {
  std::string error, name = file.contains('/') ? file.str() : "./" + file.str();
  auto library =
      llvm::sys::DynamicLibrary::getPermanentLibrary(name.c_str(), &error);
  if (!library.isValid())
    exitWithError(error);
  const auto *model = static_cast<OnnxLiteModel *>(
      library.getAddressOfSymbol(ONNX_LITE_MODEL_SYMBOL));
  if (!model || model->interface_version != ONNX_LITE_INTERFACE_VERSION)
    exitWithError(file + " is no model of interface version " +
                  Twine(ONNX_LITE_INTERFACE_VERSION) + "; compile it again");
  return *model;
}

/// Once a model is imported, sizes serve only to generate its inputs.
static void dropSizes(ImportOptions &options) {
  options.dims.clear();
  options.inputShapes.clear();
}

static const OnnxLiteModel *useLibrary(CompileOptions options) {
  const OnnxLiteModel &model = loadLibrary(path);
  dropSizes(options.import);
  if (options.import.changesModel() || !options.optimize ||
      !(options.triple + options.cpu + options.features).empty() ||
      (options.profile && !model.num_launches))
    exitWithError(path + " is compiled already; pass the compiler's options to "
                         "onnx-lite-translate");
  return &model;
}

static const OnnxLiteModel *compileAndLoad(CompileOptions options) {
  // Static, so that an early exit removes it too.
  static std::optional<ScratchFolder> folder;
  llvm::Expected<ScratchFolder> created = ScratchFolder::create();
  exitOnError(created.takeError());
  std::string library = folder.emplace(std::move(*created)).getPath("model.so");
  options.output = Output::Library;
  if (isMLIRFile(path))
    dropSizes(options.import);
  if (failed(compile(path, library, options)))
    std::exit(EXIT_FAILURE);
  const OnnxLiteModel &model = loadLibrary(library);
  // A run may well end by a signal. Only a weights file is still needed.
  if (!model.weights_file)
    folder.reset();
  return &model;
}

/// The importer checks these names for an ONNX file, and then fixes them.
static void checkSizeNames(ArrayRef<OnnxLitePort> ports,
                           const ImportOptions &sizes) {
  llvm::StringSet<> inputs, dims;
  for (const OnnxLitePort &port : ports) {
    inputs.insert(port.name);
    dims.insert_range(
        ArrayRef(port.dim_names, std::max<int64_t>(port.rank, 0)));
  }
  for (StringRef name : sizes.dims.keys())
    if (!dims.contains(name))
      exitWithError("no input has a dimension named \"" + name + "\"");
  for (StringRef name : sizes.inputShapes.keys())
    if (!inputs.contains(name))
      exitWithError("no input is named \"" + name + "\"");
}

/// The file that `options` gives each of `ports`, or an empty name.
static SmallVector<StringRef> matchFiles(const cl::list<std::string> &options,
                                         ArrayRef<OnnxLitePort> ports) {
  SmallVector<StringRef> files(ports.size());
  for (StringRef option : options) {
    const OnnxLitePort *port =
        llvm::find_if(ports, [&](const OnnxLitePort &each) {
          return option.consume_front(each.name + std::string("="));
        });
    if (port == ports.end())
      exitWithError("\"" + option +
                    "\" does not begin with a name that the model has, and =");
    files[port - ports.begin()] = option;
  }
  return files;
}

static std::vector<Array> makeInputs(ArrayRef<OnnxLitePort> ports,
                                     ImportOptions sizes) {
  std::vector<Array> arrays(ports.size());
  for (auto [array, port, file] :
       llvm::zip_equal(arrays, ports, matchFiles(inputFiles, ports))) {
    if (file.empty())
      continue;
    array = Array::read(file, port.type);
    for (auto [name, size] :
         llvm::zip(ArrayRef(port.dim_names, std::max<int64_t>(port.rank, 0)),
                   array.shape))
      if (*name)
        sizes.dims[name] = size;
  }
  std::mt19937 random(seed);
  for (auto [array, port] : llvm::zip_equal(arrays, ports)) {
    if (array.type || port.has_default || port.is_optional ||
        port.kind != ONNX_LITE_TENSOR)
      continue;
    SmallVector<int64_t> shape = sizes.inputShapes.lookup(port.name);
    shape.resize(std::max(port.rank, std::ssize(shape)), -1);
    for (int64_t axis = 0; axis < port.rank; ++axis)
      if (auto named = sizes.dims.find(port.dim_names[axis]); shape[axis] < 0)
        shape[axis] = port.shape[axis] >= 0       ? port.shape[axis]
                      : named != sizes.dims.end() ? named->second
                                                  : 1;
    array = Array::generate(port.type, shape, random);
  }
  return arrays;
}

/// Prints, saves and checks the outputs. Returns whether they are as expected.
static bool reportOutputs(ArrayRef<OnnxLitePort> ports,
                          ArrayRef<OnnxLiteValue> outputs) {
  constexpr size_t kShownElements = 8;
  bool agrees = true;
  for (auto [port, value, saved, expected] :
       llvm::zip_equal(ports, outputs, matchFiles(savedFiles, ports),
                       matchFiles(expectedFiles, ports))) {
    llvm::outs() << port.name << ": ";
    if (value.kind != ONNX_LITE_TENSOR || value.type == ONNX_LITE_STRING) {
      llvm::outs() << (value.kind == ONNX_LITE_NONE       ? "none"
                       : value.kind == ONNX_LITE_SEQUENCE ? "a sequence"
                                                          : "strings")
                   << "\n";
      if (!saved.empty() || !expected.empty())
        exitWithError("only a tensor of numbers can be saved or checked");
      continue;
    }
    Array array = Array::copy(value);
    std::vector<double> numbers = array.toDoubles();
    llvm::outs() << array.describe();
    for (double number : ArrayRef(numbers).take_front(kShownElements))
      llvm::outs() << llvm::format(" %g", number);
    llvm::outs() << (numbers.size() > kShownElements ? " ...\n" : "\n");
    if (saved.ends_with(".pb"))
      exitWithError("--save writes NumPy's format; name a .npy file");
    if (!saved.empty())
      exitOnError(
          writeFile(saved, [&](raw_ostream &out) { array.writeNpy(out); }));
    std::string difference =
        expected.empty()
            ? ""
            : findDifference(array, Array::read(expected, port.type), relative,
                             absolute);
    if (!difference.empty())
      llvm::errs() << "error: " << port.name << " " << difference << "\n";
    agrees &= difference.empty();
  }
  return agrees;
}

static void printTime(double duration, function_ref<void()> call) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  double total = 0;
  while (total < duration * 1e3) {
    Clock::time_point start = Clock::now();
    call();
    times.push_back(
        std::chrono::duration<double, std::milli>(Clock::now() - start)
            .count());
    total += times.back();
  }
  llvm::outs() << llvm::format("%zu calls: median %.4g ms, fastest %.4g ms\n",
                               times.size(), getMedian(times),
                               *llvm::min_element(times));
}

static bool run(const OnnxLiteModel &model, const CompileOptions &options) {
  ArrayRef<OnnxLitePort> ports(model.inputs, model.num_inputs);
  std::vector<Array> arrays = makeInputs(ports, options.import);
  std::vector<OnnxLiteValue> inputs(ports.size()), outputs(model.num_outputs);
  for (auto [input, array, port] : llvm::zip_equal(inputs, arrays, ports)) {
    if (array.type)
      input = array.getValue();
    else if (port.kind == ONNX_LITE_SEQUENCE)
      input = {ONNX_LITE_SEQUENCE, port.type, nullptr, 1};
  }

  Profile profile;
  OnnxLiteOptions settings{
      .threads = threads, .seed = seed, .profiler = profile.getProfiler()};
  OnnxLiteContext *created = nullptr;
  char message[ONNX_LITE_MESSAGE_SIZE];
  if (model.create(&settings, &created, message) != ONNX_LITE_OK)
    exitWithError(message);
  // Static, so that an early exit stops its threads before it unloads their
  // code.
  static std::unique_ptr<OnnxLiteContext, void (*)(OnnxLiteContext *)> context(
      created, model.destroy);
  auto call = [&] {
    if (model.run(created, inputs.data(), outputs.data()) != ONNX_LITE_OK)
      exitWithError(model.error(created));
    profile.endCall();
  };
  call();
  bool agrees =
      reportOutputs(ArrayRef(model.outputs, model.num_outputs), outputs);
  if (seconds > 0 || options.profile)
    printTime(seconds > 0 ? seconds : 1.0, call);
  if (options.profile)
    profile.print(llvm::outs());
  if (!traceFile.empty())
    exitOnError(writeFile(traceFile,
                          [&](raw_ostream &out) { profile.writeTrace(out); }));
  return agrees;
}

int main(int argc, char **argv) {
  llvm::InitLLVM process(argc, argv);
  CompileOptions options = parseCommandLine(argc, argv, kOverview);
  options.profile |= !traceFile.empty();

  bool isLibrary = StringRef(path).ends_with(".so");
  const OnnxLiteModel &model =
      *(isLibrary ? useLibrary : compileAndLoad)(options);
  if (isLibrary || isMLIRFile(path))
    checkSizeNames(ArrayRef(model.inputs, model.num_inputs), options.import);
  if (summary) {
    printSummary(model, llvm::outs());
    return EXIT_SUCCESS;
  }
  return run(model, options) ? EXIT_SUCCESS : EXIT_FAILURE;
}
