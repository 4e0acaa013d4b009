#!/usr/bin/env python
"""Runs test cases in the layout of ONNX's backend tests, and prints a line for each failure.

A case is a folder with model.onnx and test_data_set_K/{input,output}_I.pb. All its data sets go
through one model, compiled from the file alone. An empty file named `refused` in a data set
means that compiling or running must end in an error. data.json may set rtol and atol.
"""

import argparse
import json
import multiprocessing
import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

import onnx_lite

ONNX_DATA = Path(onnx.__file__).parent / "backend/test/data"
#: The build writes these, with node_cases.py.
NODE_CASES = Path(__file__).resolve().parent.parent / "build/test/node"
ONNX_SUITES = ("node", "simple", "light")
TIME_LIMIT_SECONDS = 120

Values = dict[str, Any]

# The operands whose length sets a result's rank, or says which axes an operator acts on. These
# are the only sizes that have to be known at compile time.
STATIC_OPERANDS: dict[str, tuple[int, ...]] = {
    "AffineGrid": (1,),
    "CausalConvWithState": (0, 1),
    "CenterCropPad": (1,),
    "Col2Im": (1, 2),
    "ConstantOfShape": (0,),
    "Expand": (1,),
    "ReduceSum": (1,),
    "Reshape": (1,),
    "Squeeze": (1,),
    "Unsqueeze": (1,),
}


@dataclass
class DataSet:
    inputs: Values
    outputs: Values
    refused: bool = False


@dataclass
class Case:
    """A folder, or the file of one of ONNX's light models."""

    path: Path

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name.removesuffix('.onnx')}"

    @property
    def model(self) -> Path:
        return self.path if self.path.is_file() else self.path / "model.onnx"

    def tolerance(self) -> dict[str, float]:
        tolerance = {"rtol": 1e-3, "atol": 1e-7 if self.path.is_relative_to(ONNX_DATA) else 1e-5}
        folder = self.path
        if self.path.is_file():
            folder = ONNX_DATA / "real" / self.path.stem.replace("light_", "test_")
        if (folder / "data.json").exists():
            settings = json.loads((folder / "data.json").read_text())
            tolerance = {key: settings.get(key, value) for key, value in tolerance.items()}
        return tolerance

    def data_sets(self, graph: onnx.GraphProto) -> Iterator[DataSet]:
        weights = {tensor.name for tensor in graph.initializer}
        inputs = sorted(graph.input, key=lambda value: value.name in weights)
        if self.path.is_file():
            outputs = self.path.parent.glob(f"{self.path.stem}_output_*.pb")
            yield DataSet(
                {value.name: ramp(value) for value in inputs if value.name not in weights},
                read_values(outputs, list(graph.output)),
            )
        for folder in sorted(self.path.glob("test_data_set_*")):
            yield DataSet(
                read_values(folder.glob("input_*.pb"), inputs),
                read_values(folder.glob("output_*.pb"), list(graph.output)),
                (folder / "refused").exists(),
            )


def find_cases(place: str) -> list[Case]:
    """Lists the cases of one of ONNX's suites, or those at any depth in a folder."""
    if place == "light":
        return [Case(path) for path in sorted((ONNX_DATA / place).glob("*.onnx"))]
    if place in ONNX_SUITES:
        folder = NODE_CASES if place == "node" else ONNX_DATA / place
        return [Case(path) for path in sorted(folder.iterdir())]
    return [Case(path.parent) for path in sorted(Path(place).resolve().rglob("model.onnx"))]


def ramp(value: onnx.ValueInfoProto) -> np.ndarray:
    """Makes the input from which ONNX computed a light model's expected output."""
    shape = [dim.dim_value or 1 for dim in value.type.tensor_type.shape.dim]
    count = np.prod(shape)
    return np.asarray(np.arange(count).reshape(shape) / count, np.float32)


def read_values(files: Iterator[Path], declared: list[onnx.ValueInfoProto]) -> Values:
    """Matches files to values by the name stored in them, or else by their number."""
    names = {value.name for value in declared}
    values = {}
    for file in files:
        by_number = declared[int(file.name.split(".")[0].rpartition("_")[2])]
        kind = by_number.type.WhichOneof("value")
        proto: Any
        convert: Callable[[Any], Any]
        if file.name.endswith(".seq.pb") or kind == "sequence_type":
            proto, convert = onnx.SequenceProto(), numpy_helper.to_list
        elif kind == "optional_type":
            proto, convert = onnx.OptionalProto(), numpy_helper.to_optional
        else:
            proto, convert = onnx.TensorProto(), numpy_helper.to_array
        proto.ParseFromString(file.read_bytes())
        values[proto.name if proto.name in names else by_number.name] = convert(proto)
    return values


def make_sizes_symbolic(case: Case, model: onnx.ModelProto, data: DataSet) -> None:
    # The expansion of an operator needs the same sizes as the operator.
    original = onnx.load(Case(Path(str(case.path).partition("_expanded")[0])).model)
    static = {
        name
        for node in [*model.graph.node, *original.graph.node]
        for index, name in enumerate(node.input)
        if index in STATIC_OPERANDS.get(node.op_type, ())
    }
    for index, value in enumerate(model.graph.input):
        if value.name in data.inputs and value.name not in static:
            for axis, dim in enumerate(value.type.tensor_type.shape.dim):
                dim.dim_param = f"size_{index}_{axis}"


