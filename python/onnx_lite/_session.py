"""InferenceSession: decides which compiled form of a model serves a call."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._builder import LIBRARY, Builder
from ._compiler import ModelLike, Shapes, to_list, to_source
from ._description import Description, ModelMetadata, NodeArg
from ._errors import InvalidArgument
from ._options import SessionOptions, check_providers, get_available_providers


def is_library(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def rank_of(tensor: Any) -> int:
    is_foreign = hasattr(tensor, "__dlpack__") and not hasattr(tensor, "ndim")
    return np.ndim(np.from_dlpack(tensor) if is_foreign else tensor)


class InferenceSession(_native.Session):
    """A model, compiled for this machine and ready to run, from any number of threads.

    Args:
        path_or_bytes: A model's path, its bytes, a ModelProto, or the path of a compiled library.
        sess_options: This package's or ONNX Runtime's SessionOptions.
        providers: As in ONNX Runtime. Any but the CPU's gives a warning.
        provider_options: Ignored, since the CPU's provider has none.
        threads: The most threads for one call. The default is one for each usable CPU.
        seed: Makes the draws of random operators repeatable.
        custom_ops: A function for each "domain::OpType". It gets a node's inputs as arguments and
            its attributes as keywords, and returns its output or a tuple of them.
        cache: Whether to keep compiled code on disk for later sessions.
        dims, input_shapes, extra_outputs, optimize, flags: As for `compile`.
    """

    def __init__(
        self,
        path_or_bytes: ModelLike,
        sess_options: SessionOptions | Any = None,
        providers: Sequence[str | tuple[str, Any]] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        threads: int | None = None,
        seed: int | None = None,
        custom_ops: Mapping[str, Callable[..., Any]] | None = None,
        cache: bool = True,
        dims: Mapping[str, int] | None = None,
        input_shapes: Shapes | None = None,
        extra_outputs: Iterable[str] = (),
        optimize: bool = True,
        flags: Iterable[str] = (),
    ) -> None:
        super().__init__()
        check_providers(providers or ())
        if threads is None:
            threads = sess_options.intra_op_num_threads if sess_options else 0
        if not 0 <= threads < 1 << 31:
            raise InvalidArgument(f"threads must be a count, or 0 for all CPUs, not {threads}")
        if seed is not None and not 0 <= seed < 1 << 64:
            raise InvalidArgument(f"seed must be an unsigned 64-bit integer, not {seed}")
        self._source = to_source(path_or_bytes)
        self._threads = threads
        self._seed = seed
        self._operators = dict(custom_ops or {})
        self._cache = cache
        self._options: dict[str, Any] = {
            "dims": {**getattr(sess_options, "dims", {}), **(dims or {})},
            "input_shapes": {name: list(shape) for name, shape in (input_shapes or {}).items()},
            "extra_outputs": to_list(extra_outputs),
            "optimize": optimize,
            "flags": to_list(flags),
        }
        #: By whether initializers are frozen, and by the ranks that the model leaves open.
        self._models: dict[tuple[bool, tuple[int, ...]], _native.Model] = {}
        self._unranked: list[str] = []

        if isinstance(self._source, Path) and is_library(self._source):
            if not optimize or any(
                self._options[key] for key in self._options.keys() - {"optimize"}
            ):
                raise InvalidArgument(f"{self._source} is compiled, so it takes no compiler option")
            self._description = Description()
            self._adopt(self._load(self._source))
            return

        self._builder = Builder(self._source, cache)
        self._description = self._builder.description
        given = self._options["input_shapes"]
        self._unranked = [name for name in self._description.unranked if name not in given]
        if not self._unranked:
            self._adopt(self._compile(True, ()))
            return
        outputs = self._description.outputs
        for name in self._options["extra_outputs"]:
            if all(name != output.name for output in outputs):
                # Only compiling would tell its type and shape.
                outputs.append(NodeArg(name, "tensor(undefined)", []))

    def _load(self, library: Path) -> _native.Model:
        return _native.Model(library, self._threads, self._seed, self._operators)

    def _compile(self, frozen: bool, ranks: tuple[int, ...]) -> _native.Model:
        shapes = {name: [None] * rank for name, rank in zip(self._unranked, ranks, strict=True)}
        options = self._options | {
            "input_shapes": self._options["input_shapes"] | shapes,
            "custom_ops": sorted(self._operators),
            "freeze_initializers": frozen,
        }
        with self._builder.build(options) as folder:
            return self._load(folder / LIBRARY)

    def _adopt(self, model: _native.Model) -> None:
        """Makes `model` the usual one. What the compiler inferred beats what the file declares."""
        self._models[True, ()] = model
        self._prefer(model)
        self._description.inputs = [NodeArg(*port) for port in model.inputs]
        self._description.defaults += [NodeArg(*port) for port in model.defaults]
        self._description.outputs = [NodeArg(*port) for port in model.outputs]

    def _specialize(self, feeds: dict[str, Any]) -> _native.Model:
        """Returns the model for a call that the usual one cannot serve, compiling it if new."""
        inputs = [value.name for value in self._description.inputs]
        defaults = {value.name for value in self._description.defaults}
        for name in feeds:
            if name not in inputs and name not in defaults:
                raise InvalidArgument(f"{name!r} is not among the inputs {inputs}")
        for name in self._unranked:
            if feeds.get(name) is None:
                raise InvalidArgument(f"{name!r} is required, but missing")
        key = defaults.isdisjoint(feeds), tuple(rank_of(feeds[name]) for name in self._unranked)
        if key not in self._models:
            self._models.setdefault(key, self._compile(*key))
        return self._models[key]

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the arguments, so that the copy gets code for the machine it arrives on."""
        keywords: dict[str, Any] = self._options | {
            "threads": self._threads,
            "seed": self._seed,
            "custom_ops": self._operators,
            "cache": self._cache,
        }
        return partial(InferenceSession, **keywords), (self._source,)

    def get_inputs(self) -> list[NodeArg]:
        return copy.deepcopy(self._description.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return copy.deepcopy(self._description.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return copy.deepcopy(self._description.defaults)

    def get_modelmeta(self) -> ModelMetadata:
        return copy.deepcopy(self._description.metadata)

    def get_providers(self) -> list[str]:
        return get_available_providers()
