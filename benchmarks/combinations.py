"""Every model, rule, protocol and noise, for each variate that it draws."""

from pathlib import Path

import simlab
from benchmarks.timing import running, seconds, table
from benchmarks.workloads import WORKLOADS

Z, T = {"model": "z", "n": 300, "effect": 0.1}, {"model": "t", "n": 60, "effect": 0.3}
COIN, CORRELATION = (
    {"model": "binomial", "n": 3000, "effect": 0.02},
    {"model": "correlation", "n": 90, "effect": 0.2},
)
POISSON = {
    "model": "poisson",
    "n": 500,
    "theta0": 2,
    "effect": 0.1,
    "prior": {"family": "gamma", "a": 2, "b": 1},
}
AB = {
    "model": "two-proportions",
    "n": 2e5,
    "baseline": 0.05,
    "effect": 0.03,
    "prior": {"family": "normal", "scale": 0.05},
}
REGRESSION = {"model": "regression", "n": 200, "tested": 3, "kept": 2, "effect": 0.25}
ANOVA = {"model": "anova", "n": 50, "groups": 4, "effect": 0.25}
TABLE = {"model": "chi-square", "n": 500, "df": 6, "effect": 0.15}
DRAWN_RATES = {"model": "two-proportions", "n": AB["n"], "prior": "beta", "effect": "prior"}
LOOKS = {"looks": {"count": 10}, "stop_on": "bayesian", "bayesian": "bayes-factor", "bf_threshold": 10}
MARGIN = {"margin": 0.05}
# name: the experiment, its nearest workload, and the variates of one study at one look
COMBINATIONS = {
    "z, Cauchy effect and prior": (Z | {"effect": "prior", "prior": "cauchy"}, "z", 2),
    "z, one-sided normal effect": (Z | {"effect": "prior", "alternative": "less"}, "z", 2),
    "t": (T, "t", 2),
    "t, one-sided Cauchy effect": (T | {"effect": "prior", "alternative": "greater"}, "t", 3),
    "correlation": (CORRELATION, "t", 3),
    "regression, 1,000 tested, n = 1e9": (REGRESSION | {"n": 1e9, "tested": 1000, "effect": 3e-4}, "f", 3),
    "regression, JZS effect": (REGRESSION | {"effect": "prior"}, "f", 5),
    "regression, hyper-g prior": (REGRESSION | {"prior": "hyper-g"}, "f", 3),
    "anova": (ANOVA, "f", 3),
    "chi-square": (TABLE, "f", 2),
    "binomial, n = 20": (COIN | {"n": 20}, "binomial", 1),
    "binomial, n = 1e10": (COIN | {"n": 1e10, "effect": 1e-5}, "binomial", 1),
    "binomial, beta effect": (COIN | {"effect": "prior", "prior": {"a": 0.5, "b": 0.5}}, "binomial", 2),
    "poisson": (POISSON, "binomial", 1),
    "two-proportions, one-sided": (AB | {"alternative": "greater"}, "proportions", 2),
    "two-proportions, Cauchy prior": (AB | {"prior": {"family": "cauchy", "scale": 0.02}}, "proportions", 2),
    "two-proportions, beta prior": (AB | {"prior": "beta"}, "proportions", 2),
    "two-proportions, one-sided beta": (AB | {"prior": "beta", "alternative": "greater"}, "proportions", 2),
    "two-proportions, beta, n = 50": (AB | {"prior": "beta", "n": 50}, "proportions", 2),
    "two-proportions, tost and rope": (
        AB | MARGIN | {"frequentist": "tost", "bayesian": "rope"},
        "proportions",
        2,
    ),
    "two-proportions, beta, rope, drawn rates": (
        DRAWN_RATES | MARGIN | {"bayesian": "rope"},
        "proportions",
        4,
    ),
    "t, overlap and interval": (T | MARGIN | {"frequentist": "overlap", "bayesian": "interval"}, "t", 2),
    "t, tost and rope": (T | MARGIN | {"frequentist": "tost", "bayesian": "rope"}, "t", 2),
    "t, directional": (T | {"bayesian": "directional", "posterior_threshold": 0.05}, "t", 2),
    "z, looks": (Z | LOOKS, "sequential", 1),
    "t, looks": (T | LOOKS, "sequential", 2),
    "correlation, looks": (CORRELATION | LOOKS, "sequential", 3),
    "regression, looks": (REGRESSION | LOOKS, "sequential", 6),
    "anova, looks": (ANOVA | LOOKS, "sequential", 5),
    "chi-square, looks": (TABLE | LOOKS, "sequential", 3),
    "binomial, looks": (COIN | LOOKS, "binomial", 1),
    "poisson, looks": (POISSON | LOOKS, "binomial", 1),
    "two-proportions, looks": (AB | LOOKS, "proportions", 2),
    "two-proportions, one-sided, looks": (AB | LOOKS | {"alternative": "greater"}, "proportions", 2),
    "z, best of 10": (Z | {"best_of": 10}, "z", 20),
    "anova, best of 10": (ANOVA | {"best_of": 10}, "f", 40),
    "binomial, best of 10": (COIN | {"best_of": 10}, "binomial", 20),
    "t, best of 3, looks": (T | LOOKS | {"best_of": 3}, "sequential", 6),
    "t, Student noise": (T | {"noise": {"family": "student-t", "df": 4}}, "dependent", 120),
    "t, lognormal noise": (T | {"noise": "lognormal"}, "dependent", 60),
    "t, contaminated noise": (T | {"noise": "contaminated"}, "dependent", 120),
    "t, ar1 noise, looks": (T | LOOKS | {"noise": {"family": "ar1", "rho": 0.3}}, "dependent", 6),
    "t, all further measures": (
        T | {"measures": ["exaggeration", "replication_rate", "prior_conflict_rate"]},
        "t",
        4,
    ),
    "z, every row kept": (Z | {"keep": 2e6, "replicates": 2e6}, "z", 1),
    "t, every row kept": (T | {"keep": 1e6, "replicates": 1e6}, "t", 2),
    "the Welch plugin": ({"model": "welch", "n": 20, "effect": 1}, "dependent", 80),
}
VARIATES = {"z": 1, "t": 2, "f": 3, "binomial": 1, "sequential": 158, "dependent": 100, "proportions": 2}


def combinations():
    """Through Python on one core: a small run in ms, and a large one in ns for each variate."""
    simlab.load_plugin(Path(__file__).parent.parent / "experiments/welch.py")
    unit = {
        name: seconds(running(WORKLOADS[name]), rounds=1)[0] / WORKLOADS[name]["replicates"] / count
        for name, count in VARIATES.items()
    }
    row = table("combination", "1e4 replicates, ms", "ns a variate", "nearest workload", "times slower")
    for name, (experiment, nearest, variates) in COMBINATIONS.items():
        small = {"replicates": 1e4} | ({"keep": 1e4} if "keep" in experiment else {})
        (first,) = seconds(running(experiment | small), rounds=1)
        if "looks" in experiment:
            mean_n = running(experiment | small)()[0].filter(regex="mean_n_h.$").to_numpy().mean()
            variates *= 10 * mean_n / experiment["n"]
        replicates = experiment.get("replicates", 4e7 // variates)
        each = seconds(running(experiment, replicates=replicates), rounds=1)[0] / replicates / variates
        row(name, 1e3 * first, 1e9 * each, nearest, each / unit[nearest])
