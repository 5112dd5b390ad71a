"""Runs the guides to evidence and to training data, and the examples of the API reference, on the tutorial's videos."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import av
import pytest

import tcam as library
from tcam.api.reference import public_names, sections_of
from tcam.demo import write_archive

from support.commands import tcam
from support.processes import PATIENCE_S, ROOT

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR")]

SCRIPT = """
import sys
import tcam

print("once")
tcam.build_index("videos", "index", config="settings.yaml", settings={"executor": "local"})
print("ray" in sys.modules)
"""
# These need the default captioner or would change the index. `test_api_runs.py` and
# `test_surveys_from_python.py` have them.
NOT_RUN = {"tcam.build_index", "tcam.describe", "Index.caption", "Index.annotate"}
NOT_RUN |= {"Index.correct", "Index.add_crossing"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its index is made by a script with no guard of its main module, beside a module with the name of one of ours."""
    folder = tmp_path_factory.mktemp("guides")
    write_archive(folder / "videos")
    [settings] = re.findall(r"`settings.yaml`:\n\n```yaml\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    (folder / "settings.yaml").write_text(settings)
    (folder / "pipelines.py").write_text("raise SystemExit('The user has this module for other work.')")
    (folder / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=folder, text=True, timeout=PATIENCE_S)
    assert printed.split() == ["once", "False"]
    return folder


@pytest.fixture(autouse=True)
def in_the_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def without_figures(line):
    """Times, the numbers of objects and their findings differ a little between processors, and folders between runs."""
    return re.sub(r"\d+\.\d+|Findings: \d+|\w{16}-\d+", "", line.replace(str(Path.cwd()), "/data"))


class Checker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        return want == "…\n" or without_figures(want).split() == without_figures(got).split()


def follow(name):
    """Runs a guide's blocks in order. It holds their output against the page, except where that shows only dots."""
    names = {}
    for language, block in re.findall(r"```(console|pycon)\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S):
        if language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, name, name, 0)
            assert not doctest.DocTestRunner(Checker(), verbose=False).run(test, clear_globs=False).failed
            names = test.globs
        for command, shown in re.findall(r"^\$ tcam (.*)\n((?:[^$].*\n)*)", block, re.M):
            is_refused = shown.startswith("Error")
            result = tcam(*shlex.split(command), status=2 if is_refused else 0)
            printed = result.stderr.splitlines()[-1] if is_refused else result.stdout
            assert Checker().check_output(shown, printed, 0), printed


def test_the_investigators_guide_gives_what_it_shows():
    follow("evidence.md")
    [walk] = Path("working").rglob("*.mp4")
    with av.open(walk) as container:
        assert container.duration / av.time_base == pytest.approx(5.4, abs=0.4)


def test_the_curators_guide_gives_what_it_shows():
    follow("curating.md")
    assert len(list(Path("pairs").glob("train/*.mp4"))) == 4


def test_the_examples_of_the_reference_run():
    for name, member in public_names():
        example = sections_of(member).get("Example")
        if example and name not in NOT_RUN:
            code = example.replace("street.mp4", "gate/2026-03-31_08-00-00.mp4")
            exec(code, {"tcam": library, "index": library.open_index("index")})
    assert len(list(Path("evidence").rglob("*.mp4"))) == 3
    assert Path("report/index.html").exists()
    assert Path("drawn.mp4").exists()
