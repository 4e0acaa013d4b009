// Streams a model's weights to a file or an object, with one at most in hand.

#include "Weights.h"

#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Runtime/Interface.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::onnx_lite;
using namespace llvm::ELF;

/// Returns their checksum.
static uint64_t writeWeights(const ModelInfo &model, raw_ostream &out) {
  std::string hashes;
  int64_t written = 0;
  for (auto [offset, value] : model.weights) {
    SmallVector<char> storage;
    ArrayRef<char> bytes = getBytes(value, storage);
    StringRef data(bytes.data(), bytes.size());
    out.write_zeros(offset - written) << data;
    written = offset + std::ssize(data);
    hashes += std::to_string(llvm::xxh3_64bits(data));
    releaseElements(value);
  }
  out.write_zeros(model.weightsBytes - written);
  return llvm::xxh3_64bits(hashes);
}

uint64_t mlir::onnx_lite::writeWeightsFile(const ModelInfo &model,
                                           raw_ostream &out) {
  uint64_t checksum = writeWeights(model, out);
  llvm::support::endian::write(out, checksum, llvm::endianness::little);
  return checksum;
}

void mlir::onnx_lite::writeWeightsObject(const ModelInfo &model,
                                         uint16_t machine, raw_ostream &out) {
  std::string names(1, '\0');
  auto addName = [&](StringRef name) {
    names += name.str() + '\0';
    return static_cast<Elf64_Word>(names.size() - name.size() - 1);
  };
  enum : Elf64_Half { kData = 1, kSymbols, kNames, kStack, kNumSections };
  auto bytes = static_cast<uint64_t>(model.weightsBytes);
  Elf64_Sym symbols[] = {{},
                         {addName(model.getWeightsSymbol()),
                          STB_GLOBAL << 4 | STT_OBJECT, STV_HIDDEN, kData, 0,
                          bytes}};
  // The file's header is as long as the weights' alignment.
  static_assert(sizeof(Elf64_Ehdr) == ONNX_LITE_ALIGNMENT);
  uint64_t symbolsAt = sizeof(Elf64_Ehdr) + bytes;
  uint64_t sectionsAt = symbolsAt + sizeof symbols;
  Elf64_Shdr sections[kNumSections] = {
      {},
      {addName(".rodata.weights"), SHT_PROGBITS, SHF_ALLOC, 0,
       sizeof(Elf64_Ehdr), bytes, 0, 0, ONNX_LITE_ALIGNMENT},
      {addName(".symtab"), SHT_SYMTAB, 0, 0, symbolsAt, sizeof symbols, kNames,
       1, alignof(Elf64_Sym), sizeof(Elf64_Sym)},
      {addName(".strtab"), SHT_STRTAB, 0, 0, sectionsAt + sizeof sections},
      {addName(".note.GNU-stack"), SHT_PROGBITS}};
  sections[kNames].sh_size = names.size();
  Elf64_Ehdr header{
      .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_REL,
      .e_machine = machine,
      .e_version = EV_CURRENT,
      .e_shoff = sectionsAt,
      .e_ehsize = sizeof(Elf64_Ehdr),
      .e_shentsize = sizeof(Elf64_Shdr),
      .e_shnum = kNumSections,
      .e_shstrndx = kNames};
  auto write = [&](const auto &data) {
    out.write(reinterpret_cast<const char *>(&data), sizeof data);
  };
  write(header);
  writeWeights(model, out);
  write(symbols);
  write(sections);
  out << names;
}
