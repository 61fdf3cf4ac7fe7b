"""The panels, the kernel, the root finder and the extrapolation, each alone against a closed form or mpmath."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capcalc.numerics.roots import rising_roots
from capcalc.parisi.error.extrapolation import Forecast, remainder
from capcalc.parisi.functional.layer import LatticeLayer, Transform
from capcalc.quadrature.kernel import Kernel
from capcalc.quadrature.lattice import Lattice
from capcalc.quadrature.panels import ORDER, Panels, graded_edges, interpolate, nodes_of, truncation
from capcalc.quadrature.resolution import FINE

EDGES = np.linspace(-14, 14, 57)
NODES = nodes_of(EDGES[:-1], np.diff(EDGES))
POINTS = np.array([-1.0, 0.2, 1.5])
WAVE = Panels.of(EDGES, 3 * np.sin(NODES), 3 * np.cos(NODES), -3 * np.sin(NODES))


@given(st.lists(st.floats(-1, 1), min_size=ORDER, max_size=ORDER), st.floats(-1, 1))
def test_panels_hold_polynomials_exactly(coefficients, x):
    edges = np.array([-1, -0.3, 0.1, 1])
    values = np.polyval(coefficients, nodes_of(edges[:-1], np.diff(edges)))
    assert interpolate(edges, values, np.array([x]))[0] == pytest.approx(np.polyval(coefficients, x), abs=1e-12)


@pytest.mark.parametrize("rate", [6, 10, 14])
def test_the_truncation_estimate_covers_the_interpolation_error(rate):
    edges, x = np.array([0.0, 1.0]), np.linspace(0, 1, 200)
    values = np.sin(rate * nodes_of(edges[:-1], np.diff(edges)))
    miss = np.abs(interpolate(edges, values, x) - np.sin(rate * x)).max()
    assert miss <= truncation(values)[0][0] <= 1000 * miss


@given(st.floats(-5, 5), st.floats(-9, 0))
def test_a_graded_mesh_is_fine_at_its_feature_and_small_overall(centre, log_width):
    edges = graded_edges(-6, 6, np.array([centre]), np.array([10**log_width]))
    assert (np.diff(edges) > 0).all()
    assert np.diff(edges)[edges.searchsorted(centre) - 1] < 2.5 * 10**log_width
    assert len(edges) < 8 - 5 * log_width


@given(st.floats(-8, 0), st.floats(-6, 3))
def test_the_transform_of_a_parabola(log_variance, log_tilt):
    variance, tilt = 10**log_variance, 10**log_tilt
    parabola = Panels.of(EDGES, -(NODES**2) / 2, -NODES, -np.ones_like(NODES))
    kernel = Kernel(parabola, POINTS, variance, tilt, FINE)
    expected = -(POINTS**2) / (2 * (1 + tilt * variance)) - math.log1p(tilt * variance) / (2 * tilt)
    assert kernel.transform(kernel.mean(), precise=True)[0] == pytest.approx(expected, abs=1e-10)


@given(st.floats(-5, -1), st.floats(-2, 2), st.floats(0.1, 0.9))
def test_a_kernel_far_narrower_than_its_panels_finds_each_peak(log_deviation, log_pull, share):
    """One panel of a parabola, whose foot is straight, and one that is not: U = −y²/2 − y⁴/4 by Laplace's method."""
    variance, edges = 100**log_deviation, np.array([-9.0, 0.0, 9.0])
    tilt, y = 10**log_pull / variance, nodes_of(edges[:-1], np.diff(edges))
    quartic = y > 0
    panels = Panels.of(edges, -(y**2) / 2 - quartic * y**4 / 4, -y - quartic * y**3, -1 - 3 * quartic * y**2)
    peaks = np.array([-5 * share - 1, 1 + share])
    x = peaks + tilt * variance * (peaks + (peaks > 0) * peaks**3)
    kernel = Kernel(panels, x, variance, tilt, FINE)
    assert kernel.apply(kernel.y[:, None])[:, 0] == pytest.approx(peaks, abs=variance + 10**log_deviation / 100)
    assert kernel.size < 40 * ORDER


