"""Counts of made-up objects, whose crossings and visits are known."""

import csv
import re
from datetime import UTC, datetime
from random import Random

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tcam import TcamError, open_index
from tcam.query.counts import paths as reading
from tcam.query.counts.areas import LINE, ZONE, Area, gather_areas
from tcam.query.counts.geometry import Stays, crossings

from support.commands import tcam, tcam_json
from support.processes import ROOT
from support.stored import STORED
from support.traffic import add_file, path

MIDDLE, BAY = {"middle": [0.5, 0, 0.5, 1]}, {"bay": [0.6, 0.4, 1, 0.4, 1, 1, 0.6, 1]}
ROUND_TRIP = path((0, 0.1, 0.5), (8, 0.9, 0.5), (16, 0.1, 0.5))
JITTER = path(*((second, 0.5 + 0.015 * (-1) ** second, 0.5) for second in range(30)), label="person")


def events_of(folder, **asked):
    return open_index(folder).count(events=True, **asked)


def test_a_round_trip_is_two_crossings_and_jitter_is_none(tmp_path):
    add_file(tmp_path, [ROUND_TRIP, JITTER], zone="Europe/Berlin")
    first, second = tcam_json("count", tmp_path, "--line", "middle=0.5,0,0.5,1", "--events")
    assert (second["direction"], second["time_s"]) == ("left", 12)
    assert first.items() >= {"uri": "/archive/gate-0.mp4", "entity_id": "gate-0-0", "label": "car"}.items()
    assert first.items() >= {"area": "middle", "direction": "right", "at": "2026-03-31T10:00:04.000+02:00"}.items()


def test_a_rider_is_not_counted_and_nor_is_what_only_a_sentence_has_found(tmp_path):
    paths = [path((0, 0.1, 0.5), (8, 0.9, 0.5), label=label) for label in ("bicycle", "person", "road")]
    add_file(tmp_path, paths, entity_columns={1: {"carried_by": "gate-0-0"}, 2: {"moving_probability": 0.0}})
    assert events_of(tmp_path, lines=MIDDLE).label.tolist() == ["bicycle"]


@pytest.mark.parametrize("where", [None, "label = 'car'", "subject = 'car' AND camera = 'gate'"])
def test_an_object_is_counted_although_all_its_findings_were_too_weak_to_store(tmp_path, where):
    add_file(tmp_path, [ROUND_TRIP, path((20, 0.1, 0.5), (28, 0.9, 0.5))], silent=[0])
    assert events_of(tmp_path, lines=MIDDLE, where=where).entity_id.tolist() == ["gate-0-0", "gate-0-0", "gate-0-1"]


@pytest.mark.parametrize("line", [[0.2, 0.5, 0.6, 0.5], [0.6, 0.5, 0.2, 0.5], [0.2, 0.55, 0.6, 0.45]])
def test_a_line_has_ends_and_its_direction_is_the_pictures(tmp_path, line):
    down, round_the_end = path((0, 0.4, 0.1), (4, 0.4, 0.9)), path((0, 0.8, 0.1), (4, 0.8, 0.9))
    add_file(tmp_path, [down, round_the_end, path((9, 0.3, 0.9), (12, 0.3, 0.1))])
    assert events_of(tmp_path, lines={"stop": line}).direction.tolist() == ["down", "up"]


def test_visits_have_stays_and_fill_intervals(tmp_path):
    twice = path(
        (0, 0.5, 0.5), (2, 0.7, 0.5), (4, 0.5, 0.5), (8, 0.5, 0.5), (10, 0.7, 0.5), (24, 0.7, 0.5), (26, 0.5, 0.5)
    )
    on_the_border = path(*((second, 0.6 + 0.015 * (-1) ** second, 0.7) for second in range(15)))
    at_the_bottom = path((12, 0.8, 1), (17, 0.9, 1), label="person")
    add_file(tmp_path, [twice, on_the_border, at_the_bottom], duration_s=35)
    assert events_of(tmp_path, zones=BAY).duration_s.tolist() == pytest.approx([14, 2, 16, 5], abs=0.15)
    rows = open_index(tmp_path).count(zones=BAY, every="10s").query("label == 'car'")
    assert (rows["count"].tolist(), rows.max_occupancy.tolist()) == ([3, 0, 0, 0], [2, 2, 1, 0])
    assert rows.mean_occupancy.tolist() == pytest.approx([1.3, 1.4, 0.5, 0], abs=0.03)
    assert (rows.footage_s.tolist(), rows.max_stay_s.iloc[0]) == ([10, 10, 10, 5], pytest.approx(16, abs=0.15))


def test_one_who_leaves_the_picture_and_comes_back_visits_twice(tmp_path):
    label, points = path((0, 0.9, 0.5), (30, 0.9, 0.6))
    add_file(tmp_path, [(label, points[np.abs(points[:, 0] - 15) >= 10])])
    assert events_of(tmp_path, zones=BAY).duration_s.tolist() == [5, 5]


