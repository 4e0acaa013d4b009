#!/usr/bin/env python
"""Runs clang-tidy on the C++ files that the build compiles, or on the files named.

A clean result is remembered in the user's cache folder, under a hash of the checks, the compile
command and the content of every file of the checkout that the build saw it include.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLEAN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-lite-tidy"
TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def read_includes() -> dict[str, list[str]]:
    """Maps each source file to the files of the checkout that ninja recorded for it."""
    includes = {}
    for record in output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n"):
        paths = [os.path.normpath(BUILD / line.strip()) for line in record.splitlines()[1:]]
        ours = [path for path in paths if path.startswith(f"{ROOT}/") and not path.endswith(".pch")]
        includes.update({path: ours for path in ours if path.endswith((".c", ".cpp"))})
    return includes


def main() -> int:
    names = sys.argv[1:] or output_of("git", "ls-files", "*.c", "*.cpp").splitlines()
    wanted = {str(Path(name).resolve() if sys.argv[1:] else ROOT / name) for name in names}
    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {entry["file"]: entry["command"] for entry in database if entry["file"] in wanted}
    includes = read_includes()
    settings = output_of(TIDY, "--version") + (ROOT / ".clang-tidy").read_text()
    CLEAN.mkdir(parents=True, exist_ok=True)

    def check(file: str) -> bool:
        if file not in includes:
            print(f"{file}: error: build it first")
            return False
        parts = [settings, commands[file].replace(str(ROOT), ""), *map(digest, includes[file])]
        mark = CLEAN / hashlib.sha256("\0".join(parts).encode()).hexdigest()
        if mark.exists():
            return True
        result = subprocess.run(
            [TIDY, "--quiet", "-p", BUILD, file], capture_output=True, text=True, check=False
        )
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        mark.touch()
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = sum(pool.map(check, commands))
    print(f"{clean} of {len(commands)} files are clean")
    return 0 if 0 < clean == len(commands) else 1


if __name__ == "__main__":
    sys.exit(main())
