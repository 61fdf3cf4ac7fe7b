"""A sweep's curves: the headline against one option, with a curve for each value of the others, and the phases."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from capcalc.commands import command_of
from capcalc.commands.results import PHASES, Digits
from capcalc.plots.labels import axis_label, legend
from capcalc.tables.digits import style_of
from capcalc.tables.layout import Row

_MARKERS = dict(zip(PHASES, "so^PDv*Xx", strict=True)) | {"continuous": "o", "discontinuous": "x"}
_MARKED: dict[str, Any] = {"linestyle": "", "markersize": 3.5, "markerfacecolor": "white", "markeredgewidth": 0.8}
_MOST_MARKERS, _MOST_LABELS = 30, 12
_THIN, _THICK = 0.8, 1.2


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _spans_decades(values: Sequence[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) > 50 * min(values)


def draw_curves(axes: Axes, rows: list[Row], varied: Sequence[str], along: str | None = None) -> None:
    """Each row has its answer under "value". By default the numeric option with the most values is the x-axis."""
    counts = {name: len({legend([name], row) for row in rows}) for name in varied}
    numeric = [name for name in varied if sum(_is_number(row.get(name)) for row in rows) > len(rows) / 2]
    along = along or max(numeric, key=counts.__getitem__, default=None)
    others = [name for name in varied if name != along and counts[name] > 1]
    axes.set(
        xlabel=axis_label(along or "", rows[0]),
        ylabel=axis_label(rows[0].get("parameter_name") or rows[0]["headline"], rows[0]),
    )
    if along is None:
        _mark_kinds(axes, [(legend(others, row), row) for row in rows], "C0")
    else:
        curves: dict[tuple[str, int], list[Row]] = defaultdict(list)
        for row in rows:
            curves[legend(others, row), row["part"] if command_of(row["command"]).has_branches else 0].append(row)
        for (label, _), members in curves.items():
            _draw_curve(axes, members, along, label)
        _draw_companions(axes, curves.values(), along)
        places = sorted(row[along] for row in rows if _is_number(row.get(along)))
        if _spans_decades(places) and places[len(places) // 2] < places[-1] / 5:
            axes.set_xscale("log")
        elif all(isinstance(place, int) for place in places):
            axes.locator_params("x", integer=True)
    if _spans_decades([row["value"] for row in rows]):
        axes.set_yscale("log")
    kinds = [kind for kind in _MARKERS if any(_kind(row) == kind for row in rows)]
    keys = [Line2D([], [], marker=_MARKERS[kind], color="0.25", label=kind, **_MARKED) for kind in kinds]
    if handles := axes.get_legend_handles_labels()[0][:_MOST_LABELS] + keys:
        axes.legend(handles=handles, ncols=1 + (len(handles) > 7))


def _draw_curve(axes: Axes, rows: list[Row], along: str, label: str) -> None:
    points = sorted((row for row in rows if _is_number(row.get(along))), key=lambda row: row[along])
    x, y = [row[along] for row in points], [row["value"] for row in points]
    colour = axes.plot(x, y, linewidth=_THICK, label=label or None)[0].get_color()
    _mark_kinds(axes, list(zip(x, points, strict=True))[:: max(len(x) // _MOST_MARKERS, 1)], colour)
    for row in rows:  # a limit, such as full RSB or β = ∞, is a level line
        if row.get(along) in ("full", math.inf) and row.get("kind") != "extrapolated":
            axes.axhline(row["value"], color=colour, linewidth=_THIN, linestyle="--")
    if style_of(rows[0]["headline"], rows[0]).digits == Digits.STATISTICAL:
        axes.errorbar(x, y, [row["error"] for row in points], fmt="o", markersize=3, color=colour)


def _draw_companions(axes: Axes, curves: Iterable[list[Row]], along: str) -> None:
    """Such as the capacity beside a line. Curves that share one have it drawn once."""
    drawn: dict[str, list[dict[float, float]]] = defaultdict(list)
    for rows in sorted(curves, key=len, reverse=True):
        for name, style in command_of(rows[0]["command"]).result.styles().items():
            points = {
                row[along]: row[name] for row in rows if style.is_drawn and _is_number(row.get(along)) and row[name]
            }
            if points and not any(points.items() <= each.items() for each in drawn[name]):
                x, y = zip(*sorted(points.items()), strict=True)
                axes.plot(x, y, "-", linewidth=_THIN, color="0.4", label=None if drawn[name] else style.label)
                drawn[name].append(points)


def _kind(row: Row) -> Any:
    styles = command_of(row["command"]).result.styles()
    return row.get(next((name for name, style in styles.items() if style.marks_points), "phase"))


def _mark_kinds(axes: Axes, points: list[tuple[Any, Row]], colour: Any) -> None:
    for kind in dict.fromkeys(_kind(row) for _, row in points):
        x, y = zip(*((place, row["value"]) for place, row in points if _kind(row) == kind), strict=True)
        axes.plot(x, y, marker=_MARKERS.get(kind, "."), color=colour, **_MARKED)