def make_inputs_constant(case: Case, model: onnx.ModelProto, data: DataSet) -> None:
    # Before IR version 4, each initializer also had to be an input.
    model.ir_version = max(model.ir_version, 4)
    for value in list(model.graph.input):
        if value.name in data.inputs and value.type.HasField("tensor_type"):
            array = data.inputs.pop(value.name)
            model.graph.initializer.append(numpy_helper.from_array(array, value.name))
            model.graph.input.remove(value)


VARIANTS = {"symbolic": make_sizes_symbolic, "constant": make_inputs_constant}


def find_difference(actual: Any, expected: Any, rtol: float, atol: float) -> str | None:
    if not isinstance(actual, type(expected)):
        return f"is {type(actual).__name__}, not {type(expected).__name__}"
    if expected is None:
        return None
    if isinstance(expected, list):
        if len(actual) != len(expected):
            return f"has {len(actual)} elements, not {len(expected)}"
        differences = (
            find_difference(one, other, rtol, atol)
            for one, other in zip(actual, expected, strict=True)
        )
        return next((f"element {i} {text}" for i, text in enumerate(differences) if text), None)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.name == "bfloat16":
        # As in ONNX's own runner: a result has only eight bits.
        rtol = max(rtol, 2**-6)
    if "float" in expected.dtype.name:
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        wrong = ~np.isclose(actual, expected, rtol, atol, equal_nan=True)
    else:
        wrong = np.asarray(actual != expected)
    if not wrong.any():
        return None
    first = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements; "
        f"at {list(first)} it is {actual[first]}, not {expected[first]}"
    )


def check(case: Case, variant: str | None, optimize: bool, scratch: Path) -> str | None:
    model = onnx.load(case.model, load_external_data=variant is not None)
    data_sets = list(case.data_sets(model.graph))
    if not data_sets or not all(data.outputs or data.refused for data in data_sets):
        return "has no expected output"
    source = case.model
    if variant:
        data_sets = data_sets[:1] if variant == "constant" else data_sets
        VARIANTS[variant](case, model, data_sets[0])
        source = scratch / "model.onnx"
        onnx.save(model, source)

    try:
        library = onnx_lite.compile(source, scratch / "model.so", optimize=optimize)
    except onnx_lite.CompilerCrash as error:
        return str(error)
    except onnx_lite.CompileError as error:
        return None if all(data.refused for data in data_sets) else str(error)

    session = onnx_lite.InferenceSession(library, seed=0)
    for index, data in enumerate(data_sets):
        try:
            outputs = session.run(list(data.outputs), data.inputs)
        except onnx_lite.Error as error:
            if data.refused:
                continue
            return f"data set {index}: {error}"
        if data.refused:
            return f"data set {index} was not refused"
        for actual, (name, expected) in zip(outputs, data.outputs.items(), strict=True):
            if difference := find_difference(actual, expected, **case.tolerance()):
                return f"data set {index}: output {name!r} {difference}"
    return None


def run_case(case: Case, variant: str | None = None, optimize: bool = True) -> str | None:
    """Says why a case fails, if it does. It runs in a child, so a crash is a failure too."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report"

        def work() -> None:
            signal.alarm(TIME_LIMIT_SECONDS)
            report.write_text(check(case, variant, optimize, Path(scratch)) or "")

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
        if child.exitcode:
            if child.exitcode < 0:
                return f"ended by {signal.Signals(-child.exitcode).name}"
            return "ended by an exception"
        return report.read_text() or None


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("places", nargs="+", help=f"folders, or {', '.join(ONNX_SUITES)}")
    parser.add_argument("-k", metavar="REGEX", default="", help="only cases whose name matches")
    parser.add_argument("-O0", dest="optimize", action="store_false", help="use plain loops")
    parser.add_argument("-j", type=int, default=1, metavar="N", help="cases to run at a time")
    parser.add_argument("-v", action="store_true", help="print each model's path and whole message")
    parser.add_argument("--variant", choices=VARIANTS, help="change the inputs first")
    arguments = parser.parse_args()

    cases = [case for place in arguments.places for case in find_cases(place)]
    cases = [case for case in cases if re.search(arguments.k, case.name)]
    if not cases:
        parser.error("no case matches")
    run = partial(run_case, variant=arguments.variant, optimize=arguments.optimize)
    failures = 0
    with ProcessPoolExecutor(arguments.j) as pool:
        for case, failure in zip(cases, pool.map(run, cases), strict=True):
            if failure is None:
                continue
            failures += 1
            if arguments.v:
                print(f"{case.model}\n{failure}\n", flush=True)
            else:
                line = failure.splitlines()[0].replace(f"{case.path}{os.sep}", "")
                print(f"{case.name}: {line}", flush=True)
    print(f"{len(cases) - failures} of {len(cases)} passed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
