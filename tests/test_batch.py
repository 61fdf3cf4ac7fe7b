"""Batch files as people save them."""

import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from oracles import rows_of

import capcalc

DATA = Path(__file__).parent / "data"


@pytest.fixture
def batch_of(tmp_path):
    def results(content, **defaults):
        (tmp_path / "cases").write_bytes(content.encode() if isinstance(content, str) else content)
        return list(capcalc.batch(tmp_path / "cases", **defaults))

    return results


@pytest.mark.parametrize("name", ["clean.csv", "spreadsheet.csv", "titled.tsv"])
def test_three_spellings_of_one_file(capcalc_cli, name):
    done = capcalc_cli(f"batch '{DATA / name}'")
    rows = rows_of(done.stdout)
    assert [float(row["capacity"]) for row in rows] == pytest.approx([0.603657, 0.833079, 4.696597], rel=1e-6)
    assert [row["label"] for row in rows] == ["wide", "Krauth-Mézard", "jamming"]
    assert "passing through: label" in done.stderr


def test_a_bad_row_loses_no_other(capcalc_cli):
    rows = rows_of(capcalc_cli("batch -", code=1, stdin=(DATA / "bad-rows.csv").read_text()).stdout)
    assert [row["status"] for row in rows] == ["ok", "invalid", "invalid", "invalid", "ok"]
    assert [row["message"].split(":")[0] for row in rows[1:4]] == [
        "line 3, column K", "line 4, column set", "line 5, column margin",
    ]  # fmt: skip
    assert (rows[4]["label"], rows[1]["K"]) == ("'=1+1", "-1")


@pytest.mark.parametrize(
    "content",
    [
        "margin\n0.5\n−0.25",
        "margin\n0,5\n-0,25\n",
        "\ufeffMargin \r\n 0.5\r\n\r\n-0.25\r\n",
        "margin\r0.5\r-0.25\r",
        "sep=;\nkappa;note\n0,5;a\n;\n-0,25;b\n",
        'My margins, for figure 2\n# a comment\nmargin,note,\n0.5,"a, b",\n# another\n-.25,"two\nlines",\n',
        ",margin\n0,5e-1\n1,-2.5E-01\n",
        '{"margin": 0.5}\n\n{"Margin": "-0.25", "note": [1]}\n',
        "# margin,label\n0.5,alpha\n-0.25,seed 1\n",
        "# A margin sweep\n# run margin\n# ----\n7.0e+00 5.0e-01\n8.0e+00\t-2.5e-01\n",
        "# spins margin K are described below\nmargin,note\n0.5,a\n-0.25,b\n",
        '"margin" "note"\n"a" 0.5 "x y"\n"b" -0.25 "z"\n',
        "margin\n1 0.5\n2 -0.25\n",
        "   margin  run\n0    0.50    7\n1   -0.25    8\n",
        "$\\kappa$,run\n1/2,1\n-2.5*^-1,2\n",
        '"\\[Kappa]"\n0.5000D+00\n-0.25`\n',
        "Margin (κ)\n0.5\n-1/4\n",
        'note,margin\n"a\n# b,c\n\nd",0.5\n#2,-0.25\n',
        "margin,é\n0.5,a\n–0.25,b\n".encode("windows-1252"),
        "margin\r\n0.5\r\n−0.25\r\n".encode("utf-16"),
        '[{"margin": 0.5},\n {"margin": -0.25}]',
    ],
)
def test_ordinary_spellings(batch_of, content):
    assert [(row.margin, row.status) for row in batch_of(content, spins="ising")] == [(0.5, "ok"), (-0.25, "ok")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("spins,margn\nising,1\n", "did you mean margin"),
        ("spins,K,k\nising,1,1\n", "appears twice"),
        ("0.5\n1\n", "no header"),
        ("margin\n1\n", "no spins or command"),
        ("spins,margin\n", "no cases"),
        ("spins\nising\n".encode("utf-16-le"), "not text"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        ('spins,note\nising,"a\nising,b\n', "line 2: a quote is never closed"),
        ('spins,note\nising,"a\nising,"b\n', "line 2: a quote is never closed"),
        ("spins,stability margin\nising,1\n", "did you mean margin"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused(batch_of, content, cause):
    with pytest.raises(capcalc.InputError, match=cause):
        batch_of(content)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('"0,5",1', "never a sweep"),
        ("0:1:0.5,1", "must be a number"),
        ('0,"1,500"', "thousands"),
        ("0,5,1", "3 cells"),
        ("1/0,1", "must be a number"),
    ],
)
def test_an_ambiguous_row_says_why(batch_of, row, cause):
    bad, good = batch_of(f"margin,alpha\n{row}\n0,0.5\n", command="entropy", spins="ising")
    assert cause in bad.message
    assert (bad.status, good.status) == ("invalid", "ok")


def test_defaults_reach_only_the_rows_that_use_them(batch_of):
    rows = batch_of("command,set\nising,slab\nentropy,halfspace\n", K=1, alpha=0.5, spins="ising")
    assert [row.value for row in rows] == pytest.approx([1.8158754958, 0.314390066855])


def test_a_column_that_collides_with_a_result_is_renamed(capcalc_cli):
    row = json.loads(capcalc_cli("batch - --format jsonl", stdin="spins,capacity\nspherical,old\n").stdout)
    assert (row["input_capacity"], row["capacity"]) == ("old", pytest.approx(2))


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("csv", r"'@a|[b]_ \x & 5%"),
        ("markdown", r"@a\|\[b\]\_ \\x \& 5%"),
        ("latex", r"@a\textbar{}{[}b{]}\_ \textbackslash{}x \& 5\%"),
        ("table", r"@a|[b]_ \x & 5%"),
    ],
)
def test_text_stays_text(capcalc_cli, format, expected):
    assert (
        expected in capcalc_cli(f"batch - --format {format}", stdin="spins,note\nspherical,@a|[b]_ \\x & 5%\n").stdout
    )


