"""The phase diagram of the negative spherical perceptron, with its dynamical line and the border of the overlap gap."""

import sys

import matplotlib.pyplot as plt
import numpy as np

import capcalc

is_quick = "--quick" in sys.argv
margins = np.array([-1, -3]) if is_quick else np.linspace(-0.1, -4, 40)


def line(**options):
    """The capacity spans five decades, so loads are shown as fractions of it."""
    rows = list(capcalc.sweep(capcalc.stability, spins="spherical", margin=margins, tol=1e-4, **options))
    return np.array([row.alpha_unstable / row.capacity for row in rows]), np.array([row.transition for row in rows])


def gap_border(fraction):
    """The margin below which the overlaps have a gap, at this fraction of the capacity."""
    gapped, whole = -2.1, -1.0
    while whole - gapped > (0.6 if is_quick else 0.004):
        middle = (gapped + whole) / 2
        if fraction == 1:
            phase = capcalc.spherical(margin=middle).phase
        else:
            phase = capcalc.entropy("spherical", margin=middle, alpha=f"{fraction}c").phase
        gapped, whole = (middle, whole) if phase in ("mixed", "one-step") else (gapped, middle)
    return (gapped + whole) / 2


(static, transitions), (gardner, _), (dynamical, _) = line(), line(rsb=1), line(line="dynamical")
jumps = transitions == "discontinuous"
fractions = [1] if is_quick else [0.54, 0.57, 0.62, 0.7, 0.8, 0.9, 1]
border = [gap_border(fraction) for fraction in fractions]
print(f"at the capacity the overlap gap opens at the margin {border[-1]:.2f}")

figure, axes = plt.subplots(figsize=(6, 4), layout="constrained")
axes.fill_between(margins, 0, static, alpha=0.2, label="replica symmetric")
axes.fill_between(margins, static, gardner, alpha=0.3, label="one step")
axes.fill_between(margins, gardner, 1, alpha=0.3, label="a continuum of overlaps")
axes.plot(margins, np.where(jumps, np.nan, static), "k", label="de Almeida-Thouless")
axes.plot(margins, np.where(jumps, static, np.nan), "k--", label="Kauzmann")
axes.plot(margins, dynamical, "k:", label="dynamical")
axes.plot(margins, np.where(gardner > 1.001 * static, gardner, np.nan), "k-.", label="Gardner")
axes.plot(border, fractions, "C3", label="an overlap gap lies to the left")
axes.set(xlabel=r"margin $\kappa$", ylabel=r"$\alpha / \alpha_c$", ylim=(0.3, 1), xlim=(min(margins), 0))
axes.legend(loc="lower right", frameon=False, fontsize=8, ncols=2)
figure.savefig("phase-diagram.png", dpi=130)
