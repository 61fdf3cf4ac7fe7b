"""Committee machines, alphabets, teachers, and ground states with marks."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import mean_squared_violation, rows_of
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr

import capcalc
from capcalc.quantities.spins import prior_of

# 1 − ξ and ξ′, in the angle between two configurations.
CORRELATIONS = {
    "sign(x)": (lambda t: 2 * t / math.pi, lambda t: 2 / (math.pi * math.sin(t))),
    "x^2": (lambda t: math.sin(t) ** 2, lambda t: 2 * math.cos(t)),
    "relu(x)": (
        lambda t: (2 * math.pi * math.sin(t / 2) ** 2 + t * math.cos(t) - math.sin(t)) / (math.pi - 1),
        lambda t: (math.pi - t) / (math.pi - 1),
    ),
}


@pytest.mark.parametrize("activation", CORRELATIONS)
@given(st.floats(-5, 0.19))
def test_a_correlation_keeps_its_relative_accuracy_near_overlap_1(activation, log_angle):
    angle, (loss, slope) = 10**log_angle, CORRELATIONS[activation]
    correlation, distance = prior_of("ising", activation).correlation, np.array([2 * math.sin(angle / 2) ** 2])
    assert correlation.loss(distance)[0] == pytest.approx(loss(angle), rel=1e-9, abs=0)
    assert correlation.derivatives(distance)[0][0] == pytest.approx(slope(angle), rel=1e-9)


def test_a_linear_unit_is_the_perceptron_however_it_is_scaled():
    assert capcalc.ising("ufunc", K=1, activation="5-3*x").capacity == pytest.approx(0.6036566, rel=1e-6)


def test_the_spherical_three_spin_glass():
    glass = {"spins": "spherical", "activation": "x^3-3*x"}
    # Crisanti and Sommers; Auffinger, Ben Arous and Černý.
    assert capcalc.ground_state(loss="x", alpha=1, **glass).energy == pytest.approx(-1.657, abs=5e-4)
    dynamical = capcalc.stability(potential="x", line="dynamical", **glass)
    assert (dynamical.value, dynamical.q_plateau) == pytest.approx((4 / 3, 1 / 2))
    assert dynamical.complexity == pytest.approx(math.log(2) / 2 - 1 / 3)


def test_a_committee_is_a_prediction_that_verify_can_check():
    result = capcalc.entropy("ising", activation="sign(x)", alpha=0.5)
    assert (result.guarantee, capcalc.verify(result).value_check) == ("prediction", "pass")


def test_infinite_capacities_say_why():
    assert "jumps" in (machine := capcalc.spherical(activation="sign(x)")).message
    assert "teacher itself" in (taught := capcalc.spherical(teacher="sign(g-0.4)", intercept=True)).message
    assert (machine.capacity, taught.capacity, taught.bias) == (math.inf, math.inf, pytest.approx(-0.4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"activation": "3"}, "constant"),
        ({"activation": "sqrt(abs(x))"}, "cusp"),
        ({"activation": "log(x)"}, "undefined"),
        ({"teacher": "g"}, "must be 1 or -1"),
        ({"teacher": "g+noise>0"}, "must be 1 or -1"),
        ({"intercept": True}, "give a teacher"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(capcalc.InputError, match=cause):
        capcalc.spherical(**options)


@pytest.mark.parametrize(
    ("solve", "margin", "capacity"), [(capcalc.spherical, -0.5, 4.696597), (capcalc.ising, 0, 0.8330786)]
)
def test_a_teacher_of_pure_noise_gives_random_labels(solve, margin, capacity):
    result = solve(margin=margin, teacher="sign(noise)")
    assert (result.capacity, result.test_error) == pytest.approx((capacity, 0.5), rel=1e-6)
    assert result.r == pytest.approx(0, abs=1e-3)


def test_pursuit_of_the_matching_loss_leaves_zero_at_a_teachers_capacity():
    teacher, score = "sign(g+noise)", "-relu(-0.3-y*x)^2"
    capacity = capcalc.spherical(margin=-0.3, teacher=teacher).capacity
    below, above = (capcalc.pursuit(score, teacher=teacher, alpha=each * capacity, tol=1e-3) for each in (0.99, 1.02))
    assert below.phase == "satisfiable"
    assert above.maximum < -above.error


def test_the_intercept_is_a_flag_with_columns_of_its_own(capcalc_cli):
    (row,) = rows_of(capcalc_cli("spherical --teacher 'sign(1-noise)' --intercept").stdout)
    assert float(row["bias"]) > 0
    assert not {"teacher", "intercept", "r", "bias", "activation"} & rows_of(capcalc_cli("spherical").stdout)[0].keys()


@pytest.mark.parametrize("excess", [0.999, 1.001, 2])
def test_a_random_margin_at_zero_temperature(excess):
    # The margin t less the projection is one Gaussian, of variance 1 + 0.2².
    capacity = 1 / (1.04 * mean_squared_violation(1 / math.sqrt(1.04)))
    result = capcalc.ground_state("spherical", "relu(t-x)^2/2", mark="t=normal(1,0.2)", alpha=excess * capacity)
    assert result.energy == pytest.approx(max(math.sqrt(excess) - 1, 0) ** 2 / 2, rel=2e-6, abs=1e-9)


def test_scaling_an_alphabet_changes_only_its_mean_square():
    result = capcalc.discrete([-7, 0, 7], rsb=0)
    assert result.capacity == pytest.approx(1.174482, abs=1e-6)
    assert (sum(result.shares), result.self_overlap) == pytest.approx((1, 49 * (1 - result.shares[1])))


def test_a_larger_alphabet_stores_more():
    assert 1.174483 < capcalc.discrete("{-2..1}", rsb=0).capacity < 1.476564  # those of {-1,0,1} and {-2..2}


@pytest.mark.parametrize("alphabet", ["{1}", "{1,1.0}", "{0..64}", "{a,b}", "{0,0.001,1}"])
def test_an_alphabet_that_cannot_be_used_is_refused(alphabet):
    with pytest.raises(capcalc.InputError, match=r"alphabet|value"):
        capcalc.discrete(alphabet)


def test_a_sparse_load_leaves_every_state_but_the_share_that_it_forbids():
    result = capcalc.entropy("discrete", alphabet=[0, 1, 2], alpha=1e-4, rsb=0)
    assert result.entropy == pytest.approx(math.log(3), abs=3e-4)
    assert result.shares == pytest.approx([1 / 3] * 3, abs=1e-3)


def test_the_entropy_of_an_alphabet_vanishes_at_its_capacity():
    below, above = (capcalc.entropy("discrete", alphabet=[0, 1], alpha=each * 0.58973765) for each in (0.9999, 1.01))
    assert 0 < below.entropy < 1e-4
    assert above.entropy == -math.inf


def test_two_opposite_letters_are_ising_spins_in_every_command():
    signs = {"spins": "discrete", "alphabet": "{-3,3}"}
    assert capcalc.entropy(**signs, alpha=0.5).entropy == pytest.approx(0.3143900669, rel=1e-8)
    assert capcalc.threshold(**signs, alpha=0.5).parameter == pytest.approx(0.418062, abs=1e-6)
    assert capcalc.simulate(**signs, N=9, samples=9).value == capcalc.simulate("ising", N=9, samples=9).value


def test_the_entropy_with_a_teacher_has_gardner_and_derridas_closed_form():
    """On the sphere, with no noise, the best r is the overlap q itself."""
    z, weights = np.polynomial.hermite_e.hermegauss(120)

    def entropy(q):
        logs = log_ndtr(z * math.sqrt(q / (1 - q)))
        return (q + math.log1p(-q)) / 2 + 4 * (weights @ (np.exp(logs) * logs)) / weights.sum()

    best = minimize_scalar(lambda q: -entropy(q), bounds=(0.1, 0.9), options={"xatol": 1e-8})
    result = capcalc.entropy("spherical", teacher="sign(g)", alpha=2)
    assert result.entropy == pytest.approx(-best.fun, rel=1e-7)
    assert (result.r, result.test_error) == pytest.approx((best.x, math.acos(best.x) / math.pi), abs=1e-3)


def test_past_its_capacity_an_ising_teacher_is_left_alone():
    result = capcalc.entropy("ising", teacher="sign(g)", alpha=1.3)
    assert (result.entropy, result.r, result.test_error) == (0, 1, 0)


@pytest.mark.parametrize(
    ("solve", "options", "shell"),
    [(capcalc.discrete, {"alphabet": [0, 1]}, "self_overlap"), (capcalc.ising, {"teacher": "sign(g+noise)"}, "r")],
)
def test_verify_checks_the_path_in_its_shell(solve, options, shell):
    record = solve(**options).to_dict()
    verdict = capcalc.verify(record)
    assert (verdict.value_check, verdict.headline_check, verdict.first_order_check) == ("pass",) * 3
    with pytest.raises(capcalc.ResultError, match="path"):
        capcalc.verify(record | {shell: 0.8 * record[shell]})


@pytest.mark.parametrize("options", [{"spins": "discrete"}, {"spins": "ising", "alphabet": [0, 1]}])
def test_an_alphabet_and_discrete_spins_go_together(options):
    with pytest.raises(capcalc.InputError, match="alphabet"):
        capcalc.entropy(alpha=0.5, **options)
