#!/usr/bin/env python
"""Writes ONNX's node tests, which its package only generates, into the folder named."""

import json
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_node_model_tests


def serialize(value: Any, declared: onnx.ValueInfoProto) -> bytes:
    if declared.type.HasField("sequence_type"):
        value = numpy_helper.from_list(value, declared.name)
    elif declared.type.HasField("optional_type"):
        value = numpy_helper.from_optional(value, declared.name)
    elif not isinstance(value, onnx.TensorProto):
        value = numpy_helper.from_array(np.asarray(value), declared.name)
    return bytes(value.SerializeToString())


def main(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    # Some cases overflow on purpose.
    with warnings.catch_warnings(action="ignore"):
        cases = load_node_model_tests()
    for case in cases:
        assert case.model and case.data_sets
        folder, graph = root / case.name, case.model.graph
        folder.mkdir(parents=True, exist_ok=True)
        onnx.save(case.model, folder / "model.onnx")
        (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        for number, (inputs, outputs) in enumerate(case.data_sets):
            data = folder / f"test_data_set_{number}"
            data.mkdir(exist_ok=True)
            for kind, values, ports in (
                ("input", inputs, graph.input),
                ("output", outputs, graph.output),
            ):
                for index, value in enumerate(values):
                    (data / f"{kind}_{index}.pb").write_bytes(serialize(value, ports[index]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
