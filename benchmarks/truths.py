"""Random cases of every command whose answers are known without the engine, or by a law that ties two commands.

Each family draws a case, and tells a `Trial` what must hold.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from random_formulas import Formula, formula, normal_rule, rule, term
from scipy.optimize import brentq, minimize, minimize_scalar, root
from scipy.special import expit, log_ndtr, logit, logsumexp, ndtr

import capcalc

PRIORS = ["ising", "spherical"]


@dataclass
class Trial:
    calls: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    uncovered: list = field(default_factory=list)  # within the tolerance, but not within the error

    def solve(self, name, *args, **options):
        self.calls.append(f"{name}(*{args}, **{options})")
        return getattr(capcalc, name)(*args, **options)

    def require(self, holds, fault):
        if not holds:
            self.wrong.append(fault)

    def equal(self, result, truth, doubt=0.0):
        """`truth` is a number or another result."""
        value, doubt = getattr(truth, "value", truth), doubt + getattr(truth, "error", 0)
        miss = 0 if result.value == value else abs(result.value - value) - doubt - 2e-12 * abs(value) - 1e-13
        self.require(
            miss <= result.tol * max(abs(value), 1e-3), f"{result.value!r} ± {result.error:.1e} is not {value!r}"
        )
        if miss > result.error:
            self.uncovered.append(f"{result.value!r} ± {result.error:.1e} misses {value!r}")

    def proved(self, result, is_covered):
        self.require((result.guarantee != "prediction") == is_covered, f"the guarantee is {result.guarantee}")

    def refused(self, name, *args, **options):
        try:
            self.wrong.append(f"{self.solve(name, *args, **options).value!r} should be a refusal")
        except capcalc.InputError:
            return


def draw(random, lowest, highest):
    return float(f"{lowest * (highest / lowest) ** random.random():.3g}")


def pick(random, choices):
    return choices[random.integers(len(choices))]


def a_set(random):
    name = pick(random, ["halfspace", "halfspace", "ufunc", "wedge", "slab"])
    return {"set": name} | (
        {"margin": round(random.uniform(-2, 1.5), 2)} if name == "halfspace" else {"K": draw(random, 0.3, 2)}
    )


def random_field(spins, variance):
    if spins == "ising":
        x, weights = normal_rule([(0, 0.5)], deviation=math.sqrt(variance) + 1e-100)
        return float(weights @ np.logaddexp(x, -x)) - math.log(2)
    radical = math.sqrt(1 + 4 * variance)
    return (radical - 1 - math.log((1 + radical) / 2)) / 2


def annealed(trial, random):
    """An even potential at a small load."""
    u, spins, alpha = formula(random), pick(random, PRIORS), draw(random, 0.002, 0.02)
    x, weights = normal_rule([(side * place, width) for place, width in (*u.places, (0, 0)) for side in (-1, 1)])
    result = trial.solve("free_energy", spins, u.of("abs(x)"), alpha=alpha)
    trial.equal(result, alpha * logsumexp(u.function(np.abs(x)), b=weights))
    if spins == "ising":
        trial.proved(result, True)


def symmetric_on_the_sphere(u, alpha):
    h, lengths = rule(u.places, -14, 14)
    z, weights = np.polynomial.hermite_e.hermegauss(80)
    values = u.function(h)

    def objective(q):
        inner = logsumexp(values - (h - math.sqrt(q) * z[:, None]) ** 2 / (2 - 2 * q), b=lengths, axis=1)
        phi = weights @ inner / weights.sum() - math.log(2 * math.pi * (1 - q)) / 2
        return (q / (1 - q) + math.log1p(-q)) / 2 + alpha * phi

    return min(minimize_scalar(objective, bounds=(0, 0.6), options={"xatol": 1e-9}).fun, objective(0))


def replica_symmetric(trial, random):
    """Any potential on the sphere, by the RS formula on a dense grid. It is also spelt as a Python function."""
    u, alpha = formula(random), draw(random, 0.01, 0.06)
    truth, is_text = symmetric_on_the_sphere(u, alpha), random.random() < 0.6
    spelling = u.of("x") if is_text else pick(random, [u.function, lambda h: float(u.function(np.float64(h)))])
    result = trial.solve("free_energy", "spherical", spelling, alpha=alpha)
    trial.calls.append(u.of("x"))
    trial.equal(result, truth, 1e-11)
    trial.proved(result, u.lipschitz and is_text)


def a_law(random, name, f):
    """Its text, and a rule for it."""
    kind, centre, spread = random.integers(3), round(random.uniform(-1, 1), 2), draw(random, 0.2, 8)
    if kind == 0:
        return f"{name}=normal({centre},{spread})", *normal_rule(f.places, centre, spread)
    if kind == 1:
        t, lengths = rule(f.places, centre - spread, centre + spread)
        return f"{name}=uniform({centre - spread!r},{centre + spread!r})", t, lengths / (2 * spread)
    return (
        f"{name}={centre + 1e-4!r}:0.7,{-spread - 1e-4!r}:0.3",
        np.array([centre + 1e-4, -spread - 1e-4]),
        np.array([0.7, 0.3]),
    )


def marks(trial, random):
    """f(t) x is a random field, and g(t) only adds its mean."""
    f, g, spins, alpha = term(random), term(random), pick(random, PRIORS), draw(random, 0.3, 3)
    law, t, weights = a_law(random, "t", f + g)
    strength = round(random.choice([0, 0.5]), 1)
    spelling = f"({f.of('t')})*x+{g.of('t')}"
    if is_function := random.random() < 0.15:
        trial.calls.append(spelling)
        spelling = lambda t, h: f.function(t) * h + g.function(t)  # noqa: E731
    result = trial.solve("free_energy", spins, spelling, mark=law, alpha=alpha, field=strength)
    trial.equal(
        result,
        random_field(spins, alpha * weights @ f.function(t) ** 2 + strength**2) + alpha * weights @ g.function(t),
    )
    trial.require(not is_function or result.guarantee == "prediction", "a Python function is called a theorem")
    if not is_function and (f.bounded or "normal" not in law):
        trial.proved(result, True)


def moving_wall(trial, random):
    """A mark that only shifts x, normally, is a wider first layer."""
    u, alpha, spread = term(random, 0.05), draw(random, 0.01, 0.05), draw(random, 0.1, 3)
    h, lengths = rule(u.places, -14 - 9 * spread, 14 + 9 * spread)

    def objective(q):
        centres, weights = normal_rule((), 0, math.sqrt(q + spread**2))
        centres, weights = centres[weights > 1e-16], weights[weights > 1e-16]
        inner = logsumexp(u.function(h) - (h - centres[:, None]) ** 2 / (2 - 2 * q), b=lengths, axis=1)
        return (q / (1 - q) + math.log1p(-q)) / 2 + alpha * (weights @ inner - math.log(2 * math.pi * (1 - q)) / 2)

    result = trial.solve("free_energy", "spherical", u.of("(x-t)"), mark=f"t=normal(0,{spread})", alpha=alpha)
    trial.equal(result, objective(result.q_max), 1e-11)
    trial.proved(result, u.lipschitz)


def linear_score(trial, random):
    """For the score f(y) x the best w lies along Σ f(y) X."""
    f, alpha, kind = term(random, 0.003), draw(random, 0.5, 100), random.integers(6)
    noise = draw(random, 0.05, 1) if kind in (1, 4) else 0
    teacher = ["g", f"g+{noise}*noise", "0.6*g1-0.8*g2", "g", f"-g+{noise}*noise", "g"][kind]
    y, weights = normal_rule(f.places, 0, math.hypot(1, noise))
    truth = math.sqrt((weights @ (f.function(y) * y) / (1 + noise**2)) ** 2 + weights @ f.function(y) ** 2 / alpha)
    score = f"({f.of('y')})*x"
    if kind == 3:  # the same, with the formula in the teacher
        score, teacher = "y*x", f.of("g")
    if kind == 5:
        trial.calls.append(score)
        score = lambda y, h: f.function(y) * h  # noqa: E731
    result = trial.solve("pursuit", score, teacher=teacher, alpha=alpha)
    trial.equal(result, truth)
    trial.proved(result, False)


def curved_teachers(trial, random):
    """The same, where both f and the label have features. Many such labels saturate."""
    label, f, alpha = term(random, 0.05, smooth_only=True), term(random, 0.02, reach=1.0), draw(random, 0.5, 100)
    noise = pick(random, [0, 0, draw(random, 0.01, 1)])
    deviation, places = math.hypot(1, noise), list(label.places)
    grid = np.linspace(-12 * deviation, 12 * deviation, 100_001)
    for level, _ in f.places:
        for index in np.diff(label.function(grid) > level).nonzero()[0]:
            places.append(
                (brentq(lambda g, y=level: label.function(g) - y, *grid[index : index + 2], xtol=1e-15), 1e-9)
            )
    g, weights = normal_rule([*places, *((each, 0) for each in grid[::100])], 0, deviation)
    scores = f.function(label.function(g))
    truth = math.sqrt((weights @ (scores * g) / deviation**2) ** 2 + weights @ scores**2 / alpha)
    teacher = label.of(f"(g+{noise}*noise)" if noise else "g")
    trial.equal(trial.solve("pursuit", f"({f.of('y')})*x", teacher=teacher, alpha=alpha), truth)


def least_squares(trial, random):
    noise, alpha = draw(random, 0.001, 2), draw(random, 0.2, 300)

    def residual(depth):
        gap = math.exp(-depth)  # 1 − r
        return math.sqrt(2 * gap + noise**2) - math.sqrt(gap * (2 - gap) / alpha)

    depths = np.linspace(-0.69, 30, 300)
    start = depths[np.argmin([residual(each) for each in depths])]
    least = minimize_scalar(residual, bounds=(max(start - 0.2, -0.693), start + 0.2), options={"xatol": 1e-9}).fun
    trial.equal(trial.solve("pursuit", "-(y-x)^2", teacher=f"g+{noise}*noise", alpha=alpha), -(max(least, 0) ** 2))


def teacher_bound(trial, random):
    """No student does worse than the teacher itself, or than one that ignores it."""
    f, alpha = term(random, 0.02, reach=0.3, smooth_only=True), draw(random, 30, 1e5)
    result = trial.solve("pursuit", f"y*({f.of('x')}-0.2*tanh(x))", teacher="sign(g)", alpha=alpha, rsb=0)
    g, weights = normal_rule([(side * place, width) for place, width in (*f.places, (0, 0)) for side in (-1, 1)])
    for r in (-1, -0.999, -0.99, -0.9, -0.5, 0.5, 0.9, 0.99, 0.999, 1):
        labels = np.sign(r * g) if abs(r) == 1 else 2 * ndtr(r * g / math.sqrt(1 - r * r)) - 1
        reached = weights @ (labels * (f.function(g) - 0.2 * np.tanh(g)))
        trial.require(
            result.value + result.error >= reached - 1e-7, f"r = {r} scores {reached!r}, above {result.value!r}"
        )


def weights(trial, random):
    """On the sphere the rate of the mean projection is the area of a cap."""
    alpha = draw(random, 0.5, 8)
    edge = 1 / math.sqrt(alpha)
    weight = formula(random, narrowest=1e-3, reach=1.05 * edge)
    y = np.append(
        np.linspace(-edge, edge, 20_001), [place + side * 1e-13 for place, _ in weight.places for side in (-1, 0, 1)]
    )
    y = np.sort(y[np.abs(y) < edge])

    def total(y):
        return alpha * weight.function(y) + np.log1p(-alpha * y * y) / 2

    best = total(y).argmax()
    for _ in range(8):
        y = np.sort(np.append(np.linspace(y[max(best - 2, 0)], y[min(best + 2, len(y) - 1)], 101), y[best]))
        best = total(y).argmax()
    is_text = random.random() < 0.85
    trial.calls.append(weight.of("y"))
    result = trial.solve("rate", "spherical", "x", alpha=alpha, weight=weight.of("y") if is_text else weight.function)
    trial.equal(result, total(y).max(), 1e-9 + 1e-6 * ("sqrt(abs" in weight.text))


def duality(trial, random):
    """The rate is the Legendre transform of the free energy, and a linear weight is a potential."""
    f, spins, alpha = term(random, 0.03), pick(random, PRIORS), draw(random, 0.2, 2)
    if "erfc" in f.text:
        f = Formula("tanh({0})", np.tanh)
    tilt = round(random.uniform(-0.8, 0.8), 2) or 0.3
    pressure = trial.solve("free_energy", spins, f"{tilt}*({f.of('x')})", alpha=alpha, tol=1e-8)
    mean = pressure.mean_potential / tilt
    result = trial.solve("rate", spins, f.of("x"), alpha=alpha, at=mean)
    trial.equal(result, tilt * mean - pressure.value / alpha, pressure.error / alpha + 1e-10)
    trial.proved(result, f.bounded and f.lipschitz)
    if random.random() < 0.3:
        trial.equal(trial.solve("rate", spins, f.of("x"), alpha=alpha, weight=f"{tilt}*y"), pressure)


def edge_of_a_rate(trial, random):
    spins, margin = pick(random, PRIORS), round(random.uniform(-1, 0.5), 2)
    observable, at = pick(random, [(f"relu({margin}-x)", 0), (f"x>{margin}", 1), (f"min(x,{margin})", margin)])
    entropy = trial.solve("entropy", spins, margin=margin, alpha=f"{random.uniform(0.1, 1.3):.2f}c")
    result = trial.solve("rate", spins, observable, alpha=entropy.alpha, at=at)
    trial.equal(
        result, (math.log(2) * (spins == "ising") - entropy.value) / entropy.alpha, entropy.error / entropy.alpha
    )


def marchenko_pastur_mean(function, alpha):
    """Over the spectrum of Σ g gᵀ/N, with its atom at 0."""
    angle, lengths = rule([(0, 1e-6), (math.pi, 1e-6)], 0, math.pi)
    spectrum = 1 + alpha + 2 * math.sqrt(alpha) * np.cos(angle)
    return lengths @ (function(spectrum) * 2 * alpha * np.sin(angle) ** 2 / spectrum) / math.pi + max(
        1 - alpha, 0
    ) * function(0)


def convex(trial, random):
    alpha, k, kind = draw(random, 0.05, 5), draw(random, 0.02, 20), random.integers(4)
    edge = (1 + math.sqrt(alpha)) ** 2
    if kind == 0:  # the Hopfield model
        dual = trial.solve("pursuit", "abs(x)", alpha=1 / alpha, tol=1e-7)
        trial.equal(
            trial.solve("ground_state", "ising", f"-{k}*x^2", alpha=alpha),
            -k * dual.value**2,
            2 * k * dual.value * dual.error,
        )
    elif kind == 1:  # a spherical spin glass, whose multiplier sticks at the edge of the spectrum

        def bound(z):
            return z - (1 + marchenko_pastur_mean(lambda t: np.log(2 * (z - k * t)), alpha)) / 2

        truth = minimize_scalar(bound, bounds=(k * edge * (1 + 1e-13), k * edge + 1), options={"xatol": 1e-12}).fun
        result = trial.solve("free_energy", "spherical", "x^2", beta=k, alpha=alpha)
        trial.equal(result, min(truth, bound(k * edge * (1 + 1e-13))), 1e-10)
        trial.proved(result, False)
    elif (mass := draw(random, 0.3, 3) * k * edge) > 1.02 * k * edge:
        truth = (math.log(math.pi) - marchenko_pastur_mean(lambda t: np.log(mass - k * t), alpha)) / 2
        trial.equal(trial.solve("free_energy", "gaussian", f"{k}*x^2", alpha=alpha, mass=mass), truth)
    elif mass < 0.98 * k * edge:
        trial.refused("free_energy", "gaussian", f"{k}*x^2+cos(x)", alpha=alpha, mass=mass)


def growth(trial, random):
    rest, power = formula(random).of("x"), round(2 + draw(random, 1e-3, 2), 4)
    rising = pick(random, [f"abs(x)^{power}", "x^2*log(2+x^2)", "exp(x/50)", f"relu(x-30)^{power}", "x^3", "cosh(x/9)"])
    trial.refused("free_energy", pick(random, PRIORS), f"{draw(random, 1e-9, 1)}*{rising}+{rest}", alpha=1)


def convex_loss(trial, random):
    """The RS value, from the loss's envelope found point by point."""
    k, margin, alpha = draw(random, 0.5, 200), round(random.uniform(0, 1), 2), draw(random, 2.5, 20)
    text, loss = pick(
        random,
        [
            (f"log(1+exp({k}*({margin}-x)))/{k}", lambda h: np.logaddexp(0, k * (margin - h)) / k),
            (f"-log(1-1/(1+exp({k}*(x-{margin}))))/{k}", lambda h: np.logaddexp(0, k * (margin - h)) / k),
            (f"-log((1+erf((x-{margin})/sqrt(2)))/2)", lambda h: -log_ndtr(h - margin)),
        ],
    )

    def negative_energy(log_c):
        c = math.exp(log_c)
        h, _ = rule([(margin, 0.5 / k)], -13, 13, 0.1)
        slope = (loss(h + 1e-6) - loss(h - 1e-6)) / 2e-6
        x = h + c * slope  # the start for which h is the best place
        return np.trapezoid((-loss(h) - c * slope**2 / 2) * np.exp(-x * x / 2), x) / math.sqrt(
            2 * math.pi
        ) * alpha + 1 / (2 * c)

    result = trial.solve("ground_state", "spherical", text, alpha=alpha, rsb=0)
    truth = -minimize_scalar(negative_energy, bounds=(-4, 4), options={"xatol": 1e-7}).fun
    trial.equal(result, truth, 2e-4 * abs(truth))
    trial.proved(result, False)


