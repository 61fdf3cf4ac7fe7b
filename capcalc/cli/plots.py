"""Figures: one result's path or law, or a sweep's curves with their phases marked."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from capcalc.errors import ComputationError, InputError
from capcalc.spelling import printable
from capcalc.tables.digits import human
from capcalc.tables.layout import Layout, Row
from capcalc.tables.table import Done

_MOST_POINTS = 200_000
_SYMBOLS = {
    "margin": r"margin $\kappa$", "K": "$K$", "delta": r"$\delta$", "alpha": r"load $\alpha$", "beta": r"$\beta$", "N": "$N$",
    "capacity": r"capacity $\alpha_c$", "alpha_unstable": r"load $\alpha$ at the instability", "phi": r"$\Phi$",
    "at": "mean $y$", "rate": "rate $I(y)$", "rsb": "steps of RSB", "field": "field $b$", "mass": "mass $c$",
}  # fmt: skip
_MARKERS = {
    "annealed": "s",
    "RS": "o",
    "one-step": "^",
    "multi-step": "P",
    "full-RSB": "D",
    "mixed": "v",
    "satisfiable": "*",
    "unsatisfiable": "X",
    "unresolved": "x",
}
_STYLE = {
    "font.family": "serif",
    "mathtext.fontset": "cm",
    "font.size": 10,
    "pdf.fonttype": 42,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "legend.frameon": False,
    "legend.fontsize": 8.5,
}


def _label(name: str) -> str:
    return _SYMBOLS.get(name, name.replace("_", " "))


def _literal(text: str) -> str:
    return printable(text).replace("$", r"\$")


class Plot:
    def __init__(self, path: Path, layout: Layout) -> None:
        try:
            from matplotlib.backend_bases import FigureCanvasBase
        except ImportError:
            raise InputError("--plot needs matplotlib, which is optional: pip install matplotlib") from None
        if path.suffix.lower()[1:] not in FigureCanvasBase.get_supported_filetypes():
            raise InputError(f"cannot tell what kind of picture {path} is: end it in .pdf, .png or .svg")
        if (layout.table.count or 0) > _MOST_POINTS:
            raise InputError(f"--plot draws at most {_MOST_POINTS:,} rows")
        self._path, self._layout = path, layout
        self._done: list[Done] = []
        self._rows: list[Row] = []

    def add(self, done: Done, rows: list[Row]) -> None:
        if self._layout.shown or self._layout.table.is_single:
            self._done.append(done)
        if not self._layout.shown:
            self._rows += [
                row | {"path": None, "headline": result.headline}
                for row, result in zip(rows, done.results, strict=True)
                if result.status == "ok"
            ]

    def save(self) -> None:
        import matplotlib
        from matplotlib.figure import Figure

        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(5.2, 3.6), layout="constrained")
            is_ladder = any(row["command"] == "harden" and row["parts"] > 1 for row in self._rows)
            if "h" in self._layout.shown:
                self._draw_laws(figure)
            elif self._done and not is_ladder and (self._layout.shown or self._done[0].results[0].path):
                self._draw_paths(figure.subplots())
            else:
                self._draw_curves(figure.subplots(), ["beta"] * is_ladder)
            if not any(axes.has_data() for axes in figure.axes):
                raise ComputationError(f"there is nothing to draw in {self._path}: no row has a finite value or a path")
            try:
                figure.savefig(self._path, dpi=200)
            except OSError as error:
                raise ComputationError(f"cannot write {self._path}: {error.strerror}") from None

    def _labelled(self) -> list[tuple[Any, str]]:
        varied = self._layout.table.varied
        results = [result for done in self._done for result in done.results if result.succeeded and result.path]
        return [(result, _legend(varied or ["beta"] * (len(results) > 1), result.to_dict())) for result in results]

    def _draw_paths(self, axes: Any) -> None:
        results = self._labelled()
        is_cold = any(result.path.mu for result, _ in results)
        for result, label in results:
            path = result.path
            heights = path.gamma or path.mu or ()
            if is_cold and heights:  # μ diverges toward overlap 1, so both axes are logarithmic
                gaps = [1 - q for q in path.q]
                axes.step(
                    [gaps[0], *gaps, gaps[-1] / 3], [heights[0] / 3, *heights, heights[-1]], where="post", label=label
                )
            elif not is_cold:
                axes.step([0, *path.q, 1], [0, *heights, heights[-1] if heights else 0], where="post", label=label)
        axes.set(
            xlabel="overlap $q$",
            ylabel=r"$\gamma(q)$" if any(result.path.gamma for result, _ in results) else r"$\mu(q)$",
        )
        if is_cold:
            axes.set(xlabel="$1 - q$", xscale="log", yscale="log")
            axes.invert_xaxis()
        if len(results) > 1:
            axes.legend()

    def _draw_laws(self, figure: Any) -> None:
        results = self._labelled()
        has_forces = "force" in self._layout.shown
        figure.set_size_inches(7.2 if has_forces else 5.2, 3.2)
        panels = figure.subplots(1, 1 + has_forces, squeeze=False)[0]
        for result, label in results:
            table = result.shown.to_dict()
            panels[0].plot(table["h"], table["density"], label=label)
            if "force" in table:
                panels[1].plot(
                    table["force"],
                    table["force_density"],
                    label=_join(label, f"contacts: {table['contact_fraction'][0]:.4g}"),
                )
        panels[0].set(xlabel="projection $h$", ylabel="density", ylim=(0, None))
        if has_forces:
            panels[1].set(xlabel="force / mean force", ylabel="density", xlim=(0, 5), ylim=(0, None))
        if has_forces or len(results) > 1:
            panels[-1].legend()

    def _draw_curves(self, axes: Any, preferred: list[str]) -> None:
        from matplotlib.lines import Line2D

        rows = [
            row | {name: value[0] for name, value in row.items() if isinstance(value, list) and len(value) == 1}
            for row in self._rows
        ]
        rows = [row for row in rows if row[row["headline"]] is not None and math.isfinite(row[row["headline"]])]
        if not rows:
            return
        # The numeric option with the most values runs along the x-axis; each value of the others gets a curve.
        counts = {name: len({str(row.get(name)) for row in rows}) for name in (*self._layout.table.varied, *preferred)}
        numeric = [
            name for name in counts if sum(isinstance(row.get(name), int | float) for row in rows) > len(rows) / 2
        ]
        x = (preferred or sorted(numeric, key=lambda name: -counts[name]) or [None])[0]
        others = [name for name, count in counts.items() if name != x and count > 1]
        curves: dict[tuple[str, int], list[Row]] = defaultdict(list)
        for row in rows:
            curves[_legend(others if x else [], row), row["part"] if row["command"] == "threshold" else 0].append(row)
        phases: set[str] = set()
        for (label, _), members in curves.items():
            placed = [(row.get(x) if x else _legend(others, row), row) for row in members]
            points = sorted(
                (
                    (place, row)
                    for place, row in placed
                    if not x or (isinstance(place, int | float) and math.isfinite(place))
                ),
                key=lambda each: each[0] if x else 0,
            )
            (line,) = axes.plot(
                [place for place, _ in points],
                [row[row["headline"]] for _, row in points],
                linewidth=1.2 * bool(x),
                label=label or None,
            )
            for place, row in placed:  # a limit, such as full RSB or β = ∞, is a level line
                if x and place in ("full", math.inf) and row.get("kind") != "extrapolated":
                    axes.axhline(row[row["headline"]], color=line.get_color(), linewidth=0.8, linestyle="--")
            for phase in {row["phase"] for _, row in points} - {None}:
                marked = [
                    (place, row[row["headline"]])
                    for place, row in points[:: max(len(points) // 40, 1)]
                    if row["phase"] == phase
                ]
                axes.plot(
                    *zip(*marked, strict=True),
                    _MARKERS[phase],
                    color=line.get_color(),
                    markersize=3.5,
                    markerfacecolor="white",
                    markeredgewidth=0.8,
                )
                phases.add(phase)
            if members[0]["command"] == "simulate":
                axes.errorbar(
                    *zip(*((place, row["capacity"], row["error"]) for place, row in points), strict=True),
                    fmt="o",
                    markersize=3,
                    color=line.get_color(),
                )
                axes.plot(
                    [place for place, _ in points],
                    [row["limit"] for _, row in points],
                    "--",
                    linewidth=0.8,
                    color=line.get_color(),
                )
        axes.set(xlabel=_label(x) if x else "", ylabel=_label(rows[0].get("parameter_name") or rows[0]["headline"]))
        places = [row[x] for row in rows if x and isinstance(row.get(x), int | float) and math.isfinite(row[x])]
        if _spans_decades(places) and sorted(places)[len(places) // 2] < 0.2 * max(places):
            axes.set_xscale("log")
        if _spans_decades([row[row["headline"]] for row in rows]):
            axes.set_yscale("log")
        keys = [
            Line2D(
                [], [], marker=marker, linestyle="", color="0.25", markersize=4, markerfacecolor="white", label=phase
            )
            for phase, marker in _MARKERS.items()
            if phase in phases
        ]
        if handles := axes.get_legend_handles_labels()[0][:12] + keys:
            axes.legend(handles=handles, ncols=1 + (len(handles) > 7))


def _spans_decades(values: list[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) > 50 * min(values)


def _join(*labels: str) -> str:
    return ", ".join(label for label in labels if label)


def _legend(names: Any, row: Row) -> str:
    short = {"alpha": r"$\alpha$", "margin": r"$\kappa$", "rsb": "rsb"}
    return _join(
        *(
            f"{short.get(name, _label(name))} = {_literal(human(name, row))}"
            for name in names
            if row.get(name) is not None
        )
    )
