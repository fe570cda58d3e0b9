"""Vectorised plugins that count on a batch of 1024 studies."""

import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.registration import _undone

REPLICATES = 2048


@pytest.fixture(autouse=True)
def registries():
    with _undone():
        yield


def sample(rng, theta, n):
    return theta[:, None] + rng.standard_normal((theta.size, n))


def z_test(means, n):
    return {"p_value": 2 * stats.norm.sf(np.abs(means) * np.sqrt(n))}


def analyse(data, n):
    return z_test(data.mean(axis=1), n)


FIXED = {
    "sampler raises": (lambda rng, theta, n: theta[:, None] + rng.standard_normal((1024, n)), analyse),
    "sampler returns 1024": (lambda rng, theta, n: theta[0] + rng.standard_normal((1024, n)), analyse),
    "sampler splits its draws": (
        lambda rng, theta, n: theta[:, None] + rng.standard_normal(1024 * n).reshape(theta.size, -1),
        analyse,
    ),
    "analysis reshapes": (sample, lambda data, n: z_test(data.reshape(1024, -1).mean(axis=1), n)),
    "analysis works out n": (sample, lambda data: z_test(data.mean(axis=1), data.size / 1024)),
}


def summary_at(n):
    experiment = {"model": "batched", "n": n, "effect": 2 / n**0.5, "replicates": REPLICATES}
    return simlab.run(experiment, jobs=1).summary.iloc[0]


def assert_is_a_z_test(row):
    assert row.failures == 0
    for found, expected in ((row.type1_error, 0.05), (row.power, stats.norm.sf(1.96 - 2))):
        assert abs(found - expected) < 4 * np.sqrt(expected * (1 - expected) / (REPLICATES / 2))


@pytest.mark.parametrize("kind", FIXED)
@pytest.mark.parametrize("n", [40, 2000])
def test_a_fixed_batch_gives_the_right_rates(kind, n):
    simlab.register("batched", *FIXED[kind], vectorised=True)
    assert_is_a_z_test(summary_at(n))


@pytest.mark.parametrize("kind", FIXED)
def test_a_fixed_batch_is_refused_where_it_cannot_be_given(kind):
    simlab.register("batched", *FIXED[kind], vectorised=True)
    with pytest.raises(simlab.InputError, match=r"batch of 1024 studies.*memory.*theta\.size"):
        summary_at(10**6)
    with pytest.raises(simlab.InputError, match=r"batch of 1024 studies.*real data"):
        simlab.evidence("batched", data=[1.0, 2.0, 4.0])


def test_a_fixed_batch_of_summaries_runs_at_any_n():
    def means(rng, theta, n):
        return theta + rng.standard_normal(1024) / np.sqrt(n)

    simlab.register("batched", means, lambda data, n: z_test(data, n), vectorised=True)
    assert_is_a_z_test(summary_at(10**8))


def test_an_analysis_that_changes_its_data_still_gets_short_batches():
    lengths = []

    def centring(data, n):
        lengths.append(len(data))
        means = data.mean(axis=1)
        data -= means[:, None]
        return z_test(means, n)

    simlab.register("batched", sample, centring, vectorised=True)
    assert_is_a_z_test(summary_at(2000))
    assert max(lengths) == 128
