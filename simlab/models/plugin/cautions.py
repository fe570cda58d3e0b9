"""What a reader of a plugin's results should know."""

from __future__ import annotations

from simlab.models.plugin.calling import is_repeatable
from simlab.models.plugin.functions import Plugin


def cautions_of(plugin: Plugin) -> list[str]:
    """A sentence for each thing that looks wrong with the two functions."""
    cautions = []
    if not is_repeatable(plugin, plugin.example):
        cautions.append(
            f"Model `{plugin.name}` gave different results on the same draws, so no seed can repeat this "
            "run: take all randomness from `rng`."
        )
    if "theta" not in plugin.sample_arguments.names:
        cautions.append(
            f"The sampler of `{plugin.name}` takes no `theta`, so `effect` does nothing, and H1 is drawn "
            "as H0 is."
        )
    return cautions
