"""The baseline: the spherical capacity of a half-space at n steps, by nested quadrature and scipy's optimiser.

The innermost Gaussian integral is in closed form, as it is in the literature. Each other one is either adaptive
(scipy's `quad`), or a Gauss-Hermite rule applied to the whole grid at once.
"""

import math

import numpy as np
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import log_ndtr, logsumexp, roots_hermitenorm


def innermost(x, variance, mu, margin):
    """(1/μ) log E exp(−μ (margin − x − √variance Z)₊²/2)."""
    z, stiffness = (margin - x) / math.sqrt(variance), 1 + mu * variance
    violated = log_ndtr(z / math.sqrt(stiffness)) - 0.5 * math.log(stiffness) - 0.5 * z * z * (1 - 1 / stiffness)
    return np.logaddexp(log_ndtr(-z), violated) / mu


def on_a_grid(variances, tilts, margin, nodes):
    z, weights = roots_hermitenorm(nodes)
    x, weights = np.zeros(()), weights / weights.sum()
    for variance in variances[:-1]:
        x = x[..., None] + math.sqrt(variance) * z
    value = innermost(x, variances[-1], tilts[-1], margin)
    for tilt in tilts[-2::-1]:
        value = logsumexp(tilt * value, b=weights, axis=-1) / tilt
    return value @ weights


def adaptively(variances, tilts, margin, accuracy):
    def level(index, x):
        if index == len(tilts):
            return innermost(x, variances[-1], tilts[-1], margin)

        def integrand(z):
            above = level(index + 1, x + math.sqrt(variances[index]) * z)
            return math.exp(tilts[index - 1] * above - z * z / 2) if index else above * math.exp(-z * z / 2)

        mean = quad(integrand, -8, 8, epsabs=0, epsrel=accuracy)[0] / math.sqrt(2 * math.pi)
        return math.log(mean) / tilts[index - 1] if index else mean

    return level(0, 0.0)


def capacity(margin, steps, recursion, fineness):
    def ratio(unknowns):
        variances = np.append(np.exp(unknowns[:steps]), 1) / (1 + np.exp(unknowns[:steps]).sum())
        tilts = np.exp(unknowns[steps:]).cumsum()
        lam = np.append(1 + (tilts * variances[1:])[::-1].cumsum()[::-1], 1)
        cost = (variances[0] / lam[0] + (np.log(lam[:-1] / lam[1:]) / tilts).sum()) / 2
        return cost / -recursion(variances, tilts, margin, fineness)

    start = np.concatenate((1.7 * np.arange(steps, 0, -1), 1 + 1.3 * np.arange(1, steps + 1)))  # near the optimum
    return minimize(ratio, start, method="BFGS").fun
