"""Files as people type them, and what is said of the ones that are wrong."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simlab
from simlab.spec.catalogue import FILE_KEYS, catalogue
from simlab.spec.experiment import read_experiment
from tests.support import assert_same_tables, command, examples, run

CLEAN = "model: z\nn: [10, 1000]\nlambda: 0.3\neffect: 0.1\nreplicates: 1000\n"


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "study.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000"),
        CLEAN.replace("1000", '"1.0E+3"'),
        CLEAN.replace("lambda", "λ"),
        CLEAN.replace("0.3", "30%"),
        CLEAN.replace("0.1", ".1  # small"),
        CLEAN.replace("model: z", "Model: Z"),
        CLEAN.replace("[10, 1000]", "\n- 10\n- 1000\n- 10.0"),
        CLEAN.replace("[10, 1000]", "{from: 10, to: 1000, points: 2, spacing: Log}"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("lambda", "λ").encode("utf-16"),
        "%YAML 1.1\n---\n" + CLEAN,
        CLEAN + "alternative: Two_Sided\nprior: normal\n",
        CLEAN.replace("lambda: 0.3", "<<: {lambda: 0.3, effect: 9}"),
    ],
)
def test_spellings_that_mean_the_same(write, content):
    assert_same_tables(simlab.run(write(content)), simlab.run(write(CLEAN)))


BOMB = "a0: &a0 [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)
)
MISTAKES = [
    (CLEAN.replace("lambda", "lamda"), 3, "did you mean `lambda`"),
    (CLEAN + "λ: 0.4\n", 6, "given twice"),
    (CLEAN + "bf_threshold: 6\n", 6, "never used: it needs `bayesian: bayes-factor`"),
    (CLEAN + "prior:\n  scale: 1\n  df: 3\n", 8, "never used"),
    (CLEAN + "prior_scale: 2\n", 6, "prior: {scale"),
    (CLEAN + "n2: 5\n", 6, "never used"),
    (CLEAN.replace("[10, 1000]", "[1,000]"), 2, "write 1000"),
    (CLEAN.replace("[10, 1000]", "[1,500, 2,500]"), 2, "write 1000"),
    (CLEAN.replace("[10, 1000]", "1,500"), 2, "write 1000"),
    (CLEAN.replace("0.3", "0,3"), 3, "0.5 for a half"),
    (CLEAN.replace("0.3", "30"), 3, "write 0.3"),
    (CLEAN.replace("0.3", "\n  - 0.3\n  - 30"), 5, "write 0.3"),
    (CLEAN.replace("0.3", "yes"), 3, "must be a probability"),
    (CLEAN.replace("[10, 1000]", "10.5"), 2, "whole number"),
    (CLEAN.replace("[10, 1000]", "[]"), 2, "empty list"),
    (CLEAN.replace("[10, 1000]", "{from: 1, to: 9}"), 2, "{from, to, step}"),
    (CLEAN.replace("[10, 1000]", "{from: 1, to: 1e7, step: 1}"), 2, "limit of 1,000,000"),
    (CLEAN.replace("z", "binomial").replace("0.1", "0.6"), 4, "within [-0.5, 0.5]"),
    (CLEAN.replace("z", "binomial").replace("0.1", "{family: normal, scale: 0.3}"), 4, "`low` and `high`"),
    (CLEAN.replace("effect: 0.1\n", ""), 1, "`effect` is missing"),
    (CLEAN.replace("0.1", "{family: point}") + "prior: point\n", 6, "`prior.loc` is missing"),
    (CLEAN.replace("lambda: ", "lambda:\t"), 3, "tab"),
    (CLEAN + "prior: {scale:2}\n", 6, "space after the colon"),
    (CLEAN + "seed: !!python/object/apply:os.getpid []\n", 6, "plain data"),
    (CLEAN + "seed: &loop [*loop]\n", 6, "contain themselves"),
    (CLEAN + "seed: " + "[" * 3000, 6, "nested"),
    (CLEAN + "looks: {first: 1, every: 1}\nstop_on: bayesian\n", 7, "never undecided"),
    (CLEAN.replace("1000]", "1e9]") + "looks: {every: 1}\nstop_on: frequentist\n", 6, "limit of 100,000"),
    (CLEAN.replace("s: 1000", "s: 1e9") + "keep: 1e9\n", 6, "lower `keep`"),
    (BOMB, None, "aliases included"),
    (CLEAN + "#" * 600_000, None, "limit of 500,000 bytes"),
    (CLEAN.replace("0.3", "0.3 # é").encode("cp1252"), None, "UTF-8"),
    ("", None, "key: value"),
]


@pytest.mark.parametrize(("content", "line", "mend"), MISTAKES, ids=[mistake[2] for mistake in MISTAKES])
def test_a_mistake_is_named_with_its_line_and_mend(write, content, line, mend):
    with pytest.raises(simlab.InputError) as caught:
        simlab.run(path := write(content))
    assert str(caught.value).startswith(f"{path}:{line}:" if line else str(path))
    assert mend in str(caught.value)


def test_the_command_exits_with_2_and_writes_nothing_even_for_a_good_file_before(write, tmp_path):
    (tmp_path / "good.yaml").write_text(CLEAN)
    done = command("run", "good.yaml", write(CLEAN.replace("0.3", "30")).name, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert (
        done.stderr
        == "error: study.yaml:3: `lambda` must be a probability from 0 to 1, not 30; for 30%, write 0.3\n"
    )
    assert not (tmp_path / "results").exists()


def cells(**changes):
    return run({"model": "z", "n": 10, "effect": 0.1, "replicates": 0}, **changes).summary


def test_ranges_include_both_ends_and_are_rounded():
    assert cells(effect={"from": -0.3, "to": 0.3, "step": 0.1}).effect.tolist() == [
        -0.3,
        -0.2,
        -0.1,
        0,
        0.1,
        0.2,
        0.3,
    ]
    assert cells(n={"from": 10, "to": 35, "step": 10}).n.tolist() == [10, 20, 30, 35]
    assert cells(n={"from": 1, "to": 4, "points": 30, "spacing": "log"}).n.tolist() == [1, 2, 3, 4]
    assert cells(n=np.array([5, 3])).n.tolist() == [5, 3]


def test_cells_follow_the_order_of_the_file_across_words_and_cases():
    summary = cells(n=[1, 2], effect=["prior", 0.5], cases=[{"lambda": 0.1}, {"lambda": 0.2, "n": 7}])
    assert summary.n.tolist() == [1, 1, 2, 2, 7, 7]
    assert summary["lambda"].tolist() == [0.1] * 4 + [0.2] * 2
    assert summary.effect.isna().tolist() == [True, False] * 3


def test_a_cell_that_ignores_a_swept_key_appears_once():
    summary = cells(bayesian=["posterior", "bayes-factor"], bf_threshold=[3, 6])
    assert summary.bf_threshold.fillna(0).tolist() == [0, 3, 6]


def test_a_sweep_of_replicates_keeps_ids_apart():
    assert cells(replicates=[100, 200]).cell.is_unique
    assert cells(replicates=100).cell.equals(cells(replicates=200).cell)


def test_set_reaches_nested_keys_and_cases(write, tmp_path):
    path = write(CLEAN + "prior: {family: cauchy}\ncases: [{lambda: 0.1}, {seed: 2}]\n")
    done = command(
        "run", path, "--out", tmp_path / "out", "--set", "prior.scale=[2,3]", "--set", "λ=0.6", "--set", "n=5"
    )
    assert done.returncode == 0
    summary = simlab.load(tmp_path / "out").summary
    assert summary[["n", "lambda", "prior_family", "prior_scale", "seed"]].to_numpy().tolist() == [
        [5, 0.6, "cauchy", scale, seed] for seed in (0, 2) for scale in (2, 3)
    ]


WORDS = [
    "z",
    "t",
    "binomial",
    "poisson",
    "correlation",
    "two-proportions",
    "two-sample-t",
    "prior",
    "normal",
    "beta",
    "point",
]
WORDS += [
    "gamma",
    "uniform",
    "ar1",
    "greater",
    "tost",
    "interval",
    "rope",
    "directional",
    "bayesian",
    "frequentist",
    "power",
    "n",
    "alpha",
]
NESTED = {key: catalogue().children(key) for key in catalogue().top_level if catalogue().children(key)}
NAMES = sorted(
    {
        *catalogue().top_level,
        *FILE_KEYS,
        *(n for names in NESTED.values() for n in names),
        "from",
        "to",
        "step",
        "points",
        "solve",
        "at_most",
        "power",
    }
)
leaves = (
    st.sampled_from([0, 1, 2, 10, 0.5, 0.01, -1, 1e10])
    | st.sampled_from(WORDS)
    | st.floats()
    | st.integers()
    | st.text(max_size=4)
    | st.none()
    | st.booleans()
)
trees = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=6,
)
sound = st.sampled_from([0, 1, 2, 10, 0.5, 0.01, -1, 1e10, *WORDS])
blocks = st.one_of(
    [
        st.fixed_dictionaries({key: st.dictionaries(st.sampled_from(names), sound, min_size=1, max_size=3)})
        for key, names in NESTED.items()
    ]
)


@examples(600)
@given(
    st.sampled_from(WORDS[:7]),
    blocks | st.dictionaries(st.sampled_from([*catalogue().top_level, *FILE_KEYS]), trees, max_size=3),
)
def test_any_mapping_gives_an_experiment_or_a_clear_error(model, changes):
    with contextlib.suppress(simlab.InputError):
        assert read_experiment({"model": model, "n": 20, "effect": 0.1} | changes).size >= 1


@examples(150)
@given(
    st.sampled_from(WORDS[:7]),
    st.sampled_from(
        [
            *catalogue().top_level,
            *FILE_KEYS,
            *(f"{key}.{name}" for key, names in NESTED.items() for name in names),
        ]
    ),
    blocks | st.just({}),
)
def test_solving_for_any_key_gives_an_experiment_or_a_clear_error(model, key, changes):
    document = {"model": model, "n": 20, "effect": 0.1} | changes
    document.pop(key, None)
    with contextlib.suppress(simlab.InputError):
        assert read_experiment(document | {"calibrate": {"solve": key, "at_least": {"power": 0.8}}}).size


@examples(400)
@given(
    st.integers(0, len(CLEAN)),
    st.binary(max_size=6) | st.text("[]{}:,-&*!?|>#%'\"\\ \n\t01.a<U", max_size=10).map(str.encode),
)
def test_any_bytes_give_an_experiment_or_a_clear_error(tmp_path_factory, place, inserted):
    path = tmp_path_factory.getbasetemp() / "fuzz.yaml"
    path.write_bytes(CLEAN[:place].encode() + inserted + CLEAN[place:].encode())
    with contextlib.suppress(simlab.InputError):
        assert read_experiment(path).size >= 1
