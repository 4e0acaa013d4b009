"""Builds random, valid models, with ONNX Runtime's value for each tensor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

# Around the vector widths, the tile heights and the panel widths.
SIZES = (1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 15, 16, 17, 23, 24, 31, 32, 33, 47, 49, 64, 65, 97, 130)
MAX_ELEMENTS = 200_000
# Larger numbers would let rounding decide what a later function gives.
MAX_MAGNITUDE = 200


class Unsuitable(Exception):
    """The chosen operands do not fit the chosen operator."""


@dataclass
class Graph:
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    weights: set[str] = field(default_factory=set)
    outputs: list[str] = field(default_factory=list)
    #: The name of each open size, by tensor and axis.
    open_sizes: dict[tuple[str, int], str] = field(default_factory=dict)

    def reads(self, nodes: Sequence[onnx.NodeProto]) -> list[str]:
        names = [name for node in nodes for name in node.input]
        for graph in (each.g for node in nodes for each in node.attribute if each.HasField("g")):
            names += self.reads(graph.node)
        return [name for name in names if name in self.values]

    def inputs(self) -> list[str]:
        known = {name for node in self.nodes for name in node.output} | self.weights
        return [name for name in dict.fromkeys(self.reads(self.nodes)) if name not in known]

    def to_model(self) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(self.values[name].dtype),
                [self.open_sizes.get((name, i), n) for i, n in enumerate(self.values[name].shape)],
            )
            for name in self.inputs()
        ]
        used = sorted(self.weights.intersection(self.reads(self.nodes)))
        graph = helper.make_graph(
            self.nodes,
            "random",
            inputs,
            [helper.make_empty_tensor_value_info(name) for name in self.outputs],
            [numpy_helper.from_array(self.values[name], name) for name in used],
        )
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.graph = Graph()
        self.is_symbolic, self.has_zeros = self.chance(0.4), self.chance(0.05)
        self.has_specials = self.chance(0.1)
        #: The tensors that later nodes may read.
        self.pool: list[str] = []
        #: Those that no engine rounds, on which a step function is safe.
        self.exact: set[str] = set()

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def pick(self, choices: Sequence[Any]) -> Any:
        if not choices:
            raise Unsuitable
        return choices[int(self.rng.integers(len(choices)))]

    def size(self) -> int:
        return 0 if self.has_zeros and self.chance(0.2) else int(self.pick(SIZES))

    def shape(self, name: str) -> list[int]:
        return list(self.graph.values[name].shape)

    def dtype(self, name: str) -> Any:
        return self.graph.values[name].dtype

    def nonempty(self, name: str) -> str:
        """ONNX Runtime leaves several operators' results on empty tensors unwritten."""
        if 0 in self.shape(name):
            raise Unsuitable
        return name

    def add(self, array: np.ndarray, is_weight: bool) -> str:
        name = f"v{len(self.graph.values)}"
        self.graph.values[name] = array
        self.exact.add(name)
        if is_weight:
            self.graph.weights.add(name)
        for axis, size in enumerate(array.shape):
            if self.is_symbolic and not is_weight and self.chance(0.6):
                self.graph.open_sizes[name, axis] = self.pick([f"n{size}", f"{name}_{axis}"])
        return name

    def constant(self, values: Any, dtype: Any = np.int64) -> str:
        return self.add(np.array(values, dtype), is_weight=True)

    def draw(self, shape: Sequence[int], dtype: Any, weight: float = 0.5, scale: float = 1) -> str:
        if np.prod(shape) > 4 * MAX_ELEMENTS:
            raise Unsuitable
        if np.dtype(dtype).kind != "f":
            low, high = (0, 256) if dtype == np.uint8 else (-100, 100)
            return self.add(self.rng.integers(low, high, shape).astype(dtype), self.chance(weight))
        array = np.array(self.rng.standard_normal(shape) * scale, dtype)
        if self.has_specials and array.size and scale == 1:
            array.flat[self.rng.integers(array.size)] = self.pick([np.inf, -np.inf, np.nan])
        return self.add(array, self.chance(weight))

    def operand(self, ranks: Sequence[int] = range(1, 6), kinds: str = "fi") -> str:
        """Mostly the newest tensor that suits, so that chains form."""
        values = self.graph.values
        fitting = [
            n for n in self.pool if values[n].ndim in ranks and values[n].dtype.kind in kinds
        ]
        if fitting and self.chance(0.93):
            return fitting[-1] if self.chance(0.7) else str(self.pick(fitting))
        shape = [self.size() for _ in range(self.pick(ranks))]
        while np.prod(shape) > MAX_ELEMENTS / 4:
            shape[self.rng.integers(len(shape))] = self.pick([1, 2, 3])
        types = [np.float32] * 8 + [np.float64] + [np.int32, np.int64] * ("i" in kinds)
        self.pool.append(self.draw(shape, self.pick(types), weight=0))
        return self.pool[-1]

    def partner(self, x: str) -> str:
        """A tensor that broadcasts with `x`: an earlier one, or a new one."""
        like = self.shape(x), self.dtype(x)
        twins = [name for name in self.pool if (self.shape(name), self.dtype(name)) == like]
        if twins and self.chance(0.4):
            return str(self.pick(twins))
        shape = [1 if self.chance(0.4) else size for size in self.shape(x)]
        return self.draw(shape[self.rng.integers(len(shape) + 1) :], self.dtype(x))

    def node(self, op: str, *inputs: str, exact: bool = False, **attributes: Any) -> str:
        name = f"v{len(self.graph.values)}"
        node = helper.make_node(op, inputs, [name], **attributes)
        alone = Graph([node], self.graph.values, self.graph.weights, [name])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            session = onnxruntime.InferenceSession(alone.to_model().SerializeToString(), options)
            (array,) = session.run(None, {n: alone.values[n] for n in alone.inputs()})
        except Exception as error:
            raise Unsuitable from error
        largest = np.abs(array[np.isfinite(array)].astype(float)).max(initial=0)
        if array.size > MAX_ELEMENTS or (array.dtype.kind == "f" and largest > MAX_MAGNITUDE):
            raise Unsuitable
        self.graph.nodes.append(node)
        self.graph.values[name] = array
        if (exact or array.dtype.kind != "f") and self.exact.issuperset(filter(None, inputs)):
            self.exact.add(name)
        return name

    def build(self, steps: Sequence[Callable[["Generator"], str]]) -> Graph:
        made: list[str] = []
        for _ in range(self.rng.integers(2, 14)):
            count = len(self.graph.nodes)
            try:
                made.append(self.pick(steps)(self))
                self.pool.append(made[-1])
            except Unsuitable:
                del self.graph.nodes[count:]
        read = self.graph.reads(self.graph.nodes)
        self.graph.outputs = [name for name in made if name not in read or self.chance(0.1)]
        return self.graph