def beside_capacity(trial, random):
    """The energy leaves 0, and the entropy ends, exactly at the capacity."""
    spins, chosen, gap = pick(random, PRIORS), a_set(random), draw(random, 3e-3, 0.1)
    penalty = pick(random, ["linear", "quadratic", "count"])
    below = trial.solve("ground_state", spins, **chosen, penalty=penalty, alpha=f"{1 - gap}c")
    above = trial.solve("ground_state", spins, **chosen, penalty=penalty, alpha=f"{1 + gap}c", tol=1e-4)
    trial.require(
        below.value == 0 and above.value > 0 and above.phase != "satisfiable",
        f"the energies are {below.value!r} and {above.value!r}",
    )
    trial.require(
        trial.solve("entropy", spins, **chosen, alpha=above.alpha).value == -math.inf,
        "there are solutions above the capacity",
    )
    if chosen["set"] == "halfspace":
        distance = f"relu({chosen['margin']}-x)"
        loss = {"linear": distance, "quadratic": f"{distance}^2/2", "count": f"x<{chosen['margin']}"}[penalty]
        trial.equal(trial.solve("ground_state", spins, loss, alpha=above.alpha, tol=1e-4), above)


def fraction_of_capacity(trial, random):
    """On a half-space of positive margin, Gardner's capacity and entropy are in closed form."""
    margin, fraction = round(random.uniform(0, 2), 2), round(1 - draw(random, 1e-3, 0.5), 4)
    alpha = fraction / ((1 + margin**2) * ndtr(margin) + margin * math.exp(-(margin**2) / 2) / math.sqrt(2 * math.pi))

    def entropy(depth):
        rest = math.exp(-depth)
        z, weights = normal_rule([(margin / math.sqrt(1 - rest), math.sqrt(rest))])
        return ((1 - rest) / rest - depth) / 2 + alpha * weights @ log_ndtr(
            (math.sqrt(1 - rest) * z - margin) / math.sqrt(rest)
        )

    truth = minimize_scalar(entropy, bounds=(0.01, 14), options={"xatol": 1e-8}).fun
    trial.equal(trial.solve("entropy", "spherical", margin=margin, alpha=f"{fraction}c"), truth, 1e-10)
    trial.equal(trial.solve("harden", "spherical", margin=margin, alpha=f"{fraction}c")[-2], truth, 1e-10)


