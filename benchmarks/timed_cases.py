"""The cases of the speed benchmark, drawn at random."""

from typing import NamedTuple

MOST_FLOORS = 30  # for any command of release 0.1.0


class Case(NamedTuple):
    command: str
    options: dict
    typical_target: float | None = None  # in floors, for the median
    is_released: bool = True


def random_cases(random):
    """One draw of each kind."""

    def between(low, high):
        return round(float(random.uniform(low, high)), 3)

    def one_of(*choices):
        return choices[random.integers(len(choices))]

    def new(command, options, target=None):
        return Case(command, options, target, is_released=False)

    spins, load, noise = one_of("ising", "spherical"), between(0.5, 4), between(0.2, 1)
    formula = one_of("tanh(x)", "abs(x)", "-relu(0.5-x)", "-(x<0)", "cos(2*x)", "logcosh(x)")
    of_set = {"spins": spins, **one_of({"margin": between(-2, 1)}, {"set": "ufunc", "K": between(0.3, 2)})}
    other_set = one_of(
        {"set": "wedge", "K": between(0.01, 5)},
        {"set": "slab", "K": between(0.01, 5)},
        {"set": "squarewave", "delta": between(0.1, 5)},
    )
    soft, penalty = {"spins": spins, "potential": formula, "alpha": load}, one_of("linear", "quadratic", "count")
    marked = {"spins": spins, "alpha": load, "mark": f"t=normal(0,{noise})"}
    negative, probit = {"margin": between(-3, -0.2)}, f"sign(g+{noise}*noise)"
    levels, mean = int(random.integers(3, 9)), between(-0.3, 0.3)
    alphabet = {"alphabet": f"{{{-(levels // 2)}..{(levels - 1) // 2}}}"}
    law = one_of(f"uniform({mean - 1.5:.3f},{mean + 1.5:.3f})", f"density(exp(-(x-({mean}))^4))", f"normal({mean},0.9)")
    activation = one_of("relu(x)", "erf(x)", "tanh(x)", "softplus(2*x)")
    return {
        "Ising half-space": Case("ising", {"margin": between(-6, 6)}),
        "Ising U-function": Case("ising", {"set": "ufunc", "K": between(0.01, 5)}),
        "other Ising sets": Case("ising", other_set),
        "spherical, margin ≥ 0": Case("spherical", {"margin": between(0, 6)}),
        "spherical, margin < 0": Case("spherical", {"margin": between(-6, 0)}),
        "spherical U-function": Case("spherical", {"set": "ufunc", "K": between(0.01, 5)}),
        "other spherical sets": Case("spherical", other_set),
        "--rsb": Case("spherical", {**negative, "rsb": int(random.integers(1, 5))}),
        "--method bisect": Case(spins, {"margin": between(-2, 0), "method": "bisect"}),
        "entropy": Case("entropy", {**of_set, "alpha": f"{between(0.1, 0.95)}c"}),
        "entropy near capacity": Case("entropy", {**of_set, "alpha": f"{between(0.99, 0.999)}c"}),
        "phi": Case("phi", {**of_set, "q": f"0.1,{between(0.2, 0.99)}", "gamma": "0.4,1"}),
        "harden": Case("harden", {**of_set, "alpha": f"{between(0.1, 0.9)}c"}),
        "threshold": Case("threshold", {"spins": spins, "alpha": between(0.3, 20)}),
        "stability": Case("stability", of_set),
        "free-energy": Case("free-energy", {**soft, "beta": between(0.5, 5), "field": one_of(0, noise)}),
        "free-energy, large beta": Case("free-energy", {**soft, "beta": between(100, 1e4)}),
        "free-energy --mark": Case("free-energy", {**marked, "potential": "-relu(t-x)"}),
        "Gaussian spins": Case("free-energy", {**soft, "spins": "gaussian", "mass": 0.5}),
        "bipartite": Case("bipartite", {"alpha": load, "beta": between(0.5, 4)}),
        "ground-state": Case("ground-state", {**of_set, "penalty": penalty, "alpha": f"{between(1.2, 3)}c"}),
        "pursuit": Case("pursuit", {"score": formula, "alpha": load}),
        "pursuit, noisy signs": Case("pursuit", {"score": "tanh(y*x)", "teacher": probit, "alpha": load + 2}),
        "pursuit, noisy labels": Case(
            "pursuit", {"score": "-(y-x)^2", "teacher": f"g+{noise}*noise", "alpha": load + 2}
        ),
        "pursuit, two directions": Case(
            "pursuit", {"score": "-log(1+exp(-y*x))", "teacher": "sign(g1+g2+noise)", "alpha": load + 2}
        ),
        "rate": Case("rate", {"spins": spins, "observable": "tanh(x)", "alpha": load, "at": between(0, 0.25)}),
        "rate --weight": Case("rate", {"spins": spins, "observable": "tanh(x)", "alpha": load, "weight": f"{noise}*y"}),
        "simulate": Case("simulate", {"spins": "ising", "N": int(between(14, 23))}),
        "prove, Ising": new("prove", {"spins": "ising", "set": "ufunc", "K": between(0.8, 3)}, 200),
        "prove, spherical": new("prove", {"spins": "spherical", **negative}, 200),
        "jamming": new("jamming", negative, 15),
        "--show overlaps": new(
            of_set["spins"],
            {**(negative if spins == "spherical" else {"set": "ufunc", "K": between(0.9, 2)}), "show": "overlaps"},
            15,
        ),
        "--show fields": new("spherical", {**negative, "show": "fields"}),
        "stability --line": new("stability", {"spins": "spherical", **negative, "line": one_of("at", "dynamical")}),
        "--activation": new(spins, {"activation": activation}, 5),
        "discrete": new("discrete", {**alphabet, "margin": between(-0.5, 0.5)}, 15),
        "entropy --alphabet": new("entropy", {"spins": "discrete", **alphabet, "alpha": between(0.2, 1)}, 15),
        "--teacher": new(spins, {"teacher": probit, "margin": between(-0.5, 0.5)}, 15),
        "--intercept": new("spherical", {"teacher": f"sign(g+{noise}*noise-{load / 4})", "intercept": True}, 15),
        "ground-state --mark": new(
            "ground-state", {**marked, "spins": "spherical", "loss": "(x-t)^2", "alpha": load + 1}
        ),
        "rate --law": new("rate", {"spins": spins, "law": law, "alpha": load / 2}, 30),
    }
