// Converts between Python objects and the values of the C interface.
//
// Arrays go through NumPy's own C API: the buffer protocol and DLPack cost more
// than a small model's whole run, and lack strings and the narrow types.

#include "Values.h"

#include <nanobind/ndarray.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

using namespace onnx_lite;

namespace {
/// DLPack's DLDataTypeCode.
enum DLPackCode : uint8_t {
  Int = 0,
  UInt = 1,
  Float = 2,
  BFloat = 4,
  Complex = 5,
  Bool = 6,
  E4M3FN = 10,
  E4M3FNUZ = 11,
  E5M2 = 12,
  E5M2FNUZ = 13,
  E8M0FNU = 14,
  NotInDLPack = 255
};

struct ElementType {
  const char *module, *name;
  DLPackCode code;
  /// Set for integers narrower than their byte. NumPy leaves the spare bits
  /// zero, where a model extends the sign.
  int signedBits = 0;
};
} // namespace

/// Indexed by OnnxLiteType.
static constexpr std::array<ElementType, ONNX_LITE_FLOAT6E3M2 + 1>
    kElementTypes{{
        {"numpy", "void", NotInDLPack},
        {"numpy", "float32", Float},
        {"numpy", "uint8", UInt},
        {"numpy", "int8", Int},
        {"numpy", "uint16", UInt},
        {"numpy", "int16", Int},
        {"numpy", "int32", Int},
        {"numpy", "int64", Int},
        {"numpy", "object_", NotInDLPack},
        {"numpy", "bool_", Bool},
        {"numpy", "float16", Float},
        {"numpy", "float64", Float},
        {"numpy", "uint32", UInt},
        {"numpy", "uint64", UInt},
        {"numpy", "complex64", Complex},
        {"numpy", "complex128", Complex},
        {"ml_dtypes", "bfloat16", BFloat},
        {"ml_dtypes", "float8_e4m3fn", E4M3FN},
        {"ml_dtypes", "float8_e4m3fnuz", E4M3FNUZ},
        {"ml_dtypes", "float8_e5m2", E5M2},
        {"ml_dtypes", "float8_e5m2fnuz", E5M2FNUZ},
        {"ml_dtypes", "uint4", NotInDLPack},
        {"ml_dtypes", "int4", NotInDLPack, 4},
        {"ml_dtypes", "float4_e2m1fn", NotInDLPack},
        {"ml_dtypes", "float8_e8m0fnu", E8M0FNU},
        {"ml_dtypes", "uint2", NotInDLPack},
        {"ml_dtypes", "int2", NotInDLPack, 2},
        {"ml_dtypes", "float6_e2m3fn", NotInDLPack},
        {"ml_dtypes", "float6_e3m2fn", NotInDLPack},
    }};

void onnx_lite::importNumPy() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
}

static PyArrayObject *asArray(nb::handle array) {
  return reinterpret_cast<PyArrayObject *>(array.ptr());
}

static PyArray_Descr *getDtype(int32_t type) {
  static std::array<PyArray_Descr *, kElementTypes.size()> dtypes;
  if (!dtypes.at(type)) {
    const ElementType &element = kElementTypes[type];
    nb::object scalar = nb::module_::import_(element.module).attr(element.name);
    if (!PyArray_DescrConverter(scalar.ptr(), &dtypes[type]))
      throw nb::python_error();
  }
  return dtypes[type];
}

/// Returns a reference for one of the NumPy functions that consume it.
static PyArray_Descr *newDtype(int32_t type) {
  PyArray_Descr *dtype = getDtype(type);
  Py_INCREF(dtype);
  return dtype;
}

static nb::object makeArray(int32_t type, int64_t rank, const int64_t *shape) {
  return checked(PyArray_NewFromDescr(&PyArray_Type, newDtype(type), rank,
                                      shape, nullptr, nullptr, 0, nullptr));
}

