// Ops that manage the entry function's buffers after bufferization.

#ifndef ONNX_LITE_DIALECT_BUFFEROPS_H
#define ONNX_LITE_DIALECT_BUFFEROPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "onnx-lite/Dialect/OnnxLiteDialect.h"

#define GET_OP_CLASSES
#include "onnx-lite/Dialect/BufferOps.h.inc"

namespace mlir {
class ModuleOp;
namespace func {
class FuncOp;
} // namespace func
} // namespace mlir

namespace mlir::onnx_lite {

/// On a launch or dispatch: its multiplications and additions, if their number
/// is known, and a few words on its schedule.
constexpr llvm::StringLiteral kFlopsAttr = "onnx_lite.flops";
constexpr llvm::StringLiteral kScheduleAttr = "onnx_lite.schedule";
/// On a kernel that takes a range of tasks: their number, and the scratch
/// memory that they need, where those do not depend on its arguments.
constexpr llvm::StringLiteral kTaskCountAttr = "onnx_lite.task_count";
constexpr llvm::StringLiteral kScratchBytesAttr = "onnx_lite.scratch_bytes";
/// Ends the entry function's name in the LLVM dialect. No C name has it.
constexpr llvm::StringLiteral kEntrySuffix = ".entry";
/// On the module, if its kernels are to be timed.
constexpr llvm::StringLiteral kProfileAttr = "onnx_lite.profile";
/// On the module: the size of the arena, as an i64.
constexpr llvm::StringLiteral kArenaBytesAttr = "onnx_lite.arena_bytes";

/// The module's one public function. Emits an error if there is not just one.
FailureOr<func::FuncOp> findEntry(ModuleOp module);

/// The type that users see for one of the entry function's arguments or
/// results.
Type getDeclaredArgumentType(func::FuncOp entry, unsigned index);
Type getDeclaredResultType(func::FuncOp entry, unsigned index);

/// The names of the ONNX nodes that `loc` stands for, separated by ", ".
std::string getNodeNames(Location loc);
/// How a message at run time names those nodes.
std::string describeNodes(Location loc);

/// Whether values of `type` hold a reference to memory.
bool isCounted(Type type);

/// The buffer of which `value` is a view, or else `value`.
Value getViewedBuffer(Value value);

/// The bytes in a buffer's static dimensions, saturating at the largest int64.
int64_t getStaticBytes(ShapedType type);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_BUFFEROPS_H
