"""Nine ways in which a solver gives a wrong number that looks right. The values are an independent prototype's."""

import math

import numpy as np
import pytest
from models import half_space, ratio_of, square_wave
from oracles import agree, mean_squared_violation, nested_phi, u_function_log_mass
from scipy.special import log_ndtr, ndtr

import capcalc
from capcalc.parisi.functional.path import GroundPath, ThermalPath
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.newton import descend
from capcalc.quadrature.resolution import FINEST, STANDARD


def test_rungs_that_agree_do_not_end_the_climb():
    """RS and one step agree to 1e-5 here, and one and two steps to 3e-7, but the limit is lower still."""
    one_step, full = capcalc.ising("ufunc", K=1, rsb=1), capcalc.ising("ufunc", K=1, tol=1e-8)
    assert one_step.guarantee == "upper-bound"
    assert full.phase == "full-RSB"
    assert agree(full, 0.603656607, 1e-9)


def test_separate_regions_are_all_refined():
    result = capcalc.spherical("ufunc", K=1)
    assert agree(result, 2.02054959, 1e-8)  # either region alone gives 2.020557 or 2.020567
    assert result.phase == "mixed"
    assert min(result.path.q) < 0.15
    assert max(result.path.q) > 0.999


def test_a_second_step_close_to_overlap_one_is_found():
    one, two = (capcalc.spherical(margin=-5, rsb=steps) for steps in (1, 2))
    assert 1 - two.path.q[-1] == pytest.approx(3.5e-4, rel=0.15)
    assert 1 - two.capacity / one.capacity == pytest.approx(8e-4, rel=0.15)


def test_a_jump_is_found():
    assert agree(capcalc.ising("ufunc", K=1.2, tol=1e-8), 0.470292012, 1e-9)


def test_no_start_beats_the_best_single_step():
    problem, result = ratio_of("spherical", square_wave(2)), capcalc.spherical("squarewave", delta=2, rsb=1)
    starts = [
        GroundPath(np.array([1 - rest, rest]), np.array([mu / rest]), 1.0) for rest in (0.9, 1e-4) for mu in (0.3, 300)
    ]
    minima = [descend(problem.evaluate(start, STANDARD)).best.value for start in starts]
    assert max(minima) > min(minima) * (1 + 1e-4)  # some starts do get stuck
    assert agree(result, min(minima), 1e-9)


def test_the_flat_valley_leaves_no_idle_levels():
    result = capcalc.ising(rsb=5)
    assert (result.steps, result.phase, len(result.path.q)) == (0, "RS", 1)
    assert agree(result, 0.83307859974, 1e-11)


@pytest.mark.parametrize(
    ("name", "width", "probability"),
    [
        ("ufunc", 0.81, 2 * ndtr(-0.81)),
        ("slab", 0.01, 1 - 2 * ndtr(-0.01)),
        ("slab", 4, 1 - 2 * ndtr(-4)),
        ("wedge", math.sqrt(2 * math.log(2)), 0.5),
    ],
)
def test_an_optimum_at_overlap_zero_is_exact(name, width, probability):
    result = capcalc.ising(name, K=width)
    assert result.capacity == pytest.approx(math.log(2) / -math.log(probability), rel=1e-10)
    assert (result.phase, result.q_max) == ("annealed", pytest.approx(0, abs=1e-12))


def test_the_overlap_leaves_zero_again():
    result = capcalc.ising("ufunc", K=0.85)
    assert result.q_max > 0.01
    assert result.capacity < result.annealed * (1 - 1e-6)


def test_a_tiny_phi_keeps_relative_accuracy():
    result = capcalc.phi(margin=-6, q=[0.1, 0.3], gamma=[1, 1])
    assert result.phi == pytest.approx(nested_phi(lambda x, s: log_ndtr((x + 6) / s**0.5), [0.1], [1]), rel=1e-9, abs=0)
    assert capcalc.spherical(margin=-6, rsb=0).capacity == pytest.approx(1 / mean_squared_violation(-6), rel=1e-9)


@pytest.mark.parametrize("margin", [-0.05, -0.02])
def test_a_small_negative_margin_gains_over_rs_at_little_cost(margin):
    problem = ratio_of("spherical", half_space(margin))
    solution = climb(problem, Goal())
    assert solution.symmetric.value - solution.value == pytest.approx(0.5 * abs(margin) ** 3, rel=0.2)
    assert problem.budget.layers < 150


def test_a_vanishing_tilt_gives_no_false_gain():
    """At γ = 1e-12 the step is a plain average, so the two lower overlaps act as one."""
    result = capcalc.phi("ufunc", K=1, q=[0.1, 0.5], gamma=[1e-12, 1])
    assert result.phi == pytest.approx(nested_phi(u_function_log_mass(1), [0.5], [1]), rel=1e-10)


def test_an_overlap_next_to_one_gives_no_false_gain():
    rest = 2.0**-34
    result = capcalc.phi(margin=-1, q=1 - rest, gamma=1)
    assert -2 * rest * result.phi == pytest.approx(mean_squared_violation(-1), rel=1e-7)


@pytest.mark.parametrize(("spins", "margin"), [("spherical", -2), ("ising", -1)])
def test_the_upper_bound_is_the_value_of_the_path_on_finer_nodes(spins, margin):
    result = getattr(capcalc, spins)(margin=margin)
    path = result.path
    if spins == "spherical":
        point = GroundPath(np.diff([0, *path.q, 1]), np.diff([0, *path.mu]), path.c)
    else:
        point = ThermalPath(np.append(np.diff([0, *path.a]), 50), np.diff([0, *path.gamma]))
    again = ratio_of(spins, half_space(margin)).evaluate(point, FINEST)
    assert again.value == pytest.approx(result.upper_bound, rel=1e-10)
    assert result.capacity <= result.upper_bound


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-6, 1e-8])
def test_the_extrapolation_is_honest_at_every_tolerance(tol):
    for result, limit, digit in (
        (capcalc.spherical(margin=-0.5, tol=tol), 4.69659724, 1e-8),
        (capcalc.spherical("ufunc", K=1, tol=tol), 2.02054959, 1e-8),
        (capcalc.ising("ufunc", K=1.2, tol=tol), 0.470292012, 1e-9),
    ):
        assert agree(result, limit, digit)
        assert result.error <= tol * limit
