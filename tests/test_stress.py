"""Seeded slices of the stress run and of the convergence run in benchmarks/."""

import convergence
import pytest
import stress
import truths


@pytest.mark.parametrize("family", truths.FAMILIES, ids=lambda family: family.__name__)
def test_a_random_case_against_independent_truth(family):
    outcome = stress.try_case(family, 7, 0)
    assert outcome.trial.calls
    assert not (outcome.trial.wrong or outcome.failure), outcome


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("is_capacity", [True, False])
def test_a_random_case_against_a_tighter_run(is_capacity, index):
    report = convergence.run_case(is_capacity, 7, index)
    assert not report.faults, report
    assert report.coverage <= 1, report
