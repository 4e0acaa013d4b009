// Reads a model's file, and the tensors in it and beside it.

#include "ModelFile.h"

#include "BuilderState.h"
#include "onnx-lite/Dialect/Weights.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include "onnx/defs/parser.h"

using namespace mlir;
using namespace mlir::onnx_lite;
namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

DType onnx_lite::toDType(int64_t code) {
  if (code <= 0 || code > std::to_underlying(DType::F6E3M2))
    refuse("the element type {0} is unknown", code);
  return static_cast<DType>(code);
}

/// ONNX's parser recurses once for each bracket.
static void checkNesting(StringRef text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#')
      at = std::min(text.find('\n', at), text.size());
    else if (text[at] == '"')
      for (++at; at < text.size() && text[at] != '"'; ++at)
        at += text[at] == '\\';
    else
      depth += StringRef("({").contains(text[at]) -
               StringRef(")}").contains(text[at]);
    if (depth > 2 * kMaxNesting)
      refuse("brackets nest more than {0} deep", 2 * kMaxNesting);
  }
}

static void parseText(StringRef path, onnx::ModelProto &model) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    refuse("cannot read the file: {0}", file.getError().message());
  checkNesting((*file)->getBuffer());
  onnx::OnnxParser parser((*file)->getBufferStart());
  if (auto status = parser.Parse(model); !status.IsOK())
    refuse("{0}", status.ErrorMessage());
  if (!parser.EndOfInput())
    refuse("there is text after the model");
}

static void parseBinary(StringRef path, onnx::ModelProto &model) {
  int file = 0;
  if (std::error_code error = fs::openFileForRead(path, file))
    refuse("cannot read the file: {0}", error.message());
  llvm::scope_exit close([&] { (void)fs::closeFile(file); });
  if (!model.ParseFromFileDescriptor(file))
    refuse(
        "this is not an ONNX model, or it is truncated or nested too deeply");
}

ModelFile::ModelFile(StringRef path) : path(path) {
  if (path.ends_with(".onnxtxt") || path.ends_with(".onnxtext"))
    parseText(path, model);
  else
    parseBinary(path, model);
  if (!model.has_graph())
    refuse("this is not an ONNX model: it has no graph");
}

/// The real path of external data. It must be in the model's folder; or, if the
/// model is itself a link, as in a download cache, where that leads.
static std::string findExternalFile(StringRef modelPath, StringRef location) {
  auto resolveFolder = [](StringRef file) {
    SmallString<256> folder(file), real;
    (void)fs::make_absolute(folder);
    (void)fs::real_path(paths::parent_path(folder), real);
    return real;
  };
  SmallString<256> named = resolveFolder(modelPath), real, realModel;
  paths::append(named, location);
  if (paths::is_absolute(location) || location.contains('\0'))
    refuse("external data must be beside the model, not at \"{0}\"", location);
  if (std::error_code error = fs::real_path(named, real))
    refuse("cannot read the external data \"{0}\": {1}", location,
           error.message());
  (void)fs::real_path(modelPath, realModel);
  for (StringRef model : {modelPath, realModel.str()})
    if (real.starts_with((resolveFolder(model).str().rtrim('/') + "/").str()) &&
        fs::is_regular_file(real))
      return real.str().str();
  refuse("the external data \"{0}\" is no file in the model's folder",
         location);
}

/// Keeps `owner` alive for as long as the blob is.
template <typename Owner>
static AsmResourceBlob shareBytes(ArrayRef<char> bytes, Owner owner) {
  constexpr size_t kAlignment = alignof(int64_t);
  if (!llvm::isAddrAligned(llvm::Align(kAlignment), bytes.data()))
    return HeapAsmResourceBlob::allocateAndCopyWithAlign(bytes, kAlignment);
  return UnmanagedAsmResourceBlob::allocateWithAlign(
      bytes, kAlignment, [owner = std::move(owner)](void *, size_t, size_t) {});
}

