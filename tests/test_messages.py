"""A newcomer's mistakes get advice that helps, and what `evidence` prints is true and fits a terminal."""

import contextlib
import math
import os
import pty
import subprocess

import pandas as pd
import pytest

import simlab
from tests.support import COMMAND, command

STUDY = "model: t\nn: 50\neffect: 0.5\n"
HOSTILE = "[bold]a[/x]\x1b]0;b\x07\x9b2J\r\u202e"


def one_line(found):
    return " ".join(str(found).split())


def is_harmless(text):
    return text.replace("\n", "").isprintable()


@pytest.mark.parametrize("p", [0.5, 0.2, 0.06, 0.04, 0.03])
@pytest.mark.parametrize(
    "rules", [{}, {"lambda_": 0.1}, {"bf_threshold": 1.1}, {"frequentist": "always-valid"}]
)
def test_a_weak_bayes_factor_is_neither_agreement_nor_evidence(p, rules):
    found = simlab.evidence("t", n=12, p=p, **rules, prior={"scale": 0.3})
    assert abs(found.log_bf10) < math.log(3)
    words = found.to_dict()["explanation"]
    assert "too weak" in words
    assert not any(claim in words for claim in ("agree", "evidence", "paradox"))
    assert one_line(found).startswith(words)


def test_the_schools_agree_on_a_strong_bayes_factor():
    assert one_line(simlab.evidence("t", n=50, p=1e-4)).startswith("The schools agree in rejecting H0")


def test_a_table_leads_with_its_counts():
    studies = pd.DataFrame({"n": [50, 50, 1000], "p": [0.04, 1e-5, 0.9]})
    assert one_line(simlab.evidence_table(studies, "t")).startswith(
        "Of 3 rows with results, the frequentist rule rejects H0 in 2; the Bayes factor favours H1 in 1, "
        "favours H0 in 1, and is inconclusive (between 1/3 and 3) in 1."
    )


def test_evidence_fits_a_terminal_and_loses_no_column():
    counts = {"n": [1210, 2050], "successes": [118, 199], "n2": [1185, 2090], "successes2": [131, 243]}
    table = pd.DataFrame({HOSTILE: [HOSTILE * 9, "b"], **counts})
    many = simlab.evidence_table(table, "two-proportions", results="all", prior="beta")
    running = simlab.evidence_table(table, "two-proportions", planned_n=5000, boundary="spending-pocock")
    one = simlab.evidence("two-sample-t", n=9, mean=3, sd=1, mean2=2, sd2=1.2, margin=0.1, best_of=3)
    for text in map(str, (many, running, one)):
        assert max(map(len, text.splitlines())) <= 100
        assert is_harmless(text)
    assert {*counts, "interval_low", "bf10", "status"} <= set(str(many).split())
    assert str(running).startswith("Go on")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (STUDY + "---\nmodel: z", "`---` starts a second experiment"),
        ("model: mine\nwobble: 3", "--plugin FILE"),
        ("model: ttest", "did you mean `t` or `two-sample-t`"),
        ("model: t\nn: [10, 20", "add the missing ]"),
        ("model: t\nn: 10..100", "write a range as"),
        ("model: t\nn: [1,000]", "1_000 for a thousand"),
        (STUDY + "alpha: 05", "0.5 for a half"),
        (STUDY + "reps: 100", "did you mean `replicates`"),
        (STUDY + "tails: 2", "did you mean `alternative`"),
        (STUDY + "alternative: one-sided", "did you mean `greater` or `less`"),
        (STUDY + "power: 0.8", "use `calibrate`"),
        (STUDY + "prior:\nscale: 1", "indent it"),
        (STUDY + "measures: [fdr]", "did you mean `false_discovery_rate`"),
        (STUDY + "noise: {family: resample, file: values.csv, df: 3}", "takes only (?!.*digest)"),
    ],
)
def test_advice_on_a_file(text, advice, tmp_path):
    (tmp_path / "values.csv").write_text("x\n" + "\n".join(str(math.sin(i)) for i in range(200)))
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(simlab.InputError, match=advice):
        simlab.check(tmp_path / "study.yaml")


