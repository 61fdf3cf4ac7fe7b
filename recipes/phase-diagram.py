"""Where does replica symmetry break in the negative spherical perceptron, and how?"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import capcalc

margins = [-1, -3] if "--quick" in sys.argv else np.linspace(-0.1, -4, 40)
rs_fails, one_step_fails = (
    list(capcalc.sweep(capcalc.stability, spins="spherical", margin=margins, rsb=steps, tol=1e-4)) for steps in (0, 1)
)
# The capacity spans five decades, so loads are shown as fractions of it.
lower, upper = ([row.alpha_unstable / row.capacity for row in rows] for rows in (rs_fails, one_step_fails))
jumps = np.array([row.transition == "discontinuous" for row in rs_fails])

figure, axes = plt.subplots(figsize=(5.5, 3.8), layout="constrained")
axes.fill_between(margins, 0, lower, alpha=0.2, label="replica symmetric")
axes.fill_between(margins, lower, upper, alpha=0.3, label="one step")
axes.fill_between(margins, upper, 1, alpha=0.3, label="full RSB")
axes.plot(margins, np.where(jumps, np.nan, lower), "k", label="RS fails continuously")
axes.plot(margins, np.where(jumps, lower, np.nan), "k--", label="RS fails by a jump")
axes.set(xlabel=r"margin $\kappa$", ylabel=r"$\alpha / \alpha_c$", ylim=(0.3, 1), xlim=(min(margins), 0))
axes.legend(loc="lower left", frameon=False, fontsize=8)
figure.savefig("phase-diagram.png", dpi=130)
