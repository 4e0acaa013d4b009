// Records on a module the CPU that the pass's options name.

#include "onnx-lite/Driver/Passes.h"

#include "onnx-lite/Target/Cpu.h"

namespace mlir::onnx_lite {

#define GEN_PASS_DEF_ATTACHCPUPASS
#include "onnx-lite/Driver/Passes.h.inc"

namespace {
struct AttachCpu : impl::AttachCpuPassBase<AttachCpu> {
  using Base::Base;

  void runOnOperation() override {
    llvm::Expected<Cpu> cpu = Cpu::lookup(triple, cpuName, features);
    if (!cpu) {
      emitError(getOperation().getLoc(), llvm::toString(cpu.takeError()));
      return signalPassFailure();
    }
    cpu->attachTo(getOperation());
  }
};
} // namespace

} // namespace mlir::onnx_lite
