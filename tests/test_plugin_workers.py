"""A plugin gives the same counts in one process and in several, whatever it holds or imports."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import simlab
from tests.support import COMMAND, assert_near, assert_same_tables, command, run
from tests.test_resume import wait_for

STUDY = {"model": "mine", "n": 4, "effect": 1, "replicates": 400}
POWER = 0.5160  # of a z test at a shift of 2: Phi(2 - 1.96) + Phi(-2 - 1.96)

Z_TEST = """
import math
import simlab

def sample(rng, theta, n):
    return rng.normal(theta * math.sqrt(n))

def analyse(data):
    return math.erfc(abs(data) / math.sqrt(2)), 0.0
"""
REGISTER = "\nsimlab.register('mine', sample, analyse)\n"

# Each is the same z test, as files by name.
PLUGINS = {
    "scratch array": {
        "model.py": """
import numpy as np
scratch = np.zeros(300_000)
def sample(rng, theta, n):
    scratch[:n] = rng.normal(theta, 1, n)
    return scratch[:n].sum() / math.sqrt(n)
"""
    },
    "keywords and partial": {
        "model.py": """
import functools
def shifted(offset, rng, scale=3.0, *, theta, n, sign):
    return sign * rng.normal(offset + theta * math.sqrt(n), scale)
sample = functools.partial(shifted, 0.0, scale=1.0, sign=-1)
"""
    },
    "modules beside it": {
        "model.py": """
import helper
from toolbox.tails import two_sided
def sample(rng, theta, n):
    import late
    return rng.normal(helper.Shift(theta).at(n), late.SD)
def analyse(data):
    return two_sided(data), 0.0
""",
        "helper.py": """
import functools
@functools.cache
def root(n):
    return n ** 0.5
class Shift:
    def __init__(self, theta):
        self.theta = theta
    def at(self, n):
        return self.theta * root(n)
""",
        "late.py": "from later import SD\n",
        "later.py": "SD = 1.0\n",
        "toolbox/tails.py": "import math\ndef two_sided(z):\n    return math.erfc(abs(z) / 2 ** 0.5)\n",
    },
    "module set up on loading": {
        "model.py": """
import options
options.SD = 1.0
def sample(rng, theta, n):
    from options import SD
    return rng.normal(theta * math.sqrt(n), SD)
""",
        "options.py": "SD = 5.0\n",
    },
    "ctypes": {
        "model.py": """
from native import erfc
def analyse(data):
    return erfc(abs(data) / math.sqrt(2)), 0.0
import ctypes
same = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda x: x)
def sample(rng, theta, n):
    return same(rng.normal(theta * math.sqrt(n)))
""",
        "native.py": """
import ctypes, math
erfc = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(math.erfc)
""",
    },
}


def write_plugin(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(Z_TEST + source + REGISTER if name == "model.py" else source)
    return folder / "model.py"


@pytest.mark.parametrize("kind", PLUGINS)
def test_one_job_and_two_give_the_same_right_counts(tmp_path, kind, caplog):
    simlab.load_plugin(write_plugin(tmp_path, PLUGINS[kind]))
    shared = simlab.run(STUDY, jobs=2)
    assert_same_tables(shared, run(STUDY))
    assert_near(shared.summary.iloc[0], "power", POWER)
    assert "one core" not in caplog.text


def test_two_plugins_each_keep_their_own_helper(tmp_path):
    source = "import simlab\ndef analyse():\n    import helper\n    return helper.P, 0.0\n"
    for name, p_value in (("low", 0.01), ("high", 0.5)):
        files = {
            "helper.py": f"P = {p_value}",
            "it.py": f"{source}simlab.register('{name}', lambda: 0, analyse)",
        }
        write_plugin(tmp_path / name, files)
        simlab.load_plugin(tmp_path / name / "it.py")
    for jobs in (1, 2):
        results = simlab.run(STUDY | {"model": ["low", "high"]}, jobs=jobs)
        assert results.summary.power.tolist() == [1, 0]


def test_a_file_beside_a_plugin_does_not_hide_a_library(tmp_path, monkeypatch):
    files = {"model.py": "import colorsys, iniconfig", "colorsys.py": "1 / 0", "iniconfig.py": "1 / 0"}
    for name in ("colorsys", "iniconfig"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    simlab.load_plugin(write_plugin(tmp_path, files))
    assert tmp_path not in Path(sys.modules["iniconfig"].__file__).parents


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_edited_module_is_read_again_with_its_plugin(tmp_path, jobs):
    model = "def analyse(data):\n    import helper\n    return helper.P, 0.0\n"
    for p_value, power in ((0.01, 1), (0.5, 0)):
        simlab.load_plugin(write_plugin(tmp_path, {"model.py": model, "helper.py": f"P = {p_value}"}))
        assert simlab.run(STUDY, tmp_path / "out", jobs=jobs).summary.power[0] == power


def test_a_cached_numba_function_works_again_and_sees_new_data(tmp_path):
    model = """
