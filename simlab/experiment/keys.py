"""Every key that an experiment can have. What each may hold is checked where it is read."""

from simlab.distributions import noise, reading
from simlab.experiment.document import normal_key, normal_word
from simlab.measures.definitions import ALL_MEASURES
from simlab.models import BUILT_IN
from simlab.models.registration import registered
from simlab.settings import Settings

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
# The columns of a summary that are neither keys nor measures.
OTHER_COLUMNS = (
    *("cell", "stream", "failures", "effect_lift"),
    *("accepted", "p_value", "log_bf10", "posterior_null"),
)


def is_reserved(name: str) -> bool:
    """Whether a name is a key of every experiment or a column of a summary, in any spelling.

    A built-in model's own keys, such as `n2`, are not reserved.
    """
    measure = name.removesuffix("_exact").partition("_if_")[0]
    return (
        name in (*WORLD, *ANALYST, *RUN, *FILE, *OTHER_COLUMNS)
        or name != dotted(normal_key(name))
        or measure in ALL_MEASURES
        or name.endswith("_mcse")
        or name.startswith("calibration_")
    )


def settle_model_keys(model: str, settings: Settings) -> None:
    """Keep plugins' parameters and simlab's own names apart, before a model reads its keys.

    A plugin's parameter cannot have a reserved name. The grid leaves a word as it was typed if any
    plugin has its key, so a built-in model with the same key gets the normal spelling here.
    """
    if model in BUILT_IN:
        for key in BUILT_IN[model].keys:
            if isinstance(word := settings.values.get(key), str) and "," not in word:
                settings.values[key] = normal_word(word)
        return
    for key in filter(is_reserved, registered[model].parameters):
        settings.fail(
            "model", f"the parameter `{key}` of model `{model}` is one of simlab's own names: rename it"
        )


def plugin_keys() -> list[str]:
    """The parameters of all registered models, but for reserved names, whose meaning never changes."""
    return [key for key in _plugin_parameters() if not is_reserved(key)]


def _plugin_parameters() -> list[str]:
    return [key for plugin in registered.values() for key in plugin.parameters]


def top_level_keys() -> list[str]:
    """With plugins' reserved parameters too, so that a file which gives one is told of the clash."""
    return [*WORLD, *ANALYST, *RUN, *FILE, *MODEL_KEYS, *_plugin_parameters()]


def dotted(name: str) -> str:
    """`prior_scale`, as a column of the results has it, is the key `prior.scale`."""
    parent, _, child = name.rpartition("_")
    return f"{parent}.{child}" if child in NESTED.get(parent, ()) else name
