"""Times onnx-lite beside its peers, in turn in one run, and checks every engine's outputs."""

import argparse
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import models
import report
from engines import ENGINES, PEERS, Compilation, Job, Unsupported, build_native
from measure import Result, measure, measure_peak

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="utils/benchmark.sh", description=__doc__)
    add = parser.add_argument
    groups = ", ".join(models.GROUPS)
    add("--models", nargs="+", default=["main"], help=f"names, .onnx files or groups ({groups})")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--seconds", type=float, default=5, help="of timing, for each model and thread count")
    add("--flags", type=shlex.split, default=[], help="for our compiler, as in --flags='-O0'")
    add("--folder", type=Path, default=ROOT / "build/models", help="where the models are kept")
    add("--write", type=Path, metavar="DIR", help="write benchmark.md and benchmark.svg there")
    arguments = parser.parse_args()
    names = [name for word in arguments.models for name in models.GROUPS.get(word, [word])]
    known = [name for group in models.GROUPS.values() for name in group]
    for name in names:
        if name not in known and not (name.endswith(".onnx") and Path(name).is_file()):
            parser.error(f"{name} is neither an .onnx file nor one of {', '.join(known)}")
    arguments.models = names
    return arguments


def benchmark(
    name: str, arguments: argparse.Namespace, scratch: Path, peaks: dict[int, float]
) -> Iterator[report.Row]:
    model = models.load(name, arguments.folder)
    job = Job(model, scratch)
    compilations: dict[str, Compilation | None] = {}
    failures: dict[str, Result] = {}
    for engine in arguments.engines:
        try:
            shared = engine == "c" and "ours" in compilations
            compilations[engine] = None if shared else ENGINES[engine].compile(job, arguments.flags)
        except Unsupported as error:
            failures[engine] = Result(failure=str(error))

    for threads, peak in peaks.items():
        results = measure(list(compilations), replace(job, threads=threads), arguments.seconds)
        for engine, result in results.items():
            result.compilation = compilations[engine]
            if not result.error <= model.tolerance:
                result.failure = f"the error is above {model.tolerance:.1e}"
        ordered = {engine: (results | failures)[engine] for engine in arguments.engines}
        at_peak = None if model.quantized else model.operations / peak
        yield report.Row(name, threads, at_peak, ordered)


def describe_setting(engines: list[str], peaks: dict[int, float]) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next((line.partition(": ")[2] for line in lines if "model name" in line), "this CPU")
    rates = ", ".join(f"{peak / 1e9:.0f} GFLOP/s on {threads}" for threads, peak in peaks.items())
    peers = [f"{ENGINES[key].title} {ENGINES[key].version()}" for key in engines if key in PEERS]
    return (
        f"Measured by `utils/benchmark.sh` on {cpu}.\n"
        f"FMA peak by thread count: {rates}.\nPeers: {', '.join(peers) or 'none'}."
    )


def main() -> int:
    arguments = parse_arguments()
    models.export(arguments.models, arguments.folder)
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        build_native(scratch)
        peaks = {threads: measure_peak(scratch, threads) for threads in arguments.threads}
        setting = describe_setting(arguments.engines, peaks)
        print(setting, flush=True)
        for name in arguments.models:
            for row in benchmark(name, arguments, scratch, peaks):
                print(report.to_text(row), flush=True)
                rows.append(row)

    for title, group in report.split(rows):
        if len(group) > 1 and (mean := report.mean_ratio(group)):
            print(f"{title}: geometric mean {report.times(mean)}")
    if arguments.write:
        arguments.write.mkdir(parents=True, exist_ok=True)
        (arguments.write / "benchmark.md").write_text(report.to_markdown(rows, setting))
        (arguments.write / "benchmark.svg").write_text(report.to_chart(rows))
    ours = (result for row in rows for key, result in row.results.items() if key not in PEERS)
    return 1 if any(result.failure for result in ours) else 0


if __name__ == "__main__":
    sys.exit(main())