def beside_line(trial, random):
    """So many steps are optimal just below their line, and not just above it."""
    margin, steps = round(random.uniform(-3, -0.2), 2), int(random.integers(2))
    line = trial.solve("stability", "spherical", margin=margin, rsb=steps)
    trial.proved(line, False)
    for factor, expected in ((0.99, "theorem"), (1.02, "upper-bound")):
        if factor * line.value < line.capacity:
            found = trial.solve("entropy", "spherical", margin=margin, alpha=factor * line.value, rsb=steps)
            trial.require(found.guarantee == expected, f"at {factor} of the line the guarantee is {found.guarantee}")


def inverses(trial, random):
    """`threshold` undoes a capacity, and bisection brackets it."""
    spins, chosen = pick(random, PRIORS), a_set(random)
    capacity, parameter = trial.solve(spins, **chosen, tol=1e-7), chosen.get("K", chosen.get("margin"))
    bracket = trial.solve(spins, **chosen, method="bisect", tol=draw(random, 1e-5, 1e-2))
    is_inside = bracket.bracket_low - capacity.error <= capacity.value <= bracket.bracket_high + capacity.error
    trial.require(is_inside, f"{capacity.value!r} is not in [{bracket.bracket_low!r}, {bracket.bracket_high!r}]")
    if random.random() < 0.4:
        roots = trial.solve("threshold", spins, chosen["set"], alpha=capacity.value, tol=1e-5)
        trial.equal(min(roots, key=lambda root: abs(root.value - parameter)), parameter, 3e-6)


