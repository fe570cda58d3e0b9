"""The names under which a plugin's analysis may return its numbers."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from simlab.errors import InputError
from simlab.measures import MEASURES
from simlab.measures.base import measure_name
from simlab.measures.output_means import output_means
from simlab.models.plugin.functions import OUTPUTS

# What else people call each of simlab's own outputs, in lower-case letters and digits alone.
OTHER_NAMES = {
    "p_value": ("p", "pv", "pval"),
    "log_bf10": ("bf", "bf10", "bf01", "lbf", "logbf", "lnbf", "log10bf", "bayesfactor", "logbayesfactor"),
    "estimate": ("est",),
    "statistic": ("stat",),
}
MISSPELT = 0.8  # the least similarity of a slip to the word that was meant


def further_names(model: str, returned: Collection[str], parameters: Collection[str]) -> tuple[str, ...]:
    """Those of an analysis' outputs that give measures. A slip, or a name that is taken, is refused."""
    further = tuple(name for name in returned if name not in OUTPUTS)
    taken = {*MEASURES, *parameters}
    for name in further:
        opening = f"model `{model}`: the analysis returns"
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"{opening} a number under {name!r}: name it with one line of text")
        for own in OUTPUTS:
            if own not in returned and _resembles(name, own):
                raise InputError(
                    f"{opening} `{name}` and no `{own}`: return `{own}` if that is meant, or else choose a "
                    "name that is less like it"
                )
        for measure in output_means([name]):
            if measure_name(measure.name) in taken:
                raise InputError(f"{opening} `{name}`, but the name `{measure.name}` is in use: rename it")
            taken.add(measure_name(measure.name))
    return further


def _resembles(name: str, own: str) -> bool:
    """Whether a name may be meant for one of simlab's own. A longer one, as `estimate_sd`, is not."""
    typed, meant = (re.sub(r"[\W_]", "", word.lower()) for word in (name, own))
    is_close = len(typed) <= len(meant) + 1 and SequenceMatcher(None, typed, meant).ratio() >= MISSPELT
    return is_close or typed in OTHER_NAMES[own]
