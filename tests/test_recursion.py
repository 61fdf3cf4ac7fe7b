"""The functional on a given path, and its derivatives."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import nested_phi, spherical_cost, u_function_log_mass

import capcalc
from capcalc.constraints.named import half_space, slab, u_function
from capcalc.parisi.first_order import first_order_test
from capcalc.parisi.path import Path
from capcalc.parisi.problem import Problem, single
from capcalc.potentials.expression import Expression
from capcalc.potentials.formulas import combination
from capcalc.potentials.penalties import SetPotential
from capcalc.quadrature.resolution import FINE, FINEST, STANDARD

WARM = Path(np.array([0.2, 0.3, 0.25, 0.25]), np.array([0.3, 0.3, 0.4]))
COLD = Path(np.array([0.3, 0.4, 0.3]), np.array([0.8, 1.5]), 0.6)
TANH = combination([(2.0, Expression("tanh(x)", "potential", ["x"]))])
PROBLEMS = {
    "Ising ratio": (Problem("ising", single(SetPotential(u_function(1))), None, offset=math.log(2)), WARM),
    "spherical wall": (Problem("spherical", single(SetPotential(half_space(-1))), 6), WARM),
    "field": (Problem("ising", single(TANH), 2, field_squared=0.2), WARM),
    "jamming": (Problem("spherical", single(SetPotential(u_function(1))), None, cold=True), COLD),
    "cold count": (Problem("spherical", single(SetPotential(half_space(0), "count", 1)), 3, cold=True), COLD),
    "cold Ising": (Problem("ising", single(SetPotential(half_space(0), "quadratic", 1)), 2, cold=True), COLD),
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
    below, above = (problem.evaluate(at.cost.chart.moved(side * direction), FINE).value for side in (-1, 1))
    assert (above - below) / 2 == pytest.approx(gradient @ direction, rel=1e-5)


@pytest.mark.parametrize("name", ["spherical wall", "cold count"])
def test_the_spherical_hessian_matches_differences(name):
    problem, path = PROBLEMS[name]
    at = problem.evaluate(path, FINEST)
    _, hessian = at.derivatives
    direction = np.random.default_rng(1).normal(size=len(hessian)) * 1e-3
    below, above = (problem.evaluate(at.cost.chart.moved(side * direction), FINEST).value for side in (-1, 1))
    assert above + below - 2 * at.value == pytest.approx(direction @ hessian @ direction, rel=1e-4)


@pytest.mark.parametrize("name", PROBLEMS)
def test_levels_of_no_weight_change_nothing(name):
    problem, path = PROBLEMS[name]
    at = problem.evaluate(problem.fitted(path), STANDARD)
    assert first_order_test(at).fine.value == pytest.approx(at.value, rel=1e-9)


@pytest.mark.parametrize("c", [0.1, 3e-3, 1e-5])
@pytest.mark.parametrize("mu", [5.7, 60])
def test_mass_beyond_a_barely_rounded_corner_is_kept(c, mu):
    """The linear penalty's envelope is a Huber function, whose one-step recursion can be summed directly."""
    path, width = Path(np.array([0.06, 0.94]), np.array([mu]), c), 2.4
    problem = Problem("spherical", single(SetPotential(slab(width), "linear", 1)), 100, cold=True)
    half = width + np.sinh(np.linspace(-np.arcsinh(width / 1e-4), 12, 100_001)) * 1e-4  # graded toward the corner
    x, y = np.linspace(-2, 2, 81), np.concatenate((-half[::-1], half))
    depth = np.maximum(np.abs(y) - width, 0)
    tilted = np.exp(-mu * np.where(depth < c, depth**2 / (2 * c), depth - c / 2))
    inner = [
        np.log(np.average(tilted, weights=np.gradient(y) * np.exp(-((y - each) ** 2) / (2 * 0.94)))) / mu for each in x
    ]
    expected = np.average(inner, weights=np.exp(-(x**2) / (2 * 0.06)))
    assert problem.phi(path, STANDARD, 1e-3) == pytest.approx(expected, rel=1e-7)
