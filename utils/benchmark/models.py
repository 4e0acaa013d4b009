"""The benchmark's models: where their files come from, their inputs and their right outputs."""

import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Feeds = dict[str, np.ndarray]

EXPORT_PACKAGES = (
    "python=3.11",
    "onnx=1.22",
    "pytorch-cpu=2.13",
    "timm=1.0.27",
    "torchvision=0.28",
    "transformers=5.17",
)

MAIN = (
    "resnet18",
    "resnet50",
    "vgg16",
    "densenet121",
    "mobilenet_v2",
    "efficientnet_b0",
    "shufflenet_v2_x1_0",
    "convnext_tiny",
    "bert_base",
    "minilm",
    "lstm",
    "lenet",
    "mlp",
)
LARGE = ("vit_b16", "whisper_tiny_encoder", "bert_base_512", "resnet50_batch8")
SYMBOLIC = ("resnet50_symbolic", "bert_base_symbolic")
QUANTIZED = ("resnet50_qdq", "mobilenet_v2_qdq", "bert_base_dynamic", "minilm_dynamic")
# A decoder's file serves a prompt of 128 tokens, and then a step of one.
PHASES = {
    "prompt": {"sequence": 128, "past": 0, "total": 128},
    "step": {"sequence": 1, "past": 128, "total": 129},
}
DECODERS = tuple(
    f"{name}{form}_{phase}"
    for name in ("distilgpt2", "smollm")
    for form in ("", "_4bit")
    for phase in PHASES
)
GROUPS = {
    "main": MAIN,
    "large": LARGE,
    "symbolic": SYMBOLIC,
    "quantized": QUANTIZED,
    "decoder": DECODERS,
}


# The sizes at which the models with symbolic ones run. Any other is 1.
SIZES = {"height": 224, "width": 224, "sequence": 128, "sequence_length": 32}

# The largest error allowed in a float32 model, as a share of its largest output.
TOLERANCE = 1e-4
# Rounding at each layer makes engines differ on a quantized model, so it is judged by its
# distance from the float32 model, which may be this many times ONNX Runtime's.
QUANTIZED_SLACK = 1.5


@dataclass
class Model:
    path: Path
    feeds: Feeds
    #: ONNX Runtime's outputs; for a quantized model, those of the float32 original.
    expected: list[np.ndarray]
    #: Twice the multiplications of its convolutions and matrix products, done directly.
    operations: int
    quantized: bool = False
    tolerance: float = TOLERANCE

    def error(self, outputs: list[np.ndarray]) -> float:
        """Returns the worst error, as a share of the largest value in the same output."""
        errors = [0.0]
        for actual, expected in zip(outputs, self.expected, strict=True):
            if actual.shape != expected.shape:
                return math.inf
            wide = expected.astype(np.float64)
            errors.append(np.abs(actual - wide).max(initial=0) / (np.abs(wide).max(initial=0) or 1))
        return float(np.max(errors))


def export(names: list[str], folder: Path) -> None:
    """Exports the float32 models that `folder` lacks."""
    originals = dict.fromkeys(original_of(name) for name in names if not name.endswith(".onnx"))
    missing = [name for name in originals if not (folder / f"{name}.onnx").exists()]
    if not missing:
        return
    folder.mkdir(parents=True, exist_ok=True)
    python = folder / "export/bin/python"
    if not python.exists():
        create = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
        subprocess.run([*create, "--prefix", folder / "export", *EXPORT_PACKAGES], check=True)
    subprocess.run([python, Path(__file__).parent / "export.py", folder, *missing], check=True)


def original_of(name: str) -> str:
    if name in QUANTIZED + DECODERS:
        return name.rpartition("_")[0].removesuffix("_4bit")
    return name


