"""Studies that find their exits while they are drawn end just as those that are judged at every look."""

import pandas as pd
import pytest

import simlab
from simlab.models.means import MeanModel

BAYESIAN = {"bayesian": "bayes-factor", "bf_threshold": 3, "stop_on": "bayesian"}
REJECTING = {"stop_on": "frequentist", "stop_when": "reject"}
EVERY_STEP = {"first": 4, "every": 1}
DESIGNS = {
    "two groups": {"model": "two-sample-t", "looks": EVERY_STEP, **BAYESIAN},
    "unequal batches": {"model": "two-sample-t", "n2": 90, "looks": {"count": 6}, **BAYESIAN},
    "only accepting": {"model": "t", "looks": EVERY_STEP, **BAYESIAN, "stop_when": "accept"},
    "one side": {"model": "t", "looks": {"count": 7}, "alternative": "less", "effect": -0.3, **REJECTING},
    "known sd": {"model": "z", "sigma": 2, "theta0": 1, "effect": "prior", "looks": EVERY_STEP, **REJECTING},
}


@pytest.mark.parametrize("name", DESIGNS)
def test_studies_end_at_the_same_look_with_the_same_statistic(name, monkeypatch):
    experiment = {"n": 60, "effect": 0.3, "replicates": 2501, "keep": 2501} | DESIGNS[name]
    found = simlab.run(experiment, jobs=1).draws
    monkeypatch.setattr(MeanModel, "finds_exits", lambda self, noise: False)
    judged = simlab.run(experiment, jobs=1).draws
    assert found.n.nunique() > 4
    pd.testing.assert_frame_equal(found, judged, check_exact=True)
