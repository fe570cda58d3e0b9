"""Settings in which a result is typed as papers print it, put into its model's own keys."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simlab.keys.declaration import Key
from simlab.keys.parameters import Parameters
from simlab.keys.reader import Reader
from simlab.keys.settings import Settings
from simlab.models import MODELS
from simlab.models.observation import STATISTIC
from simlab.models.published import Translation
from simlab.spec.design import choose_model


class Translated(NamedTuple):
    """Settings in the model's own keys, the published keys that they replace, and what was assumed."""

    settings: Settings
    replaced: Parameters
    assumptions: tuple[str, ...]


def published_keys() -> list[Key]:
    """Those of every registered model."""
    forms = [model.published for model in MODELS.values() if model.published]
    return list(dict.fromkeys(key for form in forms for key in form.keys))


def in_own_keys(settings: Settings) -> Translated:
    """Replace any published keys. A key that they imply may be given too, if it agrees with them."""
    reader = Reader(settings)
    form = choose_model(reader).published
    if form is None:
        return Translated(settings, {}, ())
    implied, assumptions = form.translate(reader) if any(map(reader.has, form.degrees)) else Translation({})
    for name in (implied.keys() & settings.values.keys()) - reader.parameters.keys():
        message = f"`{name}` does not agree with the degrees of freedom: correct it, or leave it out"
        reader.require(np.asarray(settings.values[name] == implied[name]), name, message)
    if reader.has(form.statistic):
        reader.refuse_both(form.statistic, STATISTIC)
        implied[STATISTIC.name] = reader.number(form.statistic)
    for key in filter(reader.has, form.keys):
        reader.show(key, reader.number(key))  # the keys that it implies are the ones that count
    replaced = {key.name: reader.parameters[key.name] for key in form.keys if reader.has(key)}
    others = {name: value for name, value in settings.values.items() if name not in replaced}
    return Translated(replace(settings, values=others | implied), replaced, assumptions)
