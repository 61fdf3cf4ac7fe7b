"""Published values, closed forms, and those of an independent prototype. Each row of the table names its source."""

import json
from decimal import Decimal
from pathlib import Path

import pytest
from oracles import rows_of

ROWS = rows_of((Path(__file__).parent / "data" / "reference.csv").read_text())
HEADLINES = {
    "ising": "capacity", "spherical": "capacity", "threshold": "parameter", "stability": "alpha_unstable",
    "free-energy": "free_energy", "bipartite": "free_energy", "ground-state": "energy", "pursuit": "maximum",
}  # fmt: skip


@pytest.mark.parametrize("row", ROWS, ids=[row["arguments"] for row in ROWS])
def test_the_reference_lies_within_the_tolerance_and_the_error(capcalc_cli, row):
    (result,) = map(json.loads, capcalc_cli(row["arguments"] + " --format jsonl").stdout.splitlines())
    name = result["command"]
    value = result.get("ratio") or result[HEADLINES.get(name, "free_energy" if name == "harden" else name)]
    expected = Decimal(row["value"])
    # A short value is exact. A long one is uncertain in its last digit.
    last_digit = 10.0 ** expected.as_tuple().exponent if len(expected.as_tuple().digits) > 4 else 1e-14
    assert value == pytest.approx(float(expected), rel=float(row["tolerance"]))
    assert abs(value - float(expected)) <= result["error"] + last_digit