@pytest.mark.parametrize(("tilt", "is_even"), [(0, True), (0.01, False), (0.7, True), (3, False)])
def test_a_layer_on_a_lattice_agrees_with_mpmath(tilt, is_even):
    y = np.arange(0.05 if is_even else -13.95, 14, 0.1)
    level = Lattice(y, np.column_stack((-3 * np.cos(y), -3 * np.sin(y), 3 * np.cos(y))), is_even)
    below = LatticeLayer(level, Transform(1.0, tilt, tilt < 0.1, 3, False))(np.array([0.6]))[0]
    with mpmath.workdps(30):
        step, place = mpmath.mpf(10) ** -7, 0.6 + mpmath.pi / 2
        left, at, right = (
            exact_transform(x, tilt) if tilt else 3 * mpmath.sin(x) * mpmath.exp(-0.5)
            for x in (place - step, place, place + step)
        )
        expected = (left - 2 * at + right) / step**2, (right - left) / (2 * step), at
    assert below[:3] == pytest.approx(np.array(expected, float), abs=1e-12)


@pytest.mark.parametrize(("width", "is_resolved"), [(0.5, True), (0.1, False)])
def test_a_ridge_that_a_lattice_cannot_integrate_shows_as_a_ripple(width, is_resolved):
    y = np.arange(-9.97, 10, 0.1)
    ripple = Lattice(y, width * np.logaddexp(y / width, -y / width)[:, None], False).roughness(0)[1].max()
    miss = abs(0.1 * np.sum(np.cosh(y / width) ** -2) / (2 * width) - 1)
    assert (ripple < 1e-6, miss < 1e-12) == (is_resolved, is_resolved)


def exact_transform(x, tilt):
    mean = mpmath.quad(
        lambda z: mpmath.exp(tilt * 3 * mpmath.sin(x + z)) * mpmath.npdf(z), mpmath.linspace(-13, 13, 27)
    )
    return mpmath.log(mean) / tilt


# The kernel changes its formula for the curvature near a tilt of 0.05, and for the value near 9 at this point.
@pytest.mark.parametrize("tilt", [1e-7, 0.03, 0.08, 2, 30, 300])
def test_the_transform_and_its_derivatives_on_both_sides_of_each_switch(tilt):
    kernel = Kernel(WAVE, POINTS[:1], 1.0, tilt, FINE)
    value, change = kernel.transform(mean := kernel.mean(), precise=True)
    with mpmath.workdps(40):
        step = mpmath.mpf(10) ** -10
        below, at, above = (exact_transform(POINTS[0], tilt + side * step) for side in (-1, 0, 1))
        slope, curvature = (above - below) / (2 * step), (above - 2 * at + below) / step**2
    assert value[0] == pytest.approx(float(at), abs=1e-10)
    assert tilt**2 * change[0] == pytest.approx(float(tilt**2 * slope), abs=1e-10 * tilt)
    assert kernel.tilt_curvature(mean, change)[0] == pytest.approx(float(curvature), rel=0.1)  # it only steers


def test_pushing_a_law_is_the_adjoint_of_applying_the_kernel():
    kernel, law = Kernel(WAVE, POINTS, 0.3, 2.0, FINE), np.array([0.2, 0.3, 0.5])
    assert kernel.push(law).sum() == pytest.approx(1)
    assert kernel.push(law) @ np.cos(kernel.y) == pytest.approx(law @ kernel.apply(np.cos(kernel.y)[:, None])[:, 0])


def test_a_root_is_found_when_the_steps_hop_across_it():
    def hopping(x, _):
        return x - 1, 1 - 0.9999 * (x - 1), np.abs(x - 1) < 1e-12

    roots, is_found = rising_roots(hopping, np.array([2.0]), np.array([-np.inf]), np.array([np.inf]))
    assert is_found
    assert roots == pytest.approx(1, abs=1e-11)


@given(st.floats(2.0, 2.5), st.floats(0, 2), st.integers(2, 4))
def test_the_extrapolation_covers_the_limit_of_a_fourth_power_law(multiple, shift, count):
    distances = {steps: (steps + shift) ** -4 for steps in (4, 7, 11, 17)[:count]}
    distance, error = remainder([Forecast(1 + each, steps, each / multiple) for steps, each in distances.items()])
    assert abs(distance - min(distances.values())) <= error < distance / 2


def test_a_region_with_no_level_is_not_extrapolated_with_confidence():
    distance, error = remainder([Forecast(1.0, 1, 0.0, new=1e-8)])
    assert error > 100 * distance