def make_feeds(graph: onnx.GraphProto, seed: int = 0, sizes: dict[str, int] = SIZES) -> Feeds:
    rng = np.random.default_rng(seed)
    weights = {tensor.name for tensor in graph.initializer}
    feeds = {}
    for value in graph.input:
        if value.name in weights:
            continue
        tensor = value.type.tensor_type
        shape = [dim.dim_value or sizes.get(dim.dim_param, 1) for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if dtype.kind == "f":
            feeds[value.name] = rng.standard_normal(shape).astype(dtype)
        elif value.name == "input_ids":
            feeds[value.name] = rng.integers(1000, 20000, shape).astype(dtype)
        else:
            feeds[value.name] = np.full(shape, "mask" in value.name, dtype)
    return feeds


def run_reference(model: Path | bytes, feeds: Feeds, outputs: list[str] | None = None) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options).run(outputs, feeds)


def count_operations(model: onnx.ModelProto, feeds: Feeds) -> int:
    """Finds the shapes by running the model, since inference leaves symbolic ones open."""
    nodes = [
        node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul", "LSTM")
    ]
    probes = {name: f"shape of {name}" for node in nodes for name in [*node.input, *node.output]}
    probes.pop("", None)
    if not probes:
        return 0
    for name, probe in probes.items():
        model.graph.node.append(onnx.helper.make_node("Shape", [name], [probe]))
        model.graph.output.add(name=probe)
    results = run_reference(model.SerializeToString(), feeds, list(probes.values()))
    shapes = {name: shape.tolist() for name, shape in zip(probes, results, strict=True)}

    def multiplications(node: onnx.NodeProto) -> int:
        left, right = shapes[node.input[0]], shapes[node.input[1]]
        if node.op_type == "LSTM":
            return int(math.prod(left[:2]) * (math.prod(right) + math.prod(shapes[node.input[2]])))
        result = shapes[node.output[0]]
        if node.op_type == "Conv":
            return int(math.prod(result) * math.prod(right[1:]))
        if node.op_type == "Gemm":
            return int(math.prod(left) * result[1])
        return int(math.prod(result) * left[-1])

    return 2 * sum(map(multiplications, nodes))


def quantize(original: Path, path: Path) -> None:
    from onnxruntime import quantization

    partial = path.with_suffix(".partial")
    weights = quantization.QuantType.QInt8
    if path.stem.endswith("_4bit"):
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(onnx.load(original), block_size=32, is_symmetric=True)
        quantizer.process()
        partial.write_bytes(quantizer.model.model.SerializeToString())
    elif path.stem.endswith("_dynamic"):
        quantization.quantize_dynamic(original, partial, weight_type=weights)
    else:
        graph = onnx.load(original).graph
        samples = (make_feeds(graph, seed) for seed in range(4))

        class Calibration:
            def get_next(self) -> Feeds | None:
                return next(samples, None)

        quantization.quantize_static(
            original,
            partial,
            Calibration(),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=weights,
        )
    partial.rename(path)


def load(name: str, folder: Path) -> Model:
    """Loads a model by name or path. Its inputs and right outputs are kept in `folder`."""
    path = Path(name) if name.endswith(".onnx") else folder / f"{name}.onnx"
    if name in QUANTIZED:
        model = load(original_of(name), folder)
        if not path.exists():
            quantize(model.path, path)
        tolerance = QUANTIZED_SLACK * model.error(run_reference(path, model.feeds))
        return Model(path, model.feeds, model.expected, model.operations, True, tolerance)

    stem, sizes = path.stem, SIZES
    if name in DECODERS:
        file, _, phase = name.rpartition("_")
        path, sizes = folder / f"{file}.onnx", PHASES[phase]
        if not path.exists():
            quantize(folder / f"{original_of(name)}.onnx", path)

    status = path.stat()
    facts = folder / f"{stem}.{status.st_size:x}{status.st_mtime_ns:x}.npz"
    if not facts.exists():
        proto = onnx.load(path)
        feeds = make_feeds(proto.graph, sizes=sizes)
        arrays: dict[str, Any] = {f"in{key}": value for key, value in feeds.items()}
        arrays |= {f"out{i}": value for i, value in enumerate(run_reference(path, feeds))}
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(facts, count=count_operations(proto, feeds), **arrays)
    with np.load(facts) as saved:
        return Model(
            path,
            {key.removeprefix("in"): saved[key] for key in saved if key.startswith("in")},
            [saved[key] for key in saved if key.startswith("out")],
            int(saved["count"]),
            quantized=path.stem.endswith("_4bit"),
        )
