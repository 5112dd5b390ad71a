"""Corrections of made-up objects: what they change, what they outlast, and what is refused."""

import csv
import json
import math
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcam import TcamError, open_index
from tcam.errors import UsageError
from tcam.index.corrections.reading import CORRECTED_TABLES, corrected
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import writing
from tcam.query.counts import paths as reading
from tcam.query.counts.areas import parse_areas
from tcam.query.counts.counting import count
from tcam.query.counts.review import list_corrections
from tcam.runs.correcting import correct

from support.commands import tcam, tcam_json
from support.corrected import MIDDLE, crossings, film, tracked_anew
from support.damage import delete, truncate
from support.made_up import made_up_models
from support.processes import ROOT
from support.stored import copy_of_index, copy_of_release_2, rewrite
from support.traffic import path

EAST = path((0, 0.1, 0.3), (8, 0.9, 0.3))
WEST = path((10, 0.9, 0.6), (18, 0.1, 0.6))
SWAPPED = path((20, 0.1, 0.8), (23, 0.4, 0.8), (23.1, 0.6, 0.9), (26, 0.9, 0.9))  # one track on two cars
LOST = path((30, 0.1, 0.5), (33, 0.4, 0.5))
FOUND = path((35, 0.6, 0.5), (38, 0.9, 0.5))  # the same car
ALL = [EAST, WEST, SWAPPED, LOST, FOUND]
UNCORRECTED = [("car", "right", 4), ("car", "left", 14), ("car", "right", 23.1)]


@pytest.fixture
def index(tmp_path):
    return Index(str(tmp_path / "index"))


def shifted(one, x=0.004):
    label, points = one
    return label, points + np.array([0, x, 0])


def states(index):
    return [row["state"] for row in list_corrections(index)]


def table(index, name):
    return open_index(index.root).table(name)


def correct_all(index):
    correct(index, "gate-0-0", reject=True)
    correct(index, "gate-0-1", label="Van")
    correct(index, "gate-0-2", split=23.05)
    correct(index, "gate-0-3", merge="gate-0-4")


def test_each_kind_changes_the_count_and_is_undone_and_no_stored_row_changes(index):
    film(index.root, ALL)
    stored = [index.stored_rows_of(name, index.videos()[0]) for name in SCHEMAS if name != "videos"]
    assert [label for label, _, _ in crossings(index)] == ["car"] * 3
    correct_all(index)
    assert crossings(index) == [("van", "left", 14), ("car", "right", 34)]
    findings = table(index, "findings").set_index("entity_id").sort_index()
    assert findings.object_id.to_dict() == {
        "gate-0-1": "gate-0-1",
        "gate-0-2": "gate-0-2",
        "gate-0-2.23100": "gate-0-2.23100",
        "gate-0-3": "gate-0-3",
        "gate-0-4": "gate-0-3",
    }
    assert findings.loc["gate-0-1", ["label", "subject", "category"]].tolist() == ["van", "van", "vehicle"]
    assert findings.loc["gate-0-2.23100", ["start_s", "end_s", "heading_deg"]].tolist() == [23.1, 26, 0]
    assert stored == [index.stored_rows_of(name, index.videos()[0]) for name in SCHEMAS if name != "videos"]

    for entity_id in ("gate-0-0", "gate-0-1", "gate-0-2.23100", "gate-0-4"):
        correct(index, entity_id, undo=True)
    assert [(label, way) for label, way, _ in crossings(index)] == [crossing[:2] for crossing in UNCORRECTED]
    assert states(index) == ["undone"] * 4


def test_corrections_are_made_side_by_side_while_a_run_is_writing(index):
    film(index.root, ALL)
    with writing(index), ThreadPoolExecutor(4) as threads:
        made = list(threads.map(lambda number: correct(index, f"gate-0-{number}", label="bus"), range(5)))
    film(index.root, [], 100)
    assert {row["correction_id"] for row in list_corrections(index)} == set(made)
    assert set(table(index, "entities").label) == {"bus"}


