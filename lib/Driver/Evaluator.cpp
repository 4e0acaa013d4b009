// Runs kernels inside the compiler, so that no operator is implemented twice.

#include "Evaluator.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Threading.h"
#include "onnx-lite/Dialect/Model.h"
#include "onnx-lite/Driver/Pipelines.h"
#include "onnx-lite/Runtime/Program.h"
#include "onnx-lite/Target/Emit.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace mlir;
using namespace mlir::onnx_lite;

struct Evaluator::Kernel {
  MLIRContext *context;
  int64_t tasks, scratchBytes;
  ::onnx_lite::runtime::Kernel *function = nullptr;
};

Evaluator::Evaluator() = default;
Evaluator::~Evaluator() = default;

/// Loads `module`, which is in the LLVM dialect.
static llvm::Expected<std::unique_ptr<llvm::orc::LLJIT>>
createJit(ModuleOp module) {
  const Cpu &cpu = Cpu::host();
  auto objects = generateCode(module, cpu, nullptr, CodeFormat::Object,
                              /*optimize=*/false);
  if (!objects)
    return objects.takeError();
  auto jit = llvm::orc::LLJITBuilder()
                 .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                 .create();
  if (!jit)
    return jit.takeError();
  llvm::Error error = (*jit)->linkStaticLibraryInto(
      (*jit)->getMainJITDylib(),
      llvm::MemoryBuffer::getMemBuffer(getRuntimeArchive(cpu),
                                       /*RequiresNullTerminator=*/false));
  for (StringRef object : *objects)
    error = llvm::joinErrors(
        std::move(error),
        (*jit)->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  if (error)
    return error;
  return jit;
}

LogicalResult Evaluator::load(OwningOpRef<ModuleOp> module) {
  MLIRContext *context = module->getContext();
  Location loc = module->getLoc();
  PassManager toTasks(context), toLLVM(context);
  toTasks.enableVerifier(false);
  toLLVM.enableVerifier(false);
  kToVectors.build(toTasks, Tuning::Exact);
  toTasks.addPass(createDispatchTasks());
  kToLLVM.build(toLLVM, Tuning::Exact);
  if (failed(toTasks.run(*module)))
    return failure();
  for (auto function : module->getOps<func::FuncOp>())
    kernels[function.getName().str()] = std::make_unique<Kernel>(Kernel{
        context, function->getAttrOfType<IntegerAttr>(kTaskCountAttr).getInt(),
        function->getAttrOfType<IntegerAttr>(kScratchBytesAttr).getInt()});
  if (failed(toLLVM.run(*module)))
    return failure();

  if (llvm::Error error = createJit(*module).moveInto(jit))
    return emitError(loc, llvm::toString(std::move(error)));
  for (auto &[name, kernel] : kernels) {
    auto address = jit->lookup(name);
    if (!address)
      return emitError(loc, llvm::toString(address.takeError()));
    kernel->function = address->toPtr<::onnx_lite::runtime::Kernel>();
  }
  return success();
}

void Evaluator::run(StringRef name, ArrayRef<const void *> buffers) const {
  const Kernel &kernel = *kernels.find(name)->second;
  int64_t parts =
      std::min<int64_t>(kernel.tasks, kernel.context->getNumThreads());
  parallelFor(kernel.context, 0, parts, [&](int64_t part) {
    AsmResourceBlob scratch =
        HeapAsmResourceBlob::allocate(kernel.scratchBytes, ONNX_LITE_ALIGNMENT);
    kernel.function(buffers.data(), kernel.tasks * part / parts,
                    kernel.tasks * (part + 1) / parts,
                    scratch.getMutableData().data());
  });
}
