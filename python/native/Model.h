// Loads a compiled model, and runs it on Python objects.

#ifndef ONNX_LITE_PYTHON_MODEL_H
#define ONNX_LITE_PYTHON_MODEL_H

#include "Values.h"

#include <filesystem>
#include <memory>
#include <optional>

namespace onnx_lite {

/// The GIL guards all state here. It is released only while the model's code
/// runs, on a context that no other thread can reach.
class Model {
public:
  /// `operators` maps `domain::type` to callables. The caller keeps it alive,
  /// where the garbage collector can see it.
  Model(const std::filesystem::path &path, int32_t threads,
        std::optional<uint64_t> seed, nb::handle operators);
  Model(const Model &) = delete;
  ~Model();

  std::span<const OnnxLitePort> getInputs() const;
  std::span<const OnnxLitePort> getOutputs() const;

  /// Whether each key of `feeds` names an input.
  bool accepts(const nb::dict &feeds) const;

  /// Returns the named outputs, or all if `names` is None or empty.
  nb::object run(nb::handle names, const nb::dict &feeds);

private:
  struct Library;
  struct Context;

  std::unique_ptr<Context> createContext();
  std::unique_ptr<Context> acquireContext();
  void selectOutputs(nb::handle names, std::vector<size_t> &selected) const;
  nb::object takeTensor(Context &context, const OnnxLiteValue &tensor) const;

  /// Shared with the arrays whose memory it has to release.
  std::shared_ptr<Library> library;
  int32_t threads;
  std::optional<uint64_t> nextSeed;
  nb::handle operators;
  std::vector<nb::object> inputNames;
  nb::dict outputIndices;
  /// A call that finds none here creates one, so calls never wait for others.
  std::vector<std::unique_ptr<Context>> idle;
};

} // namespace onnx_lite

#endif // ONNX_LITE_PYTHON_MODEL_H
