"""Configures lit. Run `lit build/test`, or a folder or file below it."""

# lit provides `config`.
# ruff: noqa: F821

import os
import platform

import lit.formats

config.name = "onnx-lite"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".onnxtxt", ".test"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

# Our tools, then FileCheck, not, split-file and LLVM's binary utilities.
config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["PYTHONPATH"] = os.path.join(config.build_dir, "python")

config.environment["ONNX_LITE_VERIFY_EACH"] = "1"

config.substitutions += [
    ("%cc", f"{config.c_compiler} -std=c99 -Wall -Wextra -Werror"),
    ("%cxx", f"{config.cxx_compiler} -std=c++23 -Wall -Wextra -Werror"),
    ("%clang", os.path.join(config.llvm_tools_dir, "clang")),
    ("%cmake", config.cmake),
    ("%python", config.python),
    ("%root", config.source_dir),
    ("%build", config.build_dir),
]

config.available_features.add(f"host-{platform.machine()}")
with open("/proc/cpuinfo") as cpus:
    flags = cpus.read()
for flag, feature in {"avx512vl": "avx512", "amx_int8": "amx"}.items():
    if flag in flags:
        config.available_features.add(feature)