def test_the_input_is_never_overwritten(capcalc_cli):
    (capcalc_cli.folder / "cases.csv").write_text("spins\nising\n")
    (capcalc_cli.folder / "link.csv").symlink_to("cases.csv")
    assert "is the input" in capcalc_cli("batch cases.csv -o link.csv", code=2).stderr
    assert (capcalc_cli.folder / "cases.csv").read_text() == "spins\nising\n"


def test_the_empty_cell_of_r_is_ignored_only_where_it_is_not_needed(batch_of):
    rows = batch_of("set,K,margin\nslab,1,NA\nhalfspace,NA,NA\n", spins="ising")
    assert [row.status for row in rows] == ["ok", "invalid"]


def test_each_headline_of_a_mixed_file_gets_its_own_axis(capcalc_cli):
    capcalc_cli("batch - --spins ising --plot a.svg", stdin="command,alpha\nentropy,0.5\nising,\n")
    assert (capcalc_cli.folder / "a.svg").read_text().count('id="axes_') == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_labels_come_through_every_encoding(batch_of, encoding):
    assert batch_of("spins,label\nising,café “€”\n".encode(encoding))[0].label == "café “€”"


@pytest.mark.parametrize(
    ("arguments", "text"),
    [("spherical --margin -", "# margins\r\n0D0\r\n"), ("verify -", '{"spins": "spherical", "q": [], "mu": []}\r\n')],
)
def test_standard_input_from_powershell(capcalc_cli, arguments, text):
    with capcalc_cli.start(f"{arguments} --value", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert float(process.communicate(text.encode("utf-16"))[0]) == pytest.approx(2)


def test_a_key_that_is_given_twice_is_not_overwritten(batch_of):
    assert "appears twice" in batch_of('{"margin": -1, "margin": 0}\n', spins="ising")[0].message


def test_a_data_frame_is_a_batch():
    frame = pd.DataFrame({"set": ["slab", None], "K": [1, None], "rsb": [0, None], "run": [7, 8]})
    rows = list(capcalc.batch(frame, spins="binary"))
    assert [row.run for row in rows] == [7, 8]
    assert list(map(float, rows)) == pytest.approx([1.8158754958, 0.8330785997])
