// Derives a CPU's capabilities from LLVM's subtarget information.

#include "onnx-lite/Target/Cpu.h"

#include "mlir/IR/Builders.h"
#include "onnx-lite/Runtime/CpuFeatures.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

#include <mutex>
#include <unistd.h>

using namespace mlir;
using namespace mlir::onnx_lite;
using llvm::createStringError;
using llvm::MCSubtargetInfo;
using llvm::Triple;

static constexpr StringLiteral kCpuAttr = "onnx_lite.cpu";

namespace {
/// The private data caches of the CPUs whose names start with `prefix`.
struct Caches {
  StringLiteral prefix;
  int64_t l1KiB, l2KiB;
};
} // namespace

/// From the vendors' optimization manuals. A name that covers several designs
/// has the smallest sizes among them, and the first match wins.
static constexpr Caches kCaches[] = {
    {"x86-64-v4", 32, 1024},      {"x86-64", 32, 256},
    {"haswell", 32, 256},         {"broadwell", 32, 256},
    {"skylake-avx512", 32, 1024}, {"skylake", 32, 256},
    {"cascadelake", 32, 1024},    {"cooperlake", 32, 1024},
    {"icelake-client", 48, 512},  {"icelake-server", 48, 1280},
    {"tigerlake", 48, 1280},      {"alderlake", 48, 1280},
    {"raptorlake", 48, 1280},     {"sapphirerapids", 48, 2048},
    {"emeraldrapids", 48, 2048},  {"graniterapids", 48, 2048},
    {"znver4", 32, 1024},         {"znver5", 48, 1024},
    {"cortex-a76", 64, 256},      {"cortex-a78", 32, 256},
    {"neoverse-n", 64, 512},      {"neoverse-v", 64, 1024},
};

static llvm::Expected<const llvm::Target *> lookupTarget(const Triple &triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
  });
  if (!llvm::is_contained({Triple::x86_64, Triple::aarch64},
                          triple.getArch()) ||
      !triple.isOSLinux() || triple.isX32() ||
      triple.getEnvironment() == Triple::GNUILP32)
    return createStringError("unsupported triple '" + triple.str() +
                             "'; use x86_64-linux-gnu or aarch64-linux-gnu");
  std::string error;
  if (const auto *target = llvm::TargetRegistry::lookupTarget(triple, error))
    return target;
  return createStringError(error);
}

static bool isFeature(const MCSubtargetInfo &info, StringRef name) {
  return llvm::any_of(info.getAllProcessorFeatures(),
                      [&](const auto &known) { return name == known.Key; });
}

/// Where this machine differs from the model that `info` describes, as it does
/// under a hypervisor that hides features.
static void addHostFeatures(const MCSubtargetInfo &info,
                            llvm::SubtargetFeatures &features) {
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  for (const auto &known : info.getAllProcessorFeatures()) {
    auto found = host.find(known.Key);
    if (found != host.end() && found->second != info.hasFeature(known.Value))
      features.AddFeature(known.Key, found->second);
  }
}

static llvm::Error describeX86(const MCSubtargetInfo &info, Cpu &cpu) {
  if (!info.checkFeatures("+64bit,+sse2"))
    return createStringError("an x86 CPU needs the features 64bit and sse2");
  cpu.hasFusedMultiplyAdd = info.checkFeatures("+fma");

  if (info.checkFeatures("+avx512f,+avx512bw,+avx512dq,+avx512vl")) {
    cpu.vectorBytes = 64;
    cpu.smallestMaskedBytes = 1;
    cpu.vectorRegisters = 32;
    cpu.bytePairIntrinsic = "llvm.x86.avx512.pmaddubs.w.512";
    cpu.wordPairIntrinsic = "llvm.x86.avx512.pmaddw.d.512";
    if (info.checkFeatures("+avx512vnni"))
      cpu.byteDotIntrinsic = "llvm.x86.avx512.vpdpbusd.512";
    if (info.checkFeatures("+avx512vnni,+amx-int8"))
      cpu.matrixRows = 16;
  } else if (info.checkFeatures("+avx")) {
    cpu.vectorBytes = 32;
    cpu.smallestMaskedBytes = 4;
    if (info.checkFeatures("+avx2")) {
      cpu.bytePairIntrinsic = "llvm.x86.avx2.pmadd.ub.sw";
      cpu.wordPairIntrinsic = "llvm.x86.avx2.pmadd.wd";
    }
    if (info.checkFeatures("+avxvnni"))
      cpu.byteDotIntrinsic = "llvm.x86.avx512.vpdpbusd.256";
  }
  return llvm::Error::success();
}

static llvm::Error describeAArch64(const MCSubtargetInfo &info, Cpu &cpu) {
  if (!info.checkFeatures("+neon"))
    return createStringError("an AArch64 CPU needs the feature neon");
  cpu.vectorRegisters = 32;
  cpu.hasFusedMultiplyAdd = true;

  if (info.checkFeatures("+i8mm"))
    cpu.byteDotIntrinsic = "llvm.aarch64.neon.usdot";
  return llvm::Error::success();
}

