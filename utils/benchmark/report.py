"""Writes the benchmark's results as text, Markdown tables and an SVG chart."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape

from engines import ENGINES, PEERS
from measure import Result
from models import GROUPS


@dataclass
class Row:
    model: str
    threads: int
    #: The time that the direct method would take at FMA peak; None for a quantized model.
    seconds_at_peak: float | None
    results: dict[str, Result]

    @property
    def ratio(self) -> float | None:
        """The fastest peer's time over ours, among the engines whose outputs are right."""
        times = {key: result.seconds for key, result in self.results.items() if not result.failure}
        peers = [times[key] for key in PEERS if key in times]
        return min(peers) / times["ours"] if peers and "ours" in times else None

    def share_of_peak(self, result: Result) -> str:
        if not self.seconds_at_peak or result.failure:
            return ""
        return f"{self.seconds_at_peak / result.seconds:.0%}"


def digits(value: float) -> str:
    """Spells three significant digits, with no exponent."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def times(ratio: float | None) -> str:
    return f"{ratio:.2f}x" if ratio else ""


def mean_ratio(rows: Iterable[Row]) -> float | None:
    """Returns the geometric mean, unless a model is missing from it."""
    ratios = [row.ratio for row in rows]
    return statistics.geometric_mean(filter(None, ratios)) if ratios and all(ratios) else None


def split(rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    """Groups rows by kind of model and thread count, and gives each group a title."""
    groups: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row.threads):
        kind = next((kind for kind, names in GROUPS.items() if row.model in names), "other")
        title = f"{kind.capitalize()} models, {row.threads} thread{'s' * (row.threads > 1)}"
        groups.setdefault(title, []).append(row)
    yield from groups.items()


def to_text(row: Row) -> str:
    lines = [f"{row.model}, threads={row.threads}: {times(row.ratio)}"]
    for engine, result in row.results.items():
        line = f"  {ENGINES[engine].title:17}"
        if result.samples:
            line += (
                f"{digits(result.seconds * 1e3):>9} ms {row.share_of_peak(result):>5} of peak"
                f"  error {result.error:.0e}  load {result.load_seconds * 1e3:5.0f} ms"
                f" {result.peak_bytes >> 20:5} MB"
            )
        if compilation := result.compilation:
            line += f"  compile {compilation.seconds:.1f} s {compilation.peak_bytes >> 20} MB"
        lines.append(f"{line}  FAILED: {result.failure}" if result.failure else line)
    return "\n".join(lines)


def table(header: list[str], body: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, rule, *body])


def latency_table(rows: list[Row]) -> str:
    def cell(row: Row, result: Result) -> str:
        if result.failure:
            return "wrong" if result.samples else "fails"
        share = row.share_of_peak(result)
        return digits(result.seconds * 1e3) + (f" ({share})" if share else "")

    titles = [ENGINES[engine].title for engine in rows[0].results]
    body = [
        [row.model, *(cell(row, result) for result in row.results.values()), times(row.ratio)]
        for row in rows
    ]
    body.append(["Geometric mean", *[""] * len(titles), times(mean_ratio(rows))])
    return table(["Model", *titles, "Speed-up"], body)


def cost_table(rows: list[Row]) -> str:
    def cost(seconds: float, size: int) -> str:
        return f"{digits(seconds)} s, {size >> 20} MB"

    columns: dict[str, dict[str, str]] = {}
    for row in rows:
        for engine, result in row.results.items():
            if engine == "c" or result.failure:
                continue
            title = ENGINES[engine].title
            if done := result.compilation:
                compiling = columns.setdefault(f"{title}: compile", {})
                compiling[row.model] = cost(done.seconds, done.peak_bytes)
            loading = columns.setdefault(f"{title}: load", {})
            loading[row.model] = cost(result.load_seconds, result.peak_bytes)
    body = [[row.model, *(cells.get(row.model, "") for cells in columns.values())] for row in rows]
    return table(["Model", *columns], body)


def to_markdown(rows: list[Row], setting: str) -> str:
    parts = [
        "# Benchmark results",
        setting,
        "Times are median milliseconds for a call. In brackets is the share of the FMA peak,\n"
        "counting the multiplications of direct convolution, so Winograd can pass 100%. The\n"
        "speed-up is the fastest peer's time over that of onnx-lite from Python.",
    ]
    for title, group in split(rows):
        parts += [f"## {title}", latency_table(group)]
    parts += [
        "## Compiling and loading",
        "Time and peak memory. Loading runs from opening the file to the first result.",
        cost_table([row for row in rows if row.threads == rows[-1].threads]),
    ]
    return "\n\n".join(parts) + "\n"


def to_chart(rows: list[Row]) -> str:
    """Draws a bar for each speed-up, on a logarithmic axis that starts from equal speed."""
    ratios = {(row.model, row.threads): row.ratio for row in rows if row.ratio}
    models = list(dict.fromkeys(model for model, _ in ratios))
    counts = sorted({threads for _, threads in ratios})
    low = math.floor(math.log2(min([1, *ratios.values()])) * 2) / 2
    high = math.ceil(math.log2(max([2, *ratios.values()])))
    left, span, top, bar = 200, 480, 60, 12
    pitch = bar * len(counts) + 8
    bottom = top + pitch * len(models)
    colors = ["#1f5fa8", "#7fb2e5", "#e0a030", "#70a070"]

    def x(ratio: float) -> float:
        return round(left + span * (math.log2(ratio) - low) / (high - low), 1)

    def text(x: float, y: float, content: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(content)}</text>'

    def box(x: float, y: float, width: float, series: int) -> str:
        color = colors[series % len(colors)]
        return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{bar - 1}" fill="{color}"/>'

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="12" '
        f'width="{left + span + 60}" height="{bottom + 28}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(left, 20, "Speed of onnx-lite, relative to the fastest peer on each model"),
    ]
    for power in range(math.ceil(low), high + 1):
        tick, color = x(2**power), "#ddd" if power else "black"
        parts.append(f'<path d="M{tick} {top - 4}V{bottom}" stroke="{color}"/>')
        parts.append(text(tick, bottom + 16, f"{2**power:g}x", "middle"))
    for series, threads in enumerate(counts):
        parts.append(box(left + 100 * series, 32, bar, series))
        parts.append(text(left + 100 * series + 18, 42, f"{threads} thread{'s' * (threads > 1)}"))
    for index, model in enumerate(models):
        parts.append(text(left - 8, top + pitch * (index + 0.5), model, "end"))
        for series, threads in enumerate(counts):
            if ratio := ratios.get((model, threads)):
                start, end = sorted([x(1), x(ratio)])
                y = top + pitch * index + bar * series
                parts += [box(start, y, end - start, series), text(end + 4, y + 10, times(ratio))]
    return "\n".join([*parts, "</svg>\n"])
