#!/usr/bin/env python
"""Compares builds of random graphs with ONNX Runtime, and shrinks those that differ."""

import argparse
import multiprocessing
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx

import guarded
import onnx_lite
from graphs import Graph
from steps import generate

TOLERANCE = 1e-4
TIME_LIMIT_SECONDS = 60
TUNED = ("--mcpu=native", "--mcpu=x86-64-v3")

Check = Callable[[Graph], str | None]


def compare(graph: Graph, flag: str, folder: Path) -> str | None:
    library = onnx_lite.compile(
        graph.to_model(), folder / "model.so", flags=[flag, "--verify-each"]
    )
    inputs = [graph.values[name] for name in graph.inputs()]
    expected = [graph.values[name] for name in graph.outputs]
    sizes = [array.nbytes for array in expected]
    alone, together = (guarded.run(library, inputs, sizes, threads) for threads in (1, 3))
    # An error is as large as the largest number that it came from.
    floats = [array for array in graph.values.values() if array.dtype.kind == "f"]
    scale = max((np.abs(array[np.isfinite(array)]).max(initial=1) for array in floats), default=1)
    for name, one, three, wanted in zip(graph.outputs, alone, together, expected, strict=True):
        if (one.shape, one.dtype) != (wanted.shape, wanted.dtype):
            return f"{name} is {one.dtype}{one.shape}, not {wanted.dtype}{wanted.shape}"
        if not np.array_equal(one, three, equal_nan=True):
            return f"{name} depends on the number of threads"
        close = np.isclose(one, wanted, 0, TOLERANCE * float(scale), equal_nan=True)
        wrong = np.argwhere(~close if wanted.dtype.kind == "f" else one != wanted)
        if len(wrong):
            first = tuple(wrong[0].tolist())
            return f"{name}{first} is {one[first]}, not {wanted[first]}; {len(wrong)} differ"
    return None


def check_build(flag: str, graph: Graph) -> str | None:
    """Says how a build fails, if it does. It runs in a child, so a stray access shows too."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report"

        def work() -> None:
            signal.alarm(TIME_LIMIT_SECONDS)
            try:
                report.write_text(compare(graph, flag, Path(scratch)) or "")
            except RuntimeError as error:
                report.write_text(str(error))

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
        return f"exit code {child.exitcode}" if child.exitcode else report.read_text() or None


def shrink(graph: Graph, check: Check) -> Graph:
    """Removes nodes while the graph fails. What they computed becomes an input."""
    for node in graph.nodes[::-1] + graph.nodes:
        nodes = [other for other in graph.nodes if other is not node]
        read = graph.reads(nodes)
        made = [other.output[0] for other in nodes]
        outputs = [name for name in made if name in graph.outputs or name not in read]
        smaller = replace(graph, nodes=nodes, outputs=outputs)
        if 0 < len(nodes) < len(graph.nodes) and check(smaller):
            graph = smaller
    return graph


def choose_builds(seed: int) -> tuple[str, ...]:
    """On a host with nothing beyond AVX2, the two tuned builds take turns."""
    features = Path("/proc/cpuinfo").read_text()
    return "-O0", *(TUNED if "avx512" in features or "vnni" in features else [TUNED[seed % 2]])


def run_seed(seed: int, folder: Path | None = None) -> str | None:
    graph = generate(seed)
    for flag in choose_builds(seed) if graph.outputs else ():
        check = partial(check_build, flag)
        if check(graph):
            graph = shrink(graph, check)
            model = graph.to_model()
            if folder:
                onnx.save(model, folder / f"{seed}.onnx")
            types = " ".join(node.op_type for node in graph.nodes)
            return f"seed {seed}, {flag}, {types}: {check(graph)}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, help="of graphs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("-j", type=int, default=1, metavar="N", help="graphs to run at a time")
    parser.add_argument("--save", type=Path, metavar="DIR", help="where shrunken models go")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    failures = 0
    with ProcessPoolExecutor(arguments.j) as pool:
        for failure in filter(None, pool.map(partial(run_seed, folder=arguments.save), seeds)):
            failures += 1
            print(failure.splitlines()[0], flush=True)
    print(f"{len(seeds) - failures} of {len(seeds)} agree")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