def test_the_latest_label_wins_and_undoing_it_brings_back_the_one_before(index):
    film(index.root, [EAST])
    first = correct(index, "gate-0-0", label="van")
    correct(index, "gate-0-0", label="bus")
    assert crossings(index) == [("bus", "right", 4)]
    correct(index, "gate-0-0", undo=True)
    assert crossings(index) == [("van", "right", 4)]
    assert correct(index, first, undo=True) == first
    assert crossings(index) == [("car", "right", 4)]


def test_corrections_find_their_objects_under_new_ids_and_boxes(index, tmp_path):
    film(index.root, ALL)
    correct_all(index)
    in_two = [path((0, 0.1, 0.3), (5, 0.6, 0.3)), path((5.1, 0.61, 0.3), (8, 0.9, 0.3))]
    new = tracked_anew(index, tmp_path / "new", [shifted(one) for one in (FOUND, LOST, SWAPPED, WEST, *in_two)])
    assert crossings(new) == [("van", "left", 14), ("car", "right", 34)]
    marked = [row["entity_ids"] for row in list_corrections(new)]
    assert marked == [["gate-0-4", "gate-0-5"], ["gate-0-3"], ["gate-0-2.23100"], ["gate-0-1", "gate-0-0"]]


def test_one_that_matches_nothing_is_listed_and_holds_again_when_its_object_is_back(index, tmp_path, warnings):
    film(index.root, [EAST])
    correct(index, "gate-0-0", reject=True)
    without = tracked_anew(index, tmp_path / "without", [WEST])  # which has taken its id
    assert (crossings(without), states(without)) == ([("car", "left", 14)], ["unmatched"])
    assert "no longer match an object: 1" in warnings.getvalue()
    assert tcam_json("status", without.root)["unmatched_corrections"] == 1
    assert "unmatched" in tcam("correct", without.root, "--list").stdout
    back = tracked_anew(without, tmp_path / "back", [WEST, shifted(EAST)])
    assert (crossings(back), states(back)) == ([("car", "left", 14)], ["applied"])


def test_rejecting_a_second_track_never_rejects_the_only_one_of_a_better_tracker(index, tmp_path):
    film(index.root, [EAST, shifted(EAST, 0.012)])
    correct(index, "gate-0-1", reject=True)
    assert len(crossings(index)) == 1
    better = tracked_anew(index, tmp_path / "better", [shifted(EAST, 0.002)])
    assert (len(crossings(better)), states(better)) == (1, ["unmatched"])


def test_a_split_does_not_cut_a_track_that_no_longer_changes_its_object(index, tmp_path):
    film(index.root, [SWAPPED])
    correct(index, "gate-0-0", split=23.1)
    better = tracked_anew(index, tmp_path / "better", [path((20, 0.1, 0.8), (25, 0.6, 0.8))])
    assert (crossings(better), states(better)) == ([("car", "right", 24)], ["unmatched"])


def test_a_correction_holds_for_its_object_in_every_file_even_a_later_one(index):
    stay = [path((0, 0.2, 0.5), (6, 0.8, 0.5), (24, 0.8, 0.5), (29, 0.3, 0.5))]
    film(index.root, stay, 0, duration_s=10)
    correct(index, "gate-0-0", label="van")
    film(index.root, [], 10, duration_s=10, stills=[(0.8, 0.5)])
    film(index.root, stay, 20, duration_s=10)
    assert [label for label, _, _ in crossings(index)] + table(index, "still_objects").label.tolist() == ["van"] * 3
    correct(index, "gate-20-0", reject=True)
    assert [len(table(index, name)) for name in ("entities", "boxes", "still_objects", "findings")] == [0] * 4


@pytest.mark.parametrize(
    ("split_s", "objects"),
    [(0, ["gate-0-0", "gate-10-0", "gate-10-0"]), (5, ["gate-0-0", "gate-0-0", "gate-10-0.5000", "gate-10-0.5000"])],
)
def test_a_split_parts_an_object_through_its_later_files(index, split_s, objects):
    for start_s in (0, 10, 20):
        film(index.root, [path((0, 0.05, 0.5), (29, 0.95, 0.5))], start_s, duration_s=10)
    correct(index, "gate-10-0", split=split_s)
    assert table(index, "findings").sort_values("start_at").object_id.tolist() == objects


