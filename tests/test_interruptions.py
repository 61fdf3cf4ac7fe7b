"""Signals, full disks and closed pipes lose nothing, and `--resume` finishes the file."""

import os
import resource
import signal
import subprocess
import time

import pytest
from oracles import rows_of

LONG = "spherical --margin 0:6:0.02"
SHORT = "spherical --margin 0:2:0.25"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(group):
    listed = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True, check=True).stdout
    return not any(line.split()[0] == str(group) and "Z" not in line for line in listed.splitlines())


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_signal_leaves_whole_rows_and_no_worker(capcalc_cli, number, code):
    table = capcalc_cli.folder / "table.csv"
    with capcalc_cli.start(LONG + " -o table.csv --jobs 2", start_new_session=True) as process:
        wait_until(lambda: table.exists() and table.read_text().count("\n") > 3)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # Ctrl-C reaches the whole group
        assert process.wait(60) == code
        wait_until(lambda: is_gone(process.pid))
        assert b"Traceback" not in process.stderr.read()
    before = table.read_text()
    assert before.endswith("\n")
    assert len(rows_of(before)) < 301
    capcalc_cli(LONG + " -o table.csv --resume")
    assert table.read_text().startswith(before)
    assert [float(row["margin"]) for row in rows_of(table.read_text())] == [step / 50 for step in range(301)]


def test_a_full_disk_leaves_whole_rows(capcalc_cli):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    table = capcalc_cli.folder / "table.csv"
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    assert "--resume" in capcalc_cli(SHORT + " -o table.csv", code=1, preexec_fn=limit_size, env=environment).stderr
    assert table.read_text().endswith(",ok,\n")
    capcalc_cli(SHORT + " -o table.csv --resume")
    assert table.read_text() == capcalc_cli(SHORT).stdout


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_closed_pipe_ends_quietly(capcalc_cli, jobs):
    with capcalc_cli.start(f"{LONG} --jobs {jobs}", stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 141
        assert process.stderr.read() == b""
    wait_until(lambda: is_gone(process.pid))


def test_rows_come_out_while_the_input_is_still_open(capcalc_cli):
    with capcalc_cli.start("spherical --margin - --value", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"0\n")
        process.stdin.flush()
        assert float(process.stdout.readline()) == pytest.approx(2)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (SHORT, "a.tsv"),
        (SHORT, "a.jsonl"),
        (SHORT + " --columns capacity", "a.csv"),
        ("ising --set ufunc --K 1,1.1 --show path", "a.csv"),
        ("entropy --spins ising --alpha 0.1c:0.4c:0.1c", "a.csv"),
    ],
)
def test_a_torn_last_line_is_dropped(capcalc_cli, arguments, name):
    table = capcalc_cli.folder / name
    capcalc_cli(f"{arguments} -o {name} --resume")  # a missing file is a fresh start
    whole = table.read_bytes()
    table.write_bytes(whole[: 3 * len(whole) // 4])
    capcalc_cli(f"{arguments} -o {name} --resume")
    assert table.read_bytes() == whole


@pytest.mark.parametrize("columns", ["", " --columns margin,capacity,error"])
@pytest.mark.parametrize(
    "other", ["spherical --margin -1,-2 --tol 1e-8", "spherical --margin -2,-1", "ising --margin -1,-2"]
)
def test_a_file_of_other_inputs_is_left_untouched(capcalc_cli, other, columns):
    capcalc_cli(f"spherical --margin -1 -o a.csv{columns}")
    before = (capcalc_cli.folder / "a.csv").read_bytes()
    assert "left untouched" in capcalc_cli(f"{other} -o a.csv --resume{columns}", code=2).stderr
    assert (capcalc_cli.folder / "a.csv").read_bytes() == before