static void describeCaches(Cpu &cpu, bool isHost) {
  const Caches *known = llvm::find_if(kCaches, [&](const Caches &caches) {
    return StringRef(cpu.name).starts_with(caches.prefix);
  });
  if (known != std::end(kCaches)) {
    cpu.l1Bytes = known->l1KiB << 10;
    cpu.l2Bytes = known->l2KiB << 10;
  }
  if (!isHost)
    return;
  // The C library reports 0 where it cannot ask the CPU.
  if (int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    cpu.l1Bytes = bytes;
  if (int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0)
    cpu.l2Bytes = bytes;
}

llvm::Expected<Cpu> Cpu::lookup(StringRef triple, StringRef name,
                                StringRef features) {
  Triple hostTriple(llvm::sys::getProcessTriple());
  Triple parsed =
      triple.empty() ? hostTriple : Triple(Triple::normalize(triple));
  llvm::Expected<const llvm::Target *> target = lookupTarget(parsed);
  if (!target)
    return target.takeError();
  auto createInfo = [&](StringRef name, StringRef features) {
    return std::unique_ptr<MCSubtargetInfo>(
        (*target)->createMCSubtargetInfo(parsed, name, features));
  };

  bool isHost = name == "native" || (triple.empty() && name.empty());
  if (isHost && parsed.getArch() != hostTriple.getArch())
    return createStringError("this machine is no '" + parsed.str() +
                             "'; name a CPU other than 'native'");
  StringRef baseline = parsed.isX86() ? "x86-64" : "generic";
  if (isHost)
    name = llvm::sys::getHostCPUName();
  if (name.empty() || name == "generic")
    name = baseline;
  std::unique_ptr<MCSubtargetInfo> info = createInfo(baseline, "");
  if (!info->isCPUStringValid(name))
    return createStringError("unknown CPU '" + name + "' for " + parsed.str());

  llvm::SubtargetFeatures changes;
  if (isHost)
    addHostFeatures(*createInfo(name, ""), changes);
  llvm::SubtargetFeatures requested(features);
  for (const std::string &feature : requested.getFeatures()) {
    if (!isFeature(*info, llvm::SubtargetFeatures::StripFlag(feature)))
      return createStringError("unknown feature '" + feature + "' for " +
                               parsed.str());
    changes.AddFeature(feature);
  }

  info = createInfo(name, changes.getString());
  for (StringRef feature : ::onnx_lite::runtime::kUnusedFeatures)
    if (isFeature(*info, feature) && info->checkFeatures("+" + feature.str()))
      changes.AddFeature(feature, /*Enable=*/false);

  Cpu cpu{parsed.str(), name.str(), changes.getString()};
  info = createInfo(cpu.name, cpu.features);
  if (llvm::Error error = parsed.isX86() ? describeX86(*info, cpu)
                                         : describeAArch64(*info, cpu))
    return error;
  describeCaches(cpu, isHost);
  return cpu;
}

const Cpu &Cpu::host() {
  static const Cpu cpu = llvm::cantFail(lookup("", "", ""));
  return cpu;
}

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
Cpu::createTargetMachine() const {
  Triple parsed(triple);
  llvm::Expected<const llvm::Target *> target = lookupTarget(parsed);
  if (!target)
    return target.takeError();
  return std::unique_ptr<llvm::TargetMachine>((*target)->createTargetMachine(
      parsed, name, features, llvm::TargetOptions(), llvm::Reloc::PIC_));
}

std::string Cpu::getCheckedFeatures(bool usesMatrices) const {
  namespace runtime = ::onnx_lite::runtime;
  Triple parsed(triple);
  std::unique_ptr<MCSubtargetInfo> info(
      llvm::cantFail(lookupTarget(parsed))
          ->createMCSubtargetInfo(parsed, name, features));
  SmallVector<StringRef> names;
  for (const runtime::CpuFeature &feature :
       parsed.isX86() ? ArrayRef(runtime::kX86Features)
                      : ArrayRef(runtime::kAArch64Features))
    if (info->checkFeatures(std::string("+") + feature.name) &&
        (usesMatrices || StringRef(feature.name) != runtime::kMatrixFeature))
      names.push_back(feature.name);
  return llvm::join(names, " ");
}

/// Calls `visit` with each field of `cpu` and its key in the attribute.
static void forEachField(auto &cpu, auto visit) {
  visit("triple", cpu.triple);
  visit("name", cpu.name);
  visit("features", cpu.features);
  visit("vector_bytes", cpu.vectorBytes);
  visit("vector_registers", cpu.vectorRegisters);
  visit("fused_multiply_add", cpu.hasFusedMultiplyAdd);
  visit("smallest_masked_bytes", cpu.smallestMaskedBytes);
  visit("byte_dot_intrinsic", cpu.byteDotIntrinsic);
  visit("byte_pair_intrinsic", cpu.bytePairIntrinsic);
  visit("word_pair_intrinsic", cpu.wordPairIntrinsic);
  visit("matrix_rows", cpu.matrixRows);
  visit("l1_bytes", cpu.l1Bytes);
  visit("l2_bytes", cpu.l2Bytes);
}

void Cpu::attachTo(ModuleOp module) const {
  Builder builder(module);
  NamedAttrList fields;
  forEachField(*this, llvm::makeVisitor(
                          [&](StringRef key, const std::string &text) {
                            fields.set(key, builder.getStringAttr(text));
                          },
                          [&](StringRef key, int64_t number) {
                            fields.set(key, builder.getI64IntegerAttr(number));
                          },
                          [&](StringRef key, bool flag) {
                            fields.set(key, builder.getBoolAttr(flag));
                          }));
  module->setAttr(kCpuAttr, fields.getDictionary(module.getContext()));
}

Cpu Cpu::of(Operation *op) {
  DictionaryAttr fields;
  for (; op && !fields; op = op->getParentOp())
    fields = op->getAttrOfType<DictionaryAttr>(kCpuAttr);
  if (!fields)
    return host();

  Cpu cpu;
  forEachField(cpu, llvm::makeVisitor(
                        [&](StringRef key, std::string &text) {
                          if (auto attr = fields.getAs<StringAttr>(key))
                            text = attr.str();
                        },
                        [&](StringRef key, auto &number) {
                          if (auto attr = fields.getAs<IntegerAttr>(key))
                            number = attr.getValue().getLimitedValue();
                        }));
  return cpu;
}
