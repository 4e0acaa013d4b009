// Runs kernels inside the compiler, so that no operator is implemented twice.

#include "Evaluator.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Threading.h"
#include "onnx-lite/Dialect/BufferOps.h"
#include "onnx-lite/Dialect/TensorOps.h"
#include "onnx-lite/Dialect/Weights.h"
#include "onnx-lite/Driver/Passes.h"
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

FailureOr<ElementsAttr> mlir::onnx_lite::evaluateConstant(Value tensor) {
  SetVector<Operation *> ops;
  (void)getBackwardSlice(tensor, &ops);
  ops.insert(tensor.getDefiningOp());

  OwningOpRef<ModuleOp> module = ModuleOp::create(tensor.getLoc());
  auto builder =
      ImplicitLocOpBuilder::atBlockEnd(tensor.getLoc(), module->getBody());
  auto entry = func::FuncOp::create(
      builder, "constant", builder.getFunctionType({}, tensor.getType()));
  builder.setInsertionPointToStart(entry.addEntryBlock());
  IRMapping mapping;
  for (Operation *op : ops) {
    auto constant = dyn_cast<ConstantOp>(builder.clone(*op, mapping));
    // Folding frees the blobs that it has read, which the model still needs.
    if (auto blob =
            constant ? dyn_cast<DenseResourceElementsAttr>(constant.getValue())
                     : nullptr)
      constant.setValueAttr(createElements(
          constant.getType(),
          UnmanagedAsmResourceBlob::allocateWithAlign(blob.getData(), 1)));
  }
  func::ReturnOp::create(builder, mapping.lookup(tensor));

  PassManager pm(tensor.getContext());
  kToLinalg.build(pm, Tuning::Exact);
  kToKernels.build(pm, Tuning::Exact);
  pm.addPass(createFoldWeightsPass());
  if (failed(pm.run(*module)))
    return failure();
  Value result = skipReshapes(entry.front().getTerminator()->getOperand(0));
  if (auto constant = result.getDefiningOp<ConstantOp>())
    return constant.getValue();
  return failure();
}
