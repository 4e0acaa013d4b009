#!/usr/bin/env python
"""Times single operators beside ONNX Runtime, through Python, and lists the worst ratio first."""

import argparse
import re
import statistics
import sys
import timeit
from functools import partial

import numpy as np
import onnxruntime

import onnx_lite
from operators import Case, operator_cases, product_cases

ROUNDS, ROUND_SECONDS = 7, 0.004


def measure(case: Case, symbolic: bool, threads: int) -> tuple[float, float]:
    """Returns our time and theirs. The engines take turns, and each one's best round counts."""
    model = case.to_model(symbolic)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    sessions = (
        onnx_lite.InferenceSession(model, threads=threads, cache=False),
        onnxruntime.InferenceSession(model, options),
    )
    calls = [partial(session.run, None, case.feeds) for session in sessions]
    (actual,), (expected,) = (call() for call in calls)
    tolerance = (1e-2 if expected.dtype == np.float16 else 1e-4) * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=case.name)
    counts = [1 + int(ROUND_SECONDS / timeit.timeit(call, number=1)) for call in calls]
    rounds = [
        [timeit.timeit(call, number=n) / n for call, n in zip(calls, counts, strict=True)]
        for _ in range(ROUNDS)
    ]
    ours, theirs = np.min(rounds, axis=0)
    return ours, theirs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", metavar="REGEX", default="", help="only the rows that match")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--products", type=int, metavar="N", help="N Gemms and N Convs instead")
    arguments = parser.parse_args()
    rows = []
    for size, case in product_cases(arguments.products) if arguments.products else operator_cases():
        for symbolic in (False,) if arguments.products else (False, True):
            name = f"{case.name}, {size}{', symbolic' * symbolic}"
            if re.search(arguments.k, name):
                ours, theirs = measure(case, symbolic, arguments.threads)
                rows.append((theirs / ours, ours, theirs, name))
    print(" ratio  ours, us  theirs, us")
    for ratio, ours, theirs, name in sorted(rows):
        print(f"{ratio:6.2f} {ours * 1e6:9.1f} {theirs * 1e6:11.1f}  {name}")
    ratios = [row[0] for row in rows]
    slow = sum(ratio < 0.9 for ratio in ratios)
    print(
        f"Geometric mean {statistics.geometric_mean(ratios):.2f}; {slow} of {len(rows)} below 0.9"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
