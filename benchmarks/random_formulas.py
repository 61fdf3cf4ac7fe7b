"""Random formulas whose features and properties are known by construction, and plain quadrature for them.

Nothing here uses capcalc.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_ndtr

ROOTS, ROOT_WEIGHTS = np.polynomial.legendre.leggauss(20)


@dataclass(frozen=True)
class Formula:
    text: str  # with {0} for its variable
    function: Callable
    places: tuple = ()  # pairs of a feature and its width
    bounded: bool = True
    continuous: bool = True
    lipschitz: bool = True

    def of(self, variable):
        return self.text.format(variable)

    def __add__(self, other):
        return Formula(
            f"{self.text}+{other.text}",
            lambda x: self.function(x) + other.function(x),
            self.places + other.places,
            *(getattr(self, name) and getattr(other, name) for name in ("bounded", "continuous", "lipschitz")),
        )


def term(random, narrowest=1e-3, reach=2.0, smooth_only=False):
    """One jump, window, spike, kink, cusp or bend, often spelt so that its feature does not show."""
    a, h = round(random.uniform(-reach, reach), 3), round(random.choice([-1, 1]) * random.uniform(0.3, 2), 2)
    w = float(f"{narrowest * (0.5 / narrowest) ** random.random():.2g}")
    k, square = float(f"{1 / w:.3g}"), f"({{0}}*{{0}}-({2 * a!r})*{{0}}+{a * a!r})"
    jumps, window, at = {"continuous": False, "lipschitz": False}, ((a - w, 0), (a + w, 0)), ((a, w),)
    smooth = [
        Formula(f"{h}*tanh({k}*({{0}}-({a})))", lambda x: h * np.tanh(k * (x - a)), at),
        Formula(f"{h}*exp(-{k * k!r}*{square})", lambda x: h * np.exp(-k * k * (x - a) ** 2), at),
        Formula(f"{h}/(1+exp(-{k}*({{0}}-({a}))))", lambda x: h * expit(k * (x - a)), at),
        Formula(f"{h}/(1+{k * k!r}*({{0}}-({a}))^2)", lambda x: h / (1 + k * k * (x - a) ** 2), at),
        Formula(f"{h}*cos({a}*{{0}}+1)", lambda x: h * np.cos(a * x + 1)),
        Formula(
            f"{h}*log(1+exp({k}*({{0}}-({a}))))/{k}", lambda x: h * np.logaddexp(0, k * (x - a)) / k, at, bounded=False
        ),
    ]
    rough = [
        Formula(f"{h}*({{0}}>{a})", lambda x: h * (x > a), ((a, 0),), **jumps),
        Formula(f"{h}*({square}<{w * w!r})", lambda x: h * (np.abs(x - a) < w), window, **jumps),
        Formula(f"{h}*({a - w!r}<{{0}}<{a + w!r})", lambda x: h * (np.abs(x - a) < w), window, **jumps),
        Formula(
            f"{h}*relu(1-abs({{0}}-({a}))/{w})", lambda x: h * np.maximum(1 - np.abs(x - a) / w, 0), (*window, (a, 0))
        ),
        Formula(f"{h}*where({{0}}>{a},{{0}}-({a}),0)", lambda x: h * np.maximum(x - a, 0), ((a, 0),), bounded=False),
        Formula(
            f"{h}*min(sqrt(abs({{0}}-({a}))),1)",
            lambda x: h * np.minimum(np.sqrt(np.abs(x - a)), 1),
            ((a, 1e-9), (a - 1, 0), (a + 1, 0)),
            lipschitz=False,
        ),
        Formula(
            f"{abs(h) / 2}*log(erfc(-({{0}}-({a}))/sqrt(2))/2)",
            lambda x: abs(h) / 2 * log_ndtr(x - a),
            bounded=False,
            lipschitz=False,
        ),
    ]
    choices = smooth if smooth_only else smooth + rough
    return choices[random.integers(len(choices))]


def formula(random, offsets=True, **options):
    found = term(random, **options)
    if random.random() < 0.5:
        found += term(random, **options)
    if offsets and random.random() < 0.2:
        offset = float(f"{random.choice([-1, 1]) * 10 ** random.uniform(0, 4):.2g}")
        found += Formula(f"({offset})", lambda x: offset + 0 * x)
    return found


def rule(places, lower, upper, widest=0.25):
    """Gauss-Legendre panels that end at every feature, and grow away from it."""
    edges = [np.linspace(lower, upper, math.ceil((upper - lower) / widest) + 1)]
    for place, width in places:
        offsets = (
            width * 1.5 ** np.arange(math.ceil(math.log(2 * widest / width, 1.5)) + 2) / 2 if width else np.empty(0)
        )
        edges += [[place], place + offsets, place - offsets]
    edges = np.unique(np.clip(np.concatenate(edges), lower, upper))
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + ROOTS)).ravel(), (half * ROOT_WEIGHTS).ravel()


def normal_rule(places=(), mean=0.0, deviation=1.0):
    x, weights = rule(places, mean - 12 * deviation, mean + 12 * deviation, deviation / 4)
    return x, weights * np.exp(-(((x - mean) / deviation) ** 2) / 2) / (deviation * math.sqrt(2 * math.pi))
