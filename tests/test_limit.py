"""The limit of the path: its overlap law, the laws of gaps and forces, the exponents and the phase."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from oracles import rows_of
from scipy.special import ndtr

import capcalc

# Charbonneau, Kurchan, Parisi, Urbani and Zamponi.
EXPONENTS = {"gap_exponent": 0.41269, "force_exponent": 0.42311, "path_exponent": 1.41574}


def columns(result):
    return {name: np.array(values) for name, values in result.shown.to_dict().items()}


def slope(x, y, lowest, highest):
    kept = (x > 0.999 * lowest) & (x < highest)
    return np.polyfit(np.log(x[kept]), np.log(y[kept]), 1)[0]


def test_the_negative_perceptron_jams_as_hard_spheres_do():
    result = capcalc.jamming(margin=-0.5, show="fields")
    assert result.isostatic == pytest.approx(1, abs=min(result.isostatic_error, 1e-5))
    assert result.q_min == pytest.approx(0.790258, abs=2e-6)  # an independent prototype's
    assert (result.phase, math.isnan(result.gap_low)) == ("full-RSB", True)
    for name, published in EXPONENTS.items():
        assert abs(getattr(result, name) - published) < getattr(result, f"{name}_error") < 0.004
    law = columns(result)
    assert slope(law["h"] + 0.5, law["density"], 1e-4, 1e-3) == pytest.approx(-EXPONENTS["gap_exponent"], abs=0.01)
    assert slope(law["force"], law["force_density"], 1e-4, 0.05) == pytest.approx(
        EXPONENTS["force_exponent"], abs=0.004
    )
    # The jump at the wall comes from the law of the gaps, and the contacts from the path's equations.
    assert np.diff(law["cdf"]).max() == pytest.approx(result.contact_fraction, abs=1e-5)
    moments = [np.trapezoid(law["force_density"] * law["force"] ** power, law["force"]) for power in (0, 1)]
    assert [law["force_density"][0], law["cdf"][-1], *moments] == pytest.approx([0, 1, 1, 1], abs=3e-4)


@pytest.mark.slow
@pytest.mark.parametrize("margin", [-3, -1.55, -1, -0.2])
def test_the_exponents_are_universal_in_the_margin(margin):
    result = capcalc.jamming(margin=margin)
    assert result.isostatic == pytest.approx(1, abs=1e-5)
    assert (result.gap_low == result.q_min) == (result.phase == "mixed") == (margin < -1.24)
    for name, published in EXPONENTS.items():
        assert abs(getattr(result, name) - published) < getattr(result, f"{name}_error") < 0.004


@pytest.mark.slow
def test_the_u_function_is_not_isostatic():
    result = capcalc.jamming("ufunc", K=1)
    assert result.isostatic < 0.9
    assert [result.gap_exponent, result.force_exponent, result.path_exponent] == pytest.approx([0, 0, 2], abs=0.01)


def test_a_convex_problem_jams_in_closed_form(capcalc_cli):
    (row,) = rows_of(capcalc_cli("jamming --margin 0.5").stdout)
    assert float(row["contact_fraction"]) == pytest.approx(ndtr(0.5), rel=1e-9)
    assert [row[name] for name in ("q_min", "gap_low", "gap_exponent", "path_exponent")] == ["1.0", "", "0.0", ""]


def test_the_overlap_law_of_a_mixed_spherical_glass():
    """Where the path is continuous, γ = ξ‴ / 2 ξ″^(3/2), and it ends at ξ″ (1 − q)² = 1: Crisanti and Leuzzi."""
    beta, share = 3, 0.06 / 2.06  # of q⁴ in ξ
    law = columns(
        capcalc.free_energy("spherical", "x", activation="x^2+0.05*(x^4-6*x^2)", beta=beta, alpha=1, show="overlaps")
    )
    q = law["q"]
    second, third = beta**2 * (2 * (1 - share) + 12 * share * q * q), beta**2 * 24 * share * q
    assert second[-1] * (1 - q[-1]) ** 2 == pytest.approx(1, abs=1e-5)
    assert (np.abs(law["gamma"] - third / second**1.5 / 2) < law["law_error"])[:-1].all()
    assert law["law_error"].max() < 1e-4
    density = (beta**2 * 24 * share / second**1.5 - 1.5 * third**2 / second**2.5) / 2
    assert law["density"] == pytest.approx(density, rel=2e-3)


def test_a_law_with_a_gap_has_mass_1_and_gives_back_the_headline():
    result = capcalc.entropy("spherical", margin=-2, alpha=110, show="overlaps")
    law = columns(result)
    assert np.trapezoid(law["density"], law["q"]) + law["atom"].sum() == pytest.approx(1, abs=1e-5)
    assert (result.phase, np.count_nonzero(law["atom"])) == ("mixed", 3)
    q = np.append(law["q"][0], law["q"][2::20])
    gamma = np.concatenate((law["gamma"][:1], law["gamma"][12::20], [1]))
    at_law = capcalc.phi(margin=-2, q=q, gamma=gamma, spins="spherical")
    assert at_law.cost + 110 * at_law.phi == pytest.approx(result.entropy, rel=1e-6)


@pytest.mark.slow
def test_the_sk_ground_state_approaches_overlap_1_as_pankov_found():
    law = columns(capcalc.ground_state("ising", "x", activation="x^2", alpha=1, show="overlaps"))
    assert 2 * law["mu"][-2] ** 2 * (1 - law["q"][-2]) == pytest.approx(0.4108, rel=0.03)


def test_an_ising_law_starts_from_overlap_0():
    law = columns(capcalc.ising("ufunc", K=1, show="overlaps"))
    assert (law["q"][0], law["gamma"][0], law["gamma"][-1]) == pytest.approx((0, 0, 1), abs=1e-4)
    assert np.trapezoid(law["density"], law["q"]) + law["atom"].sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("margin", "tol", "phase"), [(-1.55, 1e-2, "mixed"), (-1.3, 1e-4, "mixed"), (-1.2, 1e-7, "full-RSB")]
)
def test_the_phase_does_not_depend_on_the_tolerance(margin, tol, phase):
    assert capcalc.spherical(margin=margin, tol=tol).phase == phase


def test_too_few_steps_are_no_failure():
    assert [capcalc.spherical(margin=-1.55, rsb=steps).phase for steps in (0, 1)] == ["RSB", "RSB"]


def test_the_error_of_the_fields_is_a_column_to_choose(capcalc_cli):
    assert "law_error" not in capcalc_cli("ising --show fields").stdout
    rows = rows_of(capcalc_cli("spherical --margin 0.5 --show fields --columns h,density,law_error").stdout)
    for h, density, error in (map(float, row.values()) for row in rows):
        assert abs(density - (h >= 0.5) * math.exp(-h * h / 2) / math.sqrt(math.tau)) <= error < 1e-3


def test_no_negative_margin_passes_for_replica_symmetric():
    assert capcalc.spherical(margin=-0.001).phase != "RS"
    with pytest.raises(capcalc.ComputationError, match="close to a transition"):
        capcalc.jamming(margin=-1e-6)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_sketch_of_a_law(capcalc_cli):
    reader, terminal = os.openpty()
    subprocess.run(capcalc_cli.command("spherical --margin 0.5 --show fields"), stdout=terminal, check=True)
    text = os.read(reader, 100_000).decode()
    assert "0.6915 at h = 0.5" in text
    assert text.count("\n") < 40


@pytest.mark.slow
def test_a_gap_that_is_just_born():
    result = capcalc.jamming(margin=-1.24)
    assert result.phase == "mixed"
    assert 0 < result.gap_high - result.gap_low < 0.02
