#!/usr/bin/env python
"""Runs clang-tidy on the C++ files that the build compiles, or on the files named.

A clean result is remembered in the user's cache folder, under a hash of the checks, the compile
command and the content of every file of the checkout that the build saw it include.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLEAN = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onnx-lite-tidy"
PRECOMPILED = BUILD / "tidy.pch"
CLANG, TIDY = "clang++-22", "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def read_includes(build: Path) -> dict[str, list[str]]:
    """Maps each source file to the files of the checkout that ninja recorded for it."""
    includes = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        paths = [os.path.normpath(build / line.strip()) for line in record.splitlines()[1:]]
        ours = [path for path in paths if path.startswith(f"{ROOT}/") and not path.endswith(".gch")]
        includes.update({path: ours for path in ours if path.endswith((".c", ".cpp"))})
    return includes


@cache
def find_library(compiler: str) -> list[str]:
    """Options that give Clang the C++ library of `compiler`."""
    report = subprocess.run(
        [compiler, "-E", "-v", "-xc++", os.devnull], capture_output=True, text=True, check=True
    )
    folders = re.findall(r"^ (\S+/c\+\+\S*)$", report.stderr, re.MULTILINE)
    return [f"-stdlib++-isystem{folder}" for folder in folders]


def to_clang(command: str) -> list[str]:
    """The options of a compile command, for Clang, which cannot read GCC's precompiled header."""
    command = re.sub(r"-include \S+/cmake_pch.hxx", f"-include-pch {PRECOMPILED}", command)
    compiler, *options = shlex.split(command.rpartition(" -o ")[0])
    return options + find_library(compiler) * command.endswith(".cpp")


def main() -> int:
    names = sys.argv[1:] or output_of("git", "ls-files", "*.c", "*.cpp").splitlines()
    wanted = {str(Path(name).resolve() if sys.argv[1:] else ROOT / name) for name in names}
    database: dict[str, str] = {}
    includes: dict[str, list[str]] = {}
    for build in BUILD, BUILD / "runtime":
        entries = json.loads((build / "compile_commands.json").read_text())
        database |= {entry["file"]: entry["command"] for entry in entries}
        includes |= read_includes(build)
    commands = {file: to_clang(command) for file, command in database.items() if file in wanted}
    settings = output_of(TIDY, "--version") + (ROOT / ".clang-tidy").read_text()
    CLEAN.mkdir(parents=True, exist_ok=True)

    options = to_clang(database[str(BUILD / "Precompiled.cpp")])
    options = [each for each in options if each not in ("-include-pch", str(PRECOMPILED))]
    header = BUILD / "CMakeFiles/OnnxLitePrecompiled.dir/cmake_pch.hxx"
    output_of(
        CLANG,
        *options,
        "-w",
        "-fpch-instantiate-templates",
        "-xc++-header",
        header,
        "-o",
        PRECOMPILED,
    )

    def check(file: str) -> bool:
        if file not in includes:
            print(f"{file}: error: build it first")
            return False
        command = shlex.join(commands[file]).replace(str(ROOT), "")
        parts = [settings, command, *map(digest, includes[file])]
        mark = CLEAN / hashlib.sha256("\0".join(parts).encode()).hexdigest()
        if mark.exists():
            return True
        result = subprocess.run(
            [TIDY, "--quiet", file, "--", *commands[file]],
            capture_output=True,
            text=True,
            check=False,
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
