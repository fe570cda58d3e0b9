"""The manual's examples run, and its tables tell the truth.

Blocks marked sh, python and yaml are run. A block that starts with `# name.ext` is saved as that
file, and a text block must be part of the output before it.
"""

import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import simlab
from simlab.measures import MEASURES
from simlab.spec.catalogue import FILE_KEYS, catalogue
from tests.support import ROOT, command, table_in_docs
from tools import reference

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
QUICK_PAGES = ("README", "keys")
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem not in QUICK_PAGES))
        for page in PAGES
    ],
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "experiments", tmp_path / "experiments")
    text, output = page.read_text(), ""
    for kind, block in BLOCK.findall(text):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            (tmp_path / named[1]).write_text(block)
        elif kind == "yaml":
            (tmp_path / "example.yaml").write_text(block)
            summary = simlab.run(tmp_path / "example.yaml", overrides={"replicates": 1e4}).summary
            assert summary.filter(regex="_mcse$").notna().any(axis=1).all()
            assert len(summary) == simlab.check(tmp_path / "example.yaml").cells
        elif kind == "python":
            subprocess.run(
                [sys.executable, "-c", block],
                cwd=tmp_path,
                check=True,
                env=os.environ | {"MPLBACKEND": "agg"},
            )
        elif kind == "sh":
            for line in block.splitlines():
                done = command(*shlex.split(line)[1:], cwd=tmp_path)
                assert done.returncode == 0, done.stderr
                output = done.stdout
        elif kind == "text":
            assert set(block.splitlines()) <= set(output.splitlines())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.slow
def test_the_answers_are_what_the_experiments_give():
    answers = table_in_docs("real-studies.md", "The answers")[2:]
    assert len(answers) > 10
    for name, own in itertools.groupby(answers, lambda row: row[0]):
        summary = simlab.run(ROOT / f"experiments/{name}.yaml").summary
        for _, where, measure, value in own:
            (found,) = summary.query(where.replace("lambda", "`lambda`"))[measure]
            assert f"{found:.{len(value.partition('.')[2])}f}" == value, (name, where)


def test_every_key_and_measure_is_in_the_reference():
    names = {
        *catalogue().top_level,
        *FILE_KEYS,
        *(name for key in catalogue().by_name for name in key.split(".") if not name.endswith("2")),
    }
    assert names <= set(re.findall(r"\w+", (ROOT / "docs/keys.md").read_text()))
    assert set(MEASURES) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/results.md").read_text()))


def test_the_python_reference_is_current_and_has_every_public_name():
    text = reference.PYTHON_PAGE.read_text("utf-8")
    assert text == reference.python_page(), "run `make reference`"
    public = {*simlab.__all__, *(f"plot.{name}" for name in simlab.plot.__all__)} - {"plot"}
    assert set(re.findall(r"^### (?:class )?`simlab\.(.*)`", text, re.MULTILINE)) == public


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in PAGES[1:]}
