"""Compiles ONNX models to native code, and runs them behind ONNX Runtime's interface."""

from ._compiler import compile
from ._description import ModelMetadata, NodeArg
from ._errors import CompileError, CompilerCrash, Error, InvalidArgument
from ._options import (
    ExecutionMode,
    GraphOptimizationLevel,
    SessionOptions,
    get_available_providers,
    get_device,
)
from ._session import InferenceSession

__all__ = [
    "CompileError",
    "CompilerCrash",
    "Error",
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "InvalidArgument",
    "ModelMetadata",
    "NodeArg",
    "SessionOptions",
    "compile",
    "get_available_providers",
    "get_device",
]
