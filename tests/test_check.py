"""`check` foretells a run from a small part of its work."""

import pytest

import simlab
from simlab.runner import costs

STUDY = {"model": "z", "n": 50, "effect": 0.4}
POWER = {"calibrate": {"solve": "n", "at_least": {"power": 0.8}}}


@pytest.mark.parametrize("effect", [0.4, [0.3, 0.4, 0.5]])
def test_a_solved_cell_is_tried_with_few_of_its_replicates(effect):
    """Drawing them all would take hours."""
    keys = {"model": "z", "effect": effect, "replicates": 1e13} | POWER
    assert simlab.check(keys, jobs=1).seconds > 1000


@pytest.mark.parametrize("keys", [{}, {"best_of": [1, 2, 3, 4, 5]}, {"n": list(range(20, 120))}])
def test_the_size_of_a_small_run_is_foretold(keys, tmp_path):
    experiment = STUDY | keys | {"replicates": 10_000}
    simlab.run(experiment, tmp_path, jobs=1)
    size = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert 1 / 1.5 < simlab.check(experiment, jobs=1).bytes / size < 1.5


@pytest.mark.parametrize("precision", [1e-3, 2e-4, {"relative": 0.003, "of": "type1_error"}])
def test_the_replicates_that_a_precision_needs_are_foretold(precision, monkeypatch):
    """If each replicate took a second, the run's seconds would be its replicates."""
    experiment = STUDY | {"precision": precision, "replicates": 1e9}
    (drawn,) = simlab.run(experiment, jobs=1).summary.replicates
    monkeypatch.setattr(costs, "_pace", lambda cell: 1.0)
    assert simlab.check(experiment, jobs=1).seconds == pytest.approx(drawn, rel=0.1)
