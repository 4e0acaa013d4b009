/* The C99 interface that every model compiled by onnx-lite shares. */

#ifndef ONNX_LITE_RUNTIME_INTERFACE_H
#define ONNX_LITE_RUNTIME_INTERFACE_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever a declaration in this file does. */
#define ONNX_LITE_INTERFACE_VERSION 3
#define ONNX_LITE_MAX_RANK 16
/* The most bytes in an error message, with its terminator. */
#define ONNX_LITE_MESSAGE_SIZE 512
/* Of a workspace, and of what an allocator returns. */
#define ONNX_LITE_ALIGNMENT 64
/* A shared library exports its OnnxLiteModel under this name as well. */
#define ONNX_LITE_MODEL_SYMBOL "onnx_lite_model"

typedef enum OnnxLiteStatus {
  ONNX_LITE_OK,
  /* An input, an output's buffer or an option does not fit the model. */
  ONNX_LITE_INVALID_ARGUMENT,
  /* A node could not run on these values, as with an index out of range. */
  ONNX_LITE_FAILED,
  ONNX_LITE_OUT_OF_MEMORY,
  ONNX_LITE_UNSUPPORTED_CPU
} OnnxLiteStatus;

typedef enum OnnxLiteKind {
  ONNX_LITE_NONE,
  ONNX_LITE_TENSOR,
  ONNX_LITE_SEQUENCE
} OnnxLiteKind;

/* The codes of ONNX's TensorProto.DataType. Bool and the types of 8 bits or
 * fewer take a byte for each element. */
typedef enum OnnxLiteType {
  ONNX_LITE_UNDEFINED,
  ONNX_LITE_FLOAT,
  ONNX_LITE_UINT8,
  ONNX_LITE_INT8,
  ONNX_LITE_UINT16,
  ONNX_LITE_INT16,
  ONNX_LITE_INT32,
  ONNX_LITE_INT64,
  ONNX_LITE_STRING,
  ONNX_LITE_BOOL,
  ONNX_LITE_FLOAT16,
  ONNX_LITE_DOUBLE,
  ONNX_LITE_UINT32,
  ONNX_LITE_UINT64,
  ONNX_LITE_COMPLEX64,
  ONNX_LITE_COMPLEX128,
  ONNX_LITE_BFLOAT16,
  ONNX_LITE_FLOAT8E4M3FN,
  ONNX_LITE_FLOAT8E4M3FNUZ,
  ONNX_LITE_FLOAT8E5M2,
  ONNX_LITE_FLOAT8E5M2FNUZ,
  ONNX_LITE_UINT4,
  ONNX_LITE_INT4,
  ONNX_LITE_FLOAT4E2M1,
  ONNX_LITE_FLOAT8E8M0,
  ONNX_LITE_UINT2,
  ONNX_LITE_INT2,
  ONNX_LITE_FLOAT6E2M3,
  ONNX_LITE_FLOAT6E3M2
} OnnxLiteType;