def bipartite(trial, random):
    alpha, beta = draw(random, 0.2, 5), draw(random, 0.3, 4)
    other = trial.solve("bipartite", alpha=1 / alpha, beta=beta * math.sqrt(alpha))
    trial.equal(trial.solve("bipartite", alpha=alpha, beta=beta), alpha * other.value, alpha * other.error)


def given_path(trial, random):
    margin, q = round(random.uniform(-3, 3), 2), round(random.uniform(0, 0.99), 3)
    z, weights = normal_rule()
    result = trial.solve("phi", margin=margin, q=q, gamma=1)
    truth = weights @ log_ndtr((math.sqrt(q) * z - margin) / math.sqrt(1 - q))
    trial.require(abs(result.value / truth - 1) < 1e-9, f"{result.value!r} is not {truth!r}")


def cover(trial, random):
    """Cover's count gives the mean run of separable patterns at any size."""
    size = int(random.integers(2, 12))
    result = trial.solve("simulate", "spherical", N=size, samples=60, seed=int(random.integers(1000)))
    trial.require(abs(result.value - 2) < 5 * result.error, f"{result.value!r} is not Cover's mean")


def committee(trial, random):
    """RS at a margin of 0 is 2 ξ′(1) = 2 E φ′² / Var φ, and no scaling of φ changes a capacity."""
    place, leak, bend = (round(random.uniform(*ends), 2) for ends in ((-1, 1), (-1, 1), (0.3, 4)))
    x, weights = normal_rule([(place, 0), (0, 1 / bend)])
    values, slopes = (
        np.maximum(x - place, 0) + leak * np.tanh(bend * x),
        (x > place) + leak * bend / np.cosh(bend * x) ** 2,
    )
    activation = f"relu(x-({place}))+({leak})*tanh({bend}*x)"
    symmetric = trial.solve("spherical", activation=activation, rsb=0)
    trial.equal(symmetric, 2 * (weights @ slopes**2) / (weights @ (values - weights @ values) ** 2))
    full = trial.solve("spherical", activation=f"7-3*({activation})")
    trial.require(2 - 1e-5 < full.value <= symmetric.value * (1 + 1e-6), f"{full.value} is not between 2 and RS")
    trial.proved(full, False)


