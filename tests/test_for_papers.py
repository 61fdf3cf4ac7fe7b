"""Tables and figures that go into a paper, and results in a notebook."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import capcalc

LADDER = "spherical --margin 0,-0.5,-1 --rsb 0,1,full --pivot rsb"
LABELS = "spins,K,set,label\nising,1,ufunc,κ ≥ α_c & Ω\nising,4.5,slab,café 5% \\input{x} <a|b> [1]\nising,9,slab,bad\n"


def test_a_pivot_has_a_column_for_each_value(capcalc_cli):
    lines = capcalc_cli(f"{LADDER} --format markdown").stdout.splitlines()
    assert lines[0] == "| margin | rsb = 0 | rsb = 1 | rsb = full |"
    assert lines[4] == "| -1 | 13.2732 | 12.3197 | 12.2806 |"


def test_a_pivot_keeps_fractions_failures_and_branches(capcalc_cli):
    text = capcalc_cli("entropy --spins ising --margin 0,9 --alpha 0.5c,0.8c --pivot alpha", code=1).stdout
    assert [len(line.split()) for line in text.splitlines()[2:]] == [3, 3]
    assert text.count("invalid") == 2
    roots = capcalc_cli("threshold --spins ising --set wedge --alpha 0.95 --rsb 0,1 --pivot rsb").stdout
    assert len(roots.splitlines()) == 4


@pytest.mark.parametrize("options", ["--pivot K", "--pivot margin --format csv", "--pivot margin --show path"])
def test_a_pivot_that_cannot_be_made_is_refused(capcalc_cli, options):
    assert "--pivot" in capcalc_cli(f"ising --margin 0,1 {options}", code=2).stderr


def test_latex_has_errors_in_brackets_and_no_idle_status(capcalc_cli):
    text = capcalc_cli("spherical --margin -0.5,0 --format latex").stdout
    assert "$4.696597" in text
    assert r"$\kappa$" in text
    assert r"$\alpha_c$" in text
    assert "status" not in text
    assert "error" not in text
    assert "invalid" in capcalc_cli("spherical --margin 0,9 --format latex", code=1).stdout


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_no_package(capcalc_cli):
    tables = [
        capcalc_cli(f"{LADDER} --format latex"),
        capcalc_cli("batch - --format latex", code=1, stdin=LABELS),
        capcalc_cli("entropy --spins ising --alpha 0.5c,1.1c --format latex"),
    ]
    body = "\n\n".join(each.stdout for each in tables)
    source = f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}\n"
    (capcalc_cli.folder / "page.tex").write_text(source, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "page"], cwd=capcalc_cli.folder, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_equal_numbers_print_alike(capcalc_cli):
    text = capcalc_cli("ising --set ufunc --K 0.3:0.7:0.1 --columns capacity,annealed,rs --format markdown").stdout
    assert [len(set(line.strip("| ").split(" | "))) for line in text.splitlines()[2:]] == [1] * 5


def test_a_long_label_in_a_later_row_keeps_the_columns_in_line(capcalc_cli):
    text = capcalc_cli("batch - --format table", stdin="spins,label\nising,a\nising,a much longer label\n").stdout
    assert len({line.index("0.833079") for line in text.splitlines()[2:]}) == 1


def test_a_pdf_is_drawn_in_silence(capcalc_cli):
    assert capcalc_cli("spherical --margin 0.5 --show fields --plot a.pdf").stderr == ""


def test_a_point_mass_stands_at_its_mass_on_an_axis_of_its_own():
    figure = capcalc.spherical(margin=0, show="fields").plot()
    (masses,) = [axes for axes in figure.axes if "point mass" in axes.get_ylabel()]
    assert masses.lines[0].get_ydata()[1] == pytest.approx(0.5, abs=1e-3)


def test_curves_at_fractions_of_the_capacity_are_named_so_and_differ_in_their_dashes():
    rows = capcalc.Results(capcalc.sweep(capcalc.entropy, spins="ising", alpha="0.5c,0.8c", margin="0:1:0.5"))
    curves, labels = rows.plot().axes[0].get_legend_handles_labels()
    assert labels == [r"$\alpha = 0.5\,\alpha_c$", r"$\alpha = 0.8\,\alpha_c$"]
    assert curves[0].get_linestyle() != curves[1].get_linestyle()


def test_a_result_in_a_notebook():
    result = capcalc.free_energy("spherical", "-(x<0)", alpha=1, show="path")
    assert float(result) == result.free_energy
    assert len(repr(result)) < 160
    assert "<td>-(x&lt;0)</td>" in result._repr_html_()
    assert pd.DataFrame(result.shown).to_dict("list") == result.shown.to_dict()


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda: capcalc.spherical(margin=np.array([0, 1])), "sweep"),
        (lambda: capcalc.spherical(rsb=[0, 1]), "sweep"),
        (lambda: capcalc.spherical(margn=1), "did you mean margin"),
        (lambda: capcalc.verify(3), "name of a file"),
        (lambda: capcalc.verify(capcalc.harden("ising", beta=4)), "not of 'harden'"),
        (lambda: capcalc.batch(3), "DataFrame"),
    ],
)
def test_a_wrong_argument_is_an_input_error(call, hint):
    with pytest.raises(capcalc.InputError, match=hint):
        call()


def test_the_citation_has_this_version(capcalc_cli):
    assert f"version {capcalc.__version__}" in capcalc_cli("cite").stdout


def test_the_shell_can_complete_an_option(capcalc_cli):
    asked = {"_CAPCALC_COMPLETE": "complete_bash", "COMP_WORDS": "capcalc ising --mar", "COMP_CWORD": "2"}
    assert capcalc_cli("", env=os.environ | asked).stdout.split() == ["--margin"]


def test_the_cluster_recipe_does_not_merge_a_torn_part(tmp_path):
    recipe = ["bash", Path(__file__).parent.parent / "recipes" / "cluster.sh", "--quick"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(recipe, cwd=tmp_path, env=environment, check=True, capture_output=True)
    (part := tmp_path / "part-3.csv").write_bytes(part.read_bytes()[:-9])
    done = subprocess.run([*recipe, "merge"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.split()[0]) == (1, "part-3.csv")
