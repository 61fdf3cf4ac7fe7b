"""The figure of `--plot`: a path, a law, or a sweep's curves."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.commands import OPTIONS, command_of
from capcalc.commands.results import Result
from capcalc.plots.curves import draw_curves
from capcalc.plots.labels import legend
from capcalc.plots.laws import draw_overlaps, draw_projections
from capcalc.tables.layout import Row

_MOST_POINTS = 200_000
_TALKATIVE = ("fontTools", "matplotlib.font_manager")
_DASHES = ["-", (0, (5, 4)), (0, (1, 2.5)), (0, (6, 3, 1, 3)), (0, (2.5, 4.5))]
_STYLE: dict[Any, Any] = {
    "font.family": "serif",
    "mathtext.fontset": "cm",
    "font.size": 10,
    "pdf.fonttype": 42,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "legend.handlelength": 2.8,
    # Later curves have gaps, so that one which coincides with an earlier one hides nothing.
    "axes.prop_cycle": cycler(color=matplotlib.color_sequences["tab10"]) + cycler(linestyle=_DASHES * 2),
}


class Plot:
    def __init__(self, varied: Sequence[str], is_single: bool, count: int | None, path: Path | None) -> None:
        if path and path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
            raise InputError(f"cannot tell what kind of picture {path} is: end it in .pdf, .png or .svg")
        if (count or 0) > _MOST_POINTS:
            raise InputError(f"--plot draws at most {_MOST_POINTS:,} rows")
        self._varied, self._is_single, self._path = varied, is_single, path
        self._solutions: list[Result] = []
        self._points: list[Row] = []

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            if result.status == "ok" and result.path and (result.shown or self._is_single):
                self._solutions.append(result)
            if result.status == "ok" and math.isfinite(result.value):
                row: Row = result.to_dict() | {"path": None, "headline": result.headline, "value": result.value}
                self._points.append(row | {"at": row["at"][0]} if len(row.get("at") or ()) == 1 else row)

    def draw(self, make: Callable[..., Figure] = Figure) -> Figure:
        for name in _TALKATIVE:
            logging.getLogger(name).setLevel(logging.ERROR)
        with matplotlib.rc_context(_STYLE):
            self._draw(figure := make(figsize=(5.2, 3.6), layout="constrained"))
            if not any(axes.has_data() for axes in figure.axes):
                raise ComputationError("there is nothing to draw: no row has a finite value")
            try:
                if self._path:
                    figure.savefig(self._path, dpi=200)
            except OSError as error:
                raise ComputationError(f"cannot write {self._path}: {error.strerror}") from None
        return figure

    def _draw(self, figure: Figure) -> None:
        ladders = {
            row["command"]: ladder
            for row in self._points
            if (ladder := command_of(row["command"]).ladder) and row["parts"] > 1
        }
        names = [*self._varied, *set(ladders.values())]
        labelled = [(result, legend(names, result.to_dict())) for result in self._solutions]
        shown = {name for result in self._solutions if result.shown for name in result.shown.columns}
        if "density" in shown:
            draw = draw_projections if "h" in shown else draw_overlaps
            draw(figure, [(result.shown.to_dict(), label) for result, label in labelled if result.shown])
        elif shown or (labelled and not ladders):
            _draw_paths(figure.subplots(), [(result.path, label) for result, label in labelled if result.path])
        elif self._points:
            # A batch file can mix commands, and each of their headlines needs its own axis.
            headlines = list(dict.fromkeys(row["headline"] for row in self._points))
            figure.set_figheight(figure.get_figheight() * len(headlines))
            for axes, headline in zip(figure.subplots(len(headlines), squeeze=False).flat, headlines, strict=True):
                rows = [row for row in self._points if row["headline"] == headline]
                draw_curves(axes, rows, self._varied, ladders.get(rows[0]["command"]))


def figure_of(results: Sequence[Result], file: str | Path | None) -> Figure:
    """Made by pyplot, so that a notebook or `pyplot.show()` shows it."""
    from matplotlib import pyplot

    rows = [each.to_dict() for each in results]
    varied = [name for name in results[0].inputs if name in OPTIONS and len({str(row.get(name)) for row in rows}) > 1]
    plot = Plot(varied, not varied, len(results), None if file is None else Path(file))
    plot.add(results)
    return plot.draw(pyplot.figure)


def _draw_paths(axes: Axes, paths: list[tuple[OverlapPath, str]]) -> None:
    if any(path.mu for path, _ in paths):  # μ diverges toward overlap 1, so both axes are logarithmic
        for path, label in paths:
            if path.mu:
                gaps = [1 - q for q in path.q]
                x, y = [gaps[0], *gaps, gaps[-1] / 3], [path.mu[0] / 3, *path.mu, path.mu[-1]]
                axes.step(x, y, where="post", label=label)
        axes.set(xlabel="$1 - q$", ylabel=r"$\mu(q)$", xscale="log", yscale="log")
        axes.invert_xaxis()
    else:
        for path, label in paths:
            heights = [0, *(path.gamma or ())]
            axes.step([0, *path.q, 1], [*heights, heights[-1]], where="post", label=label)
        axes.set(xlabel="overlap $q$", ylabel=r"$\gamma(q)$" if any(path.gamma for path, _ in paths) else r"$\mu(q)$")
    if any(label for _, label in paths):
        axes.legend()
