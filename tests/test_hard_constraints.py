"""Entropies, hardening, thresholds, stability lines, and the solution behind a value."""

import math

import numpy as np
import pytest
from oracles import agree, mean_squared_violation
from scipy.special import ndtr

import capcalc


def shown(result):
    return {name: np.array(values) for name, values in result.shown.to_dict().items()}


def test_the_annealed_entropy():
    assert agree(capcalc.entropy("ising", "slab", K=1, alpha=1), math.log(2 * (1 - 2 * ndtr(-1))))


def test_the_ising_entropy_reaches_zero_at_the_capacity():
    assert capcalc.entropy("ising", "ufunc", K=1.5, alpha="0.9999c").entropy == pytest.approx(1e-4 * 0.75, rel=0.15)


@pytest.mark.parametrize("spins", ["ising", "spherical"])
def test_above_the_capacity_there_are_no_solutions(spins):
    result = capcalc.entropy(spins, margin=-0.5, alpha="1.001c")
    assert (result.entropy, result.phase) == (-math.inf, "unsatisfiable")


def test_the_rs_branch_goes_negative():
    assert -0.1 < capcalc.entropy("ising", alpha=0.9, rsb=0).entropy < 0


@pytest.mark.parametrize(("width", "load"), [(0.267, 1.472), (2.236, 117.64)])
def test_the_error_is_honest_where_the_functional_is_nearly_flat(width, load):
    assert agree(*(capcalc.entropy("spherical", "slab", K=width, alpha=load, tol=tol) for tol in (1e-6, 1e-7)))


@pytest.mark.parametrize("options", [{"spins": "ising"}, {"spins": "spherical", "alpha": 1}])
def test_the_ladder_of_beta_falls_to_the_hard_limit(options):
    *ladder, extrapolated, exact = capcalc.harden(**options)
    values = [row.value for row in (*ladder, exact)]
    assert values == sorted(values, reverse=True)
    assert (extrapolated.kind, exact.kind) == ("extrapolated", "exact")
    assert agree(extrapolated, exact)
    assert agree(exact, -0.855820596715 if "alpha" in options else 0.83307859974, 1e-11)


def test_the_wedge_has_two_roots():
    roots = capcalc.threshold("ising", "wedge", alpha=0.95)
    assert len(roots) == 2
    assert roots[0].parameter < math.sqrt(2 * math.log(2)) < roots[1].parameter
    assert [capcalc.ising("wedge", K=root.parameter).capacity for root in roots] == pytest.approx([0.95] * 2, rel=2e-6)


def test_a_load_that_is_never_reached_has_no_root():
    (row,) = capcalc.threshold("ising", "wedge", alpha=1.5)
    assert row.status == "no-root"
    assert math.isnan(row.parameter)


def test_the_threshold_inverts_a_broken_capacity():
    (row,) = capcalc.threshold("spherical", alpha=12.2805692)
    assert agree(row, -1, 1e-8)


@pytest.mark.parametrize("spins", ["ising", "spherical"])
def test_overlap_zero_loses_stability_where_the_closed_form_says(spins):
    width = 1.1
    curvature = width * math.exp(-(width**2) / 2) / math.sqrt(2 * math.pi) / ndtr(-width)
    result = capcalc.stability(spins, "ufunc", K=width)
    assert agree(result, curvature**-2)
    assert result.transition == "continuous"


def test_a_convex_problem_stays_stable():
    result = capcalc.stability("spherical", margin=0.5)
    assert result.transition == "none"
    assert math.isnan(result.alpha_unstable)


def test_a_jump_and_the_line_from_one_step_to_full():
    jump, gardner = (capcalc.stability("spherical", margin=-3, rsb=steps) for steps in (0, 1))
    assert jump.transition == "discontinuous"
    loads = [0.99 * jump.alpha_unstable, 1.01 * jump.alpha_unstable, 0.99 * gardner.alpha_unstable]
    assert [capcalc.entropy("spherical", margin=-3, alpha=load).phase for load in loads] == [
        "RS",
        "one-step",
        "one-step",
    ]
    beyond = capcalc.entropy("spherical", margin=-3, alpha=(gardner.alpha_unstable + gardner.capacity) / 2)
    assert beyond.phase in ("mixed", "full-RSB")


def test_the_overlap_distribution_has_mass_one():
    table = shown(capcalc.ising("ufunc", K=2, show="path"))
    assert table["weight"].cumsum() == pytest.approx(table["gamma"])
    assert table["gamma"][-1] == 1


def test_gaps_and_forces_of_a_convex_problem_are_gaussian():
    table = shown(capcalc.spherical(margin=0.5, show="fields"))
    gaps, depth = table["h"] > 0.5, table["force"] * (0.5 + math.exp(-0.125) / math.sqrt(2 * math.pi) / ndtr(0.5))
    assert table["contact_fraction"] == pytest.approx(ndtr(0.5))
    assert table["cdf"][gaps] == pytest.approx(ndtr(table["h"][gaps]), abs=1e-8)
    assert table["force_cdf"] == pytest.approx(1 - ndtr(0.5 - depth) / ndtr(0.5), abs=1e-8)


@pytest.mark.parametrize("margin", [-0.5, -2, -5])
def test_jamming_at_a_negative_margin_is_isostatic(margin):
    result = capcalc.spherical(margin=margin, show="fields")
    table = shown(result)
    assert table["contact_fraction"][0] * result.capacity == pytest.approx(1, abs=1e-5)
    gaps = table["h"] > margin
    assert np.trapezoid(table["density"][gaps], table["h"][gaps]) == pytest.approx(np.ptp(table["cdf"][gaps]), abs=1e-3)
    assert np.trapezoid(table["force"] * table["force_density"], table["force"]) == pytest.approx(1, abs=1e-3)
    bulk = table["density"][table["h"] > margin + 1]
    assert np.abs(np.diff(bulk, 3)).max() < 2e-4  # no ripple from the mesh


def test_the_law_of_the_projections_gives_the_mean_potential():
    result = capcalc.free_energy("spherical", "tanh(x)", beta=2, alpha=2, show="fields")
    table = shown(result)
    assert np.trapezoid(2 * np.tanh(table["h"]) * table["density"], x=table["h"]) == pytest.approx(
        result.mean_potential
    )


def test_gardners_threshold():
    (row,) = capcalc.threshold("spherical", alpha=1 / mean_squared_violation(2.5))
    assert agree(row, 2.5, 1e-12)
