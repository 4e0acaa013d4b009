"""ONNX's own test suites, each case compiled ahead of time from its model file alone."""

import random
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from cases import ONNX_SUITES, VARIANTS, find_cases, run_case

EXPECTED_FAILURES = tomllib.loads((Path(__file__).parent / "expected_failures.toml").read_text())
SAMPLE_SIZE = 60


def parameter(case, *values):
    marks = [
        pytest.mark.xfail(reason=reason, strict=True)
        for reason, patterns in EXPECTED_FAILURES.items()
        if any(fnmatchcase(case.name, pattern) for pattern in patterns)
    ]
    return pytest.param(case, *values, id="-".join([case.name, *values]), marks=marks)


def pytest_generate_tests(metafunc):
    if metafunc.function is not test_variant:
        return
    cases = find_cases("node")
    count = len(cases) if metafunc.config.getoption("all_variants") else SAMPLE_SIZE
    metafunc.parametrize(
        ("case", "variant"),
        [
            parameter(case, variant)
            for variant in VARIANTS
            for case in random.Random(variant).sample(cases, count)
        ],
    )


@pytest.mark.parametrize(
    "case", [parameter(case) for suite in ONNX_SUITES for case in find_cases(suite)]
)
def test_case(case):
    if failure := run_case(case):
        pytest.fail(failure, pytrace=False)


def test_variant(case, variant):
    if failure := run_case(case, variant):
        pytest.fail(failure, pytrace=False)