static AsmResourceBlob mapExternalData(const onnx::TensorProto &proto,
                                       StringRef modelPath, uint64_t bytes) {
  StringRef location;
  uint64_t offset = 0, length = bytes, size = 0;
  for (const onnx::StringStringEntryProto &entry : proto.external_data()) {
    StringRef key = entry.key(), value = entry.value();
    if (key == "location")
      location = value;
    if ((key == "offset" && value.getAsInteger(10, offset)) ||
        (key == "length" && value.getAsInteger(10, length)))
      refuse("external data has the {0} \"{1}\"", key, value);
  }
  std::string file = findExternalFile(modelPath, location);
  (void)fs::file_size(file, size);
  if (length != bytes || offset > size || bytes > size - offset)
    refuse("\"{0}\" needs {1} bytes, but is given {2} from byte {3} of the {4} "
           "in \"{5}\"",
           proto.name(), bytes, length, offset, size, location);
  auto buffer = llvm::MemoryBuffer::getFileSlice(file, bytes, offset);
  if (!buffer)
    refuse("cannot read \"{0}\": {1}", location, buffer.getError().message());
  ArrayRef<char> data((*buffer)->getBufferStart(), bytes);
  return shareBytes(data, std::move(*buffer));
}

/// The low `width` bytes of each number.
template <typename T>
static AsmResourceBlob
packNumbers(const google::protobuf::RepeatedField<T> &numbers, size_t width) {
  AsmResourceBlob blob =
      HeapAsmResourceBlob::allocate(numbers.size() * width, alignof(int64_t));
  for (auto [index, number] : llvm::enumerate(numbers))
    std::memcpy(&blob.getMutableData()[index * width], &number, width);
  return blob;
}

static AsmResourceBlob takeInternalData(onnx::TensorProto &proto, DType type) {
  if (proto.has_raw_data()) {
    std::unique_ptr<std::string> raw(proto.release_raw_data());
    ArrayRef<char> bytes(raw->data(), raw->size());
    return shareBytes(bytes, std::move(raw));
  }
  size_t width = llvm::divideCeil(getBitWidth(type), CHAR_BIT);
  switch (type) {
  case DType::F32:
    return packNumbers(std::exchange(*proto.mutable_float_data(), {}), width);
  case DType::F64:
    return packNumbers(proto.double_data(), width);
  case DType::I64:
    return packNumbers(proto.int64_data(), width);
  case DType::U32:
  case DType::U64:
    return packNumbers(proto.uint64_data(), width);
  default:
    return packNumbers(proto.int32_data(), width);
  }
}

/// Gives each element, `stride` bits after the last, a byte of its own, in its
/// normal form.
static AsmResourceBlob unpack(ArrayRef<char> packed, DType type, int64_t stride,
                              int64_t count) {
  int64_t bits = getBitWidth(type);
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(count, alignof(int64_t));
  bool isSigned = isInteger(type) && !isUnsigned(type);
  for (auto [index, byte] : llvm::enumerate(blob.getMutableData())) {
    size_t first = index * stride;
    auto getByte = [&](size_t bit) -> uint64_t {
      return static_cast<uint8_t>(packed[bit / CHAR_BIT]);
    };
    uint64_t pair = getByte(first) | getByte(first + bits - 1) << CHAR_BIT;
    uint64_t field = pair >> first % CHAR_BIT & llvm::maxUIntN(bits);
    byte = static_cast<char>(type == DType::Bool ? field != 0
                             : isSigned ? llvm::SignExtend64(field, bits)
                                        : field);
  }
  return blob;
}

static int64_t countElements(const onnx::TensorProto &proto) {
  uint64_t count = 1;
  for (int64_t size : proto.dims())
    count = llvm::SaturatingMultiply<uint64_t>(count, size ? size : 1);
  if (count > Interval::ofSize().max || proto.dims_size() > kMaxRank)
    refuse("the tensor \"{0}\" has the impossible shape {1}", proto.name(),
           llvm::to_vector_of<Dim>(proto.dims()));
  return llvm::is_contained(proto.dims(), 0) ? 0 : static_cast<int64_t>(count);
}

