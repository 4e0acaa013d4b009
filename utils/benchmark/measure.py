"""Times engines in turn.

Each engine has a process of its own, which is stopped between its turns. Worker threads that spin
while idle therefore take nothing from the engine being timed, and memory is counted separately.
"""

import importlib
import multiprocessing
import os
import signal
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from engines import ENGINES, Compilation, Job, Unsupported, load_native

#: Short calls are timed in batches this long, so that reading the clock does not count.
SAMPLE_SECONDS = 200e-6
#: Short enough that the engines share any slow spell of the machine.
TURN_SECONDS = 0.1
MIN_ROUNDS = 3


@dataclass
class Result:
    failure: str = ""
    compilation: Compilation | None = None
    #: From opening the file to the first output.
    load_seconds: float = 0
    #: What loading and running added to the process's peak.
    peak_bytes: int = 0
    error: float = 0
    samples: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)


def read_memory(key: str) -> int:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[key].split()[0]) << 10


def serve(engine: str, job: Job, parent: Connection) -> None:
    """Loads the model, then times one turn for each message."""
    try:
        module = importlib.import_module(ENGINES[engine].module)
        before, start = read_memory("VmRSS"), time.perf_counter()
        loaded = ENGINES[engine].load(job, module)
        outputs = loaded.outputs()
        result = Result(load_seconds=time.perf_counter() - start)
        result.peak_bytes = read_memory("VmHWM") - before
        # A later call is checked too, since it finds the first one's values in its memory.
        result.error = max(job.model.error(outputs), job.model.error(loaded.outputs()))
    except Exception as error:
        parent.send(Result(failure=f"{type(error).__name__}: {error}".splitlines()[0]))
        return
    parent.send(result)

    def sample(count: int) -> float:
        start = time.perf_counter()
        loaded.repeat(count)
        return (time.perf_counter() - start) / count

    while parent.recv():
        end = time.perf_counter() + TURN_SECONDS
        # The first call refills the caches and wakes the threads.
        sample(1)
        samples = [sample(1)]
        count = max(1, int(SAMPLE_SECONDS / samples[0]))
        while time.perf_counter() < end:
            samples.append(sample(count))
        parent.send(statistics.median(samples))


class Worker:
    def __init__(self, engine: str, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(engine, job, other_end))
        self.process.start()
        other_end.close()

    def send_signal(self, number: int) -> None:
        assert self.process.pid
        os.kill(self.process.pid, number)

    def receive(self) -> Any:
        try:
            answer = self.pipe.recv()
        except EOFError:
            self.process.join()
            raise Unsupported(f"its process ended with status {self.process.exitcode}") from None
        self.send_signal(signal.SIGSTOP)
        return answer

    def take_turn(self) -> float:
        self.pipe.send(True)
        self.send_signal(signal.SIGCONT)
        return float(self.receive())


def measure(engines: list[str], job: Job, seconds: float) -> dict[str, Result]:
    """Times the engines for about `seconds` in all. Each turn gives one sample, its median."""
    results: dict[str, Result] = {}
    workers: dict[str, Worker] = {}
    try:
        for engine in engines:
            workers[engine] = Worker(engine, job)
            try:
                results[engine] = workers[engine].receive()
            except Unsupported as error:
                results[engine] = Result(failure=str(error))
        running = [engine for engine in engines if not results[engine].failure]
        end, rounds = time.perf_counter() + seconds, 0
        while running and (rounds < MIN_ROUNDS or time.perf_counter() < end):
            for engine in running:
                results[engine].samples.append(workers[engine].take_turn())
            rounds += 1
    finally:
        for worker in workers.values():
            worker.process.kill()
            worker.process.join()
    return results


def measure_peak(folder: Path, threads: int) -> float:
    """Returns the float32 operations a second that this many threads reach together."""
    work = load_native(folder).multiplyAndAdd
    rates = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(10):
            start = time.perf_counter()
            operations = sum(pool.map(work, [5_000_000] * threads))
            rates.append(operations / (time.perf_counter() - start))
    return float(max(rates))
