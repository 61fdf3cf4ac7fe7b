"""The values of a swept option: lists, and inclusive decimal and geometric ranges."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from capcalc.basics.errors import InputError
from capcalc.basics.spelling import is_number, number, plain, quoted

MOST_ROWS = 1_000_000
_FORMS = "write a list as 0.5,1,2 and a range as 0.5:2:0.1 or 1:1024:x2"


@dataclass(frozen=True)
class _Range:
    start: Decimal
    step: Decimal
    count: int
    geometric: bool
    suffix: str

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[str]:
        for index in range(self.count):
            value = self.start * self.step**index if self.geometric else self.start + self.step * index
            yield f"{float(value) + 0.0!r}{self.suffix}"


@dataclass(frozen=True)
class Values:
    """A sized sequence of values as text, made as they are needed."""

    parts: tuple[_Range | tuple[str], ...]

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def __iter__(self) -> Iterator[str]:
        for part in self.parts:
            yield from part


def is_sweep(text: str, kind: str | None) -> bool:
    return kind is not None and ("," in text or (kind == "numbers" and ":" in text))


def parse_values(text: str, name: str) -> Values:
    items = [item.strip() for item in plain(text).split(",")]
    if not all(items):
        raise InputError(f"the list {quoted(text)} for {name} has an empty item: {_FORMS}", name)
    values = Values(tuple(_parse_range(item, name) if ":" in item else (item,) for item in items))
    require_few_rows(len(values))
    return values


def require_few_rows(count: float) -> None:
    if count > MOST_ROWS:
        raise InputError(
            f"this table would have {count:,.0f} rows, and at most {MOST_ROWS:,} are supported: split it"
            if count < 1e15
            else f"this table would have far more than the {MOST_ROWS:,} rows supported: use a larger step"
        )


def _parse_range(text: str, name: str) -> _Range:
    parts = [part.strip().lower() for part in text.split(":")]
    suffix = "c" * any(part.endswith("c") for part in parts)
    start, stop, step = (*(part.removesuffix("c") for part in parts), "1")[:3]
    geometric = step[:1] in ("x", "*", "×") and step != ""
    numbers = start, stop, step[geometric:]
    if len(parts) > 3 or not all(
        is_number(each) and len(each) < 60 and math.isfinite(number(each, name, infinite=True)) for each in numbers
    ):
        raise InputError(f"cannot read the range {quoted(text)} for {name}: {_FORMS}", name)
    # Going through a float bounds the exponent, and keeps every digit that could matter.
    first, last, by = (Decimal(repr(number(each, name))) for each in numbers)
    if geometric and (by <= 0 or by == 1 or first * last <= 0):
        raise InputError(
            f"the geometric range {quoted(text)} needs ends of one sign, and a positive factor other than 1", name
        )
    if by == 0:
        raise InputError(f"the range {quoted(text)} for {name} has a step of 0", name)
    span = (last / first).ln() / by.ln() + Decimal("1e-12") if geometric else (last - first) / by
    if span < 0:
        raise InputError(f"the range {quoted(text)} for {name} steps away from its end: turn the step round", name)
    require_few_rows(float(span // 1 if span < 10**15 else span) + 1)
    return _Range(first, by, int(span) + 1, geometric, suffix)
