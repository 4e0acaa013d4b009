"""The settings of ONNX Runtime that programs written for it pass to a session."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

PROVIDER = "CPUExecutionProvider"


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


@dataclass(slots=True)
class SessionOptions:
    """The thread count and fixed dimensions take effect. The rest tune only ONNX Runtime."""

    intra_op_num_threads: int = 0
    dims: dict[str, int] = field(default_factory=dict)

    inter_op_num_threads: int = 0
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self.dims[name] = size


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def check_providers(providers: Sequence[str | tuple[str, Any]]) -> None:
    """Warns of those that are not available, as ONNX Runtime does."""
    for provider in [providers] if isinstance(providers, str) else providers:
        name = provider if isinstance(provider, str) else provider[0]
        if name != PROVIDER:
            warnings.warn(f"{name} is not available; the model runs on the CPU", stacklevel=3)
