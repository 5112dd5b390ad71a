"""The Python API, search and ground, with a real encoder."""

import re
import shutil

import av
import numpy as np
import pytest

import tcam
from tcam.datasets.drawn import FPS, film
from tcam.index.reader import Index

from formats.archive import FILMS, LEFTWARD, RIGHTWARD, write_archive
from support.commands import tcam as run_tcam
from support.commands import tcam_json
from support.processes import ROOT
from support.served import is_served, quick_options
from support.stored import copy_of_index, copy_of_release_2


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The stored index, or its videos indexed anew where the encoder that made it cannot be had."""
    folder = tmp_path_factory.mktemp("explore")
    if is_served("SigLIP"):
        return copy_of_index(folder)
    write_archive(folder / "archive")
    root = folder / "day=1/my index [1]"
    run_tcam("index", folder / "archive", root, r"--set=path_pattern=^(?P<source>\w+)/", *quick_options())
    return Index(str(root))


@pytest.fixture(scope="module")
def index(stored):
    return tcam.open_index(stored.root)


@pytest.mark.parametrize(
    ("text", "subject", "direction"),
    [
        ("car driving left", "car", "left"),
        ("A car coming from the left.", "car", "right"),
        ("a crimson automobile", "car", "right"),
        ("a blue saloon", "car", "left"),
        ("soccer", "ball", "left"),
        ("something going rightwards", "car", "right"),
    ],
)
def test_search_goes_by_looks_and_motion_in_any_words(index, text, subject, direction):
    hits = index.search(text)
    assert (subject in hits.text[0], direction in hits.text[0]) == (True, True)
    assert hits.score.is_monotonic_decreasing
    assert hits.score.between(0, 1).all()
    assert hits.entity_id.is_unique


def test_search_is_narrowed_before_it_is_cut_short(index):
    assert index.search("a car", limit=1, where="source = 'yard'").uri.item().endswith("yard/ball.mp4")
    assert index.search("a car", where="score > 2").empty
    assert len(index.search("'; DROP TABLE findings; --", limit=2)) == 2


@pytest.mark.parametrize(("text", "sprite"), [("the blue car", LEFTWARD), ("the car that drives right", RIGHTWARD)])
def test_ground_gives_the_boxes_of_the_car_that_is_meant(index, text, sprite):
    match = index.ground("cars.mp4", text)
    boxes = match.regions[["x0", "y0", "x1", "y1"]].to_numpy().reshape(-1, 2, 2)
    assert np.abs(boxes.mean(axis=1) - [sprite.centre_px(each) for each in match.regions.time_s]).mean() < 10
    assert match.end_s - match.start_s > 2.5
    assert set(match.track_ids) < set(index.table("tracks", columns=["track_id"]).track_id)


def test_ground_finds_the_span_and_nothing_that_is_not_there(index):
    assert index.ground("ball.mp4", "a ball rolling left").start_s == pytest.approx(1.8, abs=0.5)
    assert index.ground("cars.mp4", "an elephant walking") is None


def test_the_ground_command_draws_only_what_is_meant(stored, tmp_path):
    found = tcam_json("ground", stored.root, "cars.mp4", "the blue car", "--render", tmp_path / "out.mp4")
    assert {"frame", "x0", "mask"} <= found["regions"][0].keys()
    with av.open(tmp_path / "out.mp4") as container:
        painted = [frame.to_ndarray(format="rgb24").astype(float) for frame in container.decode(video=0)]
    change = np.abs(painted[18] - list(film(*FILMS["gate/cars.mp4"]))[18].image)
    places = (map(int, sprite.centre_px(18 / FPS)) for sprite in (LEFTWARD, RIGHTWARD))
    meant, other = (change[y : y + 12, x - 20 : x + 20].mean() for x, y in places)
    assert meant > 30 > 10 > other


@pytest.mark.needs("SigLIP", "DETR")
def test_the_manuals_python_and_sql_run(stored, tmp_path, monkeypatch):
    (tmp_path / "videos").mkdir()
    for folder in (tmp_path, tmp_path / "videos"):
        shutil.copy(stored.find_video("cars.mp4")["uri"], folder / "street.mp4")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec("\n".join(examples), names := {})
    found = names["found"]
    assert sorted(found.expressions.query("score > 0.3").direction.dropna().unique()) == ["left", "right"]
    assert set(found.regions.expression_id) == set(found.expressions.expression_id)
    assert len(names["hits"])
    assert names["match"].track_ids


@pytest.mark.needs("SigLIP")
def test_search_and_ground_honour_corrections(tmp_path):
    index = tcam.open_index(copy_of_release_2(tmp_path).root)

    def likely(text):
        return set(index.search(text, where="moving").query("score > 0.5").entity_id)

    [person] = index.table("entities", where="label = 'person'").itertuples()
    cars = set(index.table("entities", where="label = 'car'").entity_id)
    assert (likely("a person"), likely("a car"), likely("a van")) == ({person.entity_id}, cars, set())
    assert index.ground(person.video_id, "the person").entity_ids == [person.entity_id]

    index.correct(person.entity_id, reject=True)
    index.correct(min(cars), label="van")
    assert (likely("a person"), likely("a car"), likely("a van")) == (set(), set(), cars)
    assert index.ground(person.video_id, "the person") is None
    assert person.entity_id not in set(index.search_like(min(cars)).entity_id)
