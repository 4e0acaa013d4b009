"""A bounded folder of compiled models, shared by concurrent processes.

Each entry is a folder named by a hash. Users of an entry hold a shared lock on it, and eviction
needs the exclusive one. The kernel drops the locks of a process that dies.
"""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DEFAULT_BYTES = 8 << 30
ENTRY_NAME = re.compile(r"[0-9a-f]{64}\.entry")


def default_folder() -> Path:
    if folder := os.environ.get("ONNX_LITE_CACHE"):
        return Path(folder).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-lite"


@contextmanager
def locked(path: Path, mode: int, flags: int = os.O_DIRECTORY) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | flags, 0o600)
    try:
        fcntl.flock(descriptor, mode)
        yield descriptor
    finally:
        # Closing alone would leave the lock with a child that another thread has forked.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


@contextmanager
def hold(entry: Path) -> Iterator[None]:
    """Creates an entry's folder if need be, and keeps it from being evicted."""
    while True:
        entry.mkdir(exist_ok=True)
        held = False
        try:
            with locked(entry, fcntl.LOCK_SH) as descriptor:
                # It may have been evicted while we waited.
                held = os.path.samestat(os.fstat(descriptor), entry.stat())
                if held:
                    os.utime(descriptor)
                    yield
                    return
        except FileNotFoundError:
            if held:
                raise


def evict(folder: Path) -> None:
    """Removes the least recently used entries beyond the limit, but none that is in use."""
    room = int(os.environ.get("ONNX_LITE_CACHE_BYTES") or DEFAULT_BYTES)
    entries = []
    for entry in folder.iterdir():
        if ENTRY_NAME.fullmatch(entry.name):
            with suppress(FileNotFoundError):
                size = sum(file.stat().st_size for file in entry.rglob("*"))
                entries.append((entry.stat().st_mtime_ns, size, entry))
    for _, size, entry in sorted(entries, reverse=True):
        room -= size
        if room >= 0:
            continue
        with (
            suppress(BlockingIOError, FileNotFoundError),
            locked(entry, fcntl.LOCK_EX | fcntl.LOCK_NB) as descriptor,
        ):
            if os.path.samestat(os.fstat(descriptor), entry.stat()):
                # Renamed first, so that being killed here cannot leave half a result in use.
                with suppress(FileNotFoundError):
                    (entry / "whole").rename(entry / "evicted")
                shutil.rmtree(entry)


@contextmanager
def fetch(folder: Path | None, key: object, fill: Callable[[Path], object]) -> Iterator[Path]:
    """Lends the folder that `fill` wrote for `key`. With no cache folder, it is a temporary."""
    if folder is None:
        with tempfile.TemporaryDirectory(prefix="onnx-lite-") as temporary:
            fill(Path(temporary))
            yield Path(temporary)
        return

    entry = folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()}.entry"
    whole, partial = entry / "whole", entry / "partial"
    with hold(entry):
        # Of several processes that miss together, one does the work.
        with locked(entry / "lock", fcntl.LOCK_EX, os.O_CREAT):
            if not whole.exists():
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                fill(partial)
                partial.rename(whole)
                evict(folder)
        yield whole
