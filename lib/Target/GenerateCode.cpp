// Runs LLVM's optimizer and code generator, on several parts at once.

#include "Interface.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::onnx_lite;

/// A part of this many ops takes some tenths of a second, which outweighs its
/// set-up. The split does not depend on the machine, and so nor does the
/// output.
static constexpr int64_t kOpsPerPart = 12'000;

/// The loops are tiled, unrolled and vectorized already. What remains is to
/// clean up addresses and descriptors, and to hoist them.
static constexpr StringLiteral kOptimizations =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm<allowspeculation>),early-cse<memssa>,"
    "instsimplify,simplifycfg,adce),deadargelim";

static void optimizeModule(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kOptimizations));
  passes.run(module, modules);
}

static bool usesMatrices(ModuleOp module) {
  return module
      .walk([](LLVM::CallIntrinsicOp call) {
        return llvm::any_of(call.getResultTypes(),
                            llvm::IsaPred<LLVM::LLVMX86AMXType>)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Moves the kernels into modules of their own. `module` keeps the entry.
static std::vector<OwningOpRef<ModuleOp>> splitOffKernels(ModuleOp module) {
  std::vector<OwningOpRef<ModuleOp>> parts;
  auto functions = llvm::to_vector(module.getOps<LLVM::LLVMFuncOp>());
  auto external = llvm::filter_to_vector(
      functions, [](LLVM::LLVMFuncOp op) { return op.isExternal(); });
  auto declarations = OpBuilder::atBlockBegin(module.getBody());
  int64_t size = 0;
  // A kernel's body is internal, and the function that calls it comes next.
  for (auto [body, unpacker] :
       llvm::zip(functions, llvm::drop_begin(functions))) {
    if (body.getLinkage() != LLVM::Linkage::Internal)
      continue;
    assert(body.getName().starts_with(unpacker.getName()));
    // The first kernels stay, so that a small model is one part.
    bool isFull = size >= kOpsPerPart;
    size = isFull ? 0 : size;
    body.walk([&](Operation *) { ++size; });
    if (isFull) {
      parts.emplace_back(ModuleOp::create(module.getLoc()));
      for (Operation *declaration : external)
        parts.back()->push_back(declaration->clone());
    }
    if (parts.empty())
      continue;
    declarations.cloneWithoutRegions(unpacker);
    Block *part = parts.back()->getBody();
    for (Operation *op : {body, unpacker})
      op->moveBefore(part, part->end());
  }
  return parts;
}

static llvm::Error generatePart(ModuleOp part, const Cpu &cpu,
                                function_ref<void(llvm::Module &)> complete,
                                CodeFormat format, bool optimize,
                                std::string &result) {
  auto machine = cpu.createTargetMachine();
  if (!machine)
    return machine.takeError();
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(part, context, "model");
  if (!module)
    return llvm::createStringError("the module does not translate to LLVM IR");
  part.getBody()->clear();
  module->setTargetTriple((*machine)->getTargetTriple());
  module->setDataLayout((*machine)->createDataLayout());
  for (llvm::Function &function : *module) {
    if (function.isDeclaration())
      continue;
    if (!function.hasLocalLinkage())
      function.setVisibility(llvm::GlobalValue::HiddenVisibility);
    function.setDoesNotThrow();
    function.setUWTableKind(llvm::UWTableKind::Async);
    // LLVM would split vectors that some CPUs run at a lower clock rate.
    function.addFnAttr("prefer-vector-width",
                       std::to_string(cpu.vectorBytes * CHAR_BIT));
  }
  optimizeModule(*module, **machine);
  complete(*module);

  SmallString<0> code;
  llvm::raw_svector_ostream out(code);
  if (format == CodeFormat::LLVM) {
    module->print(out, nullptr);
  } else {
    (*machine)->setOptLevel(optimize ? llvm::CodeGenOptLevel::Default
                                     : llvm::CodeGenOptLevel::Less);
    llvm::legacy::PassManager passes;
    (*machine)->addPassesToEmitFile(passes, out, nullptr,
                                    format == CodeFormat::Object
                                        ? llvm::CodeGenFileType::ObjectFile
                                        : llvm::CodeGenFileType::AssemblyFile);
    passes.run(*module);
  }
  result = code.str();
  return llvm::Error::success();
}

llvm::Expected<std::vector<std::string>>
mlir::onnx_lite::generateCode(ModuleOp module, const Cpu &cpu,
                              const ModelInfo *model, CodeFormat format,
                              bool optimize) {
  // This would regroup a tile's integer sums to shorten their chains, which are
  // independent already, and run out of registers.
  static_cast<llvm::cl::opt<bool> *>(
      llvm::cl::getRegisteredOptions().lookup("x86-machine-combiner"))
      ->setValue(false);
  std::string features = cpu.getCheckedFeatures(usesMatrices(module));
  std::vector<OwningOpRef<ModuleOp>> kernels;
  if (format == CodeFormat::Object)
    kernels = splitOffKernels(module);
  std::vector<std::string> results(kernels.size() + 1), errors(results.size());
  parallelFor(module.getContext(), 0, results.size(), [&](size_t index) {
    auto complete = [&](llvm::Module &part) {
      if (model && index == 0)
        addInterface(part, *model, features);
    };
    errors[index] = llvm::toString(
        generatePart(index ? *kernels[index - 1] : module, cpu, complete,
                     format, optimize, results[index]));
  });
  for (const std::string &error : errors)
    if (!error.empty())
      return llvm::createStringError(error);
  return results;
}
