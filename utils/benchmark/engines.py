"""How each engine compiles, loads and calls a model, in the fastest way it offers."""

import ctypes
import importlib.metadata
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from models import Model

HERE = Path(__file__).resolve().parent


class Unsupported(Exception):
    """An engine could not compile, load or run a model."""


@dataclass
class Compilation:
    seconds: float
    peak_bytes: int


@dataclass
class Job:
    model: Model
    #: Holds what `compile` wrote, and the build of native.c.
    folder: Path
    threads: int = 1


@dataclass
class Loaded:
    repeat: Callable[[int], None]
    outputs: Callable[[], list[np.ndarray]]


def looping(function: Callable[..., Any], first: Any, second: Any) -> Callable[[int], None]:
    def repeat(count: int) -> None:
        for _ in range(count):
            function(first, second)

    return repeat


def run_compiler(*command: str | Path) -> Compilation:
    """GNU time reports the memory: a direct child's figure would start from this process's."""
    start = time.perf_counter()
    result = subprocess.run(
        ["/usr/bin/time", "--quiet", "--format=%M", *command],
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    *diagnostics, kilobytes = result.stderr.splitlines()
    if result.returncode:
        raise Unsupported(next(iter(diagnostics), f"status {result.returncode}"))
    return Compilation(seconds, int(kilobytes) << 10)


def build_native(folder: Path) -> None:
    flags = ["-O2", "-march=native", "-mprefer-vector-width=512", "-shared", "-fPIC", "-w"]
    flags.append(f"-I{HERE.parents[1] / 'include'}")
    subprocess.run(
        ["gcc", "-std=gnu23", *flags, HERE / "native.c", "-o", folder / "native.so"], check=True
    )


def load_native(folder: Path) -> ctypes.CDLL:
    native = ctypes.CDLL(str(folder / "native.so"))
    native.load.restype = native.repeat.restype = ctypes.c_char_p
    native.multiplyAndAdd.restype = ctypes.c_double
    return native


class Engine:
    title: str
    #: Imported before loading is timed.
    module: str
    distribution = ""

    def version(self) -> str:
        return importlib.metadata.version(self.distribution) if self.distribution else ""

    def compile(self, job: Job, flags: list[str]) -> Compilation | None:
        return None

    def load(self, job: Job, module: Any) -> Loaded:
        raise NotImplementedError


class OnnxLite(Engine):
    title = "onnx-lite"
    module = "onnx_lite"

    def compile(self, job: Job, flags: list[str]) -> Compilation | None:
        library = job.folder / "model.so"
        return run_compiler("onnx-lite-translate", job.model.path, "-o", library, *flags)

    def load(self, job: Job, module: Any) -> Loaded:
        run = module.InferenceSession(job.folder / "model.so", threads=job.threads).run
        return Loaded(looping(run, None, job.model.feeds), partial(run, None, job.model.feeds))


class OnnxLiteFromC(OnnxLite):
    title = "onnx-lite from C"
    module = "ctypes"

    def load(self, job: Job, module: Any) -> Loaded:
        native = load_native(job.folder)

        def check(message: bytes | None) -> None:
            if message:
                raise Unsupported(message.decode())

        def outputs() -> list[np.ndarray]:
            check(native.repeat(1))
            arrays = [np.empty_like(array) for array in job.model.expected]
            for index, array in enumerate(arrays):
                if not native.getOutput(index, array.ctypes, ctypes.c_int64(array.nbytes)):
                    raise Unsupported(f"output {index} has the wrong size")
            return arrays

        check(native.load(bytes(job.folder / "model.so"), job.threads))
        for name, array in job.model.feeds.items():
            native.setInput(name.encode(), array.ctypes, array.ndim, array.ctypes.shape)
        return Loaded(lambda count: check(native.repeat(count)), outputs)


class OnnxRuntime(Engine):
    title = "ONNX Runtime"
    module = distribution = "onnxruntime"

    def load(self, job: Job, module: Any) -> Loaded:
        options = module.SessionOptions()
        options.intra_op_num_threads = job.threads
        options.log_severity_level = 3
        run = module.InferenceSession(job.model.path, options, ["CPUExecutionProvider"]).run
        return Loaded(looping(run, None, job.model.feeds), partial(run, None, job.model.feeds))


class OpenVino(Engine):
    title = "OpenVINO"
    module = distribution = "openvino"

    def load(self, job: Job, module: Any) -> Loaded:
        settings = {
            # Otherwise it quantizes activations that the model leaves in float32.
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "INFERENCE_NUM_THREADS": job.threads,
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
        }
        model = module.Core().compile_model(job.model.path, "CPU", settings)
        request = model.create_infer_request()

        def outputs() -> list[np.ndarray]:
            return list(request.infer(job.model.feeds).to_tuple())

        # Timed calls reuse the inputs that `outputs` gave the request, and share its outputs.
        def repeat(count: int) -> None:
            for _ in range(count):
                request.infer(share_outputs=True)

        return Loaded(repeat, outputs)


class Iree(Engine):
    title = "IREE"
    module = "iree.runtime"
    distribution = "iree-base-compiler"

    def compile(self, job: Job, flags: list[str]) -> Compilation | None:
        tools, imported = Path(sys.executable).parent, job.folder / "model.mlir"
        first = run_compiler(tools / "iree-import-onnx", job.model.path, "-o", imported)
        second = run_compiler(
            tools / "iree-compile",
            imported,
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            "--iree-llvmcpu-target-cpu=host",
            "--iree-opt-level=O3",
            "--iree-opt-data-tiling",
            f"-o={job.folder / 'model.vmfb'}",
        )
        return Compilation(first.seconds + second.seconds, max(first.peak_bytes, second.peak_bytes))

    def load(self, job: Job, module: Any) -> Loaded:
        module.flags.parse_flags(f"--task_topology_group_count={job.threads}")
        driver = "local-sync" if job.threads == 1 else "local-task"
        loaded = module.load_vm_flatbuffer_file(str(job.folder / "model.vmfb"), driver=driver)
        function = loaded[loaded.vm_module.function_names[0].removesuffix("$async")]
        device = loaded._context.config.device
        inputs = [module.asdevicearray(device, array) for array in job.model.feeds.values()]

        def repeat(count: int) -> None:
            for _ in range(count):
                function(*inputs)

        def outputs() -> list[np.ndarray]:
            results = function(*inputs)
            return [np.array(r) for r in (results if isinstance(results, tuple) else [results])]

        return Loaded(repeat, outputs)


ENGINES = {
    "ours": OnnxLite(),
    "c": OnnxLiteFromC(),
    "ort": OnnxRuntime(),
    "openvino": OpenVino(),
    "iree": Iree(),
}
PEERS = ("ort", "openvino", "iree")
