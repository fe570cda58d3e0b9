"""Compiled random variates and tallies. Nothing here knows of priors or rules.

Its modules are imported when first used, so that evidence and exact values never wait for Numba.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simlab.sampling import stream as stream
    from simlab.sampling import tally as tally
else:

    def __getattr__(name: str) -> ModuleType:
        if name not in ("stream", "tally"):
            raise AttributeError(name)
        return import_module(f"{__name__}.{name}")
