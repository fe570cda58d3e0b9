"""The package outside its checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, command


def test_init_writes_the_examples_and_overwrites_nothing(tmp_path):
    assert command("init", tmp_path).returncode == 0
    edited = tmp_path / "experiments/lindley.yaml"
    assert edited.read_text() == (ROOT / "experiments/lindley.yaml").read_text()
    edited.write_text("mine")
    assert command("init", tmp_path).returncode == 2
    assert edited.read_text() == "mine"


def test_a_run_needs_no_folder_for_compiled_code_and_says_that_it_compiles(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path / "file/cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    done = command(
        "run", ROOT / "experiments/rejection.yaml", "--set", "replicates=1e4", cwd=tmp_path, env=environment
    )
    assert (done.returncode, done.stderr) == (0, "Compiling samplers; later runs reuse them.\n")


KERNEL = """
from simlab.sampling.jit import kernel
from callee import value

@kernel
def doubled():
    return 2 * value()

print(doubled(), len(doubled.stats.cache_hits))
"""


def call_kernel(folder, cache, value):
    """What a kernel returns in a new process, and whether its code came from the cache."""
    (folder / "main.py").write_text(KERNEL)
    (folder / "callee.py").write_text(f"import numba\nvalue = numba.njit(lambda: {value})\n")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    printed = subprocess.check_output([sys.executable, "main.py"], cwd=folder, env=environment)
    return tuple(map(int, printed.split()))


def test_with_no_folder_for_compiled_code_none_is_kept_beside_the_source(tmp_path):
    (tmp_path / "file").touch()
    assert call_kernel(tmp_path, tmp_path / "file/cache", 1) == (2, False)
    assert call_kernel(tmp_path, tmp_path / "file/cache", 100) == (200, False)


def test_a_kernel_is_compiled_again_when_a_file_beside_it_changes(tmp_path):
    assert call_kernel(tmp_path, tmp_path / "cache", 1) == (2, False)
    assert call_kernel(tmp_path, tmp_path / "cache", 100) == (200, False)


@pytest.mark.parametrize("pattern", ["*.nbi", pytest.param("*.nbc", marks=pytest.mark.slow)])
def test_an_empty_file_of_compiled_code_is_made_again(tmp_path, pattern):
    call_kernel(tmp_path, tmp_path / "cache", 1)
    (victim,) = (tmp_path / "cache").rglob(pattern)
    victim.write_bytes(b"")
    assert call_kernel(tmp_path, tmp_path / "cache", 1) == (2, False)
    assert call_kernel(tmp_path, tmp_path / "cache", 1) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(("python", "source"), [("python3.11", "wheel"), ("python3.13", "git")])
def test_an_installed_package_works_and_leaves_its_folder_unchanged(tmp_path, python, source):
    if not shutil.which(python) or subprocess.run([python, "--version"], check=False).returncode:
        pytest.skip(f"needs {python}")

    def call(*arguments):
        subprocess.run(
            arguments, cwd=tmp_path, check=True, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        )

    call(python, "-m", "venv", "env")
    call("env/bin/pip", "wheel", "--quiet", "--no-deps", ROOT)
    call(
        "env/bin/pip",
        "install",
        "--quiet",
        next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}",
    )
    call("chmod", "-R", "a-w", "env")
    installed = sorted((tmp_path / "env").rglob("*"))
    call("env/bin/simlab", "init", "project")
    call("env/bin/simlab", "run", "project/experiments/lindley.yaml")
    call("env/bin/simlab", "report", "results/lindley")
    assert (tmp_path / "results/lindley/report.html").exists()
    call("env/bin/simlab", "explore")
    assert (tmp_path / "lesson.html").exists()
    call("env/bin/simlab", "explore", "results/lindley")
    assert (tmp_path / "results/lindley/explore.html").exists()
    call("env/bin/simlab", "figures", "pictures")
    drawn = {path.name for path in (tmp_path / "pictures").glob("*.png")}
    assert drawn == {path.name for path in (ROOT / "docs/gallery").glob("*.png")}
    assert sorted((tmp_path / "env").rglob("*")) == installed
    call("chmod", "-R", "u+w", "env")