@given(st.integers(0, 2**32))
def test_crossings_alternate_and_no_object_disturbs_another(seed):
    rng = np.random.default_rng(seed)
    walks = (0.5 + rng.normal(0, 0.03, (5, 40, 2)).cumsum(axis=1)).clip(0, 1)
    line, zone = (
        Area("", LINE, np.array([[0.5, 0], [0.5, 1]])),
        Area("", ZONE, np.array([[0.3, 0.3], [0.7, 0.4], [0.5, 0.7]])),
    )
    rows, _, ways = crossings(line, walks.reshape(-1, 2), np.arange(200) // 40)
    firsts, lasts = Stays(zone, walks.reshape(-1, 2), np.arange(200) % 40 == 0).visits()
    assert ((firsts // 40 == lasts // 40).all(), (firsts[1:] > lasts[:-1]).all()) == (True, True)
    for number, walk in enumerate(walks):
        own, sides = ways[rows // 40 == number], np.sign(walk[:, 0] - 0.5)[np.abs(walk[:, 0] - 0.5) > 0.02]
        assert own.tolist() == ["right" if step > 0 else "left" for step in np.diff(sides) if step]
        assert (firsts[firsts // 40 == number] % 40).tolist() == Stays(zone, walk, np.zeros(40, bool)).visits()[
            0
        ].tolist()


@settings(max_examples=3)
@given(st.integers(0, 2**32).map(Random))
def test_files_in_any_order_count_as_one_video_does_and_as_the_cookbook_does(tmp_path_factory, random):
    paths = [path(*((4 * stop, random.uniform(0.1, 0.9), lane) for stop in range(8))) for lane in (0.5, 0.65, 0.8)]
    whole, split = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("split")
    add_file(whole, paths)
    for start_s in random.sample([0, 7, 14, 21], 4):
        add_file(split, paths, start_s, 7 + (start_s == 21))
    assert set(pd.read_parquet(split / "entities").object_id) == {f"gate-0-{number}" for number in range(3)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "ROWS_AT_ONCE", 200)
        ours, theirs = (events_of(each, lines=MIDDLE, zones=BAY) for each in (split, whole))
    compared = ["area", "direction", "duration_s", "object_id"]
    pd.testing.assert_frame_equal(ours[compared], theirs[compared])

    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for table in ("videos", "entities", "boxes"):
        database.read_parquet(f"{split}/{table}/*.parquet").create_view(table)
    recipes = dict(re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", (ROOT / "docs/cookbook.md").read_text(), re.S | re.M))
    database.execute(recipes["Where each object's feet are"])
    crossed, stayed = (database.sql(recipes[title]).df() for title in ("Crossings of a line", "Visits to a zone"))
    assert crossed.groupby("direction").crossings.sum().to_dict() == ours.direction.value_counts().to_dict()
    assert sorted(stayed.duration_s) == pytest.approx(sorted(ours.duration_s.dropna()), abs=0.11)


@pytest.mark.parametrize(
    ("second", "objects"),
    [
        ({}, 1),
        ({"late_s": 0.9}, 1),
        ({"late_s": 5}, 2),
        ({"source": "yard"}, 2),
        ({"since": None}, 2),
        ({"start_s": 9}, 1),
    ],
)
def test_an_object_goes_on_only_in_its_cameras_next_file(tmp_path, second, objects):
    paths = [path((0, 0.025, 0.5), (18, 0.925, 0.5))]
    add_file(tmp_path, paths, 0, 10)
    add_file(tmp_path, paths, **{"start_s": 10, "duration_s": 10} | second)
    assert open_index(tmp_path).table("findings").object_id.nunique() == objects
    assert len(events_of(tmp_path, lines={"early": [0.51, 0, 0.51, 1]}, zones=BAY)) == 1 + (objects == 1)


def test_another_object_that_comes_into_view_there_gets_its_own_id(tmp_path):
    add_file(tmp_path, [path((0, 0.1, 0.5), (10, 0.5, 0.5))], 0, 10)
    add_file(
        tmp_path, [path((10, 0.5, 0.5), (19, 0.9, 0.5), label="dog"), path((10, 0.1, 0.5), (19, 0.5, 0.5))], 10, 10
    )
    assert open_index(tmp_path).table("entities").object_id.is_unique


def test_a_car_that_is_parked_through_a_whole_file_has_one_stay(tmp_path):
    paths = [path((0, 0.2, 0.5), (6, 0.8, 0.5), (24, 0.8, 0.5), (29, 0.3, 0.5))]
    for start_s in (20, 0):
        add_file(tmp_path, paths, start_s, 10)
    assert len(events_of(tmp_path, zones=BAY)) == 2
    add_file(tmp_path, [], 10, 10, stills=[(0.1, 0.9), (0.8, 0.5)])
    assert events_of(tmp_path, zones=BAY).duration_s.tolist() == pytest.approx([22], abs=0.15)


def test_intervals_follow_the_local_clock_and_show_where_nothing_crossed(tmp_path):
    since = datetime(2026, 10, 24, 21, 59, tzinfo=UTC)  # the night in which Berlin's clocks go back
    add_file(tmp_path, [ROUND_TRIP], duration_s=26 * 3600, since=since, zone="Europe/Berlin")
    days, hours = (
        open_index(tmp_path).count(lines=MIDDLE, every=each).query("direction == 'left'") for each in ("1d", "1 hour")
    )
    assert (days.footage_s.tolist(), days["count"].tolist()) == ([60, 25 * 3600, 3540], [1, 0, 0])
    assert hours.interval.dt.hour.tolist()[:6] == [23, 0, 1, 2, 2, 3]


def test_each_camera_has_its_own_areas_and_a_condition_chooses_objects(tmp_path, warnings):
    for source in ("01", "no", "roof"):
        add_file(tmp_path / "i", [ROUND_TRIP, path((0, 0.1, 0.7), (8, 0.9, 0.7), label="person")], source=source)
    text = "01:\n  lines: {a: [[0.5, 0], [0.5, 1]]}\nno:\n  Zones:\n\t\ta: 0.6,0 1,0 1,1 0.6,1 0.6,0\n"
    text += "gone: {lines: {b: '0,0,1,1'}}"
    (file := tmp_path / "areas.yaml").write_text(text, "utf-16")
    rows = open_index(tmp_path / "i").count(areas=file, where="label = 'car'")
    assert list(zip(rows.camera, rows["count"], strict=True)) == [("01", 1), ("01", 1), ("no", 1)]
    assert "no camera 'gone'" in warnings.getvalue()
    assert open_index(tmp_path / "i").count(lines=MIDDLE, every="1m", where="source = 'none'").empty


def test_the_files_keep_names_as_text_and_replace_only_their_own_kind(tmp_path):
    add_file(index := tmp_path / "i", [ROUND_TRIP], source="=1+1 $\\nothing$ 門")
    for more in (["--every=10s"], [], ["--events"]):
        tcam("count", index, "--line=_a=0.5,0,0.5,1", *more, "--out", tmp_path / "a.csv", "--chart", tmp_path / "a.png")
        rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
        assert {row["camera"][:2] for row in rows} == {"'="}
        assert (np.ptp(np.asarray(Image.open(tmp_path / "a.png").convert("RGB")), axis=2) > 100).mean() > 0.02
    Image.new("RGB", (9, 9)).save(tmp_path / "a.png")
    assert "--overwrite" in tcam("count", index, "--line=a=0.5,0,0.5,1", "--chart", tmp_path / "a.png", status=2).stderr


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--events", "Give a line"),
        ("--line=a=0.5,0.5", "only one point"),
        ("--line=a=0.5,0.5,0.5,0.5", "only one point"),
        ("--line=a=0.5,0.5,0.7", "needs an x and a y"),
        ("--line=0.5,0,0.5,1", "no name"),
        ("--line=a=320,0,320,480", "not pixels"),
        ("--line=a=0.5,0,nan,1", "'nan', which is no number"),
        ("--line=a=0,1,1,1", "picture's edge"),
        ("--zone=a=0,0,1,1,1,0,0,1", "crosses itself"),
        ("--zone=a=0,0,0.5,0.5,1,1", "encloses nothing"),
        ("--zone=a=0,0,1,1", "from 3 to"),
        ("--zone=a=0,0,1,1,1,0 --line=a=0,0,1,1", "two lines or zones called 'a'"),
        ("--line=a=0,0,1,1 --every=15", "Write it as 30s"),
        ("--line=a=0,0,1,1 --every=15m", "3 of the 3 videos have none"),
        ("--line=a=0,0,1,1 --where=label=dog", "single quotes"),
        ("--areas=absent.yaml", "no areas file"),
    ],
)
def test_bad_input_names_its_cause(option, cause):
    assert cause in tcam("count", STORED / "index", *option.split(), status=2).stderr


@pytest.mark.parametrize("text", ["", "- 1", "gate: [1]", "gate: {line: 3}", "gate: {areas: {a: [0, 0, 1, 1]}}"])
def test_an_areas_file_of_another_shape_is_named(tmp_path, text):
    (file := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(TcamError, match=r"a\.yaml"):
        gather_areas({}, {}, [str(file)])


def test_an_index_of_release_1_says_how_to_get_its_boxes():
    assert "tcam annotate --force" in tcam("count", STORED / "index", "--line=a=0.5,0,0.5,1", status=1).stderr
