"""Saved work of a plugin is reused just when nothing that it reads has changed."""

import subprocess
import sys

import pytest

FILES = {
    "helper.py": """
import functools
import numba

LIMITS = {"low": 11}
class Base:
    shift = 12
class Test(Base):
    def __init__(self, weight):
        self.weight = weight
    @property
    def scale(self):
        return 13
    def p_value(self, data):
        return self.shift * self.weight * self.scale * compiled(data) * cached() * LIMITS["low"]
@numba.njit
def compiled(x):
    return x + 14
@functools.cache
def cached():
    return 15
""",
    "main.py": """
import functools, sys
import numpy as np
from scipy import stats
import simlab
from simlab.models.registration import registered

def fingerprint(numbers):
    import helper
    test, table = helper.Test(numbers[0]), np.array([numbers[1]])
    def sample(bias, rng, theta, spread):
        return stats.norm.rvs(theta + bias + table[0], spread, random_state=rng)
    def analyse(data):
        return test.p_value(data), 0.0
    simlab.register("mine", functools.partial(sample, numbers[2]), analyse, parameters={"spread": numbers[3]})
    return registered["mine"].fingerprint()

sys.dont_write_bytecode = True
print(fingerprint([1, 2, 3, 4]))
for place in range(4):
    print(fingerprint([1, 2, 3, 4][:place] + [9] + [1, 2, 3, 4][place + 1 :]))
source = open("helper.py").read()
for number in range(11, 16):
    with open("helper.py", "w") as file:
        file.write(source.replace(str(number), "99"))
    del sys.modules["helper"]
    print(fingerprint([1, 2, 3, 4]))
""",
}


@pytest.fixture(scope="module")
def two_processes(tmp_path_factory):
    printed = []
    for _ in range(2):
        folder = tmp_path_factory.mktemp("plugin")
        for name, source in FILES.items():
            (folder / name).write_text(source)
        printed.append(subprocess.check_output([sys.executable, "main.py"], cwd=folder, text=True).split())
    return printed


def test_every_change_that_a_plugin_could_see_changes_its_fingerprint(two_processes):
    assert len(set(two_processes[0])) == 10


def test_an_unchanged_plugin_keeps_its_fingerprint_in_another_process_and_folder(two_processes):
    assert two_processes[0] == two_processes[1]
