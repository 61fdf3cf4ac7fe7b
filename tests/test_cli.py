"""The command line: views, formats, sweeps, plots and refusals."""

import inspect
import json
import subprocess

import pytest
from oracles import mean_squared_violation, rows_of

import capcalc
from capcalc.commands import COMMANDS
from capcalc.tables.digits import human


@pytest.mark.parametrize("arguments", ["--help", "--version", "ising --help", "batch -h", "sets"])
def test_help_needs_no_numpy(capcalc_cli, arguments):
    command = capcalc_cli.command(arguments)
    done = subprocess.run([command[0], "-X", "importtime", *command[1:]], capture_output=True, text=True, check=True)
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr


def test_help_starts_with_examples_and_keeps_brackets(capcalc_cli):
    text = capcalc_cli("ising --help").stdout
    assert text.split("\n\n")[1].split()[0] == "Examples:"
    assert "(-inf,-2] U [1.5,inf)" in text


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_the_library_has_the_same_options_and_defaults(command):
    parameters = inspect.signature(getattr(capcalc, command.name.replace("-", "_"))).parameters
    assert set(parameters) - {"kappa"} == set(command.options)
    for name, option in command.options.items():
        expected = inspect.Parameter.empty if name in command.required else option.default
        assert parameters[name].default in (expected, "halfspace" if name == "set" else expected)


def test_the_view_leads_with_the_answer(capcalc_cli):
    text = capcalc_cli("ising --set ufunc --K 1.0 --format table").stdout
    assert text.startswith("capacity = 0.603657 ")
    assert "sharp SAT/UNSAT threshold" in text
    assert "overlap q" in text
    assert capcalc_cli("spherical --margin −0.5 --format table").stdout.startswith("capacity = 4.69660 ")


def test_machine_formats_round_trip(capcalc_cli):
    expected, case = capcalc.spherical(margin=0.5).to_dict(), "spherical --kappa 0.5"
    assert json.loads(capcalc_cli(case + " --format json").stdout) == expected
    assert float(capcalc_cli(case + " --value").stdout) == expected["capacity"]
    assert float(rows_of(capcalc_cli(case).stdout)[0]["capacity"]) == expected["capacity"]
    assert float(rows_of(capcalc_cli(case + " --format tsv").stdout, "\t")[0]["error"]) == expected["error"]


def test_json_is_strict_and_an_array_wherever_there_could_be_more(capcalc_cli):
    assert json.loads(capcalc_cli("entropy --spins ising --alpha 1 --format json").stdout)["entropy"] == "-inf"
    assert len(json.loads(capcalc_cli("ising --margin 0:0:1 --format json").stdout)) == 1
    assert len(json.loads(capcalc_cli("threshold --spins spherical --alpha 1 --format json").stdout)) == 1


def test_tables_for_people_show_only_the_supported_digits(capcalc_cli):
    case = "spherical --margin -1 --rsb 1,full --columns rsb,capacity --format "
    assert capcalc_cli(case + "markdown").stdout.splitlines()[2:] == ["| 1 | 12.3197 |", "| full | 12.2806 |"]
    assert "$1$ & $12.31964$" in capcalc_cli(case + "latex").stdout  # 12.319634 is a bound, so it is rounded up


@pytest.mark.parametrize(
    ("name", "error", "expected"),
    [("capacity", 3e-4, "0.123"), ("upper_bound", 3e-4, "0.124"), ("lower_bound", 1e-9, "0.123456")],
)
def test_digits(name, error, expected):
    assert (
        human(
            name,
            {
                "command": "ground-state" if name == "lower_bound" else "ising",
                name: 0.12345678,
                "error": error,
                "tol": 1e-6,
            },
        )
        == expected
    )


def test_a_grid_varies_its_last_option_fastest(capcalc_cli):
    rows = rows_of(capcalc_cli("entropy --alpha 0.1:0.3:0.1 --spins ising,spherical --columns alpha,spins").stdout)
    assert [tuple(row.values()) for row in rows] == [
        (a, s) for a in ("0.1", "0.2", "0.3") for s in ("ising", "spherical")
    ]


def test_standard_input_is_an_axis_and_a_bad_value_fails_only_its_row(capcalc_cli):
    done = capcalc_cli("spherical --margin - --value", code=1, stdin="0\r\n\n# note\n9\nabc\n1\n")
    first, out_of_range, malformed, last = done.stdout.split()
    assert [float(first), float(last)] == pytest.approx([2, 1 / mean_squared_violation(1)])
    assert out_of_range == malformed == "nan"
    assert "between -6 and 6" in done.stderr


def test_a_fraction_of_the_capacity(capcalc_cli):
    (row,) = rows_of(capcalc_cli("entropy --spins spherical --alpha 0.5c").stdout)
    assert (float(row["alpha"]), float(row["entropy"])) == pytest.approx((1, -0.855820596715))


def test_rows_do_not_depend_on_workers_or_direction(capcalc_cli):
    forward = capcalc_cli("ising --set ufunc --K 0.6:1.4:0.2 --jobs 2").stdout.splitlines()
    backward = capcalc_cli("ising --set ufunc --K 1.4:0.6:-0.2 --jobs 1").stdout.splitlines()
    assert len(forward) == 6
    assert forward[1:] == backward[:0:-1]


def test_the_library_sweep_turns_failures_into_statuses():
    rows = list(capcalc.sweep(capcalc.spherical, margin=iter([0, 99]), rsb=[0, "full"]))
    assert [(row.margin, row.status) for row in rows] == [(0, "ok"), (0, "ok"), (99, "invalid"), (99, "invalid")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ising --set ufunc", "needs K"),
        ("ising --margn 1", "--margin"),
        ("ising --margin nan", "must be a number"),
        ("ising --margin 0,1 --K 1", "does not use K"),
        ("ising --margin 0:1:1e-9", "at most 1,000,000"),
        ("ising --margin 1:0:0.5", "turn the step round"),
        ("ising --margin - --tol -", "only one option"),
        ("ising --columns capacty", "did you mean capacity"),
        ("ising --format xml", "unknown format"),
        ("ising -o nowhere/a.csv", "folder does not exist"),
        ("ising --resume", "give one with -o"),
        ("ising --plot a.doc", ".pdf, .png or .svg"),
        ("entropy --spins ising", "needs alpha"),
        ('free-energy --spins ising --alpha 1 --potential \'open("ran","w")\'', "no function 'open'"),
        ("batch missing.csv", "No such file"),
    ],
)
def test_bad_usage_exits_with_2_and_writes_nothing(capcalc_cli, arguments, cause):
    done = capcalc_cli(arguments, code=2)
    assert cause in done.stderr
    assert not done.stdout
    assert not list(capcalc_cli.folder.iterdir())


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        ("ising --set ufunc --K 1", "overlap"),
        ("spherical --margin 0 --show fields", "force / mean force"),
        ("ising --set ufunc --K 0.5,1,1.5 --rsb 0,full", "annealed"),
    ],
)
def test_plots_are_labelled(capcalc_cli, arguments, label):
    capcalc_cli(arguments + " --plot figure.svg")
    assert label in (capcalc_cli.folder / "figure.svg").read_text()
