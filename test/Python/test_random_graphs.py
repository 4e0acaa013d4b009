"""A sample of random graphs, and proof that a wrong result would be noticed and shrunk."""

from dataclasses import replace

import pytest

import differential
from steps import generate

# These found faults.
KNOWN = [109, 174, 177, 233, 313, 352, 661, 748, 766, 1736, 3971, 11609, 28800]


@pytest.mark.parametrize("seed", [*range(100), *range(103, 400, 32), *KNOWN])
def test_builds_agree(seed):
    assert differential.run_seed(seed) is None


def test_a_difference_is_noticed_and_shrunk():
    graph = next(g for g in map(generate, range(100)) if len(g.nodes) > 3 and is_plain(g))
    name = graph.outputs[-1]
    wrong = replace(graph, values=graph.values | {name: graph.values[name] + 1})

    def check(candidate):
        return differential.check_build("-O0", candidate)

    assert name in check(wrong)
    assert [node.output[0] for node in differential.shrink(wrong, check).nodes] == [name]


def is_plain(graph):
    return all(array.size and (abs(array) < 1000).all() for array in graph.values.values())
