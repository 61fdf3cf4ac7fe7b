"""The figures of the overlap law, and of the laws of projections and forces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capcalc.numerics.arrays import Array
from capcalc.tables.atoms import point_masses

Laws = Sequence[tuple[dict[str, list[float]], str]]  # each with its label
_ROUNDING = 1e-4  # relative, of a gap
_SMALL, _FITTED = (1e-4, 1.0), 2e-3  # the range of the logarithmic panels, and that below which slopes are fitted
_CLOSEST = 1e-3  # to overlap 1, of a density that is drawn: beyond it the density of μ diverges


def _draw_atoms(axes: Axes, atoms: list[tuple[float, float, Any]]) -> None:
    """A point mass is no density, so it has an axis of its own."""
    if atoms:
        masses = axes.twinx()
        for place, mass, colour in atoms:
            masses.plot([place, place], [0, mass], "-o", markevery=[1], linewidth=2, markersize=4, color=colour)
        masses.set(ylabel=r"point mass ($\bullet$)", ylim=(0, 1.1 * max(mass for _, mass, _ in atoms)))


def _outline(q: Array, height: Array, atom: Array, end: float) -> tuple[Array, Array]:
    """Of a distribution function, from overlap 0 to `end`. Each overlap comes twice: below its atom, and above it."""
    heights = np.append(0, np.column_stack((height - atom, height)))
    return np.concatenate(([0], q.repeat(2), [end])), np.append(heights, heights[-1])


def draw_overlaps(figure: Figure, laws: Laws) -> None:
    is_cold = "mu" in laws[0][0]
    figure.set_size_inches(7.6, 3.2)
    (left, right), atoms = figure.subplots(1, 2), []
    for table, label in laws:
        columns = np.array(list(table.values()))
        q, height, density, atom, error = columns[:, np.isfinite(columns[1])]
        last, goes_on = q.max(initial=0), density[-1:].any()
        x, y = _outline(q, height, atom, 1 if not is_cold else last if goes_on else (1 + last) / 2)
        colour = left.plot(1 - x if is_cold else x, y, label=label)[0].get_color()
        seen = (q < 1 - _CLOSEST) | (not is_cold)
        right.plot([0, *q[seen][:1], *q[seen]], [0, *0 * q[seen][:1], *density[seen]])
        atoms += [(place, mass, colour) for place, mass in zip(q[atom > error], atom[atom > error], strict=True)]
    if is_cold:
        left.set(xlabel="$1 - q$", ylabel=r"$\mu(q)$", xscale="log", yscale="log")
        left.invert_xaxis()
        right.set_yscale("symlog", linthresh=1)
    else:
        left.set(xlabel="overlap $q$", ylabel=r"$\gamma(q)$")
    right.set(xlabel="overlap $q$", ylabel=r"$d\mu/dq$" if is_cold else "$P(q)$", ylim=(0, None))
    _draw_atoms(right, atoms)
    if any(label for _, label in laws):
        left.legend()


def _draw_power_law(axes: Axes, x: Array, density: Array) -> None:
    shown = (x > _SMALL[0] * (1 - _ROUNDING)) & (x <= _SMALL[1]) & (density > 0)
    if (fitted := shown & (x < _FITTED)).sum() > 1:
        slope = np.polyfit(np.log(x[fitted]), np.log(density[fitted]), 1)[0]
        axes.loglog(x[shown], density[shown], label=f"slope {round(slope, 2) + 0:.2f}")
        axes.legend()
        axes.tick_params(which="minor", labelleft=False)
    else:
        axes.plot([], [])  # so that the colours stay in step


def draw_projections(figure: Figure, laws: Laws) -> None:
    has_forces = any("force" in table for table, _ in laws)
    figure.set_size_inches(*(7.2, 5.6) if has_forces else (5.2, 3.2))
    panels, atoms = figure.subplots(1 + has_forces, 1 + has_forces, squeeze=False).ravel(), []
    for table, label in laws:
        h, density = np.array(table["h"]), np.array(table["density"])
        masses = point_masses(table["h"], table["density"], table["cdf"])
        colour = panels[0].plot(h, density, label=label)[0].get_color()
        atoms += [(place, mass, colour) for place, mass in masses]
        if "force" in table:
            contacts = f"{label}, contacts {table['contact_fraction'][0]:.3g}".removeprefix(", ")
            panels[1].plot(table["force"], table["force_density"], label=contacts)
            walls = np.array([place for place, _ in masses] or h[:1])
            gaps = np.abs(h[:, None] - walls).min(axis=1)
            nearest = (np.abs(h - walls[-1]) == gaps) & (density > 0)
            _draw_power_law(panels[2], gaps[nearest], density[nearest])
            _draw_power_law(panels[3], np.array(table["force"]), np.array(table["force_density"]))
    _draw_atoms(panels[0], atoms)
    # The density of gaps is infinite at a wall.
    highest = max(np.array(table["density"])[np.gradient(table["h"]) > _FITTED].max(initial=0) for table, _ in laws)
    panels[0].set(xlabel="projection $h$", ylabel="density", ylim=(0, 1.1 * highest or None))
    if has_forces:
        panels[1].set(xlabel="force / mean force", ylabel="density", xlim=(0, 5), ylim=(0, None))
        panels[2].set(xlabel="gap", ylabel="density")
        panels[3].set(xlabel="force / mean force", ylabel="density")
    if has_forces or any(label for _, label in laws):
        panels[int(has_forces)].legend()
