"""Gets a model's description and libraries, from the cache or by making them."""

import hashlib
import os
import warnings
from contextlib import AbstractContextManager, suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from . import _cache, _compiler
from ._description import Description, describe
from ._errors import CompileError

LIBRARY = "model.so"


def stamp(path: Path) -> tuple[int, ...]:
    """Returns what changes whenever a file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def identify_cpu() -> list[str]:
    """Returns the first processor's model, cache size and features, on x86 and on Arm."""
    keys = ("vendor_id", "cpu family", "model", "cache size", "flags", "Features", "CPU ")
    with open("/proc/cpuinfo") as lines:
        return [line for line in takewhile(str.strip, lines) if line.startswith(keys)]


def is_beside(model: Path, location: str) -> bool:
    """Whether external data is a file in the model's folder. The compiler refuses any other."""
    inside = not os.path.isabs(location) and not os.path.normpath(location).startswith("../")
    return inside and os.path.isfile(model.parent / location)


def open_cache() -> Path | None:
    folder = _cache.default_folder()
    # Only its owner may write there, since it holds code that gets loaded.
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.is_dir() and os.access(folder, os.W_OK):
        return folder
    warnings.warn(f"{folder} is not writable, so compiled models are not kept", stacklevel=4)
    return None


class Builder:
    def __init__(self, source: Path | bytes, use_cache: bool) -> None:
        self.source = source
        self.folder = open_cache() if use_cache else None
        self.stamps: dict[Path, tuple[int, ...]] = {}
        self.key: list[object] = [stamp(_compiler.TRANSLATE)]
        if isinstance(source, Path):
            self.key += [source.suffix, self.digest(source)]
        else:
            self.key += [".onnx", hashlib.sha256(source).hexdigest()]

        with _cache.fetch(self.folder, self.key, self.write_description) as entry:
            self.description = Description.from_json((entry / "model.json").read_text())

        if isinstance(source, Path):
            self.key += [
                self.digest(source.parent / location)
                for location in self.description.external_files
                if is_beside(source, location)
            ]

    def digest(self, path: Path) -> str:
        self.stamps[path] = stamp(path)
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def check_unchanged(self) -> None:
        """Keeps what was made from newer files from being stored under the older ones' key."""
        for path, before in self.stamps.items():
            if stamp(path) != before:
                raise CompileError(f"{path} has changed since the session was created")

    def write_description(self, folder: Path) -> None:
        with _compiler.as_file(self.source) as file:
            (folder / "model.json").write_text(describe(file).to_json())
        self.check_unchanged()

    def build(self, options: dict[str, Any]) -> AbstractContextManager[Path]:
        """Lends a folder that holds LIBRARY, compiled with these keywords of `compile`."""

        def write_library(folder: Path) -> None:
            _compiler.compile(self.source, folder / LIBRARY, name="model", **options)
            self.check_unchanged()

        return _cache.fetch(self.folder, [self.key, identify_cpu(), options], write_library)
