"""Random experiments of one cell, over every model, rule, prior, effect, protocol and further measure.

Some of them combine keys that do not go together, which simlab refuses.
"""

import math

from simlab.measures import FURTHER_MEASURES

REPLICATES = 10_000
MAX_N, MAX_N_WITH_NOISE, MAX_LOOKS, MAX_BEST_OF = 1e6, 1000, 50, 100
UNSIGNED_MODELS = ("regression", "anova", "chi-square")
MODELS_OF_MEANS = ("z", "t", "two-sample-t")
MODELS = (*MODELS_OF_MEANS, "correlation", "binomial", "poisson", "two-proportions", *UNSIGNED_MODELS)
# The least and the greatest theta, where it is bounded.
RANGES = {"correlation": (-1, 1), "binomial": (0, 1), "poisson": (0, None)}
RANGES |= dict.fromkeys(UNSIGNED_MODELS, (0, None))
MARGIN_RULES = {"overlap", "tost", "interval", "rope"}
BOUNDARIES = (
    "constant", "pocock", "obrien-fleming", "spending-obrien-fleming", "spending-pocock", "spending-power",
    "spending-hwang-shih-decani",
)  # fmt: skip
NOISES = (
    {"family": "ar1", "rho": 0.4},
    {"family": "student-t", "df": 4},
    {"family": "lognormal"},
    {"family": "contaminated", "share": 0.5},
)


def random_experiment(rng):
    """The keys of one experiment, drawn with a `random.Random`."""
    model = rng.choice(MODELS)
    has_noise = model in MODELS_OF_MEANS and rng.random() < 0.25
    n = round(_log_uniform(rng, 10, MAX_N_WITH_NOISE if has_noise else MAX_N))
    keys = {"model": model, "n": n, "replicates": REPLICATES} | _model_keys(rng, model)
    if has_noise:
        keys["noise"] = rng.choice(NOISES)
    error = 1 / math.sqrt(n)  # roughly the standard error
    keys |= _world(rng, keys, error) | _rules(rng, model, error)
    if keys["bayesian"] != "none":
        keys["prior"] = _prior(rng, keys, error)
    if keys.get("prior") == "beta" and keys["effect"] == "prior":
        keys.pop("baseline")
    if rng.random() < 0.45:
        keys |= _looks(rng, keys)
    if rng.random() < 0.2:
        keys["best_of"] = round(_log_uniform(rng, 2, MAX_BEST_OF))
        keys["correction"] = rng.choice(["none", "bonferroni", "sidak"])
    if rng.random() < 0.4:
        keys["measures"] = rng.sample(list(FURTHER_MEASURES), rng.randint(1, 3))
    return keys


def _log_uniform(rng, low, high):
    """To three digits."""
    return float(f"{low * (high / low) ** rng.random():.3g}")


def _model_keys(rng, model):
    return {
        "two-sample-t": rng.choice([{}, {"ratio": 3}, {"test": "welch", "sd_ratio": 2}, {"sd_ratio": 0.5}]),
        "binomial": {"theta0": rng.choice([0.5, 0.3, 0.02]), "test": rng.choice(["exact", "normal"])},
        "poisson": {"theta0": _log_uniform(rng, 0.05, 5)},
        "two-proportions": {"baseline": _log_uniform(rng, 0.01, 0.5)},
        "regression": {"tested": rng.randint(1, 8), "kept": rng.randint(0, 3)},
        "anova": {"groups": rng.randint(2, 8)},
        "chi-square": {"df": rng.randint(1, 12)},
    }.get(model, {})


def _distribution(rng, model, scale, low, high):
    """A family that suits the model, cut to the ends that are not None."""
    if model in UNSIGNED_MODELS and rng.random() < 0.5:
        return rng.choice([{"family": "jzs", "scale": scale}, {"family": "g"}, {"family": "hyper-g"}])
    family = rng.choice(["normal", "cauchy", "moment", "student-t"])
    keys = {"family": family, "scale": scale} | ({"df": 3} if family == "student-t" else {})
    return keys | {end: value for end, value in (("low", low), ("high", high)) if value is not None}


def _world(rng, keys, error):
    model, null = keys["model"], keys.get("theta0", 0)
    size = _log_uniform(rng, 0.5 * error, max(5 * error, 0.3))
    low, high = (end if end is None else end - null for end in RANGES.get(model, (None, None)))
    if model == "two-proportions":
        high = round(-0.99 * math.log(keys["baseline"]), 3)
    spread = _distribution(rng, model, size, low, high)
    world = {"effect": rng.choice([size, size, spread, spread, "prior"])}
    return world | ({"null_effect": size / 10} if rng.random() < 0.1 else {})


def _prior(rng, keys, error):
    model, null = keys["model"], keys.get("theta0", 0)
    scale = _log_uniform(rng, error, 1)
    own = {
        "binomial": {"family": "beta", "a": 2, "b": 3},
        "poisson": {"family": "gamma", "a": 2, "b": 1},
        "two-proportions": "beta",
    }
    if model in own and rng.random() < 0.4:
        return own[model]
    low, high = RANGES.get(model, (None, None))
    return rng.choices(
        [
            _distribution(rng, model, scale, low, high),
            {"family": "uniform", "low": null - scale if low is None else low, "high": null + scale},
            {"family": "point", "loc": null + scale},
        ],
        weights=[8, 1, 1],
    )[0]


def _rules(rng, model, error):
    keys = {
        "frequentist": rng.choice(["p", "p", "p", "overlap", "tost", "always-valid"]),
        "bayesian": rng.choice(
            ["posterior", "bayes-factor", "interval", "rope", "directional", "risk", "none"]
        ),
    }
    if model not in UNSIGNED_MODELS:
        keys["alternative"] = rng.choice(["two-sided", "greater", "less"])
    if MARGIN_RULES & set(keys.values()):
        keys["margin"] = _log_uniform(rng, 0.3 * error, 4 * error)
    if keys["bayesian"] == "risk":
        keys["risk_threshold"] = _log_uniform(rng, 0.005 * error, 0.2 * error)
    if keys["bayesian"] == "directional":
        keys["posterior_threshold"] = 0.025
    return keys


def _looks(rng, keys):
    looks = {
        "looks": {"count": rng.choice([rng.randint(2, 10), rng.randint(2, MAX_LOOKS)])},
        "stop_on": rng.choice(["frequentist", "bayesian"]),
        "stop_when": rng.choice(["decided", "reject", "reject", "accept"]),
    }
    if rng.random() < 0.6:
        looks["boundary"] = rng.choice(BOUNDARIES)
    if looks.get("boundary") in BOUNDARIES[-2:]:
        looks["boundary_shape"] = 2
    is_one_sided_p = keys["frequentist"] == "p" and keys.get("alternative") in ("greater", "less")
    if is_one_sided_p and rng.random() < 0.4:
        looks["futility"] = rng.choice([{"z": 0}, {"conditional_power": 0.1}, {"beta": 0.2}])
    return looks
