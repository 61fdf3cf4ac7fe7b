"""A sweep's curves: the headline against one option, with a curve for each value of the others, and the phases."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from capcalc.commands import command_of
from capcalc.commands.results import PHASES, Digits
from capcalc.plots.labels import axis_label, legend
from capcalc.tables.layout import Row

_MARKERS = dict(zip(PHASES, "so^PDv*Xx", strict=True))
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
        _mark_phases(axes, [(legend(others, row), row) for row in rows], "C0")
    else:
        curves: dict[tuple[str, int], list[Row]] = defaultdict(list)
        for row in rows:
            curves[legend(others, row), row["part"] if command_of(row["command"]).has_branches else 0].append(row)
        for (label, _), members in curves.items():
            _draw_curve(axes, members, along, label)
        places = sorted(row[along] for row in rows if _is_number(row.get(along)))
        if _spans_decades(places) and places[len(places) // 2] < places[-1] / 5:
            axes.set_xscale("log")
        elif all(isinstance(place, int) for place in places):
            axes.locator_params("x", integer=True)
    if _spans_decades([row["value"] for row in rows]):
        axes.set_yscale("log")
    phases = [phase for phase in PHASES if any(row.get("phase") == phase for row in rows)]
    keys = [Line2D([], [], marker=_MARKERS[phase], color="0.25", label=phase, **_MARKED) for phase in phases]
    if handles := axes.get_legend_handles_labels()[0][:_MOST_LABELS] + keys:
        axes.legend(handles=handles, ncols=1 + (len(handles) > 7))


def _draw_curve(axes: Axes, rows: list[Row], along: str, label: str) -> None:
    points = sorted((row for row in rows if _is_number(row.get(along))), key=lambda row: row[along])
    x, y = [row[along] for row in points], [row["value"] for row in points]
    colour = axes.plot(x, y, linewidth=_THICK, label=label or None)[0].get_color()
    _mark_phases(axes, list(zip(x, points, strict=True))[:: max(len(x) // _MOST_MARKERS, 1)], colour)
    for row in rows:  # a limit, such as full RSB or β = ∞, is a level line
        if row.get(along) in ("full", math.inf) and row.get("kind") != "extrapolated":
            axes.axhline(row["value"], color=colour, linewidth=_THIN, linestyle="--")
    styles = command_of(rows[0]["command"]).result.styles()
    for name in (name for name, style in styles.items() if style.digits == Digits.STATISTICAL):
        if not styles[name].meaning:
            axes.plot(x, [row[name] for row in points], "--", linewidth=_THIN, color=colour, label=styles[name].label)
            continue
        axes.errorbar(x, y, [row["error"] for row in points], fmt="o", markersize=3, color=colour)


def _mark_phases(axes: Axes, points: list[tuple[Any, Row]], colour: Any) -> None:
    for phase in dict.fromkeys(row.get("phase") for _, row in points):
        x, y = zip(*((place, row["value"]) for place, row in points if row.get("phase") == phase), strict=True)
        axes.plot(x, y, marker=_MARKERS.get(phase or "", "."), color=colour, **_MARKED)