def test_a_split_after_a_merge_frees_the_far_part(index):
    film(index.root, [LOST, FOUND])
    correct(index, "gate-0-0", merge="gate-0-1")
    correct(index, "gate-0-0", split=31)
    assert table(index, "entities").sort_values("start_s").object_id.tolist() == ["gate-0-0"] + ["gate-0-0.31000"] * 2


@pytest.mark.parametrize("rows_at_once", [1, 10_000])
def test_a_merged_object_crosses_while_it_is_lost_but_not_between_cameras(index, monkeypatch, rows_at_once):
    monkeypatch.setattr(reading, "ROWS_AT_ONCE", rows_at_once)
    for start_s in (0, 5, 10):
        film(
            index.root,
            [path((0, 0.1, 0.5), (3, 0.4, 0.5)), path((12, 0.6, 0.5), (14, 0.9, 0.5))],
            start_s,
            duration_s=5,
        )
    film(index.root, [LOST], source="yard")
    correct(index, "gate-0-0", merge="gate-10-1")
    correct(index, "gate-0-0", merge="yard-0-0")
    assert (table(index, "entities").object_id.nunique(), len(crossings(index))) == (1, 1)


def test_one_who_comes_back_much_later_has_neither_crossed_nor_stayed_but_has_made_a_movement(index):
    film(index.root, [path((0, 0.1, 0.5), (3, 0.4, 0.5)), path((40, 0.6, 0.5), (43, 0.9, 0.5))])
    correct(index, "gate-0-0", merge="gate-0-1")
    assert crossings(index) == []
    opened = open_index(index.root)
    assert opened.count(zones={"all": [0, 0, 1, 0, 1, 1, 0, 1]}, events=True).duration_s.tolist() == [3, 3]
    arms = parse_areas({"lines": {"west": [0.2, 0, 0.2, 1], "east": [0.8, 0, 0.8, 1]}})
    assert count(index, arms, None, None, as_events=True, as_movements=True).duration_s.tolist() == [41]


def test_the_rider_of_a_rejected_bicycle_is_counted_and_a_relation_to_it_goes(index):
    film(index.root, [EAST, ("person", shifted(EAST, 0.05)[1]), WEST], entity_columns={1: {"carried_by": "gate-0-0"}})
    relation = {"expression_id": "passing", "other_entity_ids": ["gate-0-0"]}
    rewrite(index, "expressions", lambda row: [row, row | relation] if row["entity_id"] == "gate-0-2" else [row])
    correct(index, "gate-0-0", reject=True)
    assert [label for label, _, _ in crossings(index)] == ["person", "car"]
    assert sorted(table(index, "findings").expression_id) == ["gate-0-1", "gate-0-2"]


def test_rows_that_were_read_directly_are_corrected_as_the_views_are(tmp_path):
    index = copy_of_release_2(tmp_path)
    entities = table(index, "entities").sort_values("entity_id")
    car = entities[entities.label == "car"].iloc[0]
    [person_id] = entities[entities.label == "person"].entity_id
    correct(index, person_id, split=1)
    correct(index, f"{person_id}.1000", caption="=a man waves")
    correct(index, car.entity_id, label="van")

    current = corrected(index)
    for name in CORRECTED_TABLES:
        columns = [
            column for column in ("entity_id", "expression_id", "time_s", "text") if column in SCHEMAS[name].names
        ]
        rows = current.shard_rows(name, 0, columns or ["label"]).to_pandas()
        viewed = table(index, name)[list(rows)]
        assert sorted(map(repr, rows.to_numpy().tolist())) == sorted(map(repr, viewed.to_numpy().tolist())), name
    assert len(table(index, "appearances")) == len(entities) + 1
    regions = table(index, "regions").merge(table(index, "expressions"), on="expression_id", how="left")
    assert regions.time_s.between(regions.start_s, regions.end_s).all()

    tcam("export", index.root, tmp_path / "all.csv", "--format=csv")
    texts = {row["entity_id"]: row["text"] for row in csv.DictReader((tmp_path / "all.csv").open(encoding="utf-8-sig"))}
    assert (texts[f"{person_id}.1000"], "van" in texts[car.entity_id].split()) == ("'=a man waves", True)
    tcam("export", index.root, tmp_path / "coco.json", "--format=coco")
    annotations = json.loads((tmp_path / "coco.json").read_text())["annotations"]
    assert len({annotation["track_id"] for annotation in annotations if annotation["category_name"] != "van"}) == 2
    assert tcam_json("check", index.root)["damage"] == []


