"""The functional on a given path, and its derivatives."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import formula_channel, half_space, penalised, ratio_of, slab, sum_of, u_function
from oracles import nested_phi, spherical_cost, u_function_log_mass
from scipy.special import log_ndtr, logsumexp

import capcalc
from capcalc.constraints.closed_set import ClosedSet
from capcalc.parisi.functional.path import GroundPath, ThermalPath
from capcalc.parisi.search.first_order import Scan, first_order_test
from capcalc.parisi.search.goal import Goal
from capcalc.parisi.search.ladder import climb
from capcalc.parisi.search.probes import probe_places
from capcalc.parisi.temperature import ZERO
from capcalc.quadrature.resolution import FINE, FINEST, STANDARD

WARM = ThermalPath(np.array([0.2, 0.3, 0.25, 0.25]), np.array([0.3, 0.3, 0.4]))
COLD = GroundPath(np.array([0.3, 0.4, 0.3]), np.array([0.8, 1.5]), 0.6)
PROBLEMS = {
    "Ising ratio": (ratio_of("ising", u_function(1)), WARM),
    "spherical wall": (sum_of("spherical", penalised(half_space(-1)), 6), WARM),
    "field": (sum_of("ising", formula_channel("tanh(x)", 2), 2, field=math.sqrt(0.2)), WARM),
    "jamming": (ratio_of("spherical", u_function(1)), COLD),
    "cold count": (sum_of("spherical", penalised(half_space(0), "count", 1), 3, ZERO), COLD),
    "cold Ising": (sum_of("ising", penalised(half_space(0), "quadratic", 1), 2, ZERO), COLD),
}


@settings(max_examples=25)
@given(st.floats(0.2, 2), st.floats(0, 0.4), st.floats(0.45, 0.8), st.floats(0.01, 0.99))
def test_phi_and_the_spherical_cost_agree_with_nested_quadrature(width, low, high, gamma):
    q, gamma = [low, high], [gamma, 1]
    result = capcalc.phi("ufunc", K=width, q=q, gamma=gamma, spins="spherical")
    assert result.phi == pytest.approx(nested_phi(u_function_log_mass(width), q, gamma), rel=1e-8)
    assert result.cost == pytest.approx(spherical_cost(q, gamma), rel=1e-10, abs=1e-13)


def test_phi_falls_to_its_hard_limit_as_one_over_beta():
    path = {"K": 1, "q": [0.1, 0.5], "gamma": [0.4, 1]}
    hard = capcalc.phi("ufunc", **path).phi
    gaps = [capcalc.phi("ufunc", beta=beta, **path).phi - hard for beta in (1000, 10000)]
    assert gaps[1] > 0
    assert gaps[0] / gaps[1] == pytest.approx(10, rel=2e-3)


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_gradient_matches_differences(name):
    problem, path = PROBLEMS[name]
    at = problem.evaluate(problem.fitted(path), FINE)
    gradient, _ = at.derivatives
    direction = np.random.default_rng(0).normal(size=len(gradient)) * (gradient != 0) * 1e-4
    below, above = (problem.evaluate(at.cost.coordinates.moved(side * direction), FINE).value for side in (-1, 1))
    assert (above - below) / 2 == pytest.approx(gradient @ direction, rel=1e-5)


@pytest.mark.parametrize("name", ["spherical wall", "cold count"])
def test_the_spherical_hessian_matches_differences(name):
    problem, path = PROBLEMS[name]
    at = problem.evaluate(path, FINEST)
    _, hessian = at.derivatives
    direction = np.random.default_rng(1).normal(size=len(hessian)) * 1e-3
    below, above = (problem.evaluate(at.cost.coordinates.moved(side * direction), FINEST).value for side in (-1, 1))
    assert above + below - 2 * at.value == pytest.approx(direction @ hessian @ direction, rel=1e-4)


@pytest.mark.parametrize(
    "objective",
    [ratio_of("ising", u_function(1.5)), sum_of("ising", formula_channel("abs(x)"), 1, ZERO)],
    ids=["warm", "cold"],
)
def test_the_ising_hessian_matches_differences_at_the_optimum(objective):
    """Newton's model leaves out a term that is proportional to the gradient."""
    at = objective.evaluate(climb(objective, Goal(rsb=2)).point, FINEST)
    _, hessian = at.derivatives
    direction = np.random.default_rng(2).normal(size=len(hessian)) * 2e-3
    direction[0] *= at.cost.coordinates.floor != 0
    below, above = (objective.evaluate(at.cost.coordinates.moved(side * direction), FINEST).value for side in (-1, 1))
    assert above + below - 2 * at.value == pytest.approx(direction @ hessian @ direction, rel=1e-3)


