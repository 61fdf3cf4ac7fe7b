"""The soundness of the trusted core, and what `prove` and `verify` make of it."""

import ast
import contextlib
import json
import math
import os
import subprocess
import sys
from fractions import Fraction
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pytest
from flint import arb, ctx
from models import ratio_of
from oracles import mean_squared_violation

import capcalc
from capcalc.constraints.closed_set import ClosedSet, square_wave
from capcalc.parisi.functional.path import GroundPath, ThermalPath
from capcalc.proofs import bounds, level
from capcalc.proofs.bounds import Accuracy
from capcalc.proofs.tops import Set
from capcalc.quadrature.resolution import FINEST

mp = mpmath.MPContext()
mp.dps = 34
ONE = Fraction(1)
SETS = [
    [(-0.5, math.inf)],
    [(-math.inf, -1), (1, math.inf)],
    [(-0.75, 0), (0.75, math.inf)],
    [(-0.125, 0.125)],
    [(-math.inf, -2), (0.5, 0.625), (1.5, 3)],
]


@pytest.fixture(autouse=True)
def _precision():
    with ctx.workprec(bounds.PRECISION):
        yield


def exact_set(intervals):
    return Set([tuple(end if math.isinf(end) else Fraction(end) for end in pair) for pair in intervals])


def fractions(values):
    return [Fraction(each) for each in values]


def trapezoid(function, variance, step):
    """A Gaussian mean, to 30 digits for a function that is analytic in a strip a dozen steps wide."""
    nodes = [step * index for index in range(-int(13 / step), int(13 / step) + 1)]
    return mp.fsum(function(mp.sqrt(variance) * z) * mp.npdf(z) for z in map(mp.mpf, nodes)) * step


def wall_mass(intervals, x, variance):
    ends = [((lower - x) / mp.sqrt(variance), (upper - x) / mp.sqrt(variance)) for lower, upper in intervals]
    return mp.fsum(mp.ncdf(-a) - mp.ncdf(-b) if a + b > 0 else mp.ncdf(b) - mp.ncdf(a) for a, b in ends)


def holds(enclosure, truth):
    return enclosure.overlaps(arb(mp.nstr(truth, 34), 1e-29))


@pytest.mark.parametrize("seed", range(5))
def test_one_layer_on_a_wall_holds_a_30_digit_value_however_coarse(seed):
    random, intervals = np.random.default_rng(seed), SETS[seed]
    q, gamma = float(random.uniform(0.05, 0.4)), float(10 ** random.uniform(-3, 0))
    truth = mp.log(trapezoid(lambda x: wall_mass(intervals, x, 1 - mp.mpf(q)) ** gamma, mp.mpf(q), 1 / 16)) / gamma
    balls = [
        bounds.hard_channel(exact_set(intervals), ONE, [Fraction(q)], [Fraction(gamma)], Accuracy(error, 1))
        for error in (1e-28, 1e-9, 1e-3, 0.3, 100)
    ]
    assert all(holds(each, truth) for each in balls)
    assert balls[0].rad() < 1e-26 < balls[1].rad() < balls[2].rad() < balls[-1].rad()


@pytest.mark.parametrize("seed", range(3))
def test_two_layers_at_zero_temperature_hold_a_30_digit_value(seed):
    """The half-space's first layer is written out, and the second is summed."""
    random = np.random.default_rng(seed)
    margin, q, mu = (
        float(random.uniform(-2, 1)),
        mp.mpf(random.uniform(0.1, 0.5)),
        np.sort(10 ** random.uniform(-2, 1, 2)).tolist(),
    )

    def inner(x):
        depth, stiffness = (margin - x) / mp.sqrt(1 - q), 1 + mu[1] * (1 - q)
        in_gap = mp.exp(-mu[1] * (margin - x) ** 2 / (2 * stiffness)) * mp.ncdf(depth / mp.sqrt(stiffness))
        return (mp.ncdf(-depth) + in_gap / mp.sqrt(stiffness)) ** (mp.mpf(mu[0]) / mu[1])

    truth = mp.log(trapezoid(inner, q, 1 / 16)) / mu[0]
    for error in (1e-28, 1e-6, 1e-2, 10):
        found = bounds.channel_at_zero_temperature(
            exact_set([(margin, math.inf)]), ONE, [Fraction(float(q))], fractions(mu), Accuracy(error, 1)
        )
        assert holds(found, truth)
        assert found.rad() < 100 * error or error > 1


