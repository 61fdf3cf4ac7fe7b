"""The search over a student's overlap r with the teacher. Its parameter, the depth, is atanh r.

In that parameter the value has no feature much narrower than 1, however sharp the score: by Mehler's formula the RS
value is a power series in r. So one grid out to |r| = 1 sees every peak.
"""

import numpy as np

from capcalc.numerics.arrays import TINY, Array, length
from capcalc.parisi.search.steering import GRID_SPACING

STEEPEST = 9.0  # 1 − r² is 6e-8 here
DEPTHS = np.linspace(0, STEEPEST, round(STEEPEST / GRID_SPACING) + 1)[1:]
SAMPLE_ERROR = 3e-10  # relative: what the rule for the teacher's Gaussians may miss


def inside(parameters: Array) -> Array:
    return parameters * min(1, STEEPEST / (length(parameters) + TINY))