def taught(trial, random):
    """A probit teacher at a margin of 0 or more, where the problem is convex."""
    noise, shift, margin = draw(random, 0.1, 3), round(random.uniform(-1, 1), 2), round(random.uniform(0, 1), 2)
    g, weights = normal_rule([(shift, noise)])
    intercept = bool(random.integers(2))

    def inverse(student):
        total = 0
        for y in (1, -1):
            z = margin * math.cosh(student[0]) - y * (math.sinh(student[0]) * g + intercept * student[1])
            squares = (1 + z * z) * ndtr(z) + z * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
            total += weights * ndtr(y * (g - shift) / noise) @ squares
        return total

    least = minimize(inverse, [0.5, 0], method="BFGS", jac="3-point", tol=1e-10).fun
    teacher = f"sign(g-({shift})+{noise}*noise)"
    trial.equal(trial.solve("spherical", margin=margin, teacher=teacher, intercept=intercept), 1 / least)


def symmetric_entropy(letters, statistic, channel, guess):
    """log Σ exp(σx + bs) in an RS field: the saddle over q, a and b, by a root finder on a dense grid."""
    z, weights = normal_rule([(each, 0) for each in np.arange(-6, 6, 0.05)])

    def entropy(q, a, b):
        site = logsumexp(math.sqrt(a) * z[:, None] * letters + b * statistic - a * letters**2 / 2, axis=1)
        return weights @ site + a * q / 2 + channel(q)

    def gradient(point):
        def at(moved):
            return entropy(expit(moved[0]), math.exp(moved[1]), moved[2])

        return [(at(point + step) - at(point - step)) / 2e-4 for step in 1e-4 * np.eye(3)]

    q, a = guess.path.q[0], guess.path.a[0]
    found = root(gradient, [logit(q), math.log(a), minimize_scalar(lambda b: entropy(q, a, b)).x]).x
    assert np.abs(gradient(found)).max() < 1e-7, "the reference found no saddle"
    return entropy(expit(found[0]), math.exp(found[1]), found[2])