def test_the_ising_cost_and_overlap_against_30_digit_values():
    a, gamma = mp.mpf(3) / 4, mp.mpf(1) / 8
    weight = trapezoid(lambda x: mp.cosh(x) ** gamma, a, 1 / 16)
    rho = trapezoid(lambda x: mp.cosh(x) ** gamma * mp.tanh(x) ** 2, a, 1 / 16) / weight
    cost = mp.log(weight) / gamma - a / 2 + (1 - gamma) * a * rho / 2
    for accuracy in (1e-12, 1e-6, 1e-2):
        (least,), found = bounds.ising_cost([Fraction(3, 4)], [Fraction(1, 8)], Accuracy(accuracy, 1))
        assert 0 <= rho - mp.mpf(least.numerator) / least.denominator < 10 * accuracy
        assert 0 <= found.upper() - arb(mp.nstr(cost, 34)) < 10 * accuracy


@pytest.mark.parametrize("seed", range(12))
def test_random_paths_of_many_steps_hold_the_engine_value(seed):
    random, is_cold = np.random.default_rng(seed), seed % 2
    closed = square_wave(1.25) if seed % 6 == 5 else ClosedSet.union(SETS[seed % 6])
    allowed, unit = (Set(), Fraction(5, 4)) if closed.period else (exact_set(closed.intervals), ONE)
    q = np.append(0, np.sort(1 - 10 ** random.uniform(-3 if is_cold else -1.2, 0, random.integers(2, 5))))
    heights = np.sort(10 ** random.uniform(-2, 3 if is_cold else 0, len(q)))
    heights[-1] = heights[-1] if is_cold else 1
    path = (GroundPath if is_cold else ThermalPath)(np.diff([0, *q, 1]), np.diff([0, *heights]))
    objective = ratio_of("spherical" if is_cold else "ising", closed)
    value = objective.recursion(objective.marks[0], path, FINEST, 1e-3).expansion.value
    enclose, tilts = (bounds.channel_at_zero_temperature, heights) if is_cold else (bounds.hard_channel, heights[:-1])
    tight, coarse = (
        enclose(allowed, unit, fractions(q[1:]), fractions(tilts), Accuracy(error, -value)) for error in (1e-9, 1e-2)
    )
    assert tight.rad() < 1e-7 * -value
    assert all(each.overlaps(arb(value, 1e-10 * -value)) for each in (tight, coarse))


@pytest.mark.parametrize("order", [2, 5, 9])
def test_the_classical_bound_on_a_gauss_rule(order):
    """It is nearly reached by the Chebyshev polynomial of the first degree that the rule misses."""
    rho, degree = 2 + math.sqrt(3), 2 * order
    ruled = sum(weight * node.chebyshev_t(degree) for node, weight in level.gauss_legendre(order))
    share = abs(float(ruled) - 2 / (1 - degree**2)) / ((rho**degree + rho**-degree) / 2)
    assert 0.5 < share / (64 / (15 * (rho**2 - 1) * rho ** (2 * order - 2))) < 1


def test_the_core_imports_nothing_from_the_solver():
    for file in Path(bounds.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            names = (
                [node.module]
                if isinstance(node, ast.ImportFrom)
                else [each.name for each in getattr(node, "names", ())]
            )
            assert all(
                name.split(".")[0] in (*sys.stdlib_module_names, "flint") or name.startswith("capcalc.proofs")
                for name in names
            )


def test_other_commands_do_not_import_flint():
    script = "import sys, capcalc; capcalc.verify(capcalc.ising()); assert 'flint' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("spins", "options", "truth"),
    [
        ("ising", {}, 0.83307859974),
        ("ising", {"set": "slab", "K": 1}, 1.8158754958),
        ("ising", {"set": "(-inf,-2] U [1.5,inf)"}, 0.269561732),
        ("spherical", {"margin": 0.5}, 1 / mean_squared_violation(0.5)),
        ("spherical", {"margin": -5}, 14248150),
        ("spherical", {"margin": -1, "rsb": 2}, 12.2872222216),
        ("spherical", {"set": "ufunc", "K": 1}, 2.02054959),
    ],
)
def test_a_bound_lies_just_above_the_reference_value(spins, options, truth):
    result = capcalc.prove(spins, **options)
    assert truth * (1 - 1e-9) < result.proved_bound <= truth * (1 + 2e-6)
    assert repr(result.proved_bound) in result.statement


