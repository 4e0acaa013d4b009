#!/usr/bin/env python
"""Feeds the tools damaged models, inputs and weights. Each must be accepted or refused."""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from steps import generate

ROOT = Path(__file__).parents[2]
TIME_LIMIT_SECONDS = 30
NUMBERS = (0, 1, -1, 2, 3, -5, 7, 16, 17, 1000, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63))
FLOATS = (0.0, -1.0, 1e-30, 1e30, float("inf"), float("nan"))
COMPILE = ("onnx-lite-translate", "--verify-each", "--freeze-initializers", "-o", "model.o")
SCALING = """<ir_version: 10, opset_import: ["": 21]>
g (float[n, 3] x) => (y) <float[3] w = {1, 2, 3}> { y = Mul(x, w) }"""


@cache
def find_models() -> list[Path]:
    data = ROOT / "build/test/node"
    return sorted(path for path in data.rglob("model.onnx") if "_expanded" not in str(path))


def find_fields(message: Any) -> Iterator[tuple[Any, str]]:
    for field, value in message.ListFields():
        yield message, field.name
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from find_fields(child)


def damage(model: Any, rng: random.Random) -> None:
    """Changes, drops or repeats one field, at any depth."""
    fields = list(find_fields(model))
    texts = [text for owner, name in fields if isinstance(text := getattr(owner, name), str)]

    def vary(value: Any) -> Any:
        if isinstance(value, bytes):
            return rng.choice([value[:-1], value * 2, rng.randbytes(len(value))])
        return rng.choice({str: ["", *texts], float: FLOATS, int: NUMBERS}[type(value)])

    # Most changes of a name only disconnect the graph.
    weights = [0.1 if isinstance(getattr(*field), str) else 1 for field in fields]
    ((owner, name),) = rng.choices(fields, weights)
    value = getattr(owner, name)
    try:
        if isinstance(value, str | bytes | int | float):
            setattr(owner, name, vary(value))
        elif hasattr(value, "ListFields"):
            owner.ClearField(name)
        else:
            index, action = rng.randrange(len(value)), rng.random()
            if action < 0.6 and not hasattr(value[index], "ListFields"):
                value[index] = vary(value[index])
            elif action < 0.8:
                value.append(value[index])
            else:
                del value[index]
    except ValueError:
        damage(model, rng)


def make_model(seed: int) -> onnx.ModelProto:
    rng = random.Random(seed)
    path = rng.choice(find_models())
    model = onnx.load(path)
    # As constants, operands reach the importer's checks instead of the model's.
    for index, value in enumerate(model.graph.input):
        file = path.parent / f"test_data_set_0/input_{index}.pb"
        if value.type.HasField("tensor_type") and file.exists() and index and rng.random() < 0.5:
            model.graph.initializer.append(onnx.load_tensor(file))
            model.graph.initializer[-1].name = value.name
    for _ in range(rng.choice([1, 1, 2, 3])):
        damage(model, rng)
    return model


def damage_bytes(path: Path, rng: random.Random, reach: int = 200) -> None:
    """Changes a number or some bytes within `reach` of the start, where a file's structure is."""
    data = path.read_bytes()
    numbers = list(re.finditer(rb"\d+", data[:reach]))
    start = rng.randrange(min(reach, len(data)))
    end, new = rng.choice([start, start + 1, start + 5, len(data)]), rng.randbytes(rng.randrange(3))
    if numbers and rng.random() < 0.7:
        (start, end), new = rng.choice(numbers).span(), b"%d" % rng.choice(NUMBERS)
    path.write_bytes(data[:start] + new + data[end:])


# Each of these writes a damaged file into a folder, and returns the command that reads it there.


def node_test(seed: int, folder: Path) -> list[str]:
    (folder / "model.onnx").write_bytes(make_model(seed).SerializeToString())
    return [*COMPILE, "model.onnx"]


def random_graph(seed: int, folder: Path) -> list[str]:
    model, rng = generate(seed).to_model(), random.Random(seed)
    if rng.random() < 0.3:
        onnx.save(model, folder / "model.onnx", save_as_external_data=True, size_threshold=0)
    damage(model, rng)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return [*COMPILE, "model.onnx"]


def text_model(seed: int, folder: Path) -> list[str]:
    rng = random.Random(seed)
    shutil.copy(rng.choice(sorted(ROOT.glob("test/**/*.onnxtxt"))), folder / "model.onnxtxt")
    damage_bytes(folder / "model.onnxtxt", rng, sys.maxsize)
    return [*COMPILE, "model.onnxtxt"]


def input_file(seed: int, folder: Path) -> list[str]:
    rng = random.Random(seed)
    array = np.ones([2, 3], rng.choice(["float32", "int64", "float16", "bool"]))
    tensor, name = onnx.numpy_helper.from_array(array), rng.choice(["x.npy", "x.pb"])
    damage(tensor, rng)
    np.save(folder / "x.npy", array)
    damage_bytes(folder / "x.npy", rng)
    (folder / "x.pb").write_bytes(tensor.SerializeToString())
    (folder / "model.onnxtxt").write_text(SCALING)
    return ["onnx-lite-run", "model.onnxtxt", rng.choice(["--input=x=", "--expect=y="]) + name]


def weights_file(seed: int, folder: Path) -> list[str]:
    (folder / "model.onnxtxt").write_text(SCALING)
    command = ["onnx-lite-translate", "model.onnxtxt", "--weights=file", "-o", "model.so"]
    subprocess.run(command, cwd=folder, check=True)
    damage_bytes(folder / "model.weights", random.Random(seed))
    return ["onnx-lite-run", "model.so"]


OTHER_KINDS = (*4 * [random_graph], text_model, input_file, input_file, weights_file)


def find_fault(command: list[str], folder: str) -> str | None:
    try:
        result = subprocess.run(
            command, cwd=folder, capture_output=True, timeout=TIME_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return "no end"
    # A verifier's complaint names an op of MLIR's, and is our fault.
    is_refusal = (
        result.returncode == 1 and b"error: " in result.stderr and b"' op " not in result.stderr
    )
    if result.returncode == 0 or is_refusal:
        return None
    return f"status {result.returncode}: {result.stderr[:200]!r}"


def run_seed(seed: int, folder: Path | None = None) -> str | None:
    kind = node_test if seed % 4 else OTHER_KINDS[seed // 4 % len(OTHER_KINDS)]
    with tempfile.TemporaryDirectory() as scratch:
        fault = find_fault(kind(seed, Path(scratch)), scratch)
        if fault and folder:
            shutil.copytree(scratch, folder / str(seed), dirs_exist_ok=True)
    return fault and f"seed {seed}, {kind.__name__}: {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="of files")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("-j", type=int, default=1, metavar="N", help="files to try at a time")
    parser.add_argument("--save", type=Path, metavar="DIR", help="where failing files go")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    failures = 0
    with ThreadPoolExecutor(arguments.j) as pool:
        for failure in filter(None, pool.map(partial(run_seed, folder=arguments.save), seeds)):
            failures += 1
            print(failure, flush=True)
    print(f"{len(seeds) - failures} of {len(seeds)} were accepted or refused")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