ElementsAttr onnx_lite::takeElements(MLIRContext *context,
                                     onnx::TensorProto &proto,
                                     StringRef modelPath) {
  DType type = toDType(proto.data_type());
  if (llvm::is_contained({DType::String, DType::Complex64, DType::Complex128},
                         type))
    refuse("the element type {0} is not supported here", type);
  int64_t count = countElements(proto);
  bool isExternal = proto.data_location() == onnx::TensorProto::EXTERNAL;
  int64_t stride = getBitWidth(type);
  // Only raw data packs elements across bytes.
  if (stride == 6 && !isExternal && !proto.has_raw_data())
    stride = CHAR_BIT;
  uint64_t bytes = llvm::divideCeil(count * stride, CHAR_BIT);
  AsmResourceBlob blob = isExternal ? mapExternalData(proto, modelPath, bytes)
                                    : takeInternalData(proto, type);
  if (blob.getData().size() != bytes)
    refuse("the tensor \"{0}\" has {1} bytes, but its shape {2} needs {3}",
           proto.name(), blob.getData().size(),
           llvm::to_vector_of<Dim>(proto.dims()), bytes);
  if (getBitWidth(type) < CHAR_BIT || type == DType::Bool)
    blob = unpack(blob.getData(), type, stride, count);
  return createElements(
      RankedTensorType::get(llvm::to_vector(proto.dims()),
                            getTypeFromOnnx(context, proto.data_type())),
      std::move(blob));
}

ElementsAttr ModelFile::readElements(MLIRContext *context,
                                     const onnx::TensorProto &proto) {
  if (ElementsAttr elements = taken.lookup(&proto))
    return elements;
  // ONNX's own function bodies are shared, so their tensors must be copied.
  // None of those is this large.
  constexpr size_t kMinTakenBytes = 4096;
  onnx::TensorProto copy;
  bool isSmall = proto.ByteSizeLong() < kMinTakenBytes;
  ElementsAttr elements = takeElements(
      context, isSmall ? copy = proto : const_cast<onnx::TensorProto &>(proto),
      path);
  for (const onnx::StringStringEntryProto &entry : proto.external_data())
    if (entry.key() == "location")
      externalFiles.insert(findExternalFile(path, entry.value()));
  return taken[&proto] = elements;
}

Tensor ModelFile::read(GraphBuilder &builder, const onnx::TensorProto &proto) {
  if (toDType(proto.data_type()) != DType::String)
    return builder.getState().fromElements(
        readElements(builder.ops().getContext(), proto));
  if (countElements(proto) != proto.string_data_size())
    refuse("the tensor \"{0}\" has {1} strings, but its shape needs {2}",
           proto.name(), proto.string_data_size(), countElements(proto));
  return builder.strings(llvm::to_vector(proto.string_data()))
      .reshape(llvm::to_vector_of<Dim>(proto.dims()));
}

Tensor ModelFile::read(GraphBuilder &builder,
                       const onnx::SparseTensorProto &proto) {
  Tensor values = read(builder, proto.values());
  Tensor indices = read(builder, proto.indices());
  check(values.rank() == 1 && (indices.rank() == 1 || indices.rank() == 2),
        "a sparse tensor has values of shape {0} and indices of shape {1}",
        values.shape(), indices.shape());
  auto shape = llvm::to_vector_of<Dim>(proto.dims());
  Tensor dense = builder.full(shape, values.type(), 0);
  if (indices.rank() == 1)
    return scatter(dense.flatten(), {checkIndices(indices, dense.size())},
                   values)
        .reshape(shape);
  SmallVector<Subscript> subscripts;
  for (int64_t axis : llvm::seq(dense.rank()))
    subscripts.emplace_back(checkIndices(indices.at(1, axis), shape[axis]));
  return scatter(dense, subscripts, values);
}
