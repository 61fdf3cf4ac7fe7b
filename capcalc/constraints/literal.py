"""Sets written out: as text such as `(-inf,-2] U [1.5,inf)`, or as a list of pairs."""

import re
from collections.abc import Iterable

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import number, plain, quoted
from capcalc.constraints.closed_set import MOST_INTERVALS, ClosedSet, Interval

_INTERVAL = re.compile(r"([\[(\]])([^,;\[\]()]*)[,;]([^,;\[\]()]*)([\])\[])")
_UNION = re.compile(r"[Uu∪|]")
_EXAMPLE = "write it like '(-inf,-2] U [1.5,inf)'"


def parse_literal(text: str) -> ClosedSet:
    """Open and closed ends give the same set, since its closure is taken."""
    if len(text) > 100 * MOST_INTERVALS:
        raise InputError(f"the set is too long; at most {MOST_INTERVALS} intervals are supported", "set")
    intervals = []
    for part in _UNION.split(plain(text)):
        found = _INTERVAL.fullmatch(part.strip())
        if not found:
            raise InputError(f"cannot read {quoted(part.strip())} as an interval: {_EXAMPLE}", "set")
        intervals.append(_interval(found[2], found[3]))
    return ClosedSet.union(intervals)


def from_pairs(pairs: Iterable[Iterable[object]]) -> ClosedSet:
    try:
        ends = [(lower, upper) for lower, upper in pairs]
    except (TypeError, ValueError):
        raise InputError(
            f"a set is a name, a literal or a list of (lower, upper) pairs, not {quoted(pairs)}", "set"
        ) from None
    return ClosedSet.union(_interval(*pair) for pair in ends)


def _interval(lower: object, upper: object) -> Interval:
    try:
        return number(lower, "each end of an interval", infinite=True), number(
            upper, "each end of an interval", infinite=True
        )
    except InputError as error:
        raise InputError(str(error), "set") from None
