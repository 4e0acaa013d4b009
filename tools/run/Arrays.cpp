// Tensors of numbers that are read from files, generated, compared and saved.

#include "run/Arrays.h"

#include "CommandLine.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"
#include "onnx-lite/Dialect/Weights.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::onnx_lite;

static constexpr StringLiteral kNpyMagic = "\x93NUMPY";

static MLIRContext *getContext() {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<OnnxLiteDialect>();
  return &context;
}

static const llvm::fltSemantics *getSemantics(int32_t type) {
  auto real =
      dyn_cast_if_present<FloatType>(getTypeFromOnnx(getContext(), type));
  return real ? &real.getFloatSemantics() : nullptr;
}

/// NumPy's kind and size. The types that it lacks are plain bytes.
static std::string getNpyType(int32_t type) {
  StringRef name = onnx_lite_type_name(type);
  int64_t size = onnx_lite_type_size(type);
  bool isPlain = type <= ONNX_LITE_UINT64 && type != ONNX_LITE_STRING;
  return llvm::formatv("{0}{1}",
                       !isPlain           ? 'V'
                       : name == "double" ? 'f'
                                          : name.front(),
                       size);
}

/// Saturates, so that no buffer has the size of an absurd shape.
static uint64_t countBytes(int32_t type, ArrayRef<int64_t> shape) {
  uint64_t bytes = onnx_lite_type_size(type);
  for (int64_t size : shape)
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  return bytes;
}

static Array readNpy(StringRef path, int32_t wanted) {
  auto refuse = [&](const Twine &cause) { exitWithError(path + ": " + cause); };
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    refuse(file.getError().message());
  StringRef rest = (*file)->getBuffer();
  // The version, and then the header's length in 2 bytes or, from version 2, 4.
  if (!rest.consume_front(kNpyMagic) || rest.size() < 6)
    refuse("this is not a .npy file");
  size_t length = rest[0] == 1
                      ? llvm::support::endian::read16le(rest.data() + 2)
                      : llvm::support::endian::read32le(rest.data() + 2);
  rest = rest.drop_front(rest[0] == 1 ? 4 : 6);
  SmallVector<StringRef> fields;
  if (!llvm::Regex(
           R"('descr': '[<|]([a-zV][0-9]+)', 'fortran_order': False, 'shape': \(([0-9, ]*)\))")
           .match(rest.take_front(length), &fields))
    refuse("only little-endian numbers in C order are supported");
  Array array;
  for (int32_t type = ONNX_LITE_FLOAT; type <= ONNX_LITE_UINT64; ++type)
    array.type = getNpyType(type) == fields[1] ? type : array.type;
  if (fields[1].starts_with('V'))
    array.type = getNpyType(wanted) == fields[1] ? wanted : ONNX_LITE_UNDEFINED;
  for (StringRef size : llvm::split(fields[2], ','))
    if (!size.trim().empty() &&
        size.trim().getAsInteger(10, array.shape.emplace_back()))
      refuse("a size is not a number");
  rest = rest.substr(length);
  if (!array.type || array.shape.size() > ONNX_LITE_MAX_RANK ||
      countBytes(array.type, array.shape) != rest.size())
    refuse("the data does not suit its type and shape");
  array.bytes.assign(rest.begin(), rest.end());
  return array;
}

Array Array::read(StringRef path, int32_t wanted) {
  if (!path.ends_with(".pb"))
    return readNpy(path, wanted);
  llvm::Expected<ElementsAttr> elements = importTensor(path, getContext());
  if (!elements)
    exitWithError(path + ": " + llvm::toString(elements.takeError()));
  SmallVector<char> storage;
  return {getOnnxType(elements->getElementType()),
          llvm::to_vector(elements->getShapedType().getShape()),
          getBytes(*elements, storage)};
}