@pytest.mark.parametrize("name", PROBLEMS)
def test_levels_of_no_weight_change_nothing(name):
    problem, path = PROBLEMS[name]
    at = problem.evaluate(problem.fitted(path), STANDARD)
    assert first_order_test(at).fine.value == pytest.approx(at.value, rel=1e-9)


@settings(max_examples=40)
@given(st.sampled_from(list(PROBLEMS)), st.lists(st.floats(-7, 0), min_size=7, max_size=7))
def test_lattices_and_panels_agree_on_any_path(name, logarithms):
    """They share no quadrature. Without lattices, a law's mesh also keeps the outskirts."""
    (problem, path), sizes = PROBLEMS[name], np.exp(logarithms)
    lengths, weights = sizes[: len(path.lengths)], sizes[-len(path.weights) :]
    weights = weights / weights.sum() if path.has_unit_weight else 3 * weights
    point = problem.fitted(path.with_unknowns(lengths / lengths.sum(), weights, path.free_tail))
    found, other = (problem.unlimited().evaluate(point, each) for each in (STANDARD, FINE.on_panels._replace(widest=9)))
    assert found.value == pytest.approx(other.value, rel=1e-9, abs=1e-10)
    assert found.rest.force == pytest.approx(other.rest.force, rel=1e-7, abs=1e-9)
    hessian = other.rest.raw_hessian(other.path)
    assert found.rest.raw_hessian(found.path) == pytest.approx(hessian, abs=1e-5 * np.abs(hessian).max())


@pytest.mark.parametrize("spins", ["ising", "spherical"])
@pytest.mark.parametrize("potential", ["tanh(x)", "abs(x)", "-relu(0.5-x)"])
def test_beyond_the_last_probe_no_level_can_gain(spins, potential):
    problem = sum_of(spins, formula_channel(potential), 2)
    at = climb(problem, Goal(rsb=0)).best
    last = probe_places(at)[-1][-1]
    deep = Scan(at, [np.empty(0), last + np.arange(6)], has_hessian=False)
    assert (np.diff(deep.derivative[1:]) > 0).all()
    assert deep.fine.rest.force.max() <= at.strongest_force
    assert len(probe_places(at)[-1]) < 7


@pytest.mark.parametrize(
    ("wall", "q", "gamma"), [(6, [0, 0.9], 0.9), (4, [0.44, 0.9], 0.84), (10.7, [0.842, 0.962], 0.98)]
)
def test_deep_in_a_wall_the_lattice_holds_only_the_tilted_walk(wall, q, gamma):
    z, y, variance = np.linspace(-10, 10, 101), np.linspace(-16, 20, 1801), q[1] - q[0]
    exponents = gamma * log_ndtr((y - wall) / math.sqrt(1 - q[1])) - (y - math.sqrt(q[0]) * z[:, None]) ** 2 / (
        2 * variance
    )
    inner = logsumexp(exponents, axis=1, b=(y[1] - y[0]) / math.sqrt(2 * math.pi * variance)) / gamma
    expected = np.average(inner, weights=np.exp(-z * z / 2))
    assert capcalc.phi([(wall, math.inf)], q=q, gamma=[gamma, 1]).phi == pytest.approx(expected, rel=1e-11)
    path = ThermalPath(np.diff([0, *q, 1]), np.array([gamma, 1 - gamma]))
    problem = sum_of("spherical", penalised(ClosedSet.union([(wall, math.inf)])), 1)
    assert problem.evaluate(path, STANDARD).channel.value == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("c", [0.1, 3e-3, 1e-5])
@pytest.mark.parametrize("mu", [5.7, 60])
def test_mass_beyond_a_barely_rounded_corner_is_kept(c, mu):
    """The linear penalty's envelope is a Huber function, whose one-step recursion can be summed directly."""
    path, width = GroundPath(np.array([0.06, 0.94]), np.array([mu]), c), 2.4
    problem = sum_of("spherical", penalised(slab(width), "linear", 1), 100, ZERO)
    half = width + np.sinh(np.linspace(-np.arcsinh(width / 1e-4), 12, 100_001)) * 1e-4  # graded toward the corner
    x, y = np.linspace(-2, 2, 81), np.concatenate((-half[::-1], half))
    depth = np.maximum(np.abs(y) - width, 0)
    tilted = np.exp(-mu * np.where(depth < c, depth**2 / (2 * c), depth - c / 2))
    inner = [
        np.log(np.average(tilted, weights=np.gradient(y) * np.exp(-((y - each) ** 2) / (2 * 0.94)))) / mu for each in x
    ]
    expected = np.average(inner, weights=np.exp(-(x**2) / (2 * 0.06)))
    assert problem.recursion(problem.marks[0], path, STANDARD, 1e-3).expansion.value == pytest.approx(
        expected, rel=1e-7
    )
