"""Paths and laws in block characters."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from rich.text import Text

from capcalc.tables.atoms import point_masses
from capcalc.tables.layout import Row

_WIDTH, _HEIGHT = 50, 5
_BLOCKS = " ▁▂▃▄▅▆▇█"
_SHORT_PATH, _OVERHANG = 0.4, 1.5  # a path that ends below this overlap is sketched to a little past its end
_UNSEEN = 1e-3  # the mass of a tail that is left out
_MOST_ATOMS = 6
_HOW = "For the whole law add --format table, -o FILE or --plot FILE."


def _blocks(shares: Sequence[float], top: float, name: str, axis: tuple[float, str, float]) -> list[Text]:
    labels, lines = {_HEIGHT - 1: f"{top:.3g}", _HEIGHT // 2: name, 0: "0"}, []
    for level in reversed(range(_HEIGHT)):
        blocks = "".join(_BLOCKS[min(max(math.ceil(8 * (_HEIGHT * share - level)), 0), 8)] for share in shares)
        lines.append(Text.assemble((f"{labels.get(level, ''):>8} │", "dim"), (blocks, "cyan")))
    left, right = f"{axis[0]:.3g}", f"{axis[2]:.3g}"
    return [*lines, Text(f"{'':>9}{left}{axis[1]:^{_WIDTH - len(left) - len(right)}}{right}", "dim")]


def sketch_of_path(path: Row) -> list[Text]:
    """γ(q), or μ(q) over its largest value."""
    is_cold, last = "mu" in path, path["q"][-1]
    heights = path["mu" if is_cold else "gamma"]
    end = 1 if is_cold or last > _SHORT_PATH or last == 0 else float(f"{_OVERHANG * last:.1g}")
    # The logarithm keeps the lower steps of μ in sight beside its huge last ones.
    unit = next(filter(None, heights))
    scaled = [math.log1p(each / unit) / math.log1p(heights[-1] / unit) if is_cold else each for each in heights]
    shares = [[0, *scaled][bisect_left(path["q"], end * (place + 1) / _WIDTH)] for place in range(_WIDTH)]
    return _blocks(shares, heights[-1], "log μ" if is_cold else "γ", (0, "overlap q", end))


def _named_atoms(atoms: list[tuple[float, float]], variable: str) -> list[Text]:
    heaviest = sorted(sorted(atoms, key=lambda atom: -atom[1])[:_MOST_ATOMS])
    named = ", ".join(f"{mass:.4g} at {variable} = {place:.6g}" for place, mass in heaviest)
    return [Text(f"Point masses: {named}{', …' * (len(atoms) > _MOST_ATOMS)}.")] * bool(atoms)


def _of_overlaps(rows: Sequence[Row]) -> list[Text]:
    height = "mu" if "mu" in rows[0] else "gamma"
    finite = [row for row in rows if math.isfinite(row[height])]
    path = {name: [row[name] for row in finite] for name in ("q", height)}
    atoms = [(row["q"], row["atom"]) for row in rows if row["atom"] > row["law_error"]]
    return [*(sketch_of_path(path) if finite else []), *_named_atoms(atoms, "q")]


def _of_projections(rows: Sequence[Row]) -> list[Text]:
    h, density, cdf = ([row[name] for row in rows] for name in ("h", "density", "cdf"))
    lower, upper = h[max(bisect_left(cdf, _UNSEEN) - 1, 0)], h[min(bisect_left(cdf, 1 - _UNSEEN), len(h) - 1)]
    middles = (lower + (upper - lower) * (place + 1 / 2) / _WIDTH for place in range(_WIDTH))
    densities = [density[bisect_left(h, middle)] for middle in middles]
    top = max(densities) or 1
    return [
        *_blocks([each / top for each in densities], top, "density", (lower, "projection h", upper)),
        *_named_atoms(point_masses(h, density, cdf), "h"),
    ]


def sketch_of_law(rows: Sequence[Row]) -> list[Text]:
    return [*(_of_projections if "h" in rows[0] else _of_overlaps)(rows), Text(_HOW, "dim")]
