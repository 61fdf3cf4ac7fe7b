"""Sets, ranges, expressions and batch files: any text gives a result or a clear refusal, in little memory."""

import contextlib
import itertools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capcalc import InputError
from capcalc.constraints.literal import parse_literal
from capcalc.formulas.expression import FUNCTIONS, Expression
from capcalc.quantities.given import formula_channel
from capcalc.tables.batch import Batch
from capcalc.tables.ranges import parse_values

NUMBERS = ["0", "1", "2", "-1", "0.5", "−3", "1e308", "1e-320", "1e999999", "inf", "-inf", "nan", "9" * 400, "", " "]


def texts(*pieces):
    return st.lists(st.sampled_from([*NUMBERS, *pieces]) | st.text(max_size=2), max_size=14).map("".join)


@contextlib.contextmanager
def result_or_refusal(most_bytes=100e6):
    tracemalloc.start()
    try:
        with contextlib.suppress(InputError), np.errstate(all="ignore"):
            yield
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 4)), min_size=1, max_size=6))
def test_a_literal_is_the_union_of_its_intervals(pairs):
    closed = parse_literal(" U ".join(f"({lower},{lower + width}]" for lower, width in pairs))
    for x in np.arange(-10, 14, 0.5):
        assert any(a <= x <= b for a, b in closed.intervals) == any(a <= x <= a + width for a, width in pairs)
    assert parse_literal(str(closed)) == closed


@settings(max_examples=400)
@given(texts("(", ")", "[", "]", ",", " U ", "[0,1]", "(-inf,0]") | st.builds("[{},{}]".format, texts(), texts()))
def test_any_text_as_a_set(text):
    with result_or_refusal():
        assert all(lower < upper for lower, upper in parse_literal(text).intervals)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1:0.3:0.1", [0.1, 0.2, 0.3]),
        ("1:-1:-1,5", [1, 0, -1, 5]),
        ("0:1:0.4", [0, 0.4, 0.8]),
        ("1:1000:x10", [1, 10, 100, 1000]),
        ("1e-6:1e-9:x0.1", [1e-6, 1e-7, 1e-8, 1e-9]),
    ],
)
def test_ranges_are_decimal_and_inclusive(text, expected):
    assert [float(each) for each in parse_values(text, "K")] == expected


@settings(max_examples=400)
@given(
    texts(":", ",", "x", "c")
    | st.builds("{}:{}:{}{}".format, *map(st.sampled_from, (NUMBERS, NUMBERS, ("", "x"), NUMBERS)))
)
def test_any_text_as_a_range(text):
    with result_or_refusal(1e6):
        values = parse_values(text, "K")
        assert len(list(itertools.islice(values, 50))) == min(len(values), 50) > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2+1", -3),
        ("2^x^2", 16),
        ("2*x^-1", 1),
        ("(1<x<=2)+(x<1<2)", 1),
        ("where(x>0, min(x,1,3), pi)", 1),
        ("logcosh(500*x)", 1000 - math.log(2)),
        ("relu(−x)+sign(x)", 1),
    ],
)
def test_formulas_mean_what_they_say(text, expected):
    assert Expression(text, "potential", ["x"]).tree()(x=np.array([2.0])) == pytest.approx([expected])


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "x.real",
        "[x][0]",
        "(lambda: 1)()",
        "x if x else 1",
        "'a'",
        "x;x",
        "x+" * 500 + "x",
        "-" * 300 + "x",
    ],
)
def test_anything_off_the_allow_list_is_refused(text):
    with pytest.raises(InputError, match="cannot read the potential"):
        Expression(text, "potential", ["x"])


FORMULAS = st.recursive(
    st.sampled_from(["x", "x", "x", "0", "1", "0.3", "-2", "1e6", "1e-9", "9^9^9"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/^<"), inner)
        | st.builds("{}({})".format, st.sampled_from(FUNCTIONS), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=300)
@given(FORMULAS | texts("x", "(", ")", "^", "*", "-", "<", ",", "abs(", "where("))
def test_any_text_as_a_potential(text):
    with result_or_refusal():
        expression, x = Expression(text, "potential", ["x"]), np.array([-1.2345, 0.0789, 2.3456])
        found = formula_channel(text, "potential", None, 1).marks(())[0].potential(x)
        assert found == pytest.approx(expression.tree()(x=x), rel=1e-6, abs=1e-6 * np.abs(found).max())


@settings(max_examples=400)
@given(
    st.sampled_from(["", "spins,margin\n", "set;K\n", "command\talpha\n", '{"spins": ', '[{"alpha":']),
    texts("\n", "\n", ",", ";", "\t", '"', "#", "ising", "ufunc", "margin", "}", "]", "[", "null", "\0"),
)
def test_any_text_as_a_batch_file(opening, text):
    with result_or_refusal(10e6):
        table = Batch(opening + text, {"spins": "ising"}).table("cases", lambda _: None)
        assert len([task.inputs() for task in table.tasks]) == table.count