def alphabets(trial, random):
    """Below the capacity of a half-space the entropy is RS. It is greatest at the mean square that is reported."""
    letters = np.sort(random.choice(np.arange(-4.0, 5), random.integers(3, 6), replace=False))
    margin, alpha = round(random.uniform(0, 0.5), 2), draw(random, 0.05, 0.3)
    result = trial.solve("entropy", "discrete", alphabet=letters.tolist(), margin=margin, alpha=alpha)
    z, weights = normal_rule([(0, 0.3)])

    def at(mean_square):
        def channel(q):
            return alpha * weights @ log_ndtr((math.sqrt(q) * z - margin) / math.sqrt(1 - q))

        return symmetric_entropy(letters / math.sqrt(mean_square), letters**2 / mean_square - 1, channel, result)

    trial.equal(result, at(result.self_overlap), 1e-10)
    trial.require(max(at(result.self_overlap * each) for each in (0.99, 1.01)) < result.value, "a shell has more")
    trial.proved(result, False)


def ising_teachers(trial, random):
    """The same at the overlap r with a probit teacher."""
    noise, alpha = draw(random, 0.2, 3), draw(random, 0.1, 0.7)
    result = trial.solve("entropy", "ising", teacher=f"sign(g+{noise}*noise)", alpha=alpha)
    (z, weights), signs = normal_rule([(0, 0.3)]), np.array([-1.0, 1.0])

    def at(r):
        def channel(q):
            label = ndtr(r * z / math.sqrt(q * (1 + noise**2) - r * r))
            return 2 * alpha * weights @ (label * log_ndtr(z * math.sqrt(q / (1 - q))))

        return symmetric_entropy(signs, signs - r, channel, result)

    trial.equal(result, at(result.r), 1e-10)
    trial.require(max(at(result.r + step) for step in (-0.005, 0.005)) < result.value, "another r has more")