/* The bytes that an element takes, or 0 if `type` is not an element type. */
static inline int64_t onnx_lite_type_size(int32_t type) {
  static const uint8_t sizes[] = {0,  4, 1, 1, 2, 2, 4, 8, 8, 1, 2, 8, 4, 8, 8,
                                  16, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  return type < 0 || type > ONNX_LITE_FLOAT6E3M2 ? 0 : sizes[type];
}

/* ONNX's name for an element type. */
static inline const char *onnx_lite_type_name(int32_t type) {
  static const char names[][15] = {
      "undefined",      "float",        "uint8",          "int8",
      "uint16",         "int16",        "int32",          "int64",
      "string",         "bool",         "float16",        "double",
      "uint32",         "uint64",       "complex64",      "complex128",
      "bfloat16",       "float8e4m3fn", "float8e4m3fnuz", "float8e5m2",
      "float8e5m2fnuz", "uint4",        "int4",           "float4e2m1",
      "float8e8m0",     "uint2",        "int2",           "float6e2m3",
      "float6e3m2"};
  return names[onnx_lite_type_size(type) ? type : 0];
}

/* A string tensor's elements are `const OnnxLiteString *`, where null stands
 * for the empty string. Strings that a model makes also end in a zero byte. */
typedef struct OnnxLiteString {
  const char *data;
  int64_t size;
} OnnxLiteString;

/* A tensor, a sequence of tensors, or nothing. All zeros is nothing.
 *
 * A tensor's `data` is row-major and aligned as its elements are. A sequence
 * has rank 1, and its `data` is `shape[0]` tensors of element type `type`. */
typedef struct OnnxLiteValue {
  int32_t kind; /* An OnnxLiteKind. */
  int32_t type; /* An OnnxLiteType. */
  void *data;
  int64_t rank;
  int64_t shape[ONNX_LITE_MAX_RANK];
  /* On an output: if not 0, `data` is the caller's buffer of this many bytes.
   */
  int64_t capacity;
  /* The model's own; ignored on inputs. */
  void *owner;
} OnnxLiteValue;

/* What a model declares about an input or an output. */
typedef struct OnnxLitePort {
  const char *name;
  int32_t kind; /* ONNX_LITE_TENSOR or ONNX_LITE_SEQUENCE. */
  int32_t type;
  int32_t is_optional; /* ONNX_LITE_NONE is one of its values. */
  int32_t has_default; /* Passing ONNX_LITE_NONE selects a stored value. */
  /* Of the tensor, or of each tensor in the sequence. An open rank or size is
   * -1, and a dimension with no name has "". */
  int64_t rank;
  const int64_t *shape;
  const char *const *dim_names;
} OnnxLitePort;

/* A node's attribute. A number or string has rank 0, a list of those has rank
 * 1, and a list of tensors is a sequence. */
typedef struct OnnxLiteAttribute {
  const char *name;
  OnnxLiteValue value;
} OnnxLiteAttribute;

/* A node that calls a function. */
typedef struct OnnxLiteNode {
  const char *name;
  const char *domain;
  const char *op_type;
  int64_t num_inputs;
  int64_t num_outputs;
  int64_t num_attributes;
  const OnnxLitePort *outputs;
  const OnnxLiteAttribute *attributes;
} OnnxLiteNode;

/* What a custom operator is given. It is valid until the operator returns. */
typedef struct OnnxLiteCall OnnxLiteCall;
struct OnnxLiteCall {
  const OnnxLiteNode *node;
  const OnnxLiteValue *inputs;
  /* All ONNX_LITE_NONE at first. Only `allocate` may fill them. */
  OnnxLiteValue *outputs;
  void *user;
  /* ONNX_LITE_MESSAGE_SIZE bytes, for the reason of a failure. */
  char *message;
  /* Makes `value` a tensor, or a sequence of `shape[0]` values that are each to
   * be allocated in turn. Returns its `data`, or null if that cannot be done.
   */
  void *(*allocate)(OnnxLiteCall *call, OnnxLiteValue *value, int32_t kind,
                    int32_t type, int64_t rank, const int64_t *shape);
  /* Sets `*element`, in a string output, to a copy of `size` bytes. */
  OnnxLiteStatus (*set_string)(OnnxLiteCall *call,
                               const OnnxLiteString **element, const char *data,
                               int64_t size);
};

typedef OnnxLiteStatus OnnxLiteOperator(OnnxLiteCall *call);

/* Binds a custom operator to a function. */
typedef struct OnnxLiteBinding {
  const char *domain;
  const char *op_type;
  OnnxLiteOperator *function;
  void *user;
} OnnxLiteBinding;

typedef struct OnnxLiteAllocator {
  /* `bytes` is a multiple of ONNX_LITE_ALIGNMENT. Returns null on failure. */
  void *(*allocate)(void *user, size_t bytes);
  void (*deallocate)(void *user, void *memory, size_t bytes);
  void *user;
} OnnxLiteAllocator;

typedef struct OnnxLiteThreadPool {
  /* Calls `work(argument, i)` once for each i below `count`, in any order and
   * on any threads, and returns when all those calls have. */
  void (*parallel_for)(void *user, int32_t count,
                       void (*work)(void *argument, int32_t index),
                       void *argument);
  void *user;
} OnnxLiteThreadPool;

/* One place at which a model runs a kernel. */
typedef struct OnnxLiteLaunch {
  const char *kernel;
  const char *nodes; /* The ONNX nodes' names, separated by ", ". */
  const char *schedule;
  int64_t flops; /* 0 if unknown. */
} OnnxLiteLaunch;

typedef struct OnnxLiteProfiler {
  /* Called after each launch. Times are nanoseconds of CLOCK_MONOTONIC. */
  void (*record)(void *user, const OnnxLiteLaunch *launch, int64_t start,
                 int64_t duration);
  void *user;
} OnnxLiteProfiler;

/* All zeros gives the defaults. Only `workspace` and the `user` pointers need
 * to outlive the call that creates the context. */
typedef struct OnnxLiteOptions {
  /* The most threads to use, the caller's included. 0 means one for each CPU
   * that the calling thread may run on. */
  int32_t threads;
  /* Contexts with equal seeds draw the same random numbers. */
  uint64_t seed;
  /* Memory for the context itself and for every buffer of static size: at least
   * `workspace_bytes + threads * thread_bytes` of the OnnxLiteModel. */
  void *workspace;
  size_t workspace_bytes;
  /* For all other memory. A single-threaded build of a model with static shapes
   * has no default: it needs this, or a workspace and buffers for its outputs.
   */
  OnnxLiteAllocator allocator;
  OnnxLiteThreadPool thread_pool;
  /* Takes precedence over the functions found at link time. */
  const OnnxLiteBinding *bindings;
  int64_t num_bindings;
  /* Where the model's `weights_file` is, if not beside the model's code. */
  const char *weights_path;
  /* For a model compiled for profiling. */
  OnnxLiteProfiler profiler;
} OnnxLiteOptions;

/* The state of a model's calls. Contexts are independent, and each serves one
 * call at a time. */
typedef struct OnnxLiteContext OnnxLiteContext;

/* A compiled model, exported as `<name>_model`. Each function is also exported,
 * as `<name>_create` and so on. */
typedef struct OnnxLiteModel {
  /* Check this against ONNX_LITE_INTERFACE_VERSION before reading further. */
  int64_t interface_version;
  const char *name;
  int64_t num_inputs;
  const OnnxLitePort *inputs;
  int64_t num_outputs;
  const OnnxLitePort *outputs;
  /* The custom operators. `function` is the one found at link time, if any. */
  int64_t num_operators;
  const OnnxLiteBinding *operators;
  /* None unless the model was compiled for profiling. */
  int64_t num_launches;
  const OnnxLiteLaunch *launches;
  /* The multiplications and additions in the kernels of static size. */
  int64_t flops;
  /* The nodes of the model's graph, as in "2 Conv, 1 Gemm". */
  const char *operator_counts;
  /* The instruction sets that `create` checks for, separated by spaces. */
  const char *cpu_features;
  int64_t workspace_bytes;
  int64_t thread_bytes;
  int64_t weights_bytes;
  /* The weights, unless the name of a file that holds them follows. */
  const void *weights;
  const char *weights_file;

  /* `options` may be null. On failure `*context` is null, and the reason is in
   * `message`, which is null or has ONNX_LITE_MESSAGE_SIZE bytes. */
  OnnxLiteStatus (*create)(const OnnxLiteOptions *options,
                           OnnxLiteContext **context, char *message);
  void (*destroy)(OnnxLiteContext *context);

  /* Runs the model on `num_inputs` values and fills in `num_outputs` values,
   * which must be zeroed, or have a `capacity`, or be left from an earlier
   * call.
   *
   * A tensor of numbers goes to the caller's buffer if there is one, which may
   * be an input's. Otherwise the context owns the output until the next call
   * has returned, so it can be an input of that call. */
  OnnxLiteStatus (*run)(OnnxLiteContext *context, const OnnxLiteValue *inputs,
                        OnnxLiteValue *outputs);
  /* Why the last call failed. */
  const char *(*error)(const OnnxLiteContext *context);

  /* Hands the caller a tensor of numbers that the last call returned in the
   * context's memory, alone or in a sequence. Its `data` then outlives the
   * context, until `release(data)` is called, on any thread. */
  void (*take)(OnnxLiteContext *context, const OnnxLiteValue *tensor);
  void (*release)(void *data);
  /* Instead of `release`: gives the memory to a context that is not running,
   * whose next calls then find it warm. */
  void (*recycle)(OnnxLiteContext *context, void *data);
} OnnxLiteModel;

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size) */

#endif /* ONNX_LITE_RUNTIME_INTERFACE_H */
