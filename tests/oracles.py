"""Independent truth for the tests. Nothing here uses capcalc."""

import csv
import io
import math

import mpmath
import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logsumexp, ndtr

GRID = np.linspace(-9, 9, 241)
WEIGHTS = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()


def rows_of(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def gaussian_mean(function, *kinks):
    return float(mpmath.quad(lambda z: function(z) * mpmath.npdf(z), sorted({-14, -3, 0, 3, 14, *kinks})))


def mean_squared_violation(margin):
    """E (margin − Z)₊², the inverse of Gardner's capacity."""
    return (1 + margin**2) * ndtr(margin) + margin * math.exp(-(margin**2) / 2) / math.sqrt(2 * math.pi)


def u_function_log_mass(width):
    """log P(|x + √s Z| ≥ width), as a function of x and s."""
    return lambda x, s: np.logaddexp(log_ndtr((x - width) / math.sqrt(s)), log_ndtr((-x - width) / math.sqrt(s)))


def nested_phi(smoothed, q, gamma):
    """Φ by nested trapezoid rules, from the last layer in closed form."""
    x = np.zeros(())
    for variance in np.diff(q, prepend=0):
        x = x[..., None] + math.sqrt(variance) * GRID
    value = smoothed(x, 1 - q[-1])
    for tilt in gamma[-2::-1]:
        value = logsumexp(tilt * value, b=WEIGHTS, axis=-1) / tilt
    return float(value @ WEIGHTS)


def spherical_cost(q, gamma):
    """Crisanti and Sommers' closed form."""
    lam = np.cumsum((np.array(gamma) * np.diff([*q, 1]))[::-1])[::-1]
    return (q[0] / lam[0] + np.sum(np.log(lam[:-1] / lam[1:]) / gamma[:-1]) + math.log(1 - q[-1])) / 2


def agree(first, second, slack=0.0):
    """Whether two results, or a result and a number, are within their errors of each other."""
    values = [getattr(each, "value", each) for each in (first, second)]
    errors = [getattr(each, "error", 0.0) for each in (first, second)]
    return abs(values[0] - values[1]) <= sum(errors) + slack + 1e-14 * abs(values[1])


def frozen_error_count(margin, alpha):
    """The least violations per Ising spin: Krauth and Mézard's RS energy, at the β where the RS entropy is 0."""

    def pressure(beta, a):
        q = WEIGHTS @ np.tanh(math.sqrt(a) * GRID) ** 2
        misses = ndtr((margin - math.sqrt(q) * GRID) / math.sqrt(1 - q))
        spins = WEIGHTS @ np.log(2 * np.cosh(math.sqrt(a) * GRID)) - a * (1 - q) / 2
        return spins + alpha * WEIGHTS @ np.log1p(math.expm1(-beta) * misses)

    def least(function, low, high):
        return minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-9}).fun

    return -least(lambda beta: least(lambda a: pressure(beta, a), 1e-4, 2) / beta, 0.3, 5)