Array Array::generate(int32_t type, ArrayRef<int64_t> shape,
                      std::mt19937 &random) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 34;
  if (countBytes(type, shape) > kMaxBytes || shape.size() > ONNX_LITE_MAX_RANK)
    exitWithError("an input is too large to generate");
  Array array{type, llvm::to_vector(shape),
              std::vector<char>(countBytes(type, shape))};
  const llvm::fltSemantics *semantics = getSemantics(type);
  size_t width = onnx_lite_type_size(type);
  for (size_t at = 0; at < array.bytes.size() && type != ONNX_LITE_STRING;
       at += width) {
    uint64_t bits = random() % 2;
    if (semantics) {
      APFloat number(std::uniform_real_distribution(
          APFloat::semanticsHasSignedRepr(*semantics) ? -1.0 : 0.5,
          1.0)(random));
      bool isInexact = false;
      number.convert(*semantics, APFloat::rmNearestTiesToEven, &isInexact);
      bits = number.bitcastToAPInt().getZExtValue();
    }
    std::memcpy(&array.bytes[at], &bits, width);
  }
  return array;
}

Array Array::copy(const OnnxLiteValue &tensor) {
  ArrayRef<int64_t> shape(tensor.shape, tensor.rank);
  return {tensor.type, llvm::to_vector(shape),
          ArrayRef(static_cast<const char *>(tensor.data),
                   countBytes(tensor.type, shape))};
}

OnnxLiteValue Array::getValue() {
  OnnxLiteValue value{ONNX_LITE_TENSOR, type, bytes.data(), std::ssize(shape)};
  llvm::copy(shape, value.shape);
  return value;
}

void Array::writeNpy(raw_ostream &out) const {
  constexpr size_t kPrefixBytes = 10, kAlignment = 64;
  std::string header = "{'descr': '<" + getNpyType(type) +
                       "', 'fortran_order': False, 'shape': (";
  for (int64_t size : shape)
    header += std::to_string(size) + ",";
  header += ")}";
  header.resize(llvm::alignTo(kPrefixBytes + header.size() + 1, kAlignment) -
                    kPrefixBytes,
                ' ');
  header.back() = '\n';
  out << kNpyMagic << '\1' << '\0';
  llvm::support::endian::write<uint16_t>(out, header.size(),
                                         llvm::endianness::little);
  out << header << StringRef(bytes.data(), bytes.size());
}

std::vector<double> Array::toDoubles() const {
  const llvm::fltSemantics *semantics = getSemantics(type);
  bool isSigned = StringRef(onnx_lite_type_name(type)).starts_with("int");
  size_t width = onnx_lite_type_size(type);
  std::vector<double> numbers;
  for (size_t at = 0; at < bytes.size(); at += width) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], width);
    APInt bits(width * CHAR_BIT, word);
    numbers.push_back(
        semantics ? APFloat(*semantics,
                            bits.trunc(APFloat::getSizeInBits(*semantics)))
                        .convertToDouble()
                  : bits.roundToDouble(isSigned));
  }
  return numbers;
}

std::string Array::describe() const {
  return llvm::formatv("{0}[{1:$[,]}]", onnx_lite_type_name(type),
                       llvm::make_range(shape.begin(), shape.end()));
}

std::string mlir::onnx_lite::findDifference(const Array &actual,
                                            const Array &expected,
                                            double relative, double absolute) {
  if (actual.describe() != expected.describe())
    return "is " + actual.describe() + ", not " + expected.describe();
  std::vector<double> got = actual.toDoubles(), wanted = expected.toDoubles();
  size_t width = onnx_lite_type_size(actual.type);
  bool isFloat = getSemantics(actual.type) != nullptr;
  for (auto [index, x, y] : llvm::enumerate(got, wanted)) {
    bool agrees =
        isFloat ? x == y || (std::isnan(x) && std::isnan(y)) ||
                      (std::isfinite(y) &&
                       std::abs(x - y) <= absolute + relative * std::abs(y))
                : std::memcmp(&actual.bytes[index * width],
                              &expected.bytes[index * width], width) == 0;
    if (!agrees)
      return llvm::formatv("has {0:e} at element {1}, not {2:e}", x, index, y);
  }
  return "";
}
