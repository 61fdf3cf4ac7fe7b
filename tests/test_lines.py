"""The de Almeida-Thouless, Kauzmann and dynamical lines."""

import math

import numpy as np
import pytest
from oracles import rows_of
from scipy.optimize import brentq

import capcalc
from capcalc.channels.sets import SetChannel
from capcalc.constraints.named import closed_set
from capcalc.numerics.arrays import EMPTY
from capcalc.parisi.priors import prior_named
from capcalc.parisi.search.plateau import Plateau
from capcalc.parisi.search.probes import with_probes
from capcalc.quantities.stability import StabilityQuestion


def test_the_complexity_is_zero_on_the_kauzmann_line():
    wall = SetChannel(closed_set("halfspace", {"margin": -3}))
    static = capcalc.stability("spherical", margin=-3)
    dynamical = capcalc.stability("spherical", margin=-3, line="dynamical")
    lines = StabilityQuestion(prior_named("spherical"), wall, "static", 0, 1e-6).lines([])
    symmetric = lines.optimum(0, static.value)

    def with_overlap(place):
        return symmetric.moved_to(with_probes(symmetric.point, [EMPTY, np.array([place])])[0])

    def force(place):
        at = with_overlap(place)
        return at.cost.force[1] + at.rest.force[1]

    # Past the dynamical line the second solution lies above the peak, where the forces balance again.
    peak = lines.plateau(static.value).at.path.lengths
    second = Plateau(0, with_overlap(brentq(force, math.log(peak[1] / peak[2]), 12)))
    assert dynamical.value < static.value < capcalc.stability("spherical", margin=-3, line="at").value
    assert dynamical.complexity > 0
    assert second.complexity == pytest.approx(0, abs=1e-5 * dynamical.complexity)


def test_where_the_transition_is_continuous_the_lines_are_one():
    static, local, dynamical = (
        capcalc.stability("spherical", margin=-1, line=each) for each in (None, "at", "dynamical")
    )
    assert local.value == pytest.approx(static.value, rel=1e-6)
    assert dynamical.transition == "none"


def test_the_ising_at_line_lies_above_the_capacity():
    result = capcalc.stability("ising", line="at")
    assert result.value == pytest.approx(1.015, abs=5e-4)  # Krauth and Mézard
    assert "above the capacity" in result.message


def test_ising_solutions_are_frozen_at_every_load():
    result = capcalc.stability("ising", line="dynamical")
    assert (result.value, result.q_plateau, result.complexity) == (0, 1, math.log(2))


@pytest.mark.parametrize("beta", [0.3, 0.9])
def test_the_glass_line_of_the_hopfield_model(beta):
    result = capcalc.stability("ising", potential="x^2/2", beta=beta)
    assert result.value == pytest.approx((1 / beta - 1) ** 2, rel=1e-6)  # Amit, Gutfreund and Sompolinsky


def test_a_random_field_never_breaks_the_symmetry():
    assert capcalc.stability("spherical", potential="x").transition == "none"


def test_a_stiff_penalty_tends_to_the_hard_line():
    soft = capcalc.stability("spherical", margin=-1, penalty="count", beta=40, line="at")
    assert soft.value == pytest.approx(capcalc.stability("spherical", margin=-1).value, rel=1e-6)


def test_only_a_table_that_uses_an_option_has_its_columns(capcalc_cli):
    (plain,), (chosen,) = (rows_of(capcalc_cli(f"stability --spins ising {more}").stdout) for more in ("", "--line at"))
    assert [name for name in chosen if name not in plain] == ["line", "q_plateau", "complexity"]
    assert not {"potential", "penalty", "beta"} & plain.keys()


def test_beta_alone_is_refused():
    with pytest.raises(capcalc.InputError, match="needs a potential or a penalty"):
        capcalc.stability("ising", beta=2)