@pytest.mark.parametrize("title", ['"007"', "007"])
def test_a_title_may_start_with_a_zero(title, tmp_path):
    (tmp_path / "study.yaml").write_text(f"{STUDY}replicates: 0\ntitle: {title}")
    assert simlab.run(tmp_path / "study.yaml").details.title == "007"


@pytest.mark.parametrize(("model", "df"), [("t", 19), ("two-sample-t", 38)])
def test_degrees_of_freedom_must_fit_the_size(model, df):
    found = simlab.evidence_table(pd.DataFrame({"n": 20, "statistic": 2.1, "df": [df, 7]}), model)
    assert found.columns["p_value"][0] == pytest.approx(simlab.evidence(model, n=20, statistic=2.1).p_value)
    assert f"`df` is 7, but the sample size gives {df}" in found.columns["status"][1]


def test_a_search_starts_at_the_least_size_that_the_looks_allow():
    study = {"model": "z", "effect": 9, "looks": {"fractions": [0.33, 0.67]}, "replicates": 0}
    study["stop_on"] = "frequentist"
    goal = {"solve": "n", "at_least": {"power": 0.8}}
    text = one_line(simlab.run(study | {"calibrate": goal}))
    assert "The goal is met everywhere, so there is nothing to solve. Every n from 3 to" in text


def test_an_error_spells_out_control_characters():
    with pytest.raises(simlab.InputError) as caught:
        simlab.check(HOSTILE)
    assert is_harmless(str(caught.value))
    assert r"[bold]a[/x]\x1b" in str(caught.value)


def test_printing_in_python_spells_out_control_characters():
    study = {"title": HOSTILE, "model": "z", "n": 10, "effect": 0.3, "replicates": 0}
    study["cases"] = [{"name": HOSTILE}, {"name": "larger", "n": 20}]
    assert is_harmless(str(simlab.check(study)))
    assert is_harmless(str(simlab.run(study)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("evidence t --n 50 --t 2.1", "did you mean --statistic?"),
        ("evidence t n=50", "as in `--n 50`"),
        ("run study.yaml --effect 1", "--set KEY=VALUE"),
        ("evidence t --n 50 --p 0.04 --prior-scale [0.1,0.2]", "Of 2 rows"),
    ],
)
def test_advice_on_a_command(arguments, advice):
    done = command(*arguments.split())
    assert advice in done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("route", ["title", "path", "option", "plugin", "group"])
def test_no_control_character_reaches_the_terminal(route, tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    (tmp_path / "plugin.py").write_text(f"print({HOSTILE!a})\nraise ValueError({HOSTILE!a})")
    groups = pd.DataFrame({"group": ["[bold]a[/x]\x1b[2J", "b"] * 3, "y": [1.5, 2.1, 3.2, 5.3, 2.4, 4.4]})
    groups.to_csv(tmp_path / "groups.csv", index=False)
    arguments = {
        "title": ["check", "study.yaml", "--set", "title='[bold]a[/x]\u202e'"],
        "path": ["run", "study.yaml", "--set", "replicates=0", "--out", HOSTILE.replace("/", "")],
        "option": ["check", "study.yaml", f"--{HOSTILE}"],
        "plugin": ["check", "study.yaml", "--plugin", "plugin.py"],
        "group": ["evidence", "two-sample-t", "--data", "groups.csv"],
    }
    done = command(*arguments[route], cwd=tmp_path)
    assert is_harmless(done.stdout + done.stderr)
    assert "[bold]a[" in done.stdout + done.stderr


@pytest.mark.slow
def test_only_the_progress_bar_steers_a_terminal(tmp_path):
    name = "[bold]\x1b]0;b\x07.yaml"
    (tmp_path / name).write_text(STUDY + "replicates: 0")
    screen, terminal = pty.openpty()
    options = {"stderr": terminal, "stdout": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([*COMMAND, "run", name, "--out", "out"], cwd=tmp_path, **options):
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):  # how a terminal ends
            while part := file.read(4096):
                shown += part
    assert b"\x1b[" in shown
    assert b"\x1b]" not in shown
    assert rb"[bold]\x1b]0;b\x07" in shown
