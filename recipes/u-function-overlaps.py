"""At which K* does the Ising U-function stop being annealed at its capacity, and what overlap law grows from there?"""

import math
import sys

from scipy.optimize import brentq

import capcalc


def replicon(K):
    """At overlap 0 and the annealed capacity: alpha U''(0)² - 1, where U is the log of the chance that |h| ≥ K."""
    chance = math.erfc(K / math.sqrt(2))
    curvature = K * math.sqrt(2 / math.pi) * math.exp(-K * K / 2) / chance
    return math.log(2) / -math.log(chance) * curvature**2 - 1


critical = brentq(replicon, 0.5, 1)
below, above = (capcalc.ising("ufunc", K=critical + step).phase for step in (-0.01, 0.01))
print(f"K* = {critical:.8f}: {below} below it, and {above} above")

widths = [1.0] if "--quick" in sys.argv else [0.9, 1.0, 1.2, 1.5]
laws = capcalc.Results(capcalc.sweep(capcalc.ising, set="ufunc", K=widths, show="overlaps"))
laws.plot("u-function-overlaps.png")
