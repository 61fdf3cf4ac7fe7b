"""A search that fails or stops short must not pass for an answer, and an error must cover what it rests on."""

import math

import pytest
from oracles import frozen_error_count, mean_squared_violation
from scipy.integrate import quad

import capcalc


@pytest.mark.parametrize("alpha", [4.70, 4.72, 4.74])
def test_between_the_full_and_the_rs_capacity_the_energy_is_positive(alpha):
    result = capcalc.ground_state("spherical", margin=-0.5, penalty="quadratic", alpha=alpha, tol=1e-3)
    assert result.energy > result.error
    assert result.phase != "satisfiable"


def test_just_above_a_full_rsb_ising_capacity_the_energy_is_positive():
    result = capcalc.ground_state("ising", set="ufunc", K=1.66, penalty="count", alpha="1.0162c", tol=1e-3)
    assert result.error < result.energy < 0.0162 * result.alpha  # the patterns beyond the capacity bound it


@pytest.mark.parametrize(("margin", "alpha"), [(-1.927, 60), (-1.927, 66), (-1.927, 76), (-4, 1.4e5)])
def test_far_above_the_ising_capacity_the_energy_is_found_though_rs_shows_none(margin, alpha):
    result = capcalc.ground_state("ising", margin=margin, penalty="count", alpha=alpha)
    assert result.energy == pytest.approx(frozen_error_count(margin, alpha), rel=1e-8)


@pytest.mark.parametrize(
    ("potential", "alpha", "beta", "rsb"),
    [("abs(x)", 10, 1500, 1), ("abs(x)", 3, 4000, 1), ("logcosh(3*x)/3", 3, 3000, 2), ("abs(x)", 1, 1000, 2)],
)
def test_a_few_steps_at_a_large_beta_do_not_rest_beside_overlap_0(potential, alpha, beta, rsb):
    cold = capcalc.ground_state("ising", f"-({potential})", alpha=alpha, rsb=rsb)
    result = capcalc.free_energy("ising", potential, alpha=alpha, beta=beta, rsb=rsb)
    assert (result.value + math.log(2)) / beta == pytest.approx(-cold.energy, rel=2e-5)
    assert result.phase != "mixed"  # the limit has no gap


def test_a_steep_slope_carries_the_walk_through_every_layer():
    two, three = (capcalc.free_energy("ising", "max(x,-100*(x+1))", alpha=0.5, beta=200, rsb=n) for n in (2, 3))
    assert three.steps == 3
    assert three.value < two.value - 1


def test_a_cliff_in_the_tail_of_a_series_does_not_end_the_search_for_a_laws_rate():
    mean, alpha = 5, 0.03
    result = capcalc.rate("spherical", law=f"density(exp(-(x-{mean})^2/2))", alpha=alpha)
    assert abs(result.rate + math.log(1 - alpha * mean**2) / (2 * alpha)) <= result.error


@pytest.mark.parametrize("margin", [0.32, 0.73])
def test_a_formula_just_above_the_capacity_has_gardner_and_derridas_energy(margin):
    excess = 1.05
    result = capcalc.ground_state("spherical", f"relu({margin}-x)^2/2", alpha=excess / mean_squared_violation(margin))
    assert result.energy == pytest.approx((math.sqrt(excess) - 1) ** 2 / 2, rel=2e-6)


def test_no_student_does_worse_than_the_teacher():
    def weighted(x):
        return 2 * (-0.2 * math.tanh(x) + 200 * x * math.exp(-200 * x * x)) * math.exp(-x * x / 2)

    own = quad(weighted, 0, 10, points=[0.1, 0.5])[0] / math.sqrt(2 * math.pi)
    result = capcalc.pursuit("y*(-0.2*tanh(x)+200*x*exp(-200*x^2))", teacher="sign(g)", alpha=1e5, tol=1e-3)
    assert own - result.error <= result.maximum < 1.01 * own


def test_a_fraction_of_the_capacity_carries_the_capacitys_error():
    loose, tight = (capcalc.entropy("spherical", margin=-1, alpha="0.99c", tol=tol) for tol in (1e-4, 1e-6))
    assert abs(loose.entropy - tight.entropy) <= loose.error + tight.error


def test_the_extrapolated_hardening_covers_the_exact_limit():
    rows = {row.kind: row for row in capcalc.harden("spherical", margin=1, alpha="0.99c")}
    assert abs(rows["extrapolated"].value - rows["exact"].value) <= rows["extrapolated"].error + rows["exact"].error


def test_the_bracket_of_a_bisection_holds_the_capacity():
    result = capcalc.spherical(margin=-1.5, method="bisect", tol=1e-4)
    assert result.bracket_low <= 36.368707 <= result.bracket_high  # from an independent prototype


def test_the_hopfield_model_in_its_paramagnetic_phase():
    result = capcalc.free_energy("ising", "x^2/2", alpha=0.5, beta=0.4)
    assert result.value == pytest.approx(-0.5 * math.log(1 - 0.4) / 2, rel=1e-6)


def test_least_squares_with_little_noise():
    result = capcalc.pursuit("-(y-x)^2", teacher="g+0.001*noise", alpha=3)
    assert result.maximum == pytest.approx(-1e-6 * (1 - 1 / 3), abs=1e-9)
