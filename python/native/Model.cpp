// Loads a compiled model, and runs it on Python objects.

#include "Model.h"
#include "CustomOperator.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <utility>

using namespace onnx_lite;
namespace fs = std::filesystem;

/// Changes in the child of a fork, where no context's threads exist any more.
static unsigned getGeneration() {
  static unsigned generation = [] {
    pthread_atfork(nullptr, nullptr, [] { ++generation; });
    return 0U;
  }();
  return generation;
}

/// dlopen returns any loaded library of the same name, even if the file has
/// been replaced since. So the name spells out the file's inode, in "./"s.
static std::string getUniqueName(const fs::path &path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, path.c_str());
    throw nb::python_error();
  }
  std::string name = fs::absolute(path).parent_path().string() + "/";
  for (ino_t bits = status.st_ino; bits; bits >>= 1)
    name += bits & 1 ? "./" : "/";
  return name + path.filename().string();
}

[[noreturn]] static void raiseStatus(OnnxLiteStatus status,
                                     const char *message) {
  raise(status == ONNX_LITE_INVALID_ARGUMENT ? "InvalidArgument" : "Error",
        "{}", decode(message));
}

struct Model::Library {
  explicit Library(const fs::path &path) {
    std::string name = getUniqueName(path);
    handle.reset(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL));
    nb::object shown = decode(path.native());
    if (!handle)
      raise("Error", "{}",
            decode(dlerror()).attr("replace")(decode(name), shown));
    model = static_cast<const OnnxLiteModel *>(
        dlsym(handle.get(), ONNX_LITE_MODEL_SYMBOL));
    if (!model)
      raise("Error", "{} is not a compiled model", shown);
    if (model->interface_version != ONNX_LITE_INTERFACE_VERSION)
      raise("Error",
            "{} has interface version {}, but this package needs {}; compile "
            "it again",
            shown, model->interface_version, ONNX_LITE_INTERFACE_VERSION);

    // Later contexts need the weights even if their file is gone by then.
    if (model->weights_file)
      weights.reset(
          fopen((path.parent_path() / model->weights_file).c_str(), "re"));
    if (weights)
      weightsPath = "/proc/self/fd/" + std::to_string(fileno(weights.get()));
  }

  ~Library() {
    for (void *data : dropped)
      model->release(data);
  }

  /// Keeps the memory of an array that has died for the next call, which would
  /// otherwise fault in each page of its outputs anew.
  void drop(void *data) {
    if (std::ssize(dropped) < model->num_outputs)
      dropped.push_back(data);
    else
      model->release(data);
  }

  std::vector<void *> dropped;
  std::unique_ptr<void, int (*)(void *)> handle{nullptr, dlclose};
  std::unique_ptr<FILE, int (*)(FILE *)> weights{nullptr, fclose};
  std::string weightsPath;
  const OnnxLiteModel *model;
};

/// A context of the model, with the buffers that a call reuses.
struct Model::Context {
  explicit Context(const OnnxLiteModel &model)
      : model(model), inputs(model.num_inputs), outputs(model.num_outputs),
        results(model.num_outputs) {}

  ~Context() {
    // Destroying an inherited context would wait for threads that are gone.
    if (handle && !isInherited())
      model.destroy(handle);
  }

  bool isInherited() const { return generation != getGeneration(); }

  const OnnxLiteModel &model;
  OnnxLiteContext *handle = nullptr;
  unsigned generation = getGeneration();
  std::vector<CustomOperator> operators;
  std::exception_ptr failure;
  ValueReader reader;
  std::vector<OnnxLiteValue> inputs, outputs;
  std::vector<size_t> selected;
  std::vector<nb::object> results;
};

Model::Model(const fs::path &path, int32_t threads,
             std::optional<uint64_t> seed, nb::handle operators)
    : library(std::make_shared<Library>(path)), threads(threads),
      nextSeed(seed), operators(operators) {
  for (const OnnxLitePort &port : getInputs()) {
    PyObject *name = decode(port.name).release().ptr();
    PyUnicode_InternInPlace(&name);
    inputNames.push_back(nb::steal(name));
  }
  for (size_t index = 0; const OnnxLitePort &port : getOutputs())
    outputIndices[decode(port.name)] = index++;
  idle.push_back(createContext());
}

Model::~Model() = default;

std::span<const OnnxLitePort> Model::getInputs() const {
  return {library->model->inputs,
          static_cast<size_t>(library->model->num_inputs)};
}

std::span<const OnnxLitePort> Model::getOutputs() const {
  return {library->model->outputs,
          static_cast<size_t>(library->model->num_outputs)};
}

