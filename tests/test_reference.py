"""Published values, closed forms, and those of an independent prototype. Each row of the table names its source."""

import json
import shlex
from decimal import Decimal
from pathlib import Path

import pytest
from oracles import rows_of

import capcalc
from capcalc.commands import COMMANDS

ROWS = rows_of((Path(__file__).parent / "data" / "reference.csv").read_text())
NUMBERS = [row for row in ROWS if row["tolerance"]]
WORDS = [row for row in ROWS if not row["tolerance"]]


def solved(arguments):
    name, *words = shlex.split(arguments)
    options = {}
    for option, value in zip(words[::2], words[1::2], strict=True):
        key = option.removeprefix("--")
        options[key] = [*options.get(key, []), value] if COMMANDS[name].options[key].repeats else value
    return getattr(capcalc, name.replace("-", "_"))(**options)


@pytest.mark.parametrize("row", NUMBERS, ids=[row["arguments"] for row in NUMBERS])
def test_the_reference_lies_within_the_tolerance_and_the_error(row):
    result, expected = solved(row["arguments"]), Decimal(row["value"])
    # A short value is exact. A long one is uncertain in its last digit.
    last_digit = 10.0 ** expected.as_tuple().exponent if len(expected.as_tuple().digits) > 4 else 1e-14
    tolerance = float(row["tolerance"])
    assert result.value == pytest.approx(float(expected), rel=tolerance, abs=0 if expected else tolerance)
    assert abs(result.value - float(expected)) <= result.error + last_digit


@pytest.mark.parametrize("row", WORDS, ids=[row["arguments"] for row in WORDS])
def test_guarantees_and_refusals(row, capcalc_cli):
    done = capcalc_cli(row["arguments"] + " --format jsonl", code=2 if row["value"] == "refused" else 0)
    assert json.loads(done.stdout)[row["field"]] == row["value"] if row["field"] else "faster than" in done.stderr