static nb::object makeView(int32_t type, int64_t rank, const int64_t *shape,
                           const int64_t *byteStrides, void *data,
                           nb::object owner) {
  nb::object array = checked(
      PyArray_NewFromDescr(&PyArray_Type, newDtype(type), rank, shape,
                           byteStrides, data, NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(asArray(array), owner.release().ptr()) < 0)
    throw nb::python_error();
  return array;
}

template <typename T>
static std::span<T> getData(nb::handle array) {
  return {static_cast<T *>(PyArray_DATA(asArray(array))),
          static_cast<size_t>(PyArray_SIZE(asArray(array)))};
}

int64_t onnx_lite::getNumElements(const OnnxLiteValue &tensor) {
  return std::accumulate(tensor.shape, tensor.shape + tensor.rank, int64_t{1},
                         std::multiplies());
}

bool onnx_lite::sharesLayout(int32_t type) {
  return type != ONNX_LITE_STRING && !kElementTypes.at(type).signedBits;
}

//===----------------------------------------------------------------------===//
// From Python
//===----------------------------------------------------------------------===//

[[noreturn]] static void raiseWrongType(const OnnxLitePort &port,
                                        nb::handle found) {
  raise("InvalidArgument", "{!r} must have element type {}, but has {}",
        decode(port.name),
        port.type == ONNX_LITE_STRING ? "str" : kElementTypes[port.type].name,
        found);
}

static nb::handle getDtypeOf(nb::handle array) {
  return reinterpret_cast<PyObject *>(PyArray_DESCR(asArray(array)));
}

static nb::object viewDLPack(nb::handle object, const OnnxLitePort &port) {
  using Tensor = nb::ndarray<nb::ro, nb::device::cpu>;
  Tensor tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false))
    raise("InvalidArgument", "{!r} could not be read as a DLPack CPU tensor",
          decode(port.name));
  int64_t size = onnx_lite_type_size(port.type);
  nb::dlpack::dtype dtype = tensor.dtype();
  if (dtype.code != kElementTypes[port.type].code || dtype.bits != 8 * size ||
      dtype.lanes != 1)
    raiseWrongType(port, nb::getattr(object, "dtype", nb::str("another")));

  std::vector<int64_t> strides(tensor.ndim());
  for (size_t axis = 0; axis < strides.size(); ++axis)
    strides[axis] = tensor.stride(axis) * size;
  nb::capsule owner(new Tensor(tensor), [](void *held) noexcept {
    delete static_cast<Tensor *>(held);
  });
  return makeView(port.type, tensor.ndim(), tensor.shape_ptr(), strides.data(),
                  const_cast<void *>(tensor.data()), std::move(owner));
}

/// Python's numbers have no element type, so they take the port's, unless that
/// would drop fractions, wrap integers or parse text.
static nb::object convertNumbers(nb::handle object, const OnnxLitePort &port) {
  PyObject *converted = PyArray_FROM_O(object.ptr());
  if (!converted && PyErr_ExceptionMatches(PyExc_ValueError)) {
    nb::python_error cause;
    raise("InvalidArgument", "{!r} is no tensor: {}", decode(port.name),
          cause.value());
  }
  nb::object natural = checked(converted);
  PyArrayObject *array = asArray(natural);
  bool wantsIntegers = std::strstr(kElementTypes[port.type].name, "int");
  bool fits = PyArray_ISBOOL(array) || PyArray_SIZE(array) == 0;
  if (port.type != ONNX_LITE_BOOL)
    fits |=
        PyArray_ISINTEGER(array) || (PyArray_ISFLOAT(array) && !wantsIntegers);
  if (!fits)
    raiseWrongType(port, getDtypeOf(natural));
  nb::object result = checked(PyArray_FromAny(
      natural.ptr(), newDtype(port.type), 0, 0, NPY_ARRAY_FORCECAST, nullptr));
  if (wantsIntegers && !nb::bool_(nb::module_::import_("numpy").attr(
                           "array_equal")(natural, result)))
    raise("InvalidArgument", "{!r} has a number that {} cannot hold",
          decode(port.name), kElementTypes[port.type].name);
  return result;
}

static nb::object toArray(nb::handle object, const OnnxLitePort &port) {
  PyObject *pointer = object.ptr();
  if (port.type == ONNX_LITE_STRING)
    return checked(
        PyArray_FromAny(pointer, newDtype(port.type), 0, 0, 0, nullptr));
  if (PyArray_Check(pointer))
    return nb::borrow(object);
  if (PyList_Check(pointer) || PyTuple_Check(pointer) ||
      PyLong_Check(pointer) || PyFloat_CheckExact(pointer))
    return convertNumbers(object, port);
  if (nb::hasattr(object, "__dlpack__"))
    return viewDLPack(object, port);
  return checked(PyArray_FROM_O(pointer));
}