def whole_laws(trial, random):
    """An even law at a small load is annealed. A shifted one costs more than its relative entropy, and its moments."""
    spins, place, width = pick(random, PRIORS), draw(random, 0.1, 1.3), draw(random, 0.2, 0.8)
    shift, alpha = pick(random, [0, round(random.uniform(-0.4, 0.4), 2)]), draw(random, 0.05, 0.3)
    x, lengths = rule([(shift - place, width), (shift + place, width)], -12, 12)
    logs = np.logaddexp(*(-(((x - shift + side * place) / width) ** 2) / 2 for side in (-1, 1)))
    logs -= logsumexp(logs, b=lengths)
    entropy = lengths @ (np.exp(logs) * (logs + x * x / 2 + math.log(math.tau) / 2))
    humps = "+".join(f"exp(-((x-({shift + side * place:.6g}))/{width})^2/2)" for side in (-1, 1))
    result = trial.solve("rate", spins, law=f"density({humps})", alpha=alpha)
    if not shift:
        return trial.equal(result, entropy, 1e-11)
    moments = trial.solve("rate", spins, ["x", "x^2"], at=[shift, shift**2 + place**2 + width**2], alpha=alpha)
    return trial.require(result.value + result.error > max(entropy, moments.value - moments.error), "too cheap a law")


