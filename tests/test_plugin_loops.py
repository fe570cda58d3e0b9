"""The loops that call a plugin's two functions: plain, vectorised and compiled."""

import math
import tracemalloc
from collections import namedtuple

import numba
import numpy as np
import pytest
from scipy import stats

import simlab
from simlab.models.plugin.calling import output_names, simulate
from simlab.models.plugin.generators import Source, starting_states
from simlab.models.plugin.loops import PlainLoop
from simlab.models.plugin.model import PLUGINS
from simlab.registration import _undone
from simlab.sampling.stream import Stream

Result = namedtuple("Result", "log_bf10 p_value last")
Groups = namedtuple("Groups", "x y")
NAMES = ("p_value", "log_bf10", "last")
LOOKS = (2, 5, 9)


class NoEffect:
    loc = 0.0

    def draw(self, stream):
        return np.zeros(stream.size)


@pytest.fixture(autouse=True)
def registries():
    with _undone():
        yield


def plugin_of(sample, analyse, **options):
    simlab.register("looped", sample, analyse, **options)
    return PLUGINS["looped"]


def outputs_of(plugin, replicates=range(200), cells=({"n": 9},), replaying=False, **options):
    stream = Stream(b"loops", replicates, replaying)
    return simulate(plugin, stream, NoEffect(), cells, NAMES, **options).outputs


def normal(rng, theta, n):
    return rng.normal(size=(*np.shape(theta), n))


def last_observation(data, n):
    assert data.shape[-1] == n
    return {"p_value": data.mean(-1) % 1, "last": data[..., -1].copy()}


def above_a_half(analysis, look, outputs, positions):
    return outputs[0] > 0.5


def test_a_state_restarts_numpys_generator_whatever_it_drew_before():
    source, (state,) = Source(), starting_states(Stream(b"a", range(1)), np.array([7]))
    source.rng.random(dtype=np.float32)  # leaves half a word unused
    source.state[:] = state
    bits = np.random.SFC64()
    bits.state = {"bit_generator": "SFC64", "state": {"state": state[:4]}, "has_uint32": 0, "uinteger": 0}
    assert np.array_equal(source.rng.random(5, np.float32), np.random.Generator(bits).random(5, np.float32))
    with pytest.raises(TypeError):
        source.rng.spawn(1)


def test_the_first_draws_of_neighbouring_studies_are_uniform_and_independent():
    plugin = plugin_of(lambda rng: rng.random(2), lambda data: (data[0], data[1]))
    first, second, _ = outputs_of(plugin, range(20_000))[0, 0]
    for x, y in ((first, second), (first[1:], first[:-1])):
        assert stats.chisquare(np.histogram2d(x, y, 10, [(0, 1), (0, 1)])[0].ravel()).pvalue > 1e-4


@pytest.mark.parametrize("continues", [None, lambda analysis, look, outputs, positions: positions >= 0])
@pytest.mark.parametrize("vectorised", [False, True])
def test_an_analysis_that_sorts_its_data_spoils_no_other(vectorised, continues):
    def sorting(data, n):
        result = last_observation(data, n)
        data.sort()
        return result

    found, expected = (
        outputs_of(
            plugin_of(normal, analyse, vectorised=vectorised),
            cells=[{"n": 9}] * 2,
            looks=LOOKS,
            continues=continues,
        )
        for analyse in (sorting, last_observation)
    )
    assert np.isfinite(expected[:, :, 2]).all()
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(found[0], found[1])


