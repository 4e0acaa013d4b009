// Links a model with lld, so that users need no toolchain.

#include "Embedded.h"
#include "Interface.h"
#include "Weights.h"

#include "lld/Common/Driver.h"
#include "onnx-lite/Runtime/Interface.h"
#include "onnx-lite/Support/Files.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"
#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/Binary.h"
#include "llvm/Support/Path.h"
#include "llvm/TargetParser/Triple.h"

LLD_HAS_DRIVER(elf)

using namespace mlir;
using namespace mlir::onnx_lite;
using llvm::Error;

static uint16_t getMachine(const Cpu &cpu) {
  return llvm::Triple(cpu.triple).isX86() ? llvm::ELF::EM_X86_64
                                          : llvm::ELF::EM_AARCH64;
}

llvm::MemoryBufferRef mlir::onnx_lite::getRuntimeArchive(const Cpu &cpu) {
  auto [data, size] = getMachine(cpu) == llvm::ELF::EM_X86_64
                          ? onnxLiteX86Runtime
                          : onnxLiteAArch64Runtime;
  return {StringRef(static_cast<const char *>(data), size), "runtime"};
}

/// An empty library, by which the result comes to depend on the real one.
static Error writeStub(StringRef path, StringRef name, const Cpu &cpu) {
  llvm::ifs::IFSStub stub;
  stub.SoName = name;
  stub.Target.Arch = getMachine(cpu);
  stub.Target.Endianness = llvm::ifs::IFSEndiannessType::Little;
  stub.Target.BitWidth = llvm::ifs::IFSBitWidthType::IFS64;
  return llvm::ifs::writeBinaryStub(path, stub);
}

static Error runLinker(ArrayRef<std::string> arguments) {
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  lld::Result result = lld::lldMain(
      llvm::map_to_vector(arguments, std::mem_fn(&std::string::c_str)), stream,
      stream, {{lld::Gnu, &lld::elf::link}});
  return result.retCode == 0
             ? Error::success()
             : llvm::createStringError(StringRef(messages).trim());
}

/// Makes the runtime's symbols local, so that any number of models link
/// together.
static Error localizeHidden(llvm::MemoryBufferRef object, raw_ostream &out) {
  auto binary = llvm::object::createBinary(object);
  if (!binary)
    return binary.takeError();
  llvm::objcopy::ConfigManager config;
  config.ELF.LocalizeHidden = true;
  return llvm::objcopy::executeObjcopyOnBinary(config, **binary, out);
}

/// The one function of the runtime that needs another library.
static bool needsRE2(const ModelInfo::Call &call) {
  return !call.operatorIndex && call.callee == "regex_full_match";
}

static Error checkCallees(const ModelInfo &model, const Cpu &cpu) {
  auto runtime =
      llvm::cantFail(llvm::object::Archive::create(getRuntimeArchive(cpu)));
  for (const ModelInfo::Call &call : model.calls)
    if (!call.operatorIndex &&
        !llvm::cantFail(runtime->findSym(getRuntimeSymbol(call.callee))))
      return llvm::createStringError(
          call.nodes + (needsRE2(call)
                            ? ": regular expressions cannot be cross-compiled; "
                              "compile on a machine that is " +
                                  cpu.triple
                            : ": the runtime has no function \"" +
                                  call.callee.str() + "\""));
  return Error::success();
}

Error mlir::onnx_lite::link(ArrayRef<std::string> objects,
                            const ModelInfo &model, const Cpu &cpu,
                            bool isShared, raw_ostream &out) {
  if (Error error = checkCallees(model, cpu))
    return error;
  llvm::Expected<ScratchFolder> folder = ScratchFolder::create();
  if (!folder)
    return folder.takeError();
  std::string linked = folder->getPath("linked"),
              symbol = model.name + "_model";
  std::vector<std::string> arguments{"ld.lld",        "-o",          linked,
                                     "--gc-sections", "--undefined", symbol};
  Error error = Error::success();
  auto addInput = [&](function_ref<Error(StringRef)> write) {
    arguments.push_back(folder->getPath(Twine(arguments.size())));
    error = error ? std::move(error) : write(arguments.back());
  };
  uint64_t bytes = 0;
  auto addFile = [&](function_ref<void(raw_ostream &)> write) {
    addInput([&](StringRef path) {
      return writeFile(path, [&](raw_ostream &file) {
        write(file);
        bytes += file.tell();
      });
    });
  };
  for (StringRef object : objects)
    addFile([&](raw_ostream &file) { file << object; });
  addFile(
      [&](raw_ostream &file) { file << getRuntimeArchive(cpu).getBuffer(); });
  if (!model.weightsFile)
    addFile([&](raw_ostream &file) {
      writeWeightsObject(model, getMachine(cpu), file);
    });

  if (isShared) {
    SmallVector<StringRef> libraries{"libm.so.6", "libpthread.so.0",
                                     "libc.so.6"};
    if (llvm::any_of(model.calls, needsRE2))
      libraries.push_back(ONNX_LITE_RE2_LIBRARY);
    for (StringRef library : libraries)
      addInput([&](StringRef path) { return writeStub(path, library, cpu); });
    llvm::append_values(arguments, "--shared", "--eh-frame-hdr", "-Bsymbolic",
                        "--wrap=memcpy",
                        "--defsym=" ONNX_LITE_MODEL_SYMBOL "=" + symbol);
  } else {
    llvm::append_values(arguments, "--relocatable", "--force-group-allocation");
  }
  if (error)
    return error;
  // The linker would abort on a full disk. Its result is about as large as its
  // inputs.
  if (auto space =
          llvm::sys::fs::disk_space(llvm::sys::path::parent_path(linked));
      space && space->available < bytes)
    return llvm::createFileError(
        linked, std::make_error_code(std::errc::no_space_on_device));
  if (Error failure = runLinker(arguments))
    return failure;

  auto result = llvm::MemoryBuffer::getFile(linked, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
  if (!result)
    return llvm::errorCodeToError(result.getError());
  if (!isShared)
    return localizeHidden(**result, out);
  out << (*result)->getBuffer();
  return Error::success();
}