@pytest.mark.parametrize("spins", ["ising", "spherical"])
def test_the_square_wave(spins):
    result = capcalc.prove(spins, "squarewave", delta=1.5)
    assert result.capacity < result.proved_bound <= result.capacity * (1 + 2e-6)


@cache
def certificate(spins):
    found = capcalc.prove("ising", "ufunc", K=1) if spins == "ising" else capcalc.prove("spherical", margin=-0.5, rsb=3)
    return json.loads(json.dumps(found.to_dict()))


def refusal(record):
    with pytest.raises(capcalc.ResultError) as caught:
        capcalc.verify(record)
    return caught.value.result.message


def test_the_u_function_is_proved_to_lie_below_its_rs_value():
    assert certificate("ising")["proved_bound"] <= 0.603658 < 0.6036636


@pytest.mark.parametrize(("spins", "edit"), [("ising", {"K": 0.9999}), ("spherical", {"margin": -0.5001})])
def test_a_certificate_holds_until_its_bound_or_set_is_edited(spins, edit):
    record = certificate(spins)
    assert capcalc.verify(record).value_check == "pass"
    bare = record | {"statement": None}
    assert "proves only" in refusal(bare | {"proved_bound": record["capacity"] * (1 - 1e-7)})
    assert "proves only" in refusal(bare | edit)
    assert "statement" in refusal(record | {"proved_bound": 2 * record["proved_bound"]})


@pytest.mark.parametrize("level", [0, -1])
def test_an_ising_overlap_above_rho_is_refused(level):
    record = certificate("ising")
    q = list(record["path"]["q"])
    q[level] += 1e-5
    assert "rho(a)" in refusal(record | {"path": record["path"] | {"q": q}})


def test_hand_written_certificates():
    checked = capcalc.verify({"spins": "ising", "proved_bound": 0.8331, "path": {"q": [0.564], "gamma": [1]}})
    assert 0.8330785 < checked.value_at_path < 0.8331
    assert "proves only" in refusal({"spins": "spherical", "proved_bound": 2, "path": {"q": [], "mu": []}})


HAND_WRITTEN = {"spins": "spherical", "proved_bound": 2.001, "path": {"q": [], "mu": []}}


@pytest.mark.parametrize("extra", [{"b": -1}, {"inputs": {"margin": -1}}, {"version": "1", "Margin": -1}])
def test_an_input_that_is_not_understood_is_not_replaced_by_the_default(extra):
    with pytest.raises(capcalc.InputError, match="is not a field"):
        capcalc.verify(HAND_WRITTEN | extra)


def test_verify_says_which_set_it_proved():
    assert "alpha > 2.001" in (message := capcalc.verify(HAND_WRITTEN | {"note": "mine"}).message)
    assert "[0" in message
    assert message.endswith("not checked: note")


def test_a_table_shows_the_parameter_that_was_proved(capcalc_cli):
    assert "4.9999999996" in capcalc_cli("prove --spins ising --set slab --K 4.9999999996,5 --format markdown").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_proof_shows_progress_on_a_terminal(capcalc_cli):
    reader, terminal = os.openpty()
    command = capcalc_cli.command("prove --spins spherical --margin -0.5 --tol 1e-8 --value")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux ends a terminal
            while part := os.read(reader, 4096):
                shown += part
        assert float(run.stdout.read()) == pytest.approx(4.696597, abs=1e-6)
    os.close(reader)
    assert b"proving a bound" in shown
