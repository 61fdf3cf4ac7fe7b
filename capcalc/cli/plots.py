"""The figure of `--plot`: a path, a law of the projections, or a sweep's curves. Importing this needs matplotlib."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from capcalc.basics.errors import ComputationError, InputError
from capcalc.basics.overlap_path import OverlapPath
from capcalc.cli.curves import draw_curves
from capcalc.cli.labels import legend
from capcalc.commands import command_of
from capcalc.commands.results import Result, Shown
from capcalc.tables.layout import Layout, Row
from capcalc.tables.table import Done

_MOST_POINTS = 200_000
_STYLE: dict[Any, Any] = {
    "font.family": "serif",
    "mathtext.fontset": "cm",
    "font.size": 10,
    "pdf.fonttype": 42,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}


class Plot:
    def __init__(self, path: Path, layout: Layout) -> None:
        if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
            raise InputError(f"cannot tell what kind of picture {path} is: end it in .pdf, .png or .svg")
        if (layout.table.count or 0) > _MOST_POINTS:
            raise InputError(f"--plot draws at most {_MOST_POINTS:,} rows")
        self._path, self._shown, self._table = path, layout.shown, layout.table
        self._solutions: list[Result] = []
        self._points: list[Row] = []

    def add(self, done: Done) -> None:
        for result in done.results:
            if result.status == "ok" and result.path and (self._shown or self._table.is_single):
                self._solutions.append(result)
            if result.status == "ok" and math.isfinite(result.value):
                row: Row = result.to_dict() | {"path": None, "headline": result.headline, "value": result.value}
                self._points.append(row | {"at": row["at"][0]} if len(row.get("at") or ()) == 1 else row)

    def save(self) -> None:
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(5.2, 3.6), layout="constrained")
            self._draw(figure)
            if not any(axes.has_data() for axes in figure.axes):
                raise ComputationError(f"there is nothing to draw in {self._path}: no row has a finite value")
            try:
                figure.savefig(self._path, dpi=200)
            except OSError as error:
                raise ComputationError(f"cannot write {self._path}: {error.strerror}") from None

    def _draw(self, figure: Figure) -> None:
        ladders = {
            row["command"]: ladder
            for row in self._points
            if (ladder := command_of(row["command"]).ladder) and row["parts"] > 1
        }
        names = [*self._table.varied, *set(ladders.values())]
        labelled = [(result, legend(names, result.to_dict())) for result in self._solutions]
        if "h" in self._shown:
            _draw_laws(figure, [(result.shown, label) for result, label in labelled if result.shown])
        elif self._shown or (labelled and not ladders):
            _draw_paths(figure.subplots(), [(result.path, label) for result, label in labelled if result.path])
        elif self._points:
            # A batch file can mix commands, and each of their headlines needs its own axis.
            headlines = list(dict.fromkeys(row["headline"] for row in self._points))
            figure.set_figheight(figure.get_figheight() * len(headlines))
            for axes, headline in zip(figure.subplots(len(headlines), squeeze=False).flat, headlines, strict=True):
                rows = [row for row in self._points if row["headline"] == headline]
                draw_curves(axes, rows, self._table.varied, ladders.get(rows[0]["command"]))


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


def _draw_laws(figure: Figure, laws: list[tuple[Shown, str]]) -> None:
    has_forces = any("force" in shown.columns for shown, _ in laws)
    figure.set_size_inches(7.2 if has_forces else 5.2, 3.2)
    panels = figure.subplots(1, 1 + has_forces, squeeze=False)[0]
    for index, (shown, label) in enumerate(laws):
        table = shown.to_dict()
        panels[0].plot(table["h"], table["density"], f"C{index}", label=label)
        for (left, below), (right, above) in pairwise(zip(table["h"], table["cdf"], strict=True)):
            if right - left < 1e-4 and above - below > 2e-3:  # a point mass, drawn as high as its share of the law
                place = {"transform": panels[0].get_xaxis_transform(), "color": f"C{index}"}
                panels[0].plot([right, right], [0, above - below], marker="o", markevery=[1], linewidth=2, **place)
                panels[0].text(right, above - below, f"  mass {above - below:.2g}", size=8, va="bottom", **place)
        if "force" in table:
            contacts = f"{label}, contacts {table['contact_fraction'][0]:.2g}".removeprefix(", ")
            panels[1].plot(table["force"], table["force_density"], f"C{index}", label=contacts)
    panels[0].set(xlabel="projection $h$", ylabel="density", ylim=(0, None))
    if has_forces:
        panels[1].set(xlabel="force / mean force", ylabel="density", xlim=(0, 5), ylim=(0, None))
    if has_forces or any(label for _, label in laws):
        panels[-1].legend()
