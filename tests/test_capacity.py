import dataclasses
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import half_space, ratio_of, u_function
from oracles import agree, mean_squared_violation

import capcalc
from capcalc.parisi.search import steering
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb


@settings(max_examples=20)
@given(st.floats(0, 6))
def test_gardners_formula(margin):
    result = capcalc.spherical(margin=margin)
    assert agree(result, 1 / mean_squared_violation(margin))
    assert (result.phase, result.guarantee) == ("RS", "threshold")


def test_the_rs_value_is_as_exact_as_the_answer():
    result = capcalc.ising(margin=-2.53984)
    assert result.rs == result.upper_bound


def test_the_ladder_of_steps():
    """The rungs are those of an independent prototype."""
    rungs = [capcalc.spherical(margin=-0.5, rsb=steps) for steps in (1, 2, 3, 4)]
    assert [rung.capacity for rung in rungs] == pytest.approx(
        [4.70013949, 4.69723644, 4.69679109, 4.69667474], abs=1e-8
    )
    assert [(rung.steps, rung.guarantee) for rung in rungs] == [(steps, "upper-bound") for steps in (1, 2, 3, 4)]


@pytest.mark.parametrize("solve", [capcalc.ising, capcalc.spherical])
def test_mirror_images_and_spellings_of_a_set_agree(solve):
    plain = solve("(-inf,-2] U [1.5,inf)")
    assert agree(plain, solve([(-math.inf, -1.5), (2, math.inf)]))
    assert solve(np.array([[-np.inf, -2], [1.5, np.inf]])).capacity == plain.capacity
    assert solve("[3,∞) ∪ [1.5,4] u (−inf,−2)").capacity == plain.capacity


def test_a_literal_half_line_is_a_half_space():
    result = capcalc.spherical("(-inf,0.5]")
    assert agree(result, 4.69659724, 1e-8)
    assert result.guarantee == "threshold"


@pytest.mark.parametrize(
    ("spins", "options"),
    [
        ("ising", {"set": "wedge", "K": 2}),
        ("spherical", {"margin": -6}),
        ("spherical", {"set": "ufunc", "K": 0.01}),  # RS is 3,800 times too high
    ],
)
def test_bisection_agrees_with_the_ratio(spins, options):
    ratio, bisected = (getattr(capcalc, spins)(**options, method=method) for method in ("ratio", "bisect"))
    assert agree(ratio, bisected)
    assert bisected.bracket_low - ratio.error <= ratio.capacity <= bisected.bracket_high + ratio.error
    assert bisected.bracket_high - bisected.bracket_low <= 2e-6 * ratio.capacity


@pytest.mark.parametrize(
    ("spins", "name", "expected"),
    [
        ("ising", "ufunc", "threshold"),
        ("ising", "slab", "upper-bound"),
        ("spherical", "wedge", "volume-threshold"),
        ("spherical", "slab", "upper-bound"),
    ],
)
def test_the_guarantee_follows_the_set(spins, name, expected):
    assert getattr(capcalc, spins)(name, K=0.5, tol=1e-3).guarantee == expected


def test_the_phase_does_not_depend_on_the_steps_that_a_loose_tolerance_needs():
    assert capcalc.spherical(margin=-0.3, tol=0.1).phase == "full-RSB"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"set": "ufunc"}, "needs K"),
        ({"K": 1}, "does not use K"),
        ({"set": "ufunk", "K": 1}, "did you mean ufunc"),
        ({"margin": 7}, "between -6 and 6"),
        ({"margin": math.nan}, "must be a number"),
        ({"margin": 1, "kappa": 1}, "only one"),
        ({"set": []}, "empty"),
        ({"set": "(-inf,0] U [0,inf)"}, "whole line"),
        ({"set": "[1,1] U [2,3]"}, "isolated point"),
        ({"set": "[2,1]"}, "backwards"),
        ({"set": "[40,inf)"}, "chance below"),
        ({"set": [(k, k + 0.5) for k in range(1001)]}, "at most 1000"),
        ({"tol": 1e-12}, "tol must be between"),
        ({"rsb": 41}, "from 0 to 40"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(capcalc.InputError, match=cause):
        capcalc.ising(**options)


def test_a_missed_tolerance_raises_with_an_honest_result(monkeypatch):
    monkeypatch.setattr(steering, "MOST_STEPS", 2)
    with pytest.raises(capcalc.ResultError) as caught:
        capcalc.spherical(margin=-1)
    assert caught.value.result.status == "tolerance-missed"
    assert agree(caught.value.result, 12.2805692)


def test_a_result_is_immutable_and_can_be_pickled():
    result = capcalc.ising("ufunc", K=1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.capacity = 1
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert len(result.path.q) == len(result.path.gamma) == len(result.path.a) == result.steps + 1


@pytest.mark.parametrize(
    ("spins", "closed", "goal", "most_layers"),
    [
        ("ising", u_function(1), Goal(), 170),
        ("ising", u_function(3), Goal(), 480),
        ("spherical", half_space(-0.5), Goal(), 300),
        ("spherical", half_space(-0.7), Goal(rsb=6), 230),
        ("spherical", half_space(-4.55), Goal(tolerance=1e-9), 1500),  # its top layer is very thin, and tilted
    ],
)
def test_the_work_stays_small(spins, closed, goal, most_layers):
    problem = ratio_of(spins, closed)
    climb(problem, goal)
    assert problem.budget.layers <= most_layers
