// The options of the tools that compile a model.

#ifndef ONNX_LITE_TOOLS_COMMANDLINE_H
#define ONNX_LITE_TOOLS_COMMANDLINE_H

#include "onnx-lite/Driver/Compile.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::onnx_lite {

/// For the options of a tool's own.
llvm::cl::OptionCategory &getToolCategory();

/// Parses all options, with none of LLVM's in the help. Exits if one is wrong.
CompileOptions parseCommandLine(int argc, char **argv, StringRef overview);

/// Prints `message` as an error, and exits with status 1.
[[noreturn]] void exitWithError(const Twine &message);
inline void exitOnError(llvm::Error error) {
  if (error)
    exitWithError(llvm::toString(std::move(error)));
}

} // namespace mlir::onnx_lite

#endif // ONNX_LITE_TOOLS_COMMANDLINE_H
