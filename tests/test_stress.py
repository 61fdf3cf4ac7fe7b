"""A seeded slice of the stress run in benchmarks/."""

import pytest
import stress


@pytest.mark.parametrize("index", range(8))
@pytest.mark.parametrize("is_capacity", [True, False])
def test_a_random_case(is_capacity, index):
    report = stress.run_case(is_capacity, 7, index)
    assert not report.faults, report
    assert report.coverage <= 1, report
