"""A running study's looks, judged from a table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simlab
from tests.in_process import status

SIZES = [130, 410, 520, 870]
POCOCK = {"boundary": "spending-pocock"}
ONE_SIDED = {"alpha": 0.025, "alternative": "greater"}
NORMAL_PRIOR = {"prior": {"family": "normal", "scale": 0.2}}
COUNTS = "n,successes,n2,successes2\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def z_study(z, sizes=SIZES, planned_n=1000, **keys):
    looks = pd.DataFrame({"n": sizes, "statistic": z})
    return simlab.evidence_table(looks, "z", planned_n=planned_n, **keys)


def from_text(text, model, planned_n=1000, **keys):
    Path("looks.csv").write_text(text)
    return simlab.evidence_table("looks.csv", model, planned_n=planned_n, **keys)


def decisions(study):
    return study.columns["decision"].tolist()


def normal_bf10(z, n):
    """Under `NORMAL_PRIOR`."""
    return stats.norm.pdf(z, scale=np.sqrt(1 + 0.04 * np.array(n))) / stats.norm.pdf(z)


# The critical values here are from an independent recursive integration.
@pytest.mark.parametrize(
    ("keys", "critical_z"),
    [
        ({"boundary": "spending-obrien-fleming"}, [6.1067943, 3.3112411, 2.9226136, 2.153701]),
        (POCOCK | ONE_SIDED, [2.5730475, 2.3547553, 2.4749251, 2.3065024]),
        (
            {"boundary": "spending-power", "boundary_shape": 2} | ONE_SIDED,
            [3.3376175, 2.6628199, 2.6073444, 2.1653526],
        ),
        (
            {"boundary": "spending-hwang-shih-decani", "boundary_shape": -4, "alpha": 0.01},
            [3.8317242, 3.4058587, 3.3499639, 2.804163],
        ),
        ({}, [1.959964] * 4),
    ],
)
def test_bounds_at_looks_that_fell_anywhere(keys, critical_z):
    tails = 1 if "alternative" in keys else 2
    just_short = np.array(critical_z) - 1e-4
    study = z_study(just_short, **keys)
    assert study.columns["critical_z"] == pytest.approx(critical_z, abs=2e-6)
    assert study.columns["level"] == pytest.approx(tails * stats.norm.sf(critical_z), rel=2e-5)
    assert study.stopped_at is None and study.conclusion.startswith("Go on")
    for look in range(4):
        z = just_short + 2e-4 * (np.arange(4) >= look)
        study = z_study(z, **keys)
        assert (study.stopped_at, study.verdict) == (look + 1, "reject")
        assert decisions(study) == ["go on"] * look + ["stop"] + ["after the stop"] * (3 - look)
        assert study.columns["frequentist_verdict"][look + 1 :].tolist() == [None] * (3 - look)


def test_a_look_past_the_planned_n_is_final_and_spends_the_rest():
    study = z_study([1, 1, 1, 9], [300, 650, 1200, 1500], **POCOCK)
    assert study.columns["critical_z"][:3] == pytest.approx([2.3118353, 2.2881406, 2.3326773], abs=2e-6)
    assert study.columns["spent"][2] == pytest.approx(0.05)
    assert (study.stopped_at, study.verdict) == (3, "undecided")
    assert "planned size" in study.conclusion
    assert z_study([1], [1000], **POCOCK).columns["level"] == pytest.approx([0.05])


def test_a_constant_level_shows_what_it_has_spent():
    assert z_study([0] * 4).columns["spent"] == pytest.approx(
        [0.05, 0.0888207, 0.1081062, 0.1331509], abs=1e-6
    )


@pytest.mark.parametrize("keys", [POCOCK, POCOCK | ONE_SIDED | {"futility_z": -0.5}])
def test_a_look_does_not_depend_on_later_rows(keys):
    rng = np.random.default_rng(1)
    for _ in range(5):
        sizes, z = np.sort(rng.choice(1200, 6, replace=False) + 1), rng.normal(1, 1, 6)
        whole = z_study(z, sizes, **keys).to_frame()
        for count in (1, 3, 5):
            so_far = z_study(z[:count], sizes[:count], **keys).to_frame()
            pd.testing.assert_frame_equal(so_far, whole[:count], rtol=1e-7, check_dtype=False)


def test_two_groups_count_by_their_information():
    study = from_text(COUNTS + "200,20,300,30\n550,55,450,45\n700,70,820,82\n", "two-proportions", **POCOCK)
    assert study.columns["information"] == pytest.approx([0.24, 0.495, 0.7552632])
    assert study.columns["critical_z"] == pytest.approx([2.3810348, 2.3651504, 2.3518051], abs=2e-6)

    one_to_two = COUNTS + "250,25,500,50\n750,75,1500,150\n1000,100,1990,199\n"
    with pytest.raises(simlab.InputError, match="give `planned_n2`"):
        from_text(one_to_two, "two-proportions", **POCOCK)
    study = from_text(one_to_two, "two-proportions", planned_n2=2000, **POCOCK)
    assert study.columns["information"][:2] == pytest.approx([0.25, 0.75])
    assert study.stopped_at == 3 and study.columns["spent"][2] == pytest.approx(0.05)
    by_ratio = from_text("n,successes,successes2\n250,25,50\n", "two-proportions", ratio=2)
    assert by_ratio.columns["information"] == pytest.approx([0.25])


def test_the_level_holds_in_naive_studies_with_uneven_groups():
    first, second, studies = np.array([15, 60, 62, 150, 260]), np.array([30, 40, 95, 140, 215]), 40_000
    rng = np.random.default_rng(2)
    sums = [
        rng.normal(0, np.sqrt(np.diff(n, prepend=0)), (studies, 5)).cumsum(axis=1) for n in (first, second)
    ]
    z = (sums[0] / first - sums[1] / second) / np.sqrt(1 / first + 1 / second)
    p = 2 * stats.norm.sf(np.abs(z))

    def judged(p):
        looks = pd.DataFrame({"n": first, "n2": second, "p": p})
        return simlab.evidence_table(looks, "two-sample-t", planned_n=200, bayesian="none", **POCOCK)

    rejected = (p <= judged(0.5).columns["level"]).any(axis=1)
    assert abs(rejected.mean() - 0.05) < 4 * np.sqrt(0.05 * 0.95 / studies)
    for study in np.argsort(p.min(axis=1))[:4000:200]:
        assert (judged(p[study]).verdict == "reject") == rejected[study]


@pytest.mark.parametrize("side", [1, -1])
def test_futility_stops_at_an_interim_look(side):
    keys = {"alternative": "greater" if side > 0 else "less", "futility": {"z": 0.3}} | POCOCK
    study = z_study(side * np.array([0.31, 0.29, 3, 3]), **keys)
    assert (study.stopped_at, study.verdict) == (2, "accept")
    assert study.columns["futility_z"][:2] == pytest.approx([0.3] * 2)
    assert "futile" in study.conclusion
    assert z_study(side * np.array([1, -1]), [500, 1000], **keys).verdict == "undecided"


def test_conditional_power_under_a_constant_level():
    study = z_study([1, 0.2], [250, 640], futility={"conditional_power": 0.1}, **ONE_SIDED)
    t, z = np.array([0.25, 0.64]), study.columns["futility_z"]
    assert stats.norm.sf(1.959964, z / np.sqrt(t), np.sqrt(1 - t)) == pytest.approx([0.1, 0.1])
    assert (study.stopped_at, study.verdict) == (2, "accept")


def test_a_correction_divides_the_whole_level():
    of_five = z_study([0] * 4, best_of=5, **POCOCK).columns["critical_z"]
    assert of_five == pytest.approx(z_study([0] * 4, alpha=0.01, **POCOCK).columns["critical_z"])


def test_a_bayesian_rule_stops_as_designed():
    z, keys = [0.1, 2, 3.5, 1], NORMAL_PRIOR | {"bf_threshold": 2, "stop_on": "bayesian"}
    study = z_study(z, **keys)
    assert study.columns["bf10"] == pytest.approx(normal_bf10(z, SIZES))  # 0.40, 1.58, 73, 0.27
    assert (study.stopped_at, study.verdict) == (1, "accept")
    assert study.columns["bf_threshold"][0] == 2
    assert z_study(z, stop_when="reject", **keys).stopped_at == 3
    assert z_study([3.5, 2, 3.5, 1], stop_when="accept", **keys).stopped_at == 4


def test_the_always_valid_p_value_is_a_running_minimum():
    z = [1, 2.9, 2, 3.3]
    alone = np.minimum(1, 1 / normal_bf10(z, SIZES))
    assert simlab.evidence("z", n=SIZES, statistic=z, **NORMAL_PRIOR).always_valid_p == pytest.approx(alone)
    study = z_study(z, frequentist="always-valid", **NORMAL_PRIOR)
    assert study.columns["always_valid_p"] == pytest.approx(alone[[0, 1, 1, 3]])
    assert study.stopped_at == 4 and alone[3] < 0.05 < alone[1]


def test_there_is_no_always_valid_p_value_where_it_would_not_be_valid():
    counts = {"n": 100, "successes": 10, "successes2": 25}
    assert simlab.evidence("two-proportions", prior="beta", **counts).always_valid_p is None
    assert simlab.evidence("z", n=100, statistic=2, bayesian="none").always_valid_p is None


def test_rows_that_test_nothing_are_no_looks():
    study = from_text(COUNTS + "1,1,0,0\n5,1,4,2\n5,1,4,2\n5,1,6,2\n", "two-proportions", 10, **POCOCK)
    assert study.columns["look"].tolist() == [None, 1, None, 2]
    assert "too few" in study.columns["status"][0] and "repeats" in study.columns["status"][2]
    alone = from_text(COUNTS + "5,1,4,2\n5,1,6,2\n", "two-proportions", 10, **POCOCK)
    assert study.columns["level"][[1, 3]] == pytest.approx(alone.columns["level"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("n,successes\n200,90\n100,40\n", ":3: `n` falls from 200 to 100.*sort"),
        ("n,successes\n100,50\n100,55\n", ":3: .*`n` is still 100"),
        ("n,successes\n100,50\n120,45\n", ":3: `successes` falls from 50 to 45"),
        ("n,successes\n100,50\n110,70\n", ":3: `n` less `successes` falls from 50 to 40"),
        ("n,successes\n100,50\n200,\n300,150\n", ":3: `successes` is missing.*correct this row"),
        ("n,successes\n100,50\n200,many\n300,150\n", ":3: `successes` must be a number"),
        ("n,successes,alpha\n100,50,0.05\n200,100,0.1\n", ":3: `alpha` is not the same"),
        ("n,successes,prior_a\n100,50,\n200,100,2\n", ":3: `prior.a` is not the same"),
        ("n,successes,boundary\n100,50,spending-pocock\n", "`boundary` is an option"),
        ("successes\n50\n100\n", "needs a column `n`"),
    ],
)
def test_rows_that_are_not_one_study_are_refused(text, said):
    with pytest.raises(simlab.InputError, match=said):
        from_text(text, "binomial")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"boundary": "pocock"}, "`boundary: pocock`.*spending-pocock"),
        ({"boundary": "obrien-fleming"}, "`boundary: obrien-fleming`"),
        ({"boundary_shape": 2}, "`boundary_shape` is never used"),
        ({"planned_n2": 50}, "`planned_n2` is never used"),
        ({"planned_n": 0}, "`planned_n` must be"),
        (POCOCK | {"planned_n": None}, "`boundary` .* needs .*`planned_n`"),
        (POCOCK | NORMAL_PRIOR | {"stop_on": "bayesian", "bf_threshold": 3}, "no level"),
        (POCOCK | NORMAL_PRIOR | {"frequentist": "always-valid"}, "always-valid"),
        (NORMAL_PRIOR | {"bf_threshold": 3}, "`stop_on` is missing"),
        (NORMAL_PRIOR | {"stop_on": "bayesian"}, "never undecided"),
        (ONE_SIDED | {"futility_z": 2}, "no study could go on"),
        ({"planned_n": "50%"}, "`planned_n` must be"),
        ({"futility_z": 0}, "one-sided"),
        (POCOCK | ONE_SIDED | {"futility_beta": 0.1}, "futility.beta"),
        (ONE_SIDED | {"futility_bounds": [0, 1]}, "`futility.bounds` needs the whole schedule"),
        (POCOCK | ONE_SIDED | {"futility_conditional_power": 0.1}, "needs the whole schedule"),
    ],
)
def test_a_design_that_cannot_apply_is_refused(keys, said):
    with pytest.raises(simlab.InputError, match=said):
        z_study([0] * 4, **keys)


def test_the_command_starts_with_the_decision(capsys):
    Path("looks.csv").write_text("day,n,statistic\nMon,130,1\nTue,410,2.5\nWed,520,1\n")
    line = "evidence z --table looks.csv --planned-n 1e3 --boundary spending-pocock"
    assert status(f"{line} --out judged.csv") == 0
    assert capsys.readouterr().out.startswith("Stop at look 2 (looks.csv:3, n = 410)")
    assert pd.read_csv("judged.csv")["decision"].tolist() == ["go on", "stop", "after the stop"]
    status(f"{line} --json")
    assert json.loads(capsys.readouterr().out)["stopped_at"] == 2
    for sizes in ("10", "[10,20]"):
        with pytest.raises(simlab.InputError, match="needs --table"):
            status(f"evidence z --n {sizes} --statistic 2 --planned-n 100")


def test_rows_before_an_always_valid_level_holds_are_no_looks():
    header, keys = "n,mean,sd,n2,mean2,sd2\n", {"test": "welch", "frequentist": "always-valid"}
    early, later = "1,3,,1,0,\n12,3,1,9,0,1\n", "20,0.2,1,18,0,2\n90,1.5,1,95,0,2\n"
    study = from_text(header + early + later, "two-sample-t", **keys)
    assert decisions(study) == [None, None, "go on", "stop"]
    assert "at least 10 observations in each group" in study.columns["status"][1]
    without = from_text(header + later, "two-sample-t", **keys)
    assert study.columns["always_valid_p"][2:] == pytest.approx(without.columns["always_valid_p"])
    for rows in (early, "1,3,,1,0,\n"):
        with pytest.raises(simlab.InputError, match="no row has enough observations"):
            from_text(header + rows, "two-sample-t", **keys)
    with pytest.raises(simlab.InputError, match="holds its level only if"):  # the Bayesian could stop there
        from_text(header + early + later, "two-sample-t", stop_on="bayesian", bf_threshold=3, **keys)


def test_the_planned_information_ends_a_study_whose_first_group_is_short():
    study = from_text(
        COUNTS + "500,50,500,50\n990,99,1030,103\n1100,110,1100,110\n", "two-proportions", **POCOCK
    )
    assert study.columns["information"][1] == pytest.approx(2 / (1 / 990 + 1 / 1030) / 1000)
    assert (study.stopped_at, study.verdict) == (2, "undecided")
