"""Every option has its effect or is refused, and paths and output devices give no tracebacks."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from typer.main import get_command

import simlab
from simlab.cli.key_options import key_options
from simlab.cli.main import app
from tests.in_process import status
from tests.support import COMMAND, ROOT, assert_same_tables, run

STUDY = {"model": "z", "n": 50, "effect": 0.3, "replicates": 100}
EVIDENCE_KEYS = {name: keys for name, keys in simlab.evidence_keys().items() if name != "model"}
OPTIONS_WITH_ONE_VALUE = [
    pytest.param(name, option, id=f"{name} {option.opts[0]}")
    for name, command in get_command(app).commands.items()
    for option in (*command.params, *(key_options(EVIDENCE_KEYS) if name == "evidence" else ()))
    if option.opts[0].startswith("--") and not (option.multiple or option.is_flag)
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text(json.dumps(STUDY))
    yield


@pytest.mark.parametrize(("name", "option"), OPTIONS_WITH_ONE_VALUE)
def test_a_second_value_is_refused(name, option):
    first, second = f"{option.opts[0]}{' 1' * option.nargs}", f"{option.opts[-1]}{' 2' * option.nargs}"
    with pytest.raises(simlab.InputError, match=f"{option.opts[0]}.* is given 2 times"):
        status(f"{name} {first} {second}")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("run study.yaml --set n=1 --set n=2", "--set n=2 would undo --set n=1"),
        ("run study.yaml --set n=1 --set n=", "would undo"),
        ("check study.yaml --set λ=0.2 --set lambda=0.3", "would undo"),
        ("run study.yaml --set prior_scale=1 --set prior.scale=2", "would undo"),
        ("run study.yaml --set prior.scale=2 --set prior=cauchy", "would undo"),
        ("run study.yaml --set prior=cauchy --set prior.family=normal", "would undo"),
        ("run study.yaml --set alpha=0.01 --set alpha.sigma=5", "would undo"),
        ("calibrate study.yaml --set alpha=0.01 --solve alpha --at-least power=0.8", "--solve would undo"),
        ("calibrate study.yaml --set calibrate.minimize=power --solve n --at-least power=0.8", "would undo"),
        ("calibrate study.yaml --solve n --at-least power=0.8 --at-least power=0.9", "twice for `power`"),
        ("calibrate study.yaml --solve n --at-most power=0.8 --at-most Power=0.9", "`power` is given twice"),
        ("run study.yaml --replay a:1 --out there", "remove --out"),
        ("run study.yaml --replay a:1 --jobs 2 --fresh", "remove --jobs, --fresh"),
        ("run study.yaml --replay a:1 --scheduler nowhere", "remove --scheduler"),
        ("run study.yaml study.yaml --replay a:1", "remove a second file"),
        ("run study.yaml --replay=", "CELL:REPLICATE"),
        ("run study.yaml --jobs 2 --scheduler nowhere", "--jobs is never used"),
        ("check study.yaml --jobs 0", "`jobs` must be"),
    ],
)
def test_an_option_that_would_be_dropped_is_refused(line, said, monkeypatch):
    monkeypatch.setattr("simlab.runner.run.open_pool", lambda *_: pytest.fail("the run began"))
    with pytest.raises(simlab.InputError, match=said):
        status(line)
    assert os.listdir() == ["study.yaml"]


def test_changes_that_add_up_are_all_used():
    assert status("run study.yaml --set prior=cauchy --set prior.scale=2 --set n= --set n=7") == 0
    summary = simlab.load("results/study").summary
    assert summary[["prior_family", "prior_scale", "n"]].to_numpy().tolist() == [["cauchy", 2, 7]]


def test_python_refuses_a_change_that_would_be_dropped():
    with pytest.raises(simlab.InputError, match="would undo `prior_scale`"):
        simlab.run(STUDY, overrides={"prior_scale": 1, "prior.scale": 2})
    with pytest.raises(simlab.InputError, match="would undo `alpha`"):
        simlab.calibrate(STUDY, "alpha", at_least={"power": 0.8}, overrides={"alpha": 0.01})


def test_two_plugins_cannot_share_a_name():
    for name in ("a.py", "b.py"):
        Path(name).write_text("import simlab\nsimlab.register('mine', lambda: 0, lambda: (0.5, 0.0))\n")
    with pytest.raises(simlab.InputError, match="earlier plugin's model `mine`"):
        status("check study.yaml --plugin a.py --plugin b.py")


def test_the_status_is_3_when_a_cell_is_not_solved_and_every_file_still_runs():
    goal = "--set replicates=0 --solve n --at-least power=0.8 --between 2 200"
    assert status(f"calibrate study.yaml {goal}") == 0  # 88 suffices
    assert status(f"calibrate study.yaml {goal} --set effect=[0.3,0.01]") == 3  # 78,489 would
    hard = {"solve": "n", "at_least": {"power": 0.8}, "between": [2, 20]}
    Path("hard.yaml").write_text(
        json.dumps({"model": "z", "effect": 0.3, "replicates": 0, "calibrate": hard})
    )
    for _ in ("worked out", "reused"):
        assert status("run hard.yaml study.yaml") == 3
    assert len(simlab.load("results/study").summary) == 1


@pytest.mark.parametrize("line", ["run study.yaml", "calibrate study.yaml --solve n --at-least power=0.8"])
def test_fresh_reuses_nothing(line, caplog):
    for further, says_reused in (("", False), ("", True), ("--fresh", False)):
        caplog.clear()
        status(f"{line} --out there {further}")
        assert ("Reused" in caplog.text) == says_reused


@pytest.mark.parametrize("name", ["run-2027-01-04T12:30", "s3:x", "a b%20#?é", os.fsdecode(b"caf\xe9")])
def test_any_name_serves_for_a_folder(name, caplog):
    caplog.set_level("ERROR", "simlab")  # a pytest-xdist worker dies on a captured message that is not UTF-8
    study = STUDY | {"keep": 3}
    simlab.run(study, name)
    assert_same_tables(simlab.run(study | {"title": "again"}, name), run(study))


def test_a_name_that_is_too_long_gets_a_clear_error():
    with pytest.raises(simlab.SimlabError, match="too long"):
        simlab.run(STUDY, "x" * 300)
    with pytest.raises(simlab.InputError, match="too long"):
        simlab.load("x" * 300)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    assert status("init ~") == 0
    (home / "mine.yaml").write_text(json.dumps(STUDY))
    (home / "values.csv").write_text("x\n1\n2\n4\n")
    for line in (
        "run ~/mine.yaml --out=~/a --plugin=~/experiments/welch.py",
        "calibrate ~/mine.yaml --out=~/b --solve n --at-least power=0.8",
        "evidence t --data=~/values.csv --plot-file=~/plot.svg",
        "fit ~/experiments/past-tests-simulated.csv",
    ):
        assert status(line) == 0
    simlab.run("~/mine.yaml", "~/c")
    assert simlab.load("~/c").path == home / "c"
    assert simlab.write_report("~/c") == home / "c/report.html"
    assert {"a", "b", "c", "plot.svg"} <= set(os.listdir(home))
    assert sorted(os.listdir()) == ["home", "study.yaml"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["--help"], ["init"]])
def test_output_to_a_full_device_gets_a_clear_error(arguments):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: cannot write the output (No space left on device)\n")


@pytest.mark.parametrize("arguments", [["--help"], ["init"]])
def test_a_broken_pipe_ends_the_command_in_silence(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_only_an_unchanged_plot_is_replaced_unasked():
    plot, evidence = Path("evidence.png"), "evidence z --n 10 --mean"
    status(f"{evidence} 0.75 --plot-file evidence.png")
    first = plot.read_bytes()
    status(f"{evidence} 0.5 --plot")
    assert plot.read_bytes() != first
    for content in (b"mine", first + b"\n", first[:500] + bytes([first[500] ^ 1]) + first[501:]):
        plot.write_bytes(content)
        with pytest.raises(simlab.InputError, match="--plot-file"):
            status(f"{evidence} 0.75 --plot")
        assert plot.read_bytes() == content
    status(f"{evidence} 0.75 --plot-file evidence.png")
    assert plot.read_bytes() == first


def test_check_estimates_the_time_that_a_model_takes(monkeypatch):
    """On this clock time passes only in the model, at a millisecond for each replicate."""
    clock = [0.0]

    def sample():
        clock[0] += 1e-3

    def read_clock():
        clock[0] += 1e-9
        return clock[0]

    simlab.register("slow", sample, lambda: (0.5, 0.0))
    monkeypatch.setattr(time, "perf_counter", read_clock)
    found = simlab.check(STUDY | {"model": "slow", "n": [10, 20, 30], "replicates": 1e5}, jobs=1)
    assert found.seconds == pytest.approx(300, rel=0.01)
    assert "about 5 min" in str(found)


def test_the_fit_command_passes_on_its_options(capsys):
    history = ROOT / "experiments/past-tests-simulated.csv"
    shutil.copy(history, "past.csv")
    assert status("fit past.csv --family cauchy --centred --json") == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads(json.dumps(simlab.fit(history, family="cauchy", centred=True).to_dict()))
    assert printed != json.loads(json.dumps(simlab.fit(history, centred=True).to_dict()))
