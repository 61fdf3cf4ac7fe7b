"""Constants that only steer the search. A poor choice costs time or misses the tolerance, but `error` does not rest
on any of them: those on which it does are in `parisi/error/margins.py`."""

import numpy as np

# Newton's descent. Steps are in logarithmic coordinates.
MOST_NEWTON_STEPS = 120
FIRST_STEP, LONGEST_STEP, SHORTEST_STEP = 1.0, 3.0, 1e-5
LEAST_DAMPING = 0.01  # as a share of that which bounds the step
FLAT_CURVATURE = 1e-14  # relative to the largest
# The shares of its promised gain that a step must win: to be taken without a second one, and to widen the radius by the
# factor that follows.
ACCEPTED, GOOD, WIDENING = 0.01, 0.6, 2.5
EXACT = 1e-6  # a descent ends when it promises this share of the noise,
POLISHING_STEPS = 3  # or after this many steps that rounding cannot tell apart
NEARLY_STATIONARY, STATIONARY = 0.1, 1e-11  # the lengths of a first and a last step on the equations themselves
BLURRED = 30.0  # a gain of fewer noises than this may not show in a value
SHRUNK = 2.0  # once an increment has fallen by this much in its logarithm, try the path without it
SMALLEST_LOG = -100.0
LOST_TAIL, LOST_FROZEN_TAIL = 1e-13, 1e-9  # a level this close to overlap 1 has a length that is all rounding
RUNAWAY = 1e8  # the growth of c at which an RS descent is taken to be on its way to c = ∞
TOWARD_ZERO = 0.9  # a step that takes the lowest overlap this far toward 0 is tried at 0
LEAVES_ZERO = 1e-9  # the least slope, relative to the curvature, at which it leaves 0
BESIDE_ZERO, SADDLE_NOISES = 0.02, 10.0  # 0 is a maximum if its place is within this step, and its curvature this clear

# Starts.
TAIL_SHRINKAGE, MOST_SHRINKINGS = 6.0, 10  # for a potential that is finite only near overlap 1
LEAST_PULL = 1e-24

# Probes. One is placed by the logit of its fraction of the length that it cuts. Spacings are in the overlap's logit.
PLACES = np.linspace(-30, 30, 121)
SPACING = 1.3
BELOW_LOWEST = np.array([-4.5, -2.0, -0.7])
ABOVE_TOP = np.array([0.6, 1.6, 2.8, 4.2, 5.8, 7.6, 9.6, 11.8, 14.0, 16.5, 19.0])
AROUND_MIDDLE = np.concatenate(([-5.0, -3.0, -1.7, -0.5], ABOVE_TOP[:8]))
FEWEST_ABOVE_TOP = 2
DEEPEST_PROBE, LEAST_DEPTH = 11.0, 4.0
FROM_ZERO, WIDEST_SPAN, HIGHEST_LOGIT = 5.5, 26.0, 20.0
NEARLY_ZERO = 1e-6  # of the next length
ESCAPE_LOGIT, FROZEN_DEPTH = 7.0, 0.8
MOST_REFINEMENTS, MOST_EXTRA_PROBES, CLOSER = 4, 12, 1.5
LOCATED = 2e-3  # a dip is located when a probe is this close to its bottom, in the logit

# New levels.
NATURAL_SHARE = 0.22  # of the harmonic mean of the neighbours' weights; 0.24 on a fine and even mesh
LEAST_KEPT = 0.2  # of its weight, by a level beside a new one
FIRM_CURVATURE = 1e-13
LIGHT_WEIGHTS = (0.2, 0.02, 2e-3, 2e-4, 2e-5)
WORTHWHILE = 0.05  # relative to the best gain
SPLITS_BOTH_WAYS = 100.0  # tolerances: an RS level that would gain this much lies inside a continuous part

# The ladder.
MOST_STEPS, MOST_RUNGS = 80, 60
RIVAL_STEPS, RIVALS = 4, 2  # up to here, a fixed number of steps is searched from several of the best shorter paths
DISTINCT = 3.0  # in units of a descent's doubt
DESCENT_PRECISION, LEAP_PRECISION = 1e-4, 2e-2  # relative to the gain that is expected
COMPETING_PRECISION, FAR_START_PRECISION, VALUE_PRECISION = 10.0, 0.01, 1e-6  # in tolerances
LEAST_PROGRESS, POLISHED = 0.1, 1e-3  # in noises
FINISHED = 0.9  # the share of the tolerance that the ladder may use
QUADRATURE_SHARE = 0.05  # beyond this share of the tolerance, the winning path is evaluated on the finest nodes

# The equations of the limit look for a gap if a level's replicon is so far below its neighbour's. If the density
# falls to 0 at the first level, its ratio is about 0.73.
LOW_FIRST_LEVEL, LOW_LATER_LEVEL, SURELY_GAPPED = 0.78, 1.1, 0.3

# Leaps: resampling a continuous part to the size that the tolerance needs.
LEAP_SUCCESS = 0.3  # a share of the predicted gain
LEAP_GROWTH = (1.25, 3.0)
LEAP_DOUBTS = ((3, 0.9), (6, 0.45), (np.inf, 0.12))  # below so many steps, the error to expect per unit of gain
LEAP_DOUBT_IF_FIXED = 5.0
END_CLEARANCE = 0.15  # of the distance to the levels beside the part

# Searches over a parameter outside the path.
OUTER_WORK = 8e8  # for all the climbs of one search
MOST_OUTER_STEPS = 100
DIFFERENCE, FAR_OUT = 1e-4, 10.0  # beyond that length of the parameters, a difference grows with them
GRID_SPACING, NEIGHBOURS, FIRST_OUTER_STEP = 0.6, 0.65, 0.2  # the second is the distance within which points are so
ROUGH_TOLERANCE, ROUGH_FLOOR, ROUGH_PRECISION = 1e-3, 1e-5, 0.01  # the last in tolerances
OUT_OF_THE_RACE = 0.03  # relative: a point of a grid is dropped once any path puts it this far below another
OUTER_PRECISION, OUTER_SETTLED, INNER_SHARE = 0.01, 0.1, 0.8  # in tolerances
OUTER_NOISES = 10.0
CLIFF = 30.0  # a step that loses so many times what it promised has left the range of any quadratic model

# Averages over disorder, in tolerances.
LADDER_SHARE, RULE_SHARE = 0.7, 0.2
COARSE_RULE = 20.0  # the value is stationary in the path, so the ladder can run on a rule this much less exact
MOST_NODES, MOST_REFINEMENTS_OF_RULE = 800, 80

# Zero temperature near a capacity.
SUMMIT_DEPTH, DEEPEST_SUMMIT = 0.1, 1e-9  # of the absolute tolerance, which counts as no more than this
FAR_ABOVE_CAPACITY = 2.0  # times the RS capacity
SEED_ACCURACY = 0.1  # of the distance from the capacity
UNSEEN_ENERGY = 1e-4  # farther above the capacity than this, a search that finds no energy has failed
COOLING, COOLINGS = 4.0, range(-1, 22)
STEEP_SIDE = 1e6  # times the rising side: stands for a side of a potential that falls faster than any x²
TEACHER_WORK = 4e9
LIMIT_WORK = 6e8  # for the equations of the limiting path
