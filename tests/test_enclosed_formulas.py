"""A formula means its mathematical value: features, growth and guarantees come from its tree, not from samples."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import expit, ndtr

import capcalc
from capcalc.formulas.expression import Expression


def gaussian_mean(function, *places):
    weighted = lambda x: function(x) * math.exp(-x * x / 2) / math.sqrt(2 * math.pi)  # noqa: E731
    return quad(weighted, -12, 12, points=places, limit=400, epsabs=1e-13, epsrel=1e-12)[0]


def random_field_on_the_sphere(variance):
    root = math.sqrt(1 + 4 * variance)
    return (root - 1 - math.log((1 + root) / 2)) / 2


SPELLINGS = {
    "log(1+exp(x))": lambda x: mpmath.log1p(mpmath.exp(x)),
    "softplus(x)": lambda x: mpmath.log1p(mpmath.exp(x)),
    "ln(cosh(x))": lambda x: mpmath.log(mpmath.cosh(x)),
    "log(erfc(-x/sqrt(2))/2)": lambda x: mpmath.log(mpmath.ncdf(x)),
    "lognormcdf(x)": lambda x: mpmath.log(mpmath.ncdf(x)),
    "log(normcdf(x))": lambda x: mpmath.log(mpmath.ncdf(x)),
    "exp(x)/(1+exp(x))": mpmath.sigmoid,
    "log(1-sigmoid(x))": lambda x: -mpmath.log1p(mpmath.exp(x)),
    "log(1+tanh(x))": lambda x: mpmath.log(2) - mpmath.log1p(mpmath.exp(-2 * x)),
}


@pytest.mark.parametrize("text", SPELLINGS)
@given(st.floats(-5000, 5000))
def test_no_spelling_overflows_on_the_way_to_a_moderate_value(text, x):
    with np.errstate(all="ignore"), mpmath.workdps(40):
        found = Expression(text, "potential", ["x"]).tree()(x=np.array([x]))[0]
        assert found == pytest.approx(float(SPELLINGS[text](mpmath.mpf(x))), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize(("centre", "width"), [(0.31, 1e-3), (1.7, 1e-5), (2.9, 1e-2)])
def test_a_well_written_as_a_polynomial_is_found(centre, width):
    well = f"(x*x-{2 * centre}*abs(x)+{centre**2 - width**2}<0)"
    mass = 2 * (ndtr(centre + width) - ndtr(centre - width))
    result = capcalc.free_energy("ising", f"6*{well}", alpha=0.01)  # annealed, since it is even and the load is small
    assert result.value == pytest.approx(0.01 * math.log1p(mass * math.expm1(6)), rel=2e-6)


@pytest.mark.parametrize("potential", ["9*(0.52<t<0.53)*x", lambda x, t: 9 * (0.52 < t < 0.53) * x])
def test_a_narrow_window_in_a_mark(potential):
    result = capcalc.free_energy("spherical", potential, mark="t=normal(0,1)", alpha=2)
    assert result.value == pytest.approx(random_field_on_the_sphere(2 * 81 * (ndtr(0.53) - ndtr(0.52))), rel=2e-6)


def test_labels_that_crowd_at_one_end_of_their_range():
    label = lambda g: 1.43 * math.exp(-259.21 * (g - 0.972) ** 2)  # noqa: E731
    pull, power = gaussian_mean(lambda g: g * label(g), 0.972), gaussian_mean(lambda g: label(g) ** 2, 0.972)
    result = capcalc.pursuit("y*x", teacher="1.43*exp(-259.21*(g-0.972)^2)", alpha=3.84)
    assert result.value == pytest.approx(math.sqrt(pull**2 + power / 3.84), rel=1e-6)


@pytest.mark.parametrize("potential", ["abs(x)^2.0001", "x^2*log(2+x^2)/1e6", "1e-30*x^4", "exp(x-300)", "exp(x-900)"])
def test_growth_beyond_a_square_is_refused_however_late_it_shows(potential):
    with pytest.raises(capcalc.InputError, match="faster than"):
        capcalc.free_energy("spherical", potential, alpha=1, beta=0.1)


@pytest.mark.parametrize("potential", ["tanh(175*(x+0.88))", "erf(90*(x-2))", "-softplus(188*(x-5))/188"])
def test_a_steep_wall_away_from_zero_is_not_taken_for_growth(potential):
    assert capcalc.free_energy("spherical", potential, alpha=0.05, tol=1e-4).guarantee == "theorem"


@pytest.mark.parametrize(
    ("spins", "potential", "mark", "guarantee"),
    [
        ("spherical", "sqrt(1+x^2)", None, "theorem"),
        ("spherical", "(x>0)*x", None, "theorem"),
        ("spherical", "-sqrt(abs(x))", None, "prediction"),
        ("spherical", "tanh(x)+1e-9*(x>40)", None, "prediction"),
        ("spherical", "tanh(x/t)", "t=uniform(0.5,1)", "theorem"),
        ("spherical", "tanh(x*t)", "t=normal(0,0.3)", "prediction"),
        ("spherical", "tanh(x)-1e-8*(x*x+3.466*x+3.0032890000000005<4.489e-05)", None, "prediction"),
        ("ising", "-(x<0)", None, "theorem"),
    ],
)
def test_a_theorem_is_claimed_exactly_where_its_hypotheses_hold(spins, potential, mark, guarantee):
    assert capcalc.free_energy(spins, potential, mark=mark, alpha=0.3, tol=1e-4).guarantee == guarantee


def test_a_weight_or_score_that_jumps_is_a_prediction():
    options = {"observable": "tanh(x)", "alpha": 1, "tol": 1e-4}
    assert capcalc.rate("spherical", weight="y", **options).guarantee == "theorem"
    assert capcalc.rate("spherical", weight="y>0.1", **options).guarantee == "prediction"
    assert capcalc.pursuit("x>0", alpha=5, tol=1e-3).guarantee == "prediction"


def test_too_few_steps_do_not_turn_a_prediction_into_a_bound():
    assert capcalc.free_energy("spherical", "-3*(x<-1)", alpha=30, rsb=0).guarantee == "prediction"


def test_a_function_is_never_a_theorem_and_its_spikes_are_searched_for():
    result = capcalc.free_energy("ising", lambda x: 6.0 * (np.abs(np.abs(x) - 0.31) < 1e-3), alpha=0.01)
    mass = 2 * (ndtr(0.311) - ndtr(0.309))
    assert result.value == pytest.approx(0.01 * math.log1p(mass * math.expm1(6)), rel=2e-6)
    assert result.guarantee == "prediction"


def test_a_named_argument_keeps_its_variable_beside_an_unknown_one():
    result = capcalc.pursuit(lambda y, h: y * h + h * (y > 0), teacher="sign(g)", alpha=3)
    assert result.value == pytest.approx(math.sqrt(9 / (2 * math.pi) + 2.5 / 3), rel=1e-6)


def test_a_function_that_mixes_the_elements_of_an_array_gets_single_numbers():
    found = capcalc.free_energy("spherical", lambda x: x - np.linalg.norm(x), alpha=1)
    assert found.value == pytest.approx(capcalc.free_energy("spherical", "x-abs(x)", alpha=1).value, rel=2e-6)


@pytest.mark.parametrize(
    ("teacher", "deviation", "score", "of_projection", "places"),
    [
        # Rounding makes these labels flat where they saturate, beside a cut of the score.
        ("tanh(3.64*(g+0.87))", 1,
         "(y>0.9999)", lambda z: math.tanh(3.64 * (z + 0.87)) > 0.9999, [math.atanh(0.9999) / 3.64 - 0.87]),
        ("erf(9.97*(g-0.53))", 1,
         "abs(y)", lambda z: abs(math.erf(9.97 * (z - 0.53))), [0.53]),
        ("tanh(4*(g+0.75*noise))", 1.25,
         "(y>0.9999)", lambda z: math.tanh(4 * z) > 0.9999, [math.atanh(0.9999) / 4]),
        (lambda g: np.tanh(4.54 * (g - 0.53)), 1,
         "tanh(4*y-1)", lambda z: math.tanh(4 * math.tanh(4.54 * (z - 0.53)) - 1), [0.53]),
        # A true atom stays one, however light it is.
        ("relu(g+4.5)^2", 1,
         "(y>0)", lambda z: z > -4.5, [-4.5]),
        # These curve more than their cuts allow for.
        ("atan(2.7*(g+0.49))", 1,
         "y", lambda z: math.atan(2.7 * (z + 0.49)), [-0.49]),
        ("sin(3*tanh(3.26*(g+0.01*noise-0.71)))", math.hypot(1, 0.01),
         "y^2", lambda z: math.sin(3 * math.tanh(3.26 * (z - 0.71))) ** 2, [0.71]),
    ],
)  # fmt: skip
def test_a_curved_label_gives_the_closed_form_of_a_linear_score(teacher, deviation, score, of_projection, places):
    """For the score f(y) x the best w lies along Σ f(y) X."""
    places = [place / deviation for place in places]
    signal = gaussian_mean(lambda z: of_projection(deviation * z) * z / deviation, *places)
    power = gaussian_mean(lambda z: of_projection(deviation * z) ** 2, *places)
    result = capcalc.pursuit(f"{score}*x", teacher=teacher, alpha=3)
    assert abs(result.maximum - math.sqrt(signal**2 + power / 3)) <= result.error


def test_the_tail_of_a_python_functions_feature_is_not_lost_in_a_wide_cell():
    """f(t) x is a random field, and g(t) only adds its mean."""
    field, offset = lambda t: 1.67 * expit(13.9 * (t + 0.097)), lambda t: np.maximum(t + 1.145, 0)
    result = capcalc.free_energy(
        "spherical", lambda t, h: field(t) * h + offset(t), mark="t=normal(0.57,5.41)", alpha=1
    )
    variance = gaussian_mean(lambda z: field(0.57 + 5.41 * z) ** 2, -0.3, -0.12, 0.1)
    mean = gaussian_mean(lambda z: offset(0.57 + 5.41 * z), -1.715 / 5.41)
    assert abs(result.value - mean - random_field_on_the_sphere(variance)) <= result.error


def test_a_python_function_too_small_for_a_normal_float_is_not_taken_for_rough():
    result = capcalc.free_energy("spherical", lambda t, h: t * h, mark="t=1e-320:0.5,1:0.5", alpha=4)
    assert abs(result.value - random_field_on_the_sphere(2)) <= result.error