void *ValueReader::readStrings(std::span<PyObject *const> elements,
                               const OnnxLitePort &port) {
  auto &texts = strings.emplace_front(elements.size());
  auto &pointers = stringTensors.emplace_front(elements.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    nb::object text = elements[i] ? nb::borrow(elements[i]) : nb::none();
    if (PyUnicode_Check(text.ptr()))
      text =
          checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", kByteEscape));
    if (!PyBytes_Check(text.ptr()))
      raiseWrongType(port, nb::type_name(text.type()));
    texts[i] = {PyBytes_AS_STRING(text.ptr()), PyBytes_GET_SIZE(text.ptr())};
    pointers[i] = &texts[i];
    objects.push_back(std::move(text));
  }
  return static_cast<void *>(pointers.data());
}

void ValueReader::readTensor(nb::handle object, const OnnxLitePort &port,
                             OnnxLiteValue &value) {
  nb::object array = toArray(object, port);
  PyArray_Descr *found = PyArray_DESCR(asArray(array));
  PyArray_Descr *wanted = getDtype(port.type);
  if (found != wanted &&
      !PyArray_CanCastTypeTo(found, wanted, NPY_EQUIV_CASTING))
    raiseWrongType(port, getDtypeOf(array));
  int rank = PyArray_NDIM(asArray(array));
  if (rank > ONNX_LITE_MAX_RANK)
    raise("InvalidArgument", "{!r} has rank {}, but the limit is {}",
          decode(port.name), rank, ONNX_LITE_MAX_RANK);

  int bits = kElementTypes[port.type].signedBits;
  if (bits || !PyArray_ISCARRAY_RO(asArray(array)))
    array = checked(PyArray_FromArray(asArray(array), newDtype(port.type),
                                      NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY));
  if (bits)
    for (int8_t &element : getData<int8_t>(array))
      element = static_cast<int8_t>(element << (8 - bits)) >> (8 - bits);

  value.kind = ONNX_LITE_TENSOR;
  value.type = port.type;
  value.rank = rank;
  std::copy_n(PyArray_DIMS(asArray(array)), rank, value.shape);
  value.data = port.type == ONNX_LITE_STRING
                   ? readStrings(getData<PyObject *>(array), port)
                   : PyArray_DATA(asArray(array));
  objects.push_back(std::move(array));
}

void ValueReader::read(nb::handle object, const OnnxLitePort &port,
                       OnnxLiteValue &value) {
  if (object.is_none()) {
    if (!port.is_optional && !port.has_default)
      raise("InvalidArgument", "{!r} is required, but missing",
            decode(port.name));
    value = {};
    return;
  }
  if (port.kind == ONNX_LITE_TENSOR) {
    readTensor(object, port, value);
    return;
  }
  if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr()))
    raise("InvalidArgument", "{!r} is a sequence and takes a list, not {}",
          decode(port.name), nb::type_name(object.type()));
  auto &elements = sequences.emplace_front();
  for (nb::handle element : object)
    readTensor(element, port, elements.emplace_back());
  value.kind = ONNX_LITE_SEQUENCE;
  value.type = port.type;
  value.rank = 1;
  value.shape[0] = elements.size();
  value.data = elements.data();
}

void ValueReader::clear() {
  objects.clear();
  sequences.clear();
  strings.clear();
  stringTensors.clear();
}

//===----------------------------------------------------------------------===//
// To Python
//===----------------------------------------------------------------------===//

nb::object onnx_lite::lendArray(const OnnxLitePort &port,
                                OnnxLiteValue &value) {
  nb::object array = makeArray(port.type, port.rank, port.shape);
  value.data = PyArray_DATA(asArray(array));
  value.capacity = PyArray_NBYTES(asArray(array));
  return array;
}

nb::object onnx_lite::wrapTensor(const OnnxLiteValue &tensor,
                                 nb::object owner) {
  return makeView(tensor.type, tensor.rank, tensor.shape, nullptr, tensor.data,
                  std::move(owner));
}

nb::object onnx_lite::copyTensor(const OnnxLiteValue &tensor) {
  nb::object array = makeArray(tensor.type, tensor.rank, tensor.shape);
  if (tensor.type == ONNX_LITE_STRING) {
    const auto *next = static_cast<const OnnxLiteString *const *>(tensor.data);
    for (PyObject *&element : getData<PyObject *>(array)) {
      const OnnxLiteString *text = *next++;
      nb::object string =
          decode(text ? std::string_view(text->data, text->size) : "");
      Py_XSETREF(element, string.release().ptr());
    }
    return array;
  }
  std::copy_n(static_cast<const char *>(tensor.data),
              PyArray_NBYTES(asArray(array)), PyArray_BYTES(asArray(array)));
  if (int bits = kElementTypes[tensor.type].signedBits)
    for (uint8_t &element : getData<uint8_t>(array))
      element &= (1 << bits) - 1;
  return array;
}
