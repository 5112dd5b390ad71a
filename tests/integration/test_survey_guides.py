"""Runs the commands of docs/surveys.md and docs/corrections.md, and holds their output against what the pages show."""

import re
import shlex
import shutil
from pathlib import Path

import openpyxl
import pytest

from tcam import open_index
from tcam.demo import write_archive

from support.commands import tcam, tcam_json
from support.processes import ROOT

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR")]


def without_figures(line):
    """Speeds, times and objects' numbers differ between processors, and paths and corrections' ids between runs."""
    return re.sub(r"\d+\.\d+|\d{4}-\d\d-\d\d [\d:]{8}|(?<!\S)/\S+/|\b[0-9a-f]{12}\b|(?<=\w{16}-)\d+", "", line).split()


def save_files_of(page):
    for name, text in re.findall(r"`([\w.]+\.yaml)`:\n\n```yaml\n(.*?)```", page, re.S):
        Path(name).write_text(text)


def follow(guide):
    page = (ROOT / "docs" / guide).read_text()
    save_files_of(page)
    steps = re.findall(r"^\$ tcam (.*)\n((?:[^$`].*\n)*)", page, re.M)
    assert len(steps) == page.count("\n$ ")
    for command, shown in steps:
        printed = tcam(*shlex.split(command)).stdout
        if shown != "…\n":
            assert list(map(without_figures, printed.splitlines())) == list(map(without_figures, shown.splitlines()))


@pytest.fixture(scope="module")
def tutorial_index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_archive(folder / "videos")
        save_files_of((ROOT / "docs/tutorial.md").read_text())
        tcam("index", "videos", "index", "--config=settings.yaml", "--set=precision=float32")
    return folder / "index"


@pytest.fixture(autouse=True)
def in_a_copy(tutorial_index, tmp_path, monkeypatch):
    shutil.copytree(tutorial_index, tmp_path / "index")
    monkeypatch.chdir(tmp_path)


def test_the_survey_gives_what_it_shows_and_the_speeds_that_were_drawn():
    follow("surveys.md")
    events = open_index("index").count(areas="junction.yaml", events=True).query("area == 'east'")
    km_h_per_px_s = 3.6 * 14 / (0.9 * 480)
    assert events.speed_km_h.tolist() == pytest.approx([km_h_per_px_s * speed for speed in (110, 105, 115)], rel=0.05)
    [sheet] = openpyxl.load_workbook("survey.xlsx")
    assert ("east", "inbound", "light", 2) in [row[:4] for row in sheet.iter_rows(values_only=True)]


def test_the_corrections_give_what_they_show_and_outlast_a_repair():
    follow("corrections.md")
    counted = tcam_json("count", "index", "--line=middle=0.5,0,0.5,1")
    Path("index/entities/shard-000000.parquet").unlink()
    assert tcam_json("check", "index", "--repair")["annotated"] == 3
    assert tcam_json("count", "index", "--line=middle=0.5,0,0.5,1") == counted
    assert {"taxi", "bicycle", "person"} <= {row["label"] for row in counted}