def overlap_laws(trial, random):
    """The spherical glass of q² and a little q⁴ has γ = ξ‴ / 2 ξ″^(3/2), and is annealed below β² ξ″(0) = 1."""
    beta, mixed = draw(random, 1, 8), draw(random, 0.02, 0.06)
    share, activation = 12 * mixed**2 / (1 + 12 * mixed**2), f"x^2+{mixed}*(x^4-6*x^2)"
    law = trial.solve("free_energy", "spherical", "x", activation=activation, beta=beta, alpha=1, show="overlaps").shown
    for row in list(law)[:-1]:
        truth = 12 * share * row["q"] / beta / (2 * (1 - share) + 12 * share * row["q"] ** 2) ** 1.5
        if abs(row["gamma"] - truth) > row["law_error"]:
            return trial.require(False, f"{row} is not {truth!r}")
    line = trial.solve("stability", "spherical", potential="x", activation=activation, beta=beta, line="at")
    return trial.equal(line, 1 / (2 * (1 - share) * beta**2))


def marked_ground_state(trial, random):
    """Least squares on the sphere, with labels of any law."""
    f, alpha = term(random, 0.01), draw(random, 1.2, 20)
    t, weights = normal_rule(f.places)
    result = trial.solve("ground_state", "spherical", f"(x-({f.of('t')}))^2", mark="t=normal(0,1)", alpha=alpha)
    trial.equal(result, (math.sqrt(alpha * (1 + weights @ f.function(t) ** 2)) - 1) ** 2)


def verification(trial, random):
    """A true result is never failed, and one whose headline is moved by twenty errors is."""
    spins, u = pick(random, PRIORS), formula(random, offsets=False, narrowest=0.003)
    result = trial.solve("free_energy", spins, u.of("x"), alpha=draw(random, 0.1, 2), beta=draw(random, 0.3, 3))
    record = result.to_dict()
    for change in (0, -20 * result.error - 1e-7 * abs(result.value) - 1e-10):
        try:
            verdict = capcalc.verify(record | {"free_energy": result.value + change})
        except capcalc.ResultError as failure:
            verdict = failure.result
        trial.require(verdict.succeeded == (change == 0), f"moved by {change:.1e}: {verdict.status} {verdict.message}")


# Each family, and its share of the cases.
FAMILIES = {
    annealed: 14, replica_symmetric: 14, marks: 10, moving_wall: 1, linear_score: 1, least_squares: 2, teacher_bound: 2,
    weights: 8, duality: 6, edge_of_a_rate: 3, convex: 6, growth: 4, convex_loss: 3, beside_capacity: 5,
    fraction_of_capacity: 2, beside_line: 2, inverses: 3, bipartite: 2, given_path: 2, cover: 1, verification: 4,
    committee: 2, taught: 2, marked_ground_state: 2, alphabets: 2, ising_teachers: 2, whole_laws: 2, overlap_laws: 1,
    curved_teachers: 3,
}  # fmt: skip
