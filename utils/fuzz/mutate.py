#!/usr/bin/env python
"""Feeds the compiler damaged copies of ONNX's test models. Each must compile or be refused."""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import onnx

TIME_LIMIT_SECONDS = 30
NUMBERS = (0, 1, -1, 2, 3, -5, 7, 16, 17, 1000, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63))
FLOATS = (0.0, -1.0, 1e-30, 1e30, float("inf"), float("nan"))


@cache
def find_models() -> list[Path]:
    data = Path(onnx.__file__).parent / "backend/test/data"
    return sorted(path for path in data.rglob("model.onnx") if "_expanded" not in str(path))


def find_fields(message: Any) -> Iterator[tuple[Any, str]]:
    for field, value in message.ListFields():
        yield message, field.name
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from find_fields(child)


def damage(model: onnx.ModelProto, rng: random.Random) -> None:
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


def run_seed(seed: int, folder: Path | None = None) -> str | None:
    model = make_model(seed)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "model.onnx"
        source.write_bytes(model.SerializeToString())
        command = ["onnx-lite-translate", "--verify-each", "--freeze-initializers", str(source)]
        try:
            result = subprocess.run(
                [*command, "-o", f"{scratch}/model.o"],
                capture_output=True,
                timeout=TIME_LIMIT_SECONDS,
            )
            # A verifier's complaint names an op of MLIR's, and is our fault.
            is_refusal = (
                result.returncode == 1
                and b"error: " in result.stderr
                and b"' op " not in result.stderr
            )
            if result.returncode == 0 or is_refusal:
                return None
            cause = f"status {result.returncode}: {result.stderr[:200]!r}"
        except subprocess.TimeoutExpired:
            cause = "no end"
        if folder:
            source.rename(folder / f"{seed}.onnx")
    return f"seed {seed}, {model.graph.name}: {cause}"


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
    print(f"{len(seeds) - failures} of {len(seeds)} were compiled or refused")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