@pytest.mark.parametrize("continues", [None, above_a_half])
def test_functions_may_fill_the_same_array_and_dictionary_every_time(continues):
    array, result = np.empty(9), {}

    def analyse(data, n):
        result.update(last_observation(data, n))
        return result

    thrifty = plugin_of(lambda rng: rng.standard_normal(out=array), analyse)
    found, expected = (
        outputs_of(plugin, looks=LOOKS, continues=continues)
        for plugin in (thrifty, plugin_of(normal, last_observation))
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("vectorised", [False, True])
def test_a_study_is_the_same_alone_and_up_to_its_stop(vectorised):
    plugin = plugin_of(normal, last_observation, vectorised=vectorised)
    expected, some = outputs_of(plugin, range(1100), looks=LOOKS)[0], np.arange(3, 1100, 50)
    for look in (1, 2):
        expected[look][:, ~(expected[look - 1, 0] > 0.5)] = np.nan
    found = outputs_of(plugin, some, looks=LOOKS, continues=above_a_half)[0]
    np.testing.assert_array_equal(found, expected[..., some])


@pytest.mark.parametrize("data", [np.zeros((9, 2)), (np.zeros(9), np.zeros(8)), 1.0, [0.0] * 9])
def test_looks_need_observations_along_the_last_axis(data):
    with pytest.raises(simlab.InputError, match="n = 9 observations along the last axis"):
        outputs_of(plugin_of(lambda: data, lambda data: (0.5, 0.0)), looks=LOOKS)


@pytest.mark.parametrize(
    "result", [(0.25, 2), Result(2, 0.25, None), {"log_bf10": 2, "p_value": np.array([0.25])}]
)
def test_each_form_of_result_reaches_its_rows(result):
    plugin = plugin_of(normal, lambda data: result)
    assert set(output_names(plugin, {"n": 9})) == {"p_value", "log_bf10"}
    np.testing.assert_array_equal(outputs_of(plugin, range(2))[0, 0].T, [[0.25, 2, np.nan]] * 2)


@pytest.mark.parametrize(
    ("analyse", "message"),
    [
        (lambda data: {"p_value": 0.5, "last": "big"}, "`last` as 'big', which is not a number"),
        (
            lambda data: {"p_value": 0.5} | ({"rare": 1} if data[0] > 1 else {}),
            "`rare` for some studies only",
        ),
        (lambda data: (data, 0.0), "9 values of `p_value` for 1 study"),
    ],
)
def test_a_result_that_cannot_be_used_is_refused(analyse, message):
    with pytest.raises(simlab.InputError, match=message):
        outputs_of(plugin_of(normal, analyse))


def test_a_vectorised_batch_shrinks_as_its_studies_draw_more():
    lengths = []

    def sample(rng, theta, n, raw):
        lengths.append(theta.size)
        return normal(rng, theta, n if raw else 1).mean(-1)

    plugin = plugin_of(sample, lambda data: (data % 1, data), parameters={"raw": 1}, vectorised=True)
    tracemalloc.start()
    outputs_of(plugin, range(20), [{"n": 100_000, "raw": 1}])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 16e6
    outputs_of(plugin, range(20), [{"n": 100_000, "raw": 0}])
    assert lengths[-1] == 1024


def one_group(rng, theta, n):
    data = rng.normal(theta, 1.0, n)
    if data[0] > 1.5:
        raise ValueError("in the sampler")
    return data


def sorting_analysis(data, n):
    last = data[n - 1]
    if last > 1.5:
        raise ValueError("in the analysis")
    data[:] = data[::-1].copy()
    return Result(data[0] + data[1], math.erfc(abs(last)), last)


def two_groups(rng, n, unused=1, spread=1.0):
    return Groups(spread * rng.standard_normal((2, n)), rng.integers(0, 5, n))


def as_mapping(data, n, side):
    data.x[1, 0] += 1
    return {"last": data.x[1, 0] / data.y[n - 1], "p_value": 0.25 if side == "left" else data.x[0, -1] % 1}


@pytest.mark.parametrize(
    ("sample", "analyse", "options"),
    [
        (one_group, lambda data: (data[0] % 1, 1 / int(data[1])), {}),
        pytest.param(
            one_group, sorting_analysis, {"looks": LOOKS, "continues": above_a_half}, marks=pytest.mark.slow
        ),
        pytest.param(two_groups, as_mapping, {"looks": LOOKS}, marks=pytest.mark.slow),
    ],
)
def test_a_compiled_loop_gives_what_python_gives(sample, analyse, options, monkeypatch):
    parameters = {"spread": 2.0, "side": "left"} if sample is two_groups else {}
    plugin = plugin_of(numba.njit(sample), numba.njit(analyse), parameters=parameters)
    cells = [{"n": 9, "spread": 2.0, "side": side} for side in ("left", "right")[: 1 + bool(options)]]
    with monkeypatch.context() as patch:
        patch.delattr(PlainLoop, "_analyse_each")
        found = outputs_of(plugin, cells=cells, **options)
    with pytest.raises((ValueError, ZeroDivisionError)):
        outputs_of(plugin, cells=cells, replaying=True, **options)
    monkeypatch.setattr(type(plugin), "is_compiled", False)
    np.testing.assert_array_equal(found, outputs_of(plugin, cells=cells, **options))
    assert 0 < np.isnan(found[0, 0, 0]).sum() < 200


@pytest.mark.slow
def test_python_takes_over_what_a_compiled_loop_cannot_pass_on():
    optional = numba.njit(lambda data: (0.5, data[0] if data[0] > 0 else None))
    p_values, log_bfs, _ = outputs_of(plugin_of(numba.njit(lambda rng: rng.normal(0, 1, 3)), optional))[0, 0]
    assert (p_values == 0.5).all()
    assert 0 < np.isnan(log_bfs).sum() < 200
    too_short = plugin_of(numba.njit(lambda: np.zeros(3)), numba.njit(lambda data: (0.5, 0.0)))
    with pytest.raises(simlab.InputError, match=r"an array of shape \(3,\)"):
        outputs_of(too_short, looks=LOOKS)


@pytest.mark.slow
def test_a_recompiled_function_gets_a_new_loop():
    namespace = {"P_VALUE": 0.25}
    analyse = numba.njit(eval("lambda data: (P_VALUE, 0.0)", namespace))
    plugin = plugin_of(numba.njit(lambda theta: theta), analyse)
    assert (outputs_of(plugin)[0, 0, 0] == 0.25).all()
    namespace["P_VALUE"] = 0.75
    analyse.recompile()
    assert (outputs_of(plugin)[0, 0, 0] == 0.75).all()


@pytest.mark.slow
def test_a_compiled_plugin_counts_the_same_on_threads_and_uncompiled(monkeypatch):
    plugin = plugin_of(numba.njit(one_group), numba.njit(lambda data: (data[1] % 1, data[2])))
    experiment = {"model": "looped", "n": 9, "effect": 0.5, "replicates": 30_000}

    def counts(jobs):
        with pytest.warns(UserWarning, match="ValueError: in the sampler"):
            summary = simlab.run(experiment, jobs=jobs).summary
        return summary[["type1_error", "power", "failures"]].to_numpy()

    with monkeypatch.context() as patch:
        patch.delattr("simlab.evaluation.pools._process_options")
        on_threads = counts(2)
    monkeypatch.setattr(type(plugin), "is_compiled", False)
    np.testing.assert_array_equal(on_threads, counts(1))
    assert (on_threads > 0).all()
