"""Cells and streams are named by their keys alone."""

import struct
from dataclasses import dataclass
from hashlib import sha256

import pytest

import simlab
from simlab.models import MODELS
from simlab.rules import RULES
from tests.support import cell, run

DESIGNS = [
    {"model": "z", "n": [10, 40], "effect": "prior"},
    {"model": "z", "n": 40, "effect": 0.3, "looks": {"count": 2}, "stop_on": "frequentist", "best_of": 2},
    {"model": "z", "n": 40, "observed": {"mean": 0.3}},
]
NEW_KEY = simlab.Key("novelty", simlab.Domain(0, 9, "a digit"), 1.0)


def tables(results):
    return results.summary.drop(columns="novelty", errors="ignore"), results.verdicts, results.pvalues


@pytest.mark.parametrize("design", DESIGNS, ids=["fixed", "general", "observed"])
def test_renaming_a_class_and_adding_a_key_move_no_count_and_no_id(design):
    before = run(design, replicates=2000)

    @dataclass(frozen=True, kw_only=True)
    class Renamed(MODELS["z"]):
        novelty: float = 0.0
        keys = (*MODELS["z"].keys, NEW_KEY)

        @classmethod
        def read(cls, reader):
            return super().read(reader).replace(novelty=reader.number(NEW_KEY))

    class AlsoRenamed(RULES["p"]):
        pass

    MODELS["z"], RULES["p"] = Renamed, AlsoRenamed
    after = run(design, replicates=2000)
    assert (after.summary.novelty == 1).all()
    for old, new in zip(tables(before), tables(after), strict=True):
        assert old.equals(new)
    assert set(run(design, replicates=2000, novelty=2).summary.stream).isdisjoint(before.summary.stream)


def test_the_names_are_hashes_of_the_keys_that_differ_from_their_defaults():
    def name(heading, *numbers):
        return sha256(
            sha256(heading.encode()).digest() + struct.pack(f"<{len(numbers)}d", *numbers)
        ).hexdigest()[:16]

    row = cell(model="t", n=20, effect=0.5, alpha=0.01, seed=0, replicates=0, **{"lambda": 0.5})
    assert row["stream"] == name("|model='t'|effect|n", 0.5, 20)
    assert row["cell"] == name("|model='t'|alpha|effect|n", 0.01, 0.5, 20)


def test_a_cell_has_the_same_names_alone_and_in_any_grid():
    grid = run(model="z", n=[5, 6], sigma=[1, 2], alpha=[0.05, 0.1], effect=1, replicates=0).summary
    for row in grid.to_dict("records"):
        alone = cell(model="z", effect=1, replicates=0, **{key: row[key] for key in ("n", "sigma", "alpha")})
        assert (alone["cell"], alone["stream"]) == (row["cell"], row["stream"])
    assert (grid.cell.nunique(), grid.stream.nunique()) == (8, 4)


@pytest.mark.parametrize(
    ("design", "analysts_key", "streams"),
    [
        ({"effect": 0.3}, {"prior": {"scale": [1, 2]}}, 1),
        ({"effect": "prior"}, {"prior": {"scale": [1, 2]}}, 2),
        ({"effect": "prior"}, {"alternative": ["two-sided", "less"]}, 2),
        ({"observed": {"mean": 0.3}}, {"prior": {"scale": [1, 2]}}, 2),
        ({"observed": {"mean": [0.3, 0.4]}}, {}, 1),
        ({"effect": 0.3}, {"lambda": [0.2, 0.5]}, 1),
        ({"effect": 0.3, "best_of": 2}, {"lambda": [0.2, 0.5]}, 2),
        ({"effect": 0.1, "model": "binomial"}, {"test": ["exact", "normal"]}, 1),
        (
            {"model": "two-proportions", "prior": {"family": "cauchy", "scale": 1}},
            {"observed": {"successes": [5, 9], "successes2": 7}},
            2,
        ),
    ],
)
def test_an_analysts_key_names_the_stream_just_where_the_data_are_drawn_from_it(
    design, analysts_key, streams
):
    summary = run({"model": "z", "n": 30, "replicates": 10} | design | analysts_key).summary
    assert (len(summary), summary.stream.nunique()) == (2, streams)