def test_an_index_of_release_1_can_be_corrected_by_its_masks(tmp_path):
    index = copy_of_index(tmp_path, with_sources=False)
    first, second, *_ = table(index, "entities").entity_id
    correct(index, first, reject=True)
    correct(index, second, label="goat")
    subjects = table(index, "findings").set_index("entity_id").subject.to_dict()
    assert (first in subjects, subjects[second]) == (False, "goat")
    assert tcam_json("check", index.root)["damage"] == []


def recipe_for(index, monkeypatch):
    monkeypatch.chdir(Path(index.root).parent)
    page = (ROOT / "docs/cookbook.md").read_text()
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    return database.execute(re.search(r"## Corrections without TCAM.*?```sql\n(.*?)```", page, re.S)[1])


def correct_at_random(index, random):
    entities = table(index, "entities").sort_values("entity_id").to_dict("records")
    one, other = random.sample(entities, 2)
    choices = [
        {"reject": True},
        {"label": random.choice(["van", "bus"])},
        {"caption": "a sentence"},
        *[{"merge": other["entity_id"]}] * 2,
        *[{"split": random.uniform(one["start_s"], one["end_s"])}] * 3,
        {"undo": True},
    ]
    try:
        correct(index, one["entity_id"], **random.choice(choices))
    except UsageError as error:
        assert re.search("already|to undo|Undo that first|cannot be split", str(error))


@settings(max_examples=4)
@given(st.integers(0, 2**32).map(Random))
def test_the_cookbook_gives_the_same_rows_before_and_after_a_new_tracker(tmp_path_factory, random):
    lanes = [path((random.randrange(6), 0.05, y), (19, 0.95, y)) for y in (0.2, 0.35, 0.5, 0.65, 0.8, 0.95)]
    old, new = (tmp_path_factory.mktemp("cookbook") / "index" for _ in range(2))
    for start_s in (0, 10):
        index = film(old, lanes, start_s, duration_s=10)
    for _ in range(9):
        correct_at_random(index, random)
    others = [shifted(lane) for lane in random.sample(lanes, 5)]
    tracked_anew(index, new, others, duration_s=10)
    compared = {
        "entities": "entity_id, object_id, label, category, description, start_s, end_s",
        "expressions": "expression_id, entity_id, subject, text, start_s, end_s",
        "boxes": "entity_id, time_s",
    }
    for own in (index, film(new, others, 10, duration_s=10)):
        with pytest.MonkeyPatch.context() as patch:
            theirs = recipe_for(own, patch)
            ours = open_index(own.root).connect()
            for name, columns in compared.items():
                query = f"SELECT {columns} FROM {name} ORDER BY ALL"
                assert ours.sql(query).fetchall() == theirs.sql(query).fetchall()


def test_the_cookbook_runs_before_the_first_correction(index, monkeypatch):
    film(index.root, ALL)
    assert recipe_for(index, monkeypatch).sql("SELECT count(*) FROM entities").fetchall() == [(5,)]
    assert pd.read_parquet(f"{index.root}/corrections").empty


ADD = ["--add-crossing=middle", "--line=middle=0.5,0,0.5,1", "--at=34", "--direction=right", "--label=bicycle"]


def test_an_added_crossing_counts_at_its_line_and_meets_conditions(index, warnings):
    film(index.root, [EAST, LOST])
    added = tcam_json("correct", index.root, "gate-0.mp4", *ADD)
    both = [("car", "right", 4), ("bicycle", "right", 34)]
    assert crossings(index) == crossings(index, {"renamed": MIDDLE["middle"]}) == both
    assert crossings(index, where="category = 'vehicle' AND start_at > '2026-03-31 08:00:30'") == both[1:]
    assert crossings(index, where="label = 'car'") == both[:1]
    moved = {"middle": {"points": [0.55, 1, 0.52, 0], "directions": {"right": "in", "left": "out"}}}
    assert crossings(index, moved)[1] == ("bicycle", "in", 34)
    assert open_index(index.root).count(lines=MIDDLE, events=True).entity_id[1] == added["correction_id"]

    assert len(crossings(index, {"middle": [0.7, 0, 0.7, 1]})) == 1
    tcam("correct", index.root, added["correction_id"], "--undo")
    assert crossings(index) == both[:1]


