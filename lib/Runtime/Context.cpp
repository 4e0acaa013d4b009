// Creates and destroys contexts, and runs a model's call.

#include "Context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

using namespace onnx_lite::runtime;

void onnx_lite::runtime::fail(Context &context, OnnxLiteStatus status,
                              const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context.message, sizeof context.message, format, arguments);
  va_end(arguments);
  context.status = status;
  _longjmp(context.exit, 1);
}

static void bindOperators(Context &context) {
  const OnnxLiteModel &model = context.program->model;
  const OnnxLiteOptions &options = context.options;
  for (int64_t i = 0; i < model.num_operators; ++i) {
    OnnxLiteBinding &binding = context.bindings[i] = model.operators[i];
    for (const OnnxLiteBinding &given :
         Span<const OnnxLiteBinding>{options.bindings, options.num_bindings})
      if (strcmp(given.domain, binding.domain) == 0 &&
          strcmp(given.op_type, binding.op_type) == 0)
        binding = given;
    if (!binding.function)
      fail(context, ONNX_LITE_INVALID_ARGUMENT,
           "the custom operator %s::%s is bound to no function", binding.domain,
           binding.op_type);
  }
}

/// Settles the number of threads, and returns the workspace for them.
static char *findWorkspace(Context &context) {
  const Program &program = *context.program;
  const OnnxLiteModel &model = program.model;
  OnnxLiteOptions &options = context.options;
  if (options.threads < 0)
    fail(context, ONNX_LITE_INVALID_ARGUMENT, "threads is %d", options.threads);
  bool isDefault = options.threads == 0;
  if (isDefault)
    options.threads = program.threading ? program.threading->countCpus() : 1;
  if (!program.threading && !options.thread_pool.parallel_for)
    options.threads = 1;
  auto getBytes = [&] {
    return model.workspace_bytes + options.threads * model.thread_bytes;
  };

  if (!options.workspace) {
    void *memory = nullptr;
    if (options.allocator.allocate && getBytes() <= kMaxBytes)
      memory = options.allocator.allocate(options.allocator.user, getBytes());
    if (!memory)
      fail(context, ONNX_LITE_OUT_OF_MEMORY,
           options.allocator.allocate
               ? "cannot allocate a workspace of %ld bytes"
               : "this model needs an allocator, or a workspace of %ld bytes",
           getBytes());
    context.ownedBytes = getBytes();
    return static_cast<char *>(memory);
  }
  auto given = static_cast<int64_t>(options.workspace_bytes);
  while (isDefault && options.threads > 1 && getBytes() > given)
    --options.threads;
  if (getBytes() > given ||
      reinterpret_cast<uintptr_t>(options.workspace) % ONNX_LITE_ALIGNMENT)
    fail(context, ONNX_LITE_INVALID_ARGUMENT,
         "the workspace needs %ld bytes, aligned to %d", getBytes(),
         ONNX_LITE_ALIGNMENT);
  return static_cast<char *>(options.workspace);
}

/// Fills in `draft`, which then moves to the start of the result.
static char *prepare(Context &draft) {
  const Program &program = *draft.program;
  const OnnxLiteModel &model = program.model;
  if (!checkCpu(model.cpu_features, draft.message)) {
    draft.status = ONNX_LITE_UNSUPPORTED_CPU;
    return nullptr;
  }
  if (!draft.options.allocator.allocate && program.allocator)
    draft.options.allocator = *program.allocator;
  char *memory = findWorkspace(draft);
  int64_t numPorts = model.num_inputs + model.num_outputs;
  draft.values = reinterpret_cast<Value *>(memory + kContextBytes);
  draft.bindings = reinterpret_cast<OnnxLiteBinding *>(draft.values + numPorts);
  draft.arena = memory + getStateBytes(numPorts, model.num_operators);
  draft.scratch = draft.arena + program.arenaBytes;
  draft.scratchBytes = model.thread_bytes - kWorkerBytes;
  bindOperators(draft);
  draft.weights = static_cast<const char *>(model.weights);
  if (program.mapWeights &&
      !program.mapWeights(draft, draft.options.weights_path)) {
    draft.status = ONNX_LITE_INVALID_ARGUMENT;
    return nullptr;
  }
  return memory;
}

static void freeWorkspace(const Context &context) {
  OnnxLiteAllocator allocator = context.options.allocator;
  if (context.ownedBytes)
    allocator.deallocate(allocator.user,
                         reinterpret_cast<char *>(context.values) -
                             kContextBytes,
                         context.ownedBytes);
}

/// Apart from its caller, whose variables a jump would leave undefined.
[[gnu::noinline]] static char *tryPrepare(Context &draft) {
  if (_setjmp(draft.exit))
    return nullptr;
  return prepare(draft);
}

extern "C" OnnxLiteStatus onnx_lite_create(const OnnxLiteOptions *options,
                                           Context **result, char *message,
                                           const Program *program) {
  Context draft{program, options ? *options : OnnxLiteOptions()};
  *result = reinterpret_cast<Context *>(tryPrepare(draft));
  if (!*result) {
    if (message)
      memcpy(message, draft.message, sizeof draft.message);
    freeWorkspace(draft);
    return draft.status;
  }
  Context &context = **result = draft;
  if (context.options.threads > 1 && !context.options.thread_pool.parallel_for)
    context.pool = program->threading->start(
        context,
        context.scratch + context.options.threads * context.scratchBytes);
  return ONNX_LITE_OK;
}

extern "C" void onnx_lite_destroy(Context *context) {
  if (!context)
    return;
  if (context->pool)
    context->program->threading->stop(*context->pool);
  if (context->program->unmapWeights)
    context->program->unmapWeights(*context);
  freeAllBlocks(*context);
  freeWorkspace(*context);
}

/// A failed call frees its memory, so no output may still point there.
static void clearOutputs(Context &context) {
  for (Value &output :
       Span<Value>{context.outputs, context.program->model.num_outputs})
    if (output.capacity == 0)
      output = {};
}

extern "C" OnnxLiteStatus onnx_lite_run(Context *context, const Value *inputs,
                                        Value *outputs) {
  context->outputs = outputs;
  context->status = ONNX_LITE_OK;
  context->message[0] = 0;
  if (_setjmp(context->exit) == 0) {
    readInputs(*context, inputs);
    context->program->entry(context, context->values, context->arena,
                            context->weights);
    writeOutputs(*context);
  } else {
    clearOutputs(*context);
  }
  finishCall(*context);
  return context->status;
}

extern "C" const char *onnx_lite_error(const Context *context) {
  return context->message;
}

extern "C" [[noreturn]] void onnx_lite_fail(Context *context,
                                            const char *message) {
  fail(*context, ONNX_LITE_FAILED, "%s", message);
}
