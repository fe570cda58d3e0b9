"""A cell's counts depend on the cell and its seed, and on nothing else."""

import pytest

import simlab
from simlab.evaluation import scheduler
from tests.support import assert_same_tables, run

DESIGNS = {
    "fixed": {"model": "t", "effect": "prior", "alternative": "greater"},
    "counts": {"model": "binomial", "effect": 0.1},
    "looks": {
        "model": "two-sample-t",
        "effect": 0.4,
        "looks": {"first": 4, "every": 3},
        "stop_on": "frequentist",
    },
    "best": {"model": "z", "effect": "prior", "best_of": 3, "measures": ["replication_rate"]},
    "noise": {"model": "t", "effect": 0.4, "noise": {"family": "lognormal", "share": 0.5}},
    "f": {"model": "anova", "groups": 4, "effect": "prior", "measures": ["replication_rate"]},
    "f-looks": {
        "model": "regression",
        "tested": 3,
        "kept": 1,
        "effect": 0.3,
        "looks": {"first": 25, "every": 2},
        "stop_on": "frequentist",
    },
    "chi-square": {"model": "chi-square", "df": 3, "effect": 0.3, "best_of": 2},
    "ab": {"model": "two-proportions", "baseline": 0.3, "effect": 0.3, "prior": "beta"},
}


@pytest.mark.parametrize("name", DESIGNS)
def test_jobs_blocks_and_the_grid_change_nothing(name, monkeypatch):
    one = DESIGNS[name] | {"n": 40, "lambda": 0.3, "replicates": 20_001}
    alone = run(one)
    monkeypatch.setattr(scheduler, "TASK_NANOSECONDS", 1e4 if name in ("fixed", "counts") else 2e5)
    assert_same_tables(simlab.run(one, jobs=2), alone)
    grid = simlab.run(one | {"n": [25, 40], "lambda": [0.6, 0.3], "alpha": [0.05, 0.2]}, jobs=2)
    for table in ("verdicts", "pvalues", "stopping"):
        within = getattr(grid, table)
        assert (
            within[within.cell == alone.summary.cell[0]]["count"].tolist()
            == getattr(alone, table)["count"].tolist()
        )


def test_cells_share_a_stream_just_when_they_share_a_world():
    summary = run(
        model="z",
        n=[10, 11],
        effect=[0.3, "30%"],
        alpha=[0.05, 0.01],
        seed=[0, 1],
        replicates=1e4,
    ).summary
    assert summary.groupby(["n", "seed"]).stream.nunique().eq(1).all()
    assert summary.groupby(["stream", "alpha"]).power.nunique().eq(1).all()
    assert summary.stream.nunique() == summary.query("alpha == 0.05").rejection_rate.nunique() == 4
