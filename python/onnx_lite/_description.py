"""What a session has to know about a model file before it compiles it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import onnx


@dataclass
class NodeArg:
    """An input or output. A size that is not fixed is its name, or None if it has none."""

    name: str
    type: str
    shape: list[int | str | None]


@dataclass
class ModelMetadata:
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""
    domain: str = ""
    description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)


@dataclass
class Description:
    inputs: list[NodeArg] = field(default_factory=list)
    #: The initializers that may be fed.
    defaults: list[NodeArg] = field(default_factory=list)
    outputs: list[NodeArg] = field(default_factory=list)
    #: The tensor inputs with no declared rank.
    unranked: list[str] = field(default_factory=list)
    external_files: list[str] = field(default_factory=list)
    metadata: ModelMetadata = field(default_factory=ModelMetadata)

    def to_json(self) -> str:
        # Protobuf gives bytes for a name that is not UTF-8.
        return json.dumps(asdict(self), default=lambda name: name.decode(errors="surrogateescape"))

    @classmethod
    def from_json(cls, text: str) -> "Description":
        fields = json.loads(text)
        for key in "inputs", "defaults", "outputs":
            fields[key] = [NodeArg(**value) for value in fields[key]]
        return cls(**fields | {"metadata": ModelMetadata(**fields["metadata"])})


def spell_type(value: "onnx.TypeProto") -> str:
    import onnx

    if value.HasField("sequence_type"):
        return f"seq({spell_type(value.sequence_type.elem_type)})"
    if value.HasField("optional_type"):
        return f"optional({spell_type(value.optional_type.elem_type)})"
    names = {code: name.lower() for name, code in onnx.TensorProto.DataType.items()}
    return f"tensor({names.get(value.tensor_type.elem_type, 'undefined')})"


def to_node_arg(value: "onnx.ValueInfoProto") -> NodeArg:
    shape: list[int | str | None] = [
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
        for dim in value.type.tensor_type.shape.dim
    ]
    return NodeArg(value.name, spell_type(value.type), shape)


def find_external_files(message: Any) -> Iterator[str]:
    """Looks through every nested message, since tensors also sit in attributes and functions."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for descriptor, value in message.ListFields():
        if descriptor.message_type and descriptor.message_type.name != "ValueInfoProto":
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from find_external_files(child)


def describe(file: Path) -> Description:
    """Reads a model. A file that is not ONNX, MLIR for one, is left for the compiler to judge."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        if file.suffix in (".onnxtxt", ".onnxtext"):
            model = onnx.parser.parse_model(file.read_text(errors="replace"))
        else:
            model = onnx.load(file, format="protobuf", load_external_data=False)
    except (DecodeError, onnx.parser.ParseError):
        return Description()

    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    stored |= {tensor.values.name for tensor in graph.sparse_initializer}
    required = [value for value in graph.input if value.name not in stored]
    # Before IR version 4 every initializer was listed as an input, but none could be fed.
    defaults = [value for value in graph.input if value.name in stored and model.ir_version >= 4]
    return Description(
        [to_node_arg(value) for value in required],
        [to_node_arg(value) for value in defaults],
        [to_node_arg(value) for value in graph.output],
        [
            value.name
            for value in required
            if value.type.HasField("tensor_type") and not value.type.tensor_type.HasField("shape")
        ],
        list(dict.fromkeys(find_external_files(model))),
        ModelMetadata(
            model.producer_name,
            graph.name,
            graph.doc_string,
            model.domain,
            model.doc_string,
            model.model_version,
            {entry.key: entry.value for entry in model.metadata_props},
        ),
    )
