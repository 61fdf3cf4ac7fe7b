import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import capcalc
from capcalc.numerics import tails


def log_mass(lower, upper):
    return float(tails.log_mass(np.array([lower], float), np.array([upper], float))[0])


def exact_log_mass(lower, upper):
    with mpmath.workdps(400):
        lower, upper = (-upper, -lower) if upper < -lower else (lower, upper)
        return float(mpmath.log((mpmath.erfc(lower / mpmath.sqrt(2)) - mpmath.erfc(upper / mpmath.sqrt(2))) / 2))


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [
        (1, 1 + 1e-8, -19.83961928),
        (10, 11, -53.2313102256),
        (-11, -10, -53.2313102256),
        (40, math.inf, -804.608442014),
        (-9, math.inf, -1.12858840595e-19),
    ],
)
def test_narrow_and_distant_intervals_keep_relative_accuracy(lower, upper, expected):
    assert log_mass(lower, upper) == pytest.approx(expected, rel=1e-9, abs=0)


@given(st.floats(-30, 30), st.floats(-9, 1.5))
def test_masses_agree_with_mpmath(lower, log_width):
    upper = lower + 10**log_width
    assert log_mass(lower, upper) == pytest.approx(exact_log_mass(lower, upper), rel=1e-12, abs=0)


@pytest.mark.parametrize("lower", [-0.2, 0.0, 0.3, 4.0, -25.0])
@pytest.mark.parametrize("side", [1 - 1e-9, 1 + 1e-9])
def test_both_sides_of_the_switch_to_the_narrow_rule(lower, side):
    width = float(mpmath.findroot(lambda w: w * max(abs(lower), abs(lower + w), 1) - 0.5, 0.1)) * side
    assert log_mass(lower, lower + width) == pytest.approx(exact_log_mass(lower, lower + width), rel=1e-13)


@pytest.mark.parametrize("solve", [capcalc.ising, capcalc.spherical])
def test_a_corrupted_fast_tail_fails_the_result(solve, monkeypatch):
    assert solve(margin=-0.5).tail_error < 1e-12
    honest = tails.scaled_tail
    monkeypatch.setattr(tails, "scaled_tail", lambda z: honest(z) * (1 + 1e-8))
    with pytest.raises(capcalc.ResultError) as caught:
        solve(margin=-0.5)
    assert caught.value.result.status == "check-failed"
    assert caught.value.result.tail_error > 1e-9