import numba, pathlib
P = float(pathlib.Path(__file__).with_name("p.txt").read_text())
@numba.njit(cache=True)
def analyse(data):
    return P, 0.0
"""
    plugin = write_plugin(tmp_path, {"model.py": model})
    for p_value, power in ((0.01, 1), (0.5, 0)):
        (tmp_path / "p.txt").write_text(str(p_value))
        simlab.load_plugin(plugin)
        assert run(STUDY).summary.power[0] == power


def test_workers_see_a_value_that_changed_between_runs():
    level = [0.01]
    simlab.register("mine", lambda theta: theta, lambda: (level[0], 0.0))
    assert simlab.run(STUDY, jobs=2).summary.power[0] == 1
    level[0] = 0.5
    assert simlab.run(STUDY, jobs=2).summary.power[0] == 0


@pytest.mark.slow
def test_workers_follow_a_change_of_the_working_folder(tmp_path, monkeypatch):
    simlab.register("mine", lambda theta: theta, lambda: (float(Path("p.txt").read_text()), 0.0))
    for p_value, power in (("0.01", 1), ("0.5", 0)):
        write_plugin(tmp_path / p_value, {"p.txt": p_value})
        monkeypatch.chdir(tmp_path / p_value)
        assert simlab.run(STUDY, jobs=2).summary.power[0] == power


def test_functions_that_no_worker_can_have_run_here(tmp_path, caplog):
    with open(tmp_path / "log.txt", "w") as log:
        simlab.register("mine", lambda rng, theta: rng.random(), lambda data: (data, log.write("x")))
        assert_same_tables(simlab.run(STUDY, jobs=2), run(STUDY))
    assert caplog.text.count("runs on one core") == 1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["modules beside it", "ctypes"])
def test_the_command_and_a_script_agree_from_another_folder(tmp_path, kind):
    plugin = write_plugin(tmp_path / "code", PLUGINS[kind])
    (tmp_path / "study.yaml").write_text(str(STUDY))
    assert command("run", "study.yaml", "--plugin", plugin, "--jobs", "2", cwd=tmp_path).returncode == 0
    plugin.write_text(plugin.read_text() + "simlab.run('study.yaml', 'script', jobs=2)")
    subprocess.run([sys.executable, plugin], cwd=tmp_path, check=True)
    results = simlab.load(tmp_path / "script")
    assert_same_tables(results, simlab.load(tmp_path / "results/study"))
    assert_near(results.summary.iloc[0], "power", POWER)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_end_when_their_run_is_killed(tmp_path):
    model = """
import os, time
RUN = os.getpid()
def analyse(data):
    if os.getpid() == RUN:  # the trial study
        return 0.5, 0.0
    open(f"{os.getpid()}.pid", "w").close()
    time.sleep(300)
"""
    plugin = write_plugin(tmp_path, {"model.py": model})
    (tmp_path / "study.yaml").write_text(str(STUDY))
    arguments = [*COMMAND, "run", "study.yaml", "--plugin", plugin, "--jobs", "2"]
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.DEVNULL) as parent:
        try:
            wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
        finally:
            parent.kill()

    def is_running(worker):
        with suppress(OSError):
            return Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        return False

    workers = [int(path.stem) for path in tmp_path.glob("*.pid")]
    assert parent.pid not in workers
    wait_for(lambda: not any(map(is_running, workers)))
