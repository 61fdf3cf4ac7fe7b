import json
import math
from functools import cache

import pytest
from oracles import mean_squared_violation, nested_phi, rows_of, spherical_cost, u_function_log_mass

import capcalc

CASES = {
    "ising": lambda: capcalc.ising("ufunc", K=1.5),
    "spherical": lambda: capcalc.spherical(margin=-1),
    "two steps": lambda: capcalc.spherical("wedge", K=1, rsb=2),
    "entropy": lambda: capcalc.entropy("spherical", margin=-1, alpha=11),
    "formula": lambda: capcalc.free_energy("ising", "abs(x)", alpha=1, beta=2, field=0.3),
    "mark": lambda: capcalc.free_energy("spherical", "-relu(t-x)", mark="t=normal(0,0.5)", alpha=1),
    "gaussian": lambda: capcalc.free_energy("gaussian", "tanh(x)", alpha=2, mass=0.5),
    "ground state": lambda: capcalc.ground_state("ising", "-abs(x)", alpha=1),
}


@cache
def solved(name):
    return CASES[name]()


def failed_check(record):
    with pytest.raises(capcalc.ResultError) as caught:
        capcalc.verify(record)
    return caught.value.result


@pytest.mark.parametrize("name", CASES)
def test_a_true_result_passes_and_one_changed_by_1e_4_fails(name):
    result = solved(name)
    assert capcalc.verify(result).value_check == "pass"
    for factor in (1 - 1e-4, 1 + 1e-4):
        checked = failed_check(result.to_dict() | {result.headline: result.value * factor})
        assert (checked.value_check, checked.headline_check) == ("pass", "fail")


def test_a_changed_bound_or_input_fails_the_value():
    record = solved("spherical").to_dict()
    assert failed_check(record | {"upper_bound": record["upper_bound"] * (1 + 1e-4)}).value_check == "fail"
    assert failed_check(record | {"margin": -1.0001}).value_check == "fail"


def test_a_hand_written_rs_path_is_evaluated_and_judged():
    record = {"spins": "spherical", "margin": 0.5, "path": {"q": [], "mu": []}}
    assert capcalc.verify(record).value_at_path == pytest.approx(1 / mean_squared_violation(0.5))
    checked = failed_check(record | {"margin": -1})
    assert checked.value_at_path == pytest.approx(1 / mean_squared_violation(-1))
    assert checked.first_order_check == "fail"


def test_a_hand_written_step_path_against_nested_quadrature():
    q, gamma = [0.1, 0.5], [0.4, 1]
    record = {"spins": "spherical", "set": "ufunc", "K": 1, "alpha": 1, "rsb": 1, "path": {"q": q, "gamma": gamma}}
    expected = spherical_cost(q, gamma) + nested_phi(u_function_log_mass(1), q, gamma)
    assert capcalc.verify(record).value_at_path == pytest.approx(expected)


def test_results_with_no_path_are_checked_against_the_capacity():
    record = capcalc.entropy("ising", alpha=0.9).to_dict()
    assert record["entropy"] == -math.inf
    assert capcalc.verify(record).headline_check == "pass"
    assert failed_check(record | {"alpha": 0.8}).headline_check == "fail"


def test_the_command_checks_each_saved_row(capcalc_cli):
    capcalc_cli("ising --margin 0,1 -o a.jsonl")
    capcalc_cli("verify a.jsonl")
    first, second = map(json.loads, (capcalc_cli.folder / "a.jsonl").read_text().splitlines())
    second["capacity"] += 1e-4
    rows = rows_of(capcalc_cli("verify -", code=1, stdin=json.dumps([first, second, {"command": "rate"}])).stdout)
    assert [row["status"] for row in rows] == ["ok", "check-failed", "invalid"]


def test_the_check_can_be_shown_to_people(capcalc_cli):
    saved = capcalc_cli("ising --format json").stdout
    assert capcalc_cli("verify - --format table", stdin=saved).stdout.startswith("value_at_path = 0.8330")
    assert float(capcalc_cli("verify - --value", stdin=saved).stdout) == pytest.approx(0.8330786)


def test_a_misspelt_key_is_not_taken_for_its_default():
    with pytest.raises(capcalc.InputError, match="did you mean margin"):
        capcalc.verify({"spins": "spherical", "margn": -1, "path": {"q": [], "mu": []}})


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("spherical", {"rs": 13.0}),
        ("spherical", {"guarantee": "volume-threshold"}),
        ("spherical", {"rsb": 0}),
        ("spherical", {"steps": 3}),
        ("ising", {"annealed": 0.3}),
        ("gaussian", {"rho": 1.7}),
        ("formula", {"mean_potential": 0.1}),
    ],
)
def test_every_claim_of_a_record_is_checked(name, edit):
    assert failed_check(solved(name).to_dict() | edit).status == "check-failed"


def test_a_headline_moved_by_twenty_errors_fails():
    result = solved("spherical")
    assert failed_check(result.to_dict() | {"capacity": result.capacity - 20 * result.error}).headline_check == "fail"


def test_a_ground_state_of_zero_needs_a_load_below_the_capacity():
    record = capcalc.ground_state("spherical", margin=-0.5, penalty="quadratic", alpha=4).to_dict()
    assert capcalc.verify(record).headline_check == "pass"
    assert failed_check(record | {"alpha": 4.76}).headline_check == "fail"


def test_a_true_result_with_a_narrow_bump_passes():
    result = capcalc.free_energy("spherical", "4*exp(-1e4*(x-0.3)^2)", alpha=1)
    assert capcalc.verify(result).value_check == "pass"
