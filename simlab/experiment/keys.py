"""Every key that an experiment can have. What each may hold is checked where it is read."""

from simlab.distributions import noise, reading
from simlab.models import BUILT_IN
from simlab.models.registration import registered

OBSERVED = ("mean", "sd", "mean2", "sd2", "statistic", "p", "successes", "successes2", "r", "count")
NESTED = {
    "prior": reading.PARAMETERS,
    "effect": reading.PARAMETERS,
    "null_effect": reading.PARAMETERS,
    "noise": noise.PARAMETERS,
    "looks": ("first", "every", "count", "at"),
    "alpha": ("sigma",),
    "margin": ("relative",),
    "precision": ("relative", "of"),
    "observed": OBSERVED,
}
WORLD = ("model", "n", "lambda", "effect", "null_effect", "noise", "looks", "stop_on", "stop_when", "best_of")
ANALYST = (
    *("prior", "assumed_lambda", "alternative", "frequentist", "bayesian", "alpha", "margin", "validity"),
    *("posterior_threshold", "bf_threshold", "bf01_threshold"),
)
RUN = (
    "boundary",
    "correction",
    "error_cost",
    "replicates",
    "precision",
    "observed",
    "window",
    "measures",
    "keep",
    "seed",
)
FILE = ("title", "cases", "calibrate")
MODEL_KEYS = tuple(dict.fromkeys(key for model in BUILT_IN.values() for key in model.keys))

PLAIN_LISTS = ("measures", "looks.at")
WHOLE = ("n", "n2", "best_of", "replicates", "keep", "seed", "looks.first", "looks.every", "looks.count")
WHOLE_OBSERVED = ("observed.successes", "observed.successes2", "observed.count")
EFFORT = (
    "replicates",
    "keep",
    "precision",
    "precision.relative",
    "precision.of",
    "measures",
)  # not a cell's identity
NEEDS = {  # why a key may go unread
    "bf_threshold": "`bayesian: bayes-factor` or `interval`",
    "bf01_threshold": "`bayesian: bayes-factor` or `interval`",
    "posterior_threshold": "`bayesian: posterior` or `directional`",
    "margin": "one of the rules `overlap`, `tost`, `interval` and `rope`",
    "stop_on": "`looks`",
    "stop_when": "`looks`",
    "boundary": "`looks`",
    "correction": "`best_of`",
    "window": "`observed`",
}


def plugin_keys() -> list[str]:
    return [key for plugin in registered.values() for key in plugin.parameters]


def top_level_keys() -> list[str]:
    return [*WORLD, *ANALYST, *RUN, *FILE, *MODEL_KEYS, *plugin_keys()]


def dotted(name: str) -> str:
    """`prior_scale`, as a column of the results has it, is the key `prior.scale`."""
    parent, _, child = name.rpartition("_")
    return f"{parent}.{child}" if child in NESTED.get(parent, ()) and name not in plugin_keys() else name
