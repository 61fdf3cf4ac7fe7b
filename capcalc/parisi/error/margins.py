"""The constants on which `error` rests. `python benchmarks/margins.py` measures them again."""

# On a continuous part, the distance to the limit as a multiple of the gain that the first-order test predicts.
MULTIPLE, MULTIPLE_RANGE = 2.25, (2.0, 2.5)
UNMEASURED_DOUBT = 0.8  # of that multiple, before two rungs have measured it
MEASURED_DOUBT = 0.2  # after they have, apart from its distance from the typical one
SETTLED_DOUBT, DRIFT_DOUBT = 0.03, 0.15  # once it agrees with the 1/n⁴ law; and per unit of its change between rungs
SETTLED_STEPS = 5  # the multiple that is measured is mostly that of the rung before the last, which needs so many
LAW_DOUBT = 0.02  # of the distance by that law alone
LEAST_LAW_DRIFT = 0.3  # the least share of that distance's drift between rungs that counts
LAW_RANGE = (1.0, 5.0)  # multiples outside which that law does not apply
MATURE = 0.9  # a rung counts as continuous if regions of three levels or more promise this share of its gain
STANDS_OUT = 3.0  # a dip this many times the median one lies where there are too few levels

YOUNG_MULTIPLE, YOUNG_DOUBT = 3.3, 3.0  # where a region has only one or two levels
NEW_DOUBT = 300.0  # a region with no level yet can gain far more than any quadratic model says
TOP_STANDS_IN = 0.9  # at zero temperature the top nearly stands for a level in its own region
TOP_DOUBT = 4.0  # a heavy level can stand just below overlap 1, where no small weight leads to it
CAUTION = 1.35  # without it, the error is exceeded in about 2% of random cases
SHORTFALL = 3.0  # times the fall that Newton's model still promises

# The first-order test's G is trusted beyond so many noises per unit of overlap, plus this share of the value's noise.
SLOPE_NOISES, VALUE_NOISES = 30.0, 1e-3
REPLICON_NOISES, END_REPLICON = 1e4, 1e-5

CORRECTION_DOUBT = 0.01  # of a change of the value that is made without a new descent, being of second order
OUTER_GAIN_DOUBT = 1.5  # times the gain that a last move of an outer parameter promises

LIMIT_NOISE = 2e-7  # relative: how exactly the equations of the limiting path are solved, at best
EXPONENT_DOUBT = 2.5  # times the spread of an exponent between the windows of its fit
LEAST_EXPONENT_ERROR = 1e-4  # the windows can agree by chance
LAW_NOISE = 1e-4  # relative: of a density that is read from the weights of the walk
CUT_DOUBT = 2.0  # times the change of a law when the path is cut off earlier
# A gap that is too narrow to open. Where both could be solved, at margins from −1.275 to −1.32, leaving it shut moved
# its end by up to 0.07 of its width, and the least overlap by 0.005 times the cube of its depth.
UNOPENED_DOUBT, UNOPENED_SHIFT = 0.15, 0.01
