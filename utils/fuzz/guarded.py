"""Runs a compiled library with each buffer against an unreadable page.

The workspace and the outputs begin as NaN, so a result that depends on them shows.
"""

import ctypes
import mmap
from ctypes import CFUNCTYPE, Structure, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t)
Deallocate = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)
TENSOR = 1


class Value(Structure):
    _fields_ = (
        ("kind", c_int32),
        ("type", c_int32),
        ("data", c_void_p),
        ("rank", c_int64),
        ("shape", c_int64 * 16),
        ("capacity", c_int64),
        ("owner", c_void_p),
    )


class Options(Structure):
    _fields_ = (
        ("threads", c_int32),
        ("seed_and_workspace", c_int64 * 3),
        ("allocate", Allocate),
        ("deallocate", Deallocate),
        ("rest", c_int64 * 8),
    )


class GuardedMemory:
    def __init__(self, at_end: bool) -> None:
        self.at_end = at_end
        self.mappings: list[mmap.mmap] = []

    def allocate(self, size: int) -> int:
        page = mmap.PAGESIZE
        inner = -(-size // page) * page
        self.mappings.append(mmap.mmap(-1, inner + 2 * page, mmap.MAP_PRIVATE))
        start = ctypes.addressof(ctypes.c_char.from_buffer(self.mappings[-1])) + page
        ctypes.memset(start, 0xFF, inner)
        for guard in start - page, start + inner:
            ctypes.CDLL(None).mprotect(c_void_p(guard), page, 0)
        return start + (inner - size) * self.at_end


def run(library: Path, inputs: list[np.ndarray], sizes: list[int], threads: int) -> list[Any]:
    """Gives each output a buffer of its entry in `sizes`. The model's name must be `model`."""
    model = ctypes.CDLL(str(library))
    model.model_error.restype = c_char_p
    memory = GuardedMemory(at_end=threads > 1)
    options = Options(threads)
    options.allocate = Allocate(lambda _, size: memory.allocate(size))
    options.deallocate = Deallocate(lambda *_: None)
    context, message = c_void_p(), ctypes.create_string_buffer(512)
    if model.model_create(byref(options), byref(context), message):
        raise RuntimeError(message.value.decode())

    given, results = (Value * len(inputs))(), (Value * len(sizes))()
    for value, array in zip(given, inputs, strict=True):
        value.kind, value.type = TENSOR, onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        value.data, value.rank = memory.allocate(array.nbytes), array.ndim
        value.shape[: array.ndim] = array.shape
        ctypes.memmove(value.data, array.tobytes(), array.nbytes)
    for value, size in zip(results, sizes, strict=True):
        value.data, value.capacity = memory.allocate(size), size
    try:
        if model.model_run(context, given, results):
            raise RuntimeError(model.model_error(context).decode())
        return [to_array(value) for value in results]
    finally:
        model.model_destroy(context)


def to_array(value: Value) -> np.ndarray:
    array = np.empty(value.shape[: value.rank], onnx.helper.tensor_dtype_to_np_dtype(value.type))
    ctypes.memmove(array.ctypes.data, value.data, array.nbytes)
    return array
