"""Runs the compiler, as a child process, so that LLVM never enters the caller's."""

import os
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from . import _tools
from ._errors import CompileError, CompilerCrash

if TYPE_CHECKING:
    import onnx

ModelLike: TypeAlias = "str | os.PathLike[str] | bytes | onnx.ModelProto"
Shapes: TypeAlias = Mapping[str, Sequence[int | None]]

TRANSLATE = _tools.FOLDER / "onnx-lite-translate"


def to_source(model: ModelLike) -> Path | bytes:
    if isinstance(model, str | os.PathLike):
        return Path(model).absolute()
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if hasattr(model, "SerializeToString"):
        return bytes(model.SerializeToString())
    raise TypeError(f"a model is a path, bytes or a ModelProto, not {type(model).__name__}")


@contextmanager
def as_file(source: Path | bytes) -> Iterator[Path]:
    if isinstance(source, Path):
        yield source
        return
    # A folder of its own, so that the model cannot claim a neighbour as external data.
    with tempfile.TemporaryDirectory(prefix="onnx-lite-") as folder:
        path = Path(folder) / "model.onnx"
        path.write_bytes(source)
        yield path


def to_list(names: Iterable[str]) -> list[str]:
    if isinstance(names, str):
        raise TypeError(f"expected a list of strings, not the string {names!r}")
    return list(names)


def compile(
    model: ModelLike,
    output: str | os.PathLike[str],
    *,
    name: str | None = None,
    dims: Mapping[str, int] | None = None,
    input_shapes: Shapes | None = None,
    extra_outputs: Iterable[str] = (),
    custom_ops: Iterable[str] = (),
    freeze_initializers: bool = False,
    optimize: bool = True,
    mtriple: str | None = None,
    mcpu: str | None = None,
    emit: str | None = None,
    flags: Iterable[str] = (),
) -> Path:
    """Runs onnx-lite-translate, and returns the path of its output.

    An `output` that ends in .so is a library for InferenceSession; one that ends in .o is an
    object. Each keyword is the tool's option of that name, and `flags` passes any other. None in
    a shape leaves that size open. Raises CompileError with the tool's diagnostics.
    """
    path = Path(output).absolute()
    single = {"name": name, "mtriple": mtriple, "mcpu": mcpu, "emit": emit}
    options = [f"--{key}={value}" for key, value in single.items() if value is not None]
    options += [f"--dim={key}={size}" for key, size in (dims or {}).items()]
    for key, shape in (input_shapes or {}).items():
        sizes = "x".join("?" if size is None else str(size) for size in shape)
        options.append(f"--input-shape={key}={sizes}")
    options += [f"--extra-output={tensor}" for tensor in to_list(extra_outputs)]
    options += [f"--custom-op={operator}" for operator in to_list(custom_ops)]
    if freeze_initializers:
        options.append("--freeze-initializers")
    if not optimize:
        options.append("-O0")

    with as_file(to_source(model)) as file:
        result = subprocess.run(
            [TRANSLATE, file, "-o", path, *options, *to_list(flags)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    diagnostics = result.stderr.decode(errors="backslashreplace").strip()
    if result.returncode == 1:
        raise CompileError(diagnostics)
    if status := result.returncode:
        cause = signal.strsignal(-status) if status < 0 else f"status {status}"
        raise CompilerCrash(f"the compiler ended abnormally ({cause}): {diagnostics}")
    if diagnostics:
        warnings.warn(diagnostics, stacklevel=2)
    return path
