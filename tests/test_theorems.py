"""Identities that tie the commands to closed forms, and to each other."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import agree, gaussian_mean, mean_squared_violation
from scipy.optimize import brentq, minimize_scalar

import capcalc

PRIORS = ["ising", "spherical"]


def random_field_free_energy(spins, variance):
    if spins == "ising":
        return gaussian_mean(lambda z: mpmath.log(mpmath.cosh(math.sqrt(variance) * z)))
    root = math.sqrt(1 + 4 * variance)
    return (root - 1 - math.log((1 + root) / 2)) / 2


@settings(max_examples=15)
@given(st.sampled_from(PRIORS), st.floats(0.05, 5), st.floats(0.1, 5), st.floats(0, 2))
def test_a_linear_potential_is_a_random_field(spins, beta, alpha, field):
    result = capcalc.free_energy(spins, "x", beta=beta, alpha=alpha, field=field)
    assert agree(result, random_field_free_energy(spins, alpha * beta**2 + field**2))
    assert result.guarantee == "theorem"


@pytest.mark.parametrize(
    ("law", "mean_square"), [("normal(0.2,0.5)", 0.29), ("uniform(-1,2)", 1.0), ("1:0.9,-3:0.1", 1.8)]
)
def test_a_linear_mark_is_a_field(law, mean_square):
    marked = capcalc.free_energy("ising", "t*x", mark=f"t={law}", alpha=2)
    assert agree(marked, capcalc.free_energy("ising", "0", field=math.sqrt(2 * mean_square), alpha=2))
    assert agree(marked, random_field_free_energy("ising", 2 * mean_square))


def test_flipping_labels_at_random_changes_nothing():
    flipped = capcalc.free_energy("spherical", "-relu(-t*x)", mark="t=1:0.7,-1:0.3", alpha=2, beta=3)
    assert agree(flipped, capcalc.free_energy("spherical", penalty="linear", alpha=2, beta=3))


@pytest.mark.parametrize("spins", PRIORS)
@pytest.mark.parametrize(
    ("penalty", "loss", "function"),
    [
        ("linear", "relu(1-abs(x))", lambda x: max(1 - abs(x), 0)),
        ("quadratic", "relu(1-abs(x))^2/2", lambda x: np.maximum(1 - np.abs(x), 0) ** 2 / 2),
        ("count", "-1<x<1", lambda x: abs(x) < 1),
    ],
)
def test_a_penalty_as_a_set_a_formula_and_a_function(spins, penalty, loss, function):
    of_set = capcalc.free_energy(spins, set="ufunc", K=1, penalty=penalty, alpha=1.5, beta=3)
    assert agree(of_set, capcalc.free_energy(spins, f"-({loss})", alpha=1.5, beta=3))
    assert agree(of_set, capcalc.free_energy(spins, lambda x: -1.0 * function(x), alpha=1.5, beta=3))


def test_a_weak_even_potential_is_annealed():
    result = capcalc.free_energy("ising", "cos(2*x)*(abs(x)>0.3)", alpha=0.5)
    expected = 0.5 * math.log(gaussian_mean(lambda z: mpmath.exp(mpmath.cos(2 * z) * (abs(z) > 0.3)), -0.3, 0.3))
    assert agree(result, expected)
    assert result.phase == "annealed"


def test_the_mean_potential_is_the_derivative_in_beta():
    below, at, above = (capcalc.free_energy("ising", "tanh(x)", alpha=2, beta=beta) for beta in (1.499, 1.5, 1.501))
    assert 2 * at.mean_potential == pytest.approx(1.5 * (above.value - below.value) / 0.002, rel=1e-6)


def test_free_gaussian_spins():
    assert agree(capcalc.free_energy("gaussian", "0", alpha=1, mass=0.7), math.log(math.pi / 0.7) / 2)


def test_gaussian_spins_with_a_quadratic_potential_follow_marchenko_and_pastur():
    alpha, mass, low, high = 3, 0.4, (math.sqrt(3) - 1) ** 2, (math.sqrt(3) + 1) ** 2
    mean_log = mpmath.quad(lambda t: mpmath.log(mass + t / 2) * mpmath.sqrt((high - t) * (t - low)) / t, [low, high])
    expected = (math.log(math.pi) - float(mean_log.real) / (2 * math.pi)) / 2
    assert agree(capcalc.free_energy("gaussian", "-x^2/2", alpha=alpha, mass=mass), expected)


def test_the_two_sides_of_the_bipartite_model_can_be_exchanged():
    one, other = capcalc.bipartite(alpha=0.5, beta=2), capcalc.bipartite(alpha=2, beta=2 * math.sqrt(0.5))
    assert abs(one.value - 0.5 * other.value) <= one.error + other.error


def test_the_bipartite_model_with_no_coupling():
    assert agree(capcalc.bipartite(alpha=2, beta=0, field=0.7), math.log(math.cosh(0.7)))


@pytest.mark.parametrize(
    ("spins", "penalty", "alpha"), [("ising", "quadratic", 2), ("ising", "linear", 2), ("spherical", "quadratic", 8)]
)
def test_a_large_beta_approaches_the_ground_state(spins, penalty, alpha):
    case = {"margin": -0.3, "penalty": penalty, "alpha": alpha}
    warm = capcalc.free_energy(spins, beta=1e4, **case).free_energy + math.log(2) * (spins == "ising")
    # What is left over is the entropy: none for Ising spins, and about log(β)/2 on the sphere.
    assert -warm / 1e4 == pytest.approx(
        capcalc.ground_state(spins, **case).energy, abs=1e-6 if spins == "ising" else 6e-4
    )


@pytest.mark.parametrize("spins", PRIORS)
@pytest.mark.parametrize("penalty", ["linear", "quadratic", "count"])
def test_the_ground_state_leaves_zero_at_the_capacity(spins, penalty):
    below, above = (
        capcalc.ground_state(spins, margin=-0.3, penalty=penalty, alpha=load) for load in ("0.999c", "1.02c")
    )
    assert (below.energy, below.phase) == (0, "satisfiable")
    assert 2 * above.error < above.energy < 0.01


def test_a_frozen_top_at_large_beta():
    """With the overlap at 0, one frozen step is the random energy model."""
    alpha, beta, inside = 0.45, 2500, math.erf(0.235 / math.sqrt(2))
    energy = minimize_scalar(
        lambda m: (math.log(2) + alpha * math.log(inside + (1 - inside) * math.exp(-m))) / m, bounds=(1, 20)
    ).fun
    result = capcalc.free_energy("ising", set="slab", K=0.235, penalty="count", alpha=alpha, beta=beta)
    assert agree(result, beta * energy - math.log(2), 1e-9)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_the_ising_ground_state_scales_with_the_loss(scale):
    """It is twice the SK ground state of Oppermann, Schmidt and Sherrington."""
    assert agree(capcalc.ground_state("ising", f"-{scale}*abs(x)", alpha=1), -2 * 0.7631667265 * scale, 1e-10 * scale)


@pytest.mark.parametrize(
    "case", [{"set": "slab", "K": 1.85, "alpha": "1.012c"}, {"set": "ufunc", "K": 0.1, "alpha": "1.5c"}]
)
def test_a_frozen_ground_state_with_tiny_fields(case):
    result = capcalc.ground_state("ising", penalty="quadratic", **case)
    assert result.phase == "one-step"
    assert capcalc.verify(result).value_check == "pass"


def test_the_convex_ground_state():
    expected = (math.sqrt(5 * mean_squared_violation(0.2)) - 1) ** 2 / 2
    assert agree(capcalc.ground_state("spherical", margin=0.2, penalty="quadratic", alpha=5), expected)
    assert agree(capcalc.ground_state("spherical", "relu(0.2-x)^2/2", alpha=5), expected)


def test_the_ising_ground_state_of_a_linear_loss():
    assert agree(capcalc.ground_state("ising", "x", alpha=3), -math.sqrt(6 / math.pi))


def test_a_periodic_loss_can_be_satisfied():
    result = capcalc.ground_state("spherical", "-cos(0.89*x-0.19)", alpha=0.613)
    assert agree(result, -0.613)
    assert result.phase == "satisfiable"


@pytest.mark.parametrize("alpha", [0.3, 4])
def test_the_edges_of_the_marchenko_pastur_law(alpha):
    assert agree(capcalc.pursuit("x^2", alpha=alpha), (1 + alpha**-0.5) ** 2)
    assert agree(capcalc.pursuit("-x^2", alpha=alpha), -(max(1 - alpha**-0.5, 0) ** 2))


def test_the_hebb_rule():
    """The best w lies along Σ y_i X_i."""
    result = capcalc.pursuit("y*x", teacher="sign(g)", alpha=3)
    assert agree(result, math.sqrt(2 / math.pi + 1 / 3))
    assert result.r == pytest.approx(math.sqrt(2 / math.pi) / result.maximum, abs=1e-3)


def test_the_hebb_rule_with_a_teacher_of_two_dimensions():
    result = capcalc.pursuit("y*x", teacher="g1-2*g2", alpha=2)
    assert agree(result, math.sqrt(5 + 5 / 2))
    assert (result.r1, result.r2) == pytest.approx((1 / result.maximum, -2 / result.maximum), abs=1e-3)


def test_least_squares_on_the_sphere_against_a_finite_instance():
    size, alpha, random = 700, 4, np.random.default_rng(0)
    data = random.standard_normal((alpha * size, size))
    labels = data[:, 0] + 0.5 * random.standard_normal(alpha * size)
    labels /= labels.std() / math.sqrt(1.25)
    spectrum, axes = np.linalg.eigh(data.T @ data)
    pull = axes.T @ data.T @ labels
    shift = brentq(lambda s: np.linalg.norm(pull / (spectrum + s)) - 1, 1e-6 - spectrum[0], 1e6)
    weights = axes @ (pull / (spectrum + shift))
    result = capcalc.pursuit("-(y-x)^2", teacher="g+0.5*noise", alpha=alpha)
    assert result.maximum == pytest.approx(-np.mean((labels - data @ weights) ** 2), rel=0.06)
    assert result.r == pytest.approx(weights[0], abs=0.01)


def test_labels_that_carry_no_signal_give_no_overlap():
    result = capcalc.pursuit("tanh(y*x)", teacher="sign(noise+0*g)", alpha=3)
    assert agree(result, capcalc.pursuit("tanh(x)", alpha=3))
    assert abs(result.r) < 0.01


@pytest.mark.parametrize("spins", PRIORS)
def test_the_rate_vanishes_at_the_typical_value(spins):
    result = capcalc.rate(spins, "tanh(x-0.5)", alpha=2, at=gaussian_mean(lambda z: mpmath.tanh(z - 0.5)))
    assert agree(result, 0, 1e-15)
    assert result.guarantee == "theorem"


def test_the_rate_of_the_mean_projection_is_the_area_of_a_cap():
    assert agree(capcalc.rate("spherical", "x", alpha=2, at=0.4), -math.log(1 - 2 * 0.4**2) / 4)
    assert capcalc.rate("spherical", "x", alpha=2, at=0.72).rate == math.inf


def test_a_second_observable_at_its_conditional_mean_costs_nothing():
    alone = capcalc.rate("spherical", "tanh(x)", alpha=2, at=0.2)
    nudged = [
        capcalc.free_energy("spherical", f"{alone.tilt[0]}*tanh(x)+{step}*cos(x)", alpha=2).value
        for step in (-1e-4, 1e-4)
    ]
    both = capcalc.rate("spherical", ["tanh(x)", "cos(x)"], alpha=2, at=[0.2, (nudged[1] - nudged[0]) / 4e-4])
    assert agree(alone, both, 1e-8)


def test_a_linear_weight_is_a_potential():
    weighted = capcalc.rate("ising", "tanh(x)", alpha=1, weight="0.8*y")
    assert agree(weighted, capcalc.free_energy("ising", "tanh(x)", beta=0.8, alpha=1))


def test_a_weight_with_two_peaks_takes_the_higher():
    def loss(y):
        return -2 * (2 * y**2 - 0.1 * y) - math.log(1 - 2 * y**2) / 2

    expected = minimize_scalar(loss, bounds=(-0.7, 0), options={"xatol": 1e-10})
    result = capcalc.rate("spherical", "x", alpha=2, weight="2*y^2-0.1*y")
    assert agree(result, -expected.fun)
    assert result.y[0] == pytest.approx(expected.x, abs=1e-3)


@pytest.mark.parametrize(
    ("spins", "potential", "options", "expected"),
    [
        ("spherical", "-(x<0)", {}, "prediction"),
        ("ising", "-(x<0)", {}, "theorem"),
        ("ising", "-(x<0)", {"field": 0.1}, "prediction"),
        ("spherical", "-x^4", {}, "prediction"),
        ("spherical", "-abs(x)", {"field": 0.1}, "theorem"),
        ("ising", "abs(x)", {"beta": 5, "rsb": 0}, "upper-bound"),
    ],
)
def test_the_guarantee_says_what_is_proved(spins, potential, options, expected):
    assert capcalc.free_energy(spins, potential, alpha=1, **options).guarantee == expected


@pytest.mark.parametrize(
    ("spins", "potential", "options", "cause"),
    [
        ("ising", "log(x)", {}, "undefined"),
        ("ising", "x^4", {}, "faster than"),
        ("gaussian", "x^2", {"mass": 0.5}, "diverges"),
        ("gaussian", "x", {}, "need a mass"),
        ("ising", "t*x", {}, "'t' is unknown"),
        ("ising", "x", {"mark": "t=normal(0,1)"}, "appear in the potential"),
        ("ising", "t*x", {"mark": "t=cauchy(0,1)"}, "cannot read the law"),
        ("ising", "x", {"penalty": "count"}, "not both"),
    ],
)
def test_a_potential_with_no_answer_is_refused(spins, potential, options, cause):
    with pytest.raises(capcalc.InputError, match=cause):
        capcalc.free_energy(spins, potential, alpha=1, **options)


def test_a_score_that_is_sharp_in_a_noisy_label():
    """This score depends only on y − x, whose law is normal, so RS is a one-dimensional problem."""
    z, y = np.linspace(-8, 8, 201), np.linspace(-9, 9, 9001)

    def replica_symmetric(r):
        x = math.sqrt(2 - 2 * r + 0.09) * z[:, None]

        def total(c):
            envelope = (np.exp(-y * y) - (y - x) ** 2 / (2 * c)).max(axis=1)
            return np.average(envelope, weights=np.exp(-z * z / 2)) + (1 - r * r) / (6 * c)

        return -minimize_scalar(total, bounds=(0.1, 1)).fun

    expected = minimize_scalar(replica_symmetric, bounds=(0.95, 0.99), options={"xatol": 1e-4})
    result = capcalc.pursuit("exp(-(y-x)^2)", teacher="g+0.3*noise", alpha=3)
    assert result.maximum == pytest.approx(-expected.fun, abs=3e-6)
    assert result.r == pytest.approx(expected.x, abs=1e-3)


def test_a_teacher_without_noise_is_recovered():
    result = capcalc.pursuit("-(y-abs(x))^2", teacher="abs(g)", alpha=2)
    assert (result.maximum, result.r) == (0, 1)


def test_a_score_that_overflows_on_one_side_is_not_taken_for_bounded():
    assert capcalc.pursuit("-log(1+exp(-x))", alpha=3).guarantee == "prediction"


@pytest.mark.parametrize(
    ("weight", "function"),
    [
        ("exp(-((y-0.5)/0.02)^2)", lambda y: np.exp(-(((y - 0.5) / 0.02) ** 2))),
        ("cos(30*y)+y", lambda y: np.cos(30 * y) + y),
        ("1e4*y", lambda y: 1e4 * y),
        ("-1e8*(y-0.3)^2", lambda y: -1e8 * (y - 0.3) ** 2),
        ("y>=0.3", lambda y: y >= 0.3),
    ],
)
def test_narrow_wiggly_steep_and_broken_weights(weight, function):
    y = np.append(np.linspace(-1, 1, 4_000_001)[1:-1] / math.sqrt(2), 0.3)
    expected = (2 * function(y) + np.log(1 - 2 * y * y) / 2).max()
    assert capcalc.rate("spherical", "x", alpha=2, weight=weight).free_energy == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("edge", [6, 11])
def test_the_rate_of_a_rare_event_is_just_above_the_annealed_one(edge):
    share, chance = 1e-4, math.erfc(edge / math.sqrt(2)) / 2
    annealed = share * math.log(share / chance) + (1 - share) * math.log((1 - share) / (1 - chance))
    result = capcalc.rate("spherical", f"x>{edge}", alpha=1, at=share)
    assert annealed - result.error <= result.rate < 1.001 * annealed


def test_a_shift_of_the_observable_changes_nothing():
    assert agree(capcalc.rate("spherical", "x+1e7", alpha=2, at=1e7 + 0.4, tol=1e-4), -math.log(1 - 2 * 0.4**2) / 4)


@pytest.mark.parametrize(("noise", "alpha"), [(0.5, 4), (0.01, 20), (0.1, 2000)])
def test_least_squares_with_an_overlap_next_to_one(noise, alpha):
    def residual(depth):
        gap = math.exp(-depth)  # 1 − r
        return math.sqrt(2 * gap + noise**2) - math.sqrt(gap * (2 - gap) / alpha)

    expected = -(minimize_scalar(residual, bounds=(0, 20), options={"xatol": 1e-9}).fun ** 2)
    assert agree(capcalc.pursuit("-(y-x)^2", teacher=f"g+{noise}*noise", alpha=alpha), expected)


@pytest.mark.parametrize(("beta", "field", "mass"), [(1, 0.5, 0.5), (1000, 0, 0.5), (0, 1, 1e-6)])
def test_gaussian_spins_in_a_linear_potential_of_any_strength(beta, field, mass):
    result = capcalc.free_energy("gaussian", "x", alpha=1, beta=beta, field=field, mass=mass)
    assert agree(result, math.log(math.pi / mass) / 2 + (beta**2 + field**2) / (4 * mass))


def test_an_unbounded_coefficient_of_the_square_is_refused():
    with pytest.raises(capcalc.InputError, match="no upper bound"):
        capcalc.free_energy("ising", "t*x^2", mark="t=normal(0,0.05)", alpha=2)
    with pytest.raises(capcalc.InputError, match="no upper bound"):
        capcalc.pursuit("y*x^2", teacher="g", alpha=50)


def test_an_isolated_point_is_refused_at_zero_temperature():
    with pytest.raises(capcalc.InputError, match="widen or drop"):
        capcalc.ground_state("spherical", "-(x==0)", alpha=2)
