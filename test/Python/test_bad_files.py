"""A sample of damaged models: each must compile or be refused, and never crash."""

import pytest

import mutate

# These found faults.
KNOWN = [738, 837, 1053]


@pytest.mark.parametrize("seed", [*range(150), *KNOWN])
def test_damaged_model_compiles_or_is_refused(seed):
    assert mutate.run_seed(seed) is None