def test_an_added_crossing_gives_way_to_the_track_that_a_better_tracker_finds(index, tmp_path):
    beside = path((30, 0.1, 0.8), (38, 0.9, 0.8))
    film(index.root, [beside, LOST])
    for _ in range(2):
        tcam("correct", index.root, "gate-0.mp4", *ADD)
    same = tracked_anew(index, tmp_path / "same", [LOST, shifted(beside)])
    better = tracked_anew(index, tmp_path / "better", [beside, path((30, 0.1, 0.5), (38, 0.9, 0.5))])
    assert [len(crossings(own)) for own in (index, same, better)] == [3, 3, 3]
    assert (states(same), states(better)) == (["applied"] * 2, ["tracked", "applied"])


@pytest.mark.parametrize("harm", [delete, truncate])
def test_a_damaged_correction_is_named_and_comes_back_from_its_copy(tmp_path, harm):
    index = copy_of_release_2(tmp_path)
    file = Path(
        index.root, "corrections", correct(index, table(index, "entities").entity_id[0], reject=True) + ".parquet"
    )
    before = file.read_bytes()
    harm(file)
    with pytest.raises(TcamError, match=file.name):
        table(index, "findings")
    with made_up_models():
        assert [damage["file"] for damage in tcam_json("check", index.root, "--repair")["repaired"]] == [str(file)]
    assert (file.read_bytes(), states(index)) == (before, ["applied"])


def test_a_stray_copy_of_a_correction_is_reported(tmp_path):
    index = copy_of_release_2(tmp_path)
    file = f"{index.root}/corrections/{correct(index, table(index, 'entities').entity_id[0], reject=True)}"
    shutil.copy(f"{file}.parquet", f"{file} (1).parquet")
    assert len(table(index, "corrections")) == 1
    assert f"{file} (1).parquet" in tcam("check", index.root, status=1).stdout


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    index = film(tmp_path_factory.mktemp("reviewed"), ALL)
    correct_all(index)
    correct(index, "gate-0-2.23100", label="bus")
    return index


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gate-0-1"], "exactly one of"),
        (["gate-0-1", "--reject", "--label=van"], "exactly one of"),
        (["--reject"], "Name an entity"),
        (["gate-0-9", "--reject"], "no entity 'gate-0-9'"),
        (["gate-0-1.5000", "--reject"], "no entity"),
        (["gate-0-0", "--label=van"], "has been rejected"),
        (["gate-0-1", "--label= "], "label is empty"),
        (["gate-0-1", "--label=a\x1b[2J"], "which is no text"),
        (["gate-0-1", f"--caption={'x' * 1001}"], "up to 1,000 characters"),
        (["gate-0-3", "--merge=gate-0-4"], "one object already"),
        (["gate-0-1", "--merge=gate-0-1"], "one object already"),
        *[(["gate-0-1", f"--split={time_s}"], "seen from 10.00 to 18.00 s") for time_s in (2, 10, 19, math.nan)],
        (["gate-0-2.23100", "--split=23.1"], "cannot be split"),
        (["gate-0-2", "--undo"], "has the later correction"),
        (["nothing", "--undo"], "no correction to undo"),
        (["gate-0-1", "--list"], "takes no id"),
        (["gate-0-1", "--reject", "--at=3"], "go with --add-crossing"),
        (["gate-0.mp4", *ADD[:3]], "needs --at, --direction and --label"),
        (["other.mp4", *ADD], "no video 'other.mp4'"),
        (["gate-0.mp4", *ADD, "--at=60"], "lasts 60.00 s"),
        (["gate-0.mp4", *ADD, "--direction=up"], "is crossed 'left' or 'right'"),
        (["gate-0.mp4", *ADD, "--add-crossing=kerb"], "no line 'kerb'. It has 'middle'"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(reviewed, arguments, cause):
    assert cause in tcam("correct", reviewed.root, *arguments, status=2).stderr
    assert len(list(Path(reviewed.root, "corrections").iterdir())) == 5 + 1
