"""Surveys and corrections through the public API."""

import openpyxl
import pytest
from PIL import Image

import tcam
from tcam.export.marks import stored_marks

from support.corrected import MIDDLE, film
from support.stored import copy_of_release_2
from support.traffic import path

AREAS = {"gate": {"lines": {"west": [0.2, 0, 0.2, 1], "east": [0.8, 0, 0.8, 1]}, "classes": {"light": ["van"]}}}


@pytest.fixture
def index(tmp_path):
    return tcam.open_index(film(tmp_path / "index", [path((0, 0.1, 0.5), (8, 0.9, 0.5))]).root)


def test_corrections_are_made_listed_and_counted(index):
    assert index.corrections().state.tolist() == []
    index.correct("gate-0-0", label="van")
    added = index.add_crossing("gate-0.mp4", line="middle", at=20, direction="left", label="bus", lines=MIDDLE)
    assert index.count(lines=MIDDLE).label.tolist() == ["bus", "van"]
    index.correct(added, undo=True)
    assert index.corrections().state.tolist() == ["applied", "undone"]
    movements = index.count(areas=AREAS, movements=True)
    assert movements[["from", "to", "label", "count"]].to_numpy().tolist() == [["west", "east", "light", 1]]
    with pytest.raises(tcam.TcamError, match="exactly one"):
        index.correct("gate-0-0")


def test_the_workbook_and_the_paths_are_written_and_replace_no_other_file(index, tmp_path):
    assert openpyxl.load_workbook(index.write_workbook(tmp_path / "a.xlsx", areas=AREAS)).sheetnames == ["gate"]
    assert Image.open(index.draw_paths(tmp_path / "a.png")).format == "PNG"
    (tmp_path / "mine.png").write_text("mine")
    for name, cause in (("mine.png", "overwrite"), ("a.jpg", "ends in .png")):
        with pytest.raises(tcam.TcamError, match=cause):
            index.draw_paths(tmp_path / name)


def test_a_rendering_draws_the_corrected_captions(tmp_path):
    stored = copy_of_release_2(tmp_path)
    index = tcam.open_index(stored.root)
    [person] = index.table("entities", where="label = 'person'").itertuples()
    index.correct(person.entity_id, caption="the caretaker")
    frames = stored_marks(stored, stored.find_video(person.video_id))
    assert {mark.captions[0] for frame in frames for mark in frame.marks} == {"the caretaker"}
