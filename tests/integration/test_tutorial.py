"""Runs the commands of docs/tutorial.md, and holds their output against what the page shows."""

import re
import shlex
import sys
from pathlib import Path
from runpy import run_module

import pandas as pd
import pytest

import tcam as library

from support.commands import tcam
from support.processes import ROOT


def without_figures(line):
    """Scores and times differ a little between processors, and ids and paths between machines. Counts do not."""
    return re.sub(r"\d+\.\d+|\d\d:\d\d:\d\d|(?<!\S)/\S+/|Expressions: \d+|\w{16}-\d+", "", line).split()


@pytest.mark.needs("SigLIP")
@pytest.mark.needs("DETR")
def test_the_tutorial_gives_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, commands = (ROOT / "docs/tutorial.md").read_text(), []
    for name, text in re.findall(r"`([\w.]+\.yaml)`:\n\n```yaml\n(.*?)```", page, re.S):
        Path(name).write_text(text)
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.M):
        program, *arguments = shlex.split(command)
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments[1:])
            run_module(arguments[1], run_name="__main__")
            continue
        commands.append(arguments[0])
        arguments += ["--set=precision=float32"] * (arguments[0] == "index")
        lines = [without_figures(line) for line in tcam(*arguments).stdout.splitlines()]
        assert [line for line in shown.splitlines() if line != "…" and without_figures(line) not in lines] == [], lines
    assert set(commands) >= {"index", "count", "search", "export", "report"}
    findings = library.open_index("index").table("findings", where="camera = 'gate'")
    labels = findings.sort_values("start_at").groupby("object_id").label.first()  # a file may show only a car's tail
    assert (labels.value_counts().to_dict(), set(findings.camera_motion)) == ({"car": 3, "person": 1}, {"still"})
    assert (findings.start_at - findings.recorded_at).dt.total_seconds().tolist() == pytest.approx(
        findings.start_s.tolist(), abs=1e-3
    )
    assert pd.read_csv("evidence/clips.csv").text.dropna().str.contains("red car").all()
