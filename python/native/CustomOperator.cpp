// Serves a custom operator with a Python callable.

#include "CustomOperator.h"

#include <algorithm>
#include <string>
#include <utility>

using namespace onnx_lite;

/// Copies `source` into memory of the model's.
static void store(OnnxLiteCall &call, const OnnxLiteValue &source,
                  OnnxLiteValue &target) {
  if (source.kind == ONNX_LITE_NONE)
    return;
  void *data = call.allocate(&call, &target, source.kind, source.type,
                             source.rank, source.shape);
  if (!data)
    throw std::bad_alloc();

  int64_t count = getNumElements(source);
  if (source.kind == ONNX_LITE_SEQUENCE) {
    for (int64_t i = 0; i < count; ++i)
      store(call, getElements(source)[i], getElements(target)[i]);
  } else if (source.type == ONNX_LITE_STRING) {
    auto *from = static_cast<const OnnxLiteString **>(source.data);
    auto *to = static_cast<const OnnxLiteString **>(data);
    for (int64_t i = 0; i < count; ++i)
      if (call.set_string(&call, &to[i], from[i]->data, from[i]->size))
        throw std::bad_alloc();
  } else {
    std::copy_n(static_cast<const char *>(source.data),
                count * onnx_lite_type_size(source.type),
                static_cast<char *>(data));
  }
}

static void invoke(nb::handle callable, OnnxLiteCall &call) {
  const OnnxLiteNode &node = *call.node;
  // The callable may keep its arguments, so it gets copies.
  nb::list inputs;
  for (const OnnxLiteValue &input : std::span(call.inputs, node.num_inputs))
    inputs.append(toPython(input, copyTensor));
  nb::dict attributes;
  for (const auto &[name, value] :
       std::span(node.attributes, node.num_attributes)) {
    nb::object object = toPython(value, copyTensor);
    bool isScalar = value.kind == ONNX_LITE_TENSOR && value.rank == 0;
    attributes[decode(name)] = isScalar ? object.attr("item")() : object;
  }

  nb::object results = callable(*inputs, **attributes);
  if (!nb::isinstance<nb::tuple>(results))
    results = nb::make_tuple(results);
  if (std::cmp_not_equal(nb::len(results), node.num_outputs))
    raise("Error", "node {!r} has {} outputs, but its function returned {}",
          decode(node.name), node.num_outputs, nb::len(results));

  ValueReader reader;
  for (int64_t i = 0; i < node.num_outputs; ++i) {
    OnnxLitePort port = node.outputs[i];
    std::string name = "result " + std::to_string(i) + " of " + node.op_type;
    port.name = name.c_str();
    OnnxLiteValue value{};
    reader.read(results[i], port, value);
    store(call, value, call.outputs[i]);
  }
}

OnnxLiteStatus CustomOperator::call(OnnxLiteCall *call) {
  auto &self = *static_cast<CustomOperator *>(call->user);
  nb::gil_scoped_acquire gil;
  try {
    invoke(self.callable, *call);
    return ONNX_LITE_OK;
  } catch (...) {
    *self.failure = std::current_exception();
    return ONNX_LITE_FAILED;
  }
}
