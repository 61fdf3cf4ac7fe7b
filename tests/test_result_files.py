"""Files that earlier releases wrote still open, and no command destroys a file that it cannot replace."""

import json
import shutil
from pathlib import Path

import pytest
from oracles import rows_of

RELEASED = Path(__file__).parent / "data" / "0.1.0"
TABLES = ["table.csv", "table.tsv", "table.jsonl"]


@pytest.mark.parametrize("name", ["spherical.json", "free-energy.json", "ground-state.json", "entropy.json", TABLES[2]])
def test_released_results_pass_verify(name, capcalc_cli):
    rows = rows_of(capcalc_cli(f"verify {RELEASED / name}").stdout)
    assert {row["headline_check"] for row in rows} == {"pass"}


@pytest.mark.parametrize("name", TABLES)
def test_a_released_table_is_resumed(name, capcalc_cli):
    copy = Path(shutil.copy(RELEASED / name, capcalc_cli.folder))
    capcalc_cli(f"ising --set ufunc --K 0.5,1,1.5 -o {name} --resume")
    before, after = (RELEASED / name).read_text(), copy.read_text()
    assert after.startswith(before)
    assert after.count("\n") == before.count("\n") + 1


@pytest.mark.parametrize("name", TABLES)
def test_a_released_table_is_a_batch_file(name, capcalc_cli):
    rows = rows_of(capcalc_cli(f"batch {RELEASED / name}").stdout)
    assert [float(row["capacity"]) for row in rows] == pytest.approx([float(row["input_capacity"]) for row in rows])
    assert len(rows) == 2


@pytest.mark.parametrize(
    ("arguments", "code"), [("ising --set ufunc --K 7,8", 1), ("ising --set ufunc --K 7", 2), ("ising --margin -", 1)]
)
def test_a_file_is_kept_when_nothing_succeeds(arguments, code, capcalc_cli):
    (kept := capcalc_cli.folder / "kept.csv").write_text("a week of work\n")
    capcalc_cli(f"{arguments} -o kept.csv", code=code)
    assert kept.read_text() == "a week of work\n"


def test_resume_leaves_a_foreign_json_file(capcalc_cli):
    (foreign := capcalc_cli.folder / "notes.jsonl").write_text(text := json.dumps({"notes": "mine"}))
    capcalc_cli("ising --margin 0,1 -o notes.jsonl --resume", code=2)
    assert foreign.read_text() == text


def test_resume_leaves_a_table_with_a_stray_quote(capcalc_cli):
    capcalc_cli("ising --margin 0,1,2 -o a.csv")
    header, first, *others = (table := capcalc_cli.folder / "a.csv").read_text().splitlines(keepends=True)
    table.write_text(text := "".join([header, first, '"', *others]))
    capcalc_cli("ising --margin 0,1,2 -o a.csv --resume", code=2)
    assert table.read_text() == text


def test_a_released_table_of_chosen_columns_is_resumed(capcalc_cli):
    copy = Path(shutil.copy(RELEASED / "chosen.csv", capcalc_cli.folder))
    capcalc_cli(
        "spherical --margin -0.7 --rsb 0,full,1 --columns rsb,capacity,phase,steps,upper_bound -o chosen.csv --resume"
    )
    assert [row["rsb"] for row in rows_of(copy.read_text())] == ["0", "full", "1"]


def test_a_released_batch_of_mixed_commands_keeps_its_columns(capcalc_cli):
    copy = Path(shutil.copy(RELEASED / "mixed-results.csv", capcalc_cli.folder))
    capcalc_cli(f"batch {RELEASED / 'mixed.csv'} -o mixed-results.csv --resume")
    assert copy.read_text() == (RELEASED / "mixed-results.csv").read_text()
