import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import half_space, square_wave, u_function, wedge
from scipy.optimize import minimize

import capcalc
from capcalc.checks import simulation


@settings(max_examples=60)
@given(
    st.integers(1, 13),
    st.sampled_from([half_space(0), u_function(0.5), wedge(1), square_wave(0.7)]),
    st.integers(0, 99),
)
def test_the_enumeration_agrees_with_brute_force(size, closed, seed):
    patterns = np.random.default_rng(seed).standard_normal((80, size))
    h = np.array(list(itertools.product([-1, 1], repeat=size))) @ patterns.T / math.sqrt(size)
    met = np.any([(lower <= h) & (h <= upper) for lower, upper in closed.intervals], axis=0)
    expected = met.cumprod(axis=1).sum(axis=1).max()
    assert simulation.longest_ising_run(patterns.__getitem__, size, closed) == expected
    with pytest.MonkeyPatch.context() as patch:  # so that there are several blocks, as at large N
        patch.setattr(simulation, "_BIT_SPINS", 7)
        patch.setattr(simulation, "_ROW_SPINS", 3)
        assert simulation.longest_ising_run(patterns.__getitem__, size, closed) == expected


def test_the_convex_program_agrees_with_a_general_solver():
    patterns = np.random.default_rng(3).standard_normal((200, 12))
    longest = simulation.longest_spherical_run(patterns.__getitem__, 12, 0.6)

    def best_margin(count):
        rule = {"type": "ineq", "fun": lambda w: patterns[:count] @ w - 1}
        return minimize(lambda w: w @ w, np.ones(12), constraints=rule, method="SLSQP").fun ** -0.5

    assert best_margin(longest) >= 0.6 > best_margin(longest + 1)


def test_covers_count():
    """By Cover's theorem the longest run has the mean 2N."""
    result = capcalc.simulate("spherical", N=10, samples=1500)
    assert abs(result.capacity - 2) < 3 * result.error < 0.04
    assert result.limit == pytest.approx(2)


def test_it_is_seeded_and_reaches_26_spins():
    first, again, other = (capcalc.simulate("ising", N=12, seed=seed, patterns="sign").capacity for seed in (1, 1, 2))
    assert first == again != other
    assert 0.6 < capcalc.simulate("ising", N=26, samples=4).capacity < 1.2


@pytest.mark.parametrize(
    ("spins", "options", "cause"),
    [
        ("spherical", {"margin": -1, "N": 10}, "convex"),
        ("ising", {"N": 40}, "at most 30"),
        ("ising", {"N": 30, "samples": 10**6}, "fewer samples"),
        ("ising", {"N": 9, "margin": -4, "patterns": "sign"}, "never fall outside"),
    ],
)
def test_other_cases_are_refused_with_the_reason(spins, options, cause):
    with pytest.raises(capcalc.InputError, match=cause):
        capcalc.simulate(spins, **options)
