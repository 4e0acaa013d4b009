// Defines onnx_lite._native. Its interface is described in _native.pyi.

#include "Model.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

using namespace onnx_lite;
using namespace nb::literals;

namespace {
/// The base of InferenceSession, so that the usual call runs no Python code.
struct Session {
  /// The model that serves any call whose inputs it knows.
  Model *usual = nullptr;
};
} // namespace

static nb::object run(nb::pointer_and_handle<Session> self, nb::handle names,
                      nb::handle feeds, nb::handle /*runOptions*/) {
  auto dict = nb::isinstance<nb::dict>(feeds)
                  ? nb::borrow<nb::dict>(feeds)
                  : nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(feeds));
  if (self.p->usual && self.p->usual->accepts(dict))
    return self.p->usual->run(names, dict);
  nb::object model = self.h.attr("_specialize")(dict);
  return nb::cast<Model &>(model).run(names, dict);
}

/// Spells a port's type and shape as ONNX Runtime does.
static nb::tuple describe(const OnnxLitePort &port) {
  nb::str type = nb::str("tensor({})").format(onnx_lite_type_name(port.type));
  if (port.kind == ONNX_LITE_SEQUENCE)
    type = nb::str("seq({})").format(type);
  if (port.is_optional)
    type = nb::str("optional({})").format(type);

  nb::list shape;
  for (int64_t i = 0; port.kind == ONNX_LITE_TENSOR && i < port.rank; ++i) {
    if (port.shape[i] >= 0)
      shape.append(port.shape[i]);
    else
      shape.append(*port.dim_names[i] ? decode(port.dim_names[i]) : nb::none());
  }
  return nb::make_tuple(decode(port.name), type, shape);
}

static nb::list describe(std::span<const OnnxLitePort> ports, bool hasDefault) {
  nb::list list;
  for (const OnnxLitePort &port : ports)
    if (static_cast<bool>(port.has_default) == hasDefault)
      list.append(describe(port));
  return list;
}

NB_MODULE(_native, module) {
  importNumPy();
  // Sessions in global variables rightly outlive this module's shutdown.
  nb::set_leak_warnings(false);

  nb::class_<Model>(module, "Model")
      .def(nb::init<const std::filesystem::path &, int32_t,
                    std::optional<uint64_t>, nb::handle>(),
           "path"_a, "threads"_a, "seed"_a.none(), "operators"_a)
      .def_prop_ro(
          "inputs",
          [](Model &self) { return describe(self.getInputs(), false); })
      .def_prop_ro("defaults",
                   [](Model &self) { return describe(self.getInputs(), true); })
      .def_prop_ro("outputs", [](Model &self) {
        return describe(self.getOutputs(), false);
      });

  nb::class_<Session>(module, "Session")
      .def(nb::init<>())
      .def(
          "_prefer", [](Session &self, Model &model) { self.usual = &model; },
          nb::keep_alive<1, 2>())
      .def("run", run, "output_names"_a.none(), "input_feed"_a,
           "run_options"_a = nb::none(),
           "Runs the model, and returns the named outputs, or all for None.");
}