std::unique_ptr<Model::Context> Model::createContext() {
  const OnnxLiteModel &model = *library->model;
  auto context = std::make_unique<Context>(model);
  context->operators.reserve(model.num_operators);
  std::vector<OnnxLiteBinding> bindings;
  for (OnnxLiteBinding binding :
       std::span(model.operators, model.num_operators)) {
    nb::object callable = operators.attr("get")(
        decode(std::string(binding.domain) + "::" + binding.op_type));
    if (callable.is_none())
      continue;
    context->operators.push_back({callable, &context->failure});
    binding.function = CustomOperator::call;
    binding.user = &context->operators.back();
    bindings.push_back(binding);
  }

  OnnxLiteOptions options{};
  options.threads = threads;
  options.seed = nextSeed ? (*nextSeed)++ : std::random_device()();
  options.bindings = bindings.data();
  options.num_bindings = bindings.size();
  if (library->weights)
    options.weights_path = library->weightsPath.c_str();
  char message[ONNX_LITE_MESSAGE_SIZE];
  if (OnnxLiteStatus status = model.create(&options, &context->handle, message))
    raiseStatus(status, message);
  return context;
}

std::unique_ptr<Model::Context> Model::acquireContext() {
  while (!idle.empty()) {
    std::unique_ptr<Context> context = std::move(idle.back());
    idle.pop_back();
    if (!context->isInherited())
      return context;
  }
  return createContext();
}

bool Model::accepts(const nb::dict &feeds) const {
  auto isFed = [&](nb::handle name) { return feeds.contains(name); };
  return std::cmp_equal(std::ranges::count_if(inputNames, isFed), feeds.size());
}

void Model::selectOutputs(nb::handle names,
                          std::vector<size_t> &selected) const {
  selected.clear();
  if (nb::isinstance<nb::str>(names))
    throw nb::type_error("output_names must be None or a list of names");
  if (!names.is_none()) {
    for (nb::handle name : names) {
      PyObject *index = PyDict_GetItem(outputIndices.ptr(), name.ptr());
      if (!index)
        raise("InvalidArgument",
              "{!r} is not among the outputs {}; extra_outputs can add one",
              name, outputIndices.keys());
      selected.push_back(PyLong_AsSize_t(index));
    }
  }
  if (selected.empty()) {
    selected.resize(getOutputs().size());
    std::iota(selected.begin(), selected.end(), 0);
  }
}

/// Whether the model can write this output into an array made beforehand.
static bool isPlainTensor(const OnnxLitePort &port) {
  return port.kind == ONNX_LITE_TENSOR && !port.is_optional && port.rank >= 0 &&
         sharesLayout(port.type) &&
         std::all_of(port.shape, port.shape + port.rank,
                     [](int64_t size) { return size > 0; });
}

nb::object Model::takeTensor(Context &context,
                             const OnnxLiteValue &tensor) const {
  // Below this, copying costs less than making the model allocate again.
  constexpr int64_t kSmallestTaken = 16 << 10;
  int64_t bytes = getNumElements(tensor) * onnx_lite_type_size(tensor.type);
  if (!sharesLayout(tensor.type) || bytes < kSmallestTaken)
    return copyTensor(tensor);

  struct Taken {
    std::shared_ptr<Library> library;
    void *data;
  };
  context.model.take(context.handle, &tensor);
  nb::capsule owner(new Taken{library, tensor.data}, [](void *held) noexcept {
    std::unique_ptr<Taken> taken(static_cast<Taken *>(held));
    taken->library->drop(taken->data);
  });
  return wrapTensor(tensor, std::move(owner));
}

nb::object Model::run(nb::handle names, const nb::dict &feeds) {
  auto giveBack = [&](Context *context) {
    context->reader.clear();
    for (nb::object &result : context->results)
      result.reset();
    idle.emplace_back(context);
  };
  std::unique_ptr<Context, decltype(giveBack)> context(
      acquireContext().release(), giveBack);
  const OnnxLiteModel &model = context->model;

  for (size_t i = 0; i < inputNames.size(); ++i) {
    PyObject *feed = PyDict_GetItem(feeds.ptr(), inputNames[i].ptr());
    context->reader.read(nb::borrow(feed ? feed : Py_None), model.inputs[i],
                         context->inputs[i]);
  }
  selectOutputs(names, context->selected);
  std::ranges::fill(context->outputs, OnnxLiteValue{});
  for (size_t i : context->selected)
    if (isPlainTensor(model.outputs[i]))
      context->results[i] = lendArray(model.outputs[i], context->outputs[i]);

  for (; !library->dropped.empty(); library->dropped.pop_back())
    model.recycle(context->handle, library->dropped.back());

  OnnxLiteStatus status;
  {
    nb::gil_scoped_release unlocked;
    status = model.run(context->handle, context->inputs.data(),
                       context->outputs.data());
  }
  if (context->failure)
    std::rethrow_exception(std::exchange(context->failure, nullptr));
  if (status)
    raiseStatus(status, model.error(context->handle));

  nb::object list = checked(PyList_New(context->selected.size()));
  for (size_t position = 0; size_t i : context->selected) {
    nb::object &result = context->results[i];
    if (!result.is_valid())
      result = toPython(context->outputs[i], [&](const OnnxLiteValue &tensor) {
        return takeTensor(*context, tensor);
      });
    PyList_SET_ITEM(list.ptr(), position++, result.inc_ref().ptr());
  }
  return list;
}
