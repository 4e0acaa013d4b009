// What a module says of its model: the entry function, attributes and nodes.

#ifndef ONNX_LITE_DIALECT_MODEL_H
#define ONNX_LITE_DIALECT_MODEL_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::onnx_lite {

/// On the entry function's arguments and results: the name in the model.
constexpr llvm::StringLiteral kNameAttr = "onnx_lite.name";
/// On the same: one string for each dimension, empty if it has no name. Inputs'
/// dimensions that share a name are checked to be equal on each call.
constexpr llvm::StringLiteral kDimsAttr = "onnx_lite.dims";
/// On the same, once lowering has erased signedness: the type that users see.
constexpr llvm::StringLiteral kTypeAttr = "onnx_lite.type";
/// On an argument that the caller may leave out: its default, as elements.
constexpr llvm::StringLiteral kDefaultAttr = "onnx_lite.default";

/// On the module: how many nodes of each operator the model's graph has.
constexpr llvm::StringLiteral kOperatorCountsAttr = "onnx_lite.operators";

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

/// The module's one public function. Emits an error if there is not just one,
/// or if the C interface cannot pass its arguments and results.
FailureOr<func::FuncOp> findEntry(ModuleOp module);

/// The type that users see for one of the entry function's arguments or
/// results.
Type getDeclaredArgumentType(func::FuncOp entry, unsigned index);
Type getDeclaredResultType(func::FuncOp entry, unsigned index);

/// The names of the ONNX nodes that `loc` stands for, separated by ", ".
std::string getNodeNames(Location loc);
/// How a message at run time names the first of them.
std::string describeNodes(Location loc);

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_DIALECT_MODEL_H
