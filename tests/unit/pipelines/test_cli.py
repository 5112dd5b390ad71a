"""A cause that is not a video's stops the run with one line, before anything is written."""

import os
import re
import subprocess
import sys

import pytest

from support.commands import assert_one_clear_line, tcam
from support.processes import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.mp4").write_text("x")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("index [red]missing I", 2, "no video in [red]missing"),
        ("index empty I", 2, "no video in empty"),
        ("index a.mp4 I --set fsp=1", 2, "Did you mean 'fps'"),
        ("index a.mp4 I --preset heavy", 2, "no preset 'heavy'"),
        ("index a.mp4 I --config none.yaml", 2, "no settings file"),
        ("index a.mp4 I --model none", 2, "no model file"),
        ("index a.mp4 I --model a.mp4", 1, "not a model file"),
        ("index a.mp4 I --bank a.mp4", 2, "not a bank"),
        ("index a.mp4 I --set encoder_weights=/no/such/folder", 1, "Cannot get the SigLIP weights"),
        ("extract a.mp4 a.mp4/I", 1, "Cannot write to"),
        ("index a.mp4 I --max-hours 0", 2, "must be above 0"),
        ("index s3://me:hunter2@bucket/a I", 2, "s3://***@bucket/a holds credentials"),
        ("index a.mp4 I --set executor=threads", 2, "'auto', 'local' or 'ray'"),
        ("status I", 2, "no index at"),
        ("annotate I", 2, "no index at"),
        ("render I a.mp4 out.mp4", 2, "no index at"),
        ("search I dog", 2, "no index at"),
        ("report I R", 2, "no index at"),
        ("evaluate mevis:nowhere", 2, "no folder"),
        ("index a.mp4 I --set tracker=cotracker3 --set tracker_weights=/no/file", 1, "CoTracker3"),
    ],
)
def test_one_clear_line(arguments, status, message):
    assert_one_clear_line(arguments, status, message)


@pytest.mark.parametrize(("verbose", "noise"), [(False, ""), (True, "noise\n")])
def test_what_ray_starts_gets_neither_the_terminal_nor_standard_output(verbose, noise):
    code = f"""
import os
from pipelines.terminal import console, detached_streams
with detached_streams({verbose}):
    os.system("echo noise")
    console.print(os.isatty(0))
print(os.isatty(0))
"""
    controller, terminal = os.openpty()
    with os.fdopen(controller), os.fdopen(terminal) as keyboard:
        result = subprocess.run([sys.executable, "-c", code], stdin=keyboard, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("True\n", f"{noise}False\n")


def test_the_version_is_that_of_the_changelogs_latest_entry():
    latest = re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert tcam("--version").stdout == f"tcam {latest}\n"
