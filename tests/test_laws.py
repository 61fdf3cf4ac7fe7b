"""The rate of a whole law of the projections."""

import math

import pytest

import capcalc


def test_an_annealed_law_costs_its_relative_entropy():
    result = capcalc.rate("ising", law="uniform(-1,1)", alpha=0.5)
    assert result.rate == pytest.approx(math.log(math.pi / 2) / 2 + 1 / 6, abs=result.error)
    # A density that vanishes at its ends, and is not normalised.
    parabola = math.log(3) - 5 / 3 + math.log(math.tau) / 2 + 1 / 10
    assert capcalc.rate("spherical", law="density(max(1-x^2,0))", alpha=1).rate == pytest.approx(parabola, rel=1e-8)


def test_a_gaussian_costs_what_its_two_moments_do():
    moments = capcalc.rate("spherical", ["x", "x^2"], at=[0.3, 0.73], alpha=2).rate
    for law in ("normal(0.3,0.8)", "density(exp(-(x-0.3)^2/1.28))"):
        assert capcalc.rate("spherical", law=law, alpha=2).rate == pytest.approx(moments, rel=1e-7)


def test_the_typical_law_of_the_solutions_costs_their_entropy():
    """At overlap q the projections of the solutions have the density N(h) E 1/P(x + √(1 − q) Z ≥ 0), given h."""
    solutions = capcalc.entropy("spherical", alpha=0.5, tol=1e-9)
    q, nodes = solutions.q_min, [0.7 * step for step in range(-8, 9)]
    terms = (
        f"{math.exp(-z * z / 2):.7g}/normcdf({q / math.sqrt(1 - q):.7g}*x+({math.sqrt(q) * z:.7g}))" for z in nodes
    )
    law = f"density((x>0)*exp(-x^2/2)*({'+'.join(terms).replace('*x', '*abs(x)')}))"
    assert capcalc.rate("spherical", law=law, alpha=0.5).rate == pytest.approx(-solutions.entropy / 0.5, rel=1e-6)


@pytest.mark.parametrize(
    ("spins", "law", "alpha"),
    [
        ("spherical", "uniform(0,2)", 1.5),  # its mean is above 1/√α
        ("spherical", "density(1/(1+x^2))", 1),
        ("spherical", "normal(0,2)", 1),  # at the very edge
        ("spherical", "density(exp(-x^2/2)+1e3*(abs(x-30)<1e-3))", 0.3),
        ("ising", "uniform(0,2)", 0.8),  # rarer than one state
    ],
)
def test_a_law_out_of_reach(spins, law, alpha):
    assert capcalc.rate(spins, law=law, alpha=alpha).rate == math.inf


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        ("density(1)", "positive mass"),
        ("density(1-x^2)", "negative"),
        ("normal(0,0)", "width"),
        ("1:1", "cannot read"),
        ("density((abs(x)<1)/sqrt(abs(x)))", "bounded"),
    ],
)
def test_what_is_no_law_is_refused(law, cause):
    with pytest.raises(capcalc.InputError, match=cause):
        capcalc.rate("ising", law=law, alpha=1)


@pytest.mark.parametrize("spread", [1e-3, 0.06])
def test_a_narrow_gaussian_is_annealed(spread):
    result = capcalc.rate("spherical", law=f"normal(0,{spread})", alpha=0.3)
    assert result.rate == pytest.approx((spread**2 - 1) / 2 - math.log(spread), abs=result.error + 1e-12)


def test_a_huge_tilt_is_followed_to_its_end():
    result = capcalc.rate("spherical", "x", at=0.5, alpha=3.99999)
    assert result.rate == pytest.approx(-math.log(1 - 3.99999 / 4) / 7.99998, abs=result.error)


def test_a_law_far_from_0():
    rate = capcalc.rate("spherical", law="density(exp(-(x-7)^2/2))", alpha=0.01, tol=1e-8).rate
    assert rate == pytest.approx(-50 * math.log(0.51), rel=1e-8)


def test_a_narrow_uniform_law_keeps_its_ends():
    result = capcalc.rate("spherical", law="uniform(-1e-4,1e-4)", alpha=0.3)
    assert result.rate == pytest.approx(math.log(math.tau) / 2 - math.log(2e-4) + 1e-8 / 6, abs=result.error)
