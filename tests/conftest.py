import pytest

from simlab.models import MODELS
from simlab.rules import RULES


@pytest.fixture(autouse=True)
def own_registries():
    """What a test registers is gone after it."""
    before = dict(MODELS), dict(RULES)
    yield
    for registry, entries in zip((MODELS, RULES), before, strict=True):
        registry.clear()
        registry.update(entries)
