"""How far are the annealed, RS and one-step capacities of the Ising U-function from the true one?"""

import math
import sys

import matplotlib.pyplot as plt
import numpy as np

import capcalc

is_quick = "--quick" in sys.argv
widths = np.linspace(0.3, 3, 3 if is_quick else 55)
full = list(capcalc.sweep(capcalc.ising, set="ufunc", K=widths, tol=1e-7))
one_step = capcalc.sweep(capcalc.ising, set="ufunc", K=widths, rsb=1)
capacity = np.array([row.capacity for row in full])
bounds = {
    "annealed": [row.annealed for row in full],
    "replica symmetric": [row.rs for row in full],
    "one step": [row.capacity for row in one_step],
}

# The phase boundary: the annealed solution holds up to the capacity for K below it, and fails sooner above it.
low, high = 0.5, 1.0
while high - low > (0.1 if is_quick else 1e-4):
    middle = (low + high) / 2
    is_stable = capcalc.stability("ising", "ufunc", K=middle).transition == "none"
    low, high = (middle, high) if is_stable else (low, middle)
print(f"the capacity is annealed up to K = {low:.3f}")
unstable = [row.alpha_unstable for row in capcalc.sweep(capcalc.stability, spins="ising", set="ufunc", K=widths)]

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for (name, values), style in zip(bounds.items(), (":", "--", "-."), strict=True):
    excess = np.array(values) / capacity - 1
    left.plot(widths, values, style, label=name)
    right.plot(widths, np.where(excess > 2e-7, excess, math.nan), style, label=name)
left.plot(widths, capacity, "k", label="full RSB: the capacity")
left.fill_between(widths, unstable, capacity, color="0.88", label="symmetry broken")
left.set(xlabel="$K$", ylabel=r"$\alpha$", yscale="log", title=r"Ising spins, $|h| \geq K$")
right.set(xlabel="$K$", ylabel="relative excess over the capacity", yscale="log", xlim=left.get_xlim())
for axes in (left, right):
    axes.axvline(low, color="0.5", linewidth=0.7)
right.text(
    low - 0.04, 0.5, "annealed is exact", rotation=90, ha="right", va="center", transform=right.get_xaxis_transform()
)
left.legend(frameon=False, loc="upper right", fontsize=9)
figure.savefig("u-function.png", dpi=130)
