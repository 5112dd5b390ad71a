"""Counts over many files of a camera: those that overlap, those of another view, and those that come in pieces."""

from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tcam import open_index
from tcam.datasets.drawn import Sprite, car, film
from tcam.index.scenes import UNKNOWN, scene_of
from tcam.query.counts import counting, events, totals
from tcam.query.counts.areas import LINE, ZONE, Area
from tcam.query.counts.paths import Piece

from support.traffic import add_file, path

MIDDLE = {"middle": [0.5, 0, 0.5, 1]}
BAY = {"bay": [0.6, 0.4, 1, 0.4, 1, 1, 0.6, 1]}
ACROSS = path((1, 0.1, 0.5), (9, 0.9, 0.5))


def traffic(random):
    """A car in each lane, which is in view for a part of half a minute."""
    paths = []
    for lane in (0.5, 0.65, 0.8):
        start_s = random.randrange(12)
        stops = [(start_s + 3 * stop, random.uniform(*((0.1, 0.4), (0.7, 0.9))[stop % 2]), lane) for stop in range(6)]
        paths.append(path(*stops))
    return paths


@settings(max_examples=5)
@given(st.integers(0, 2**32).map(Random))
def test_overlapping_files_with_rounded_times_count_as_one_video_does(tmp_path_factory, random):
    paths = traffic(random)
    whole, split = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("split")
    add_file(whole, paths, duration_s=30)
    for start_s, duration_s in random.sample([(0, 14), (8, 3), (9.5, 12.5), (17.3, 12.7)], 4):
        add_file(split, paths, start_s, duration_s, late_s=-(start_s % 1))
    ours, theirs = (open_index(folder).count(lines=MIDDLE, zones=BAY) for folder in (split, whole))
    assert ours["count"].tolist() == theirs["count"].tolist()
    assert ours.footage_s.tolist() == pytest.approx(theirs.footage_s.tolist(), abs=0.6)
    assert open_index(split).table("entities").object_id.nunique() == 3


@pytest.mark.parametrize("late_s", [-60, -57])
def test_files_whose_times_only_claim_to_overlap_both_count(tmp_path, late_s):
    add_file(tmp_path, [ACROSS], 0, 10)
    add_file(tmp_path, [path((61, 0.1, 0.8), (69, 0.9, 0.8))], 60, 10, late_s=late_s)
    table = open_index(tmp_path).count(lines=MIDDLE)
    assert (table["count"].tolist(), table.footage_s.tolist()) == ([2], [20])


def scene(change=lambda image: image):
    frames = film([Sprite(car(), lambda t: (100 * t, 200))], 4)
    return scene_of([change(frame.image) for frame in list(frames)[::8]])


def test_each_view_of_a_camera_is_counted_apart(tmp_path, warnings):
    dusk = scene(lambda image: image // 3)
    turned = scene(lambda image: np.roll(image, (50, 150), (0, 1)))
    for number, own in enumerate([scene(), dusk, turned, UNKNOWN, scene()]):
        add_file(tmp_path, [path((100 * number + 1, 0.1, 0.5), (100 * number + 9, 0.9, 0.5))], 100 * number, scene=own)
    add_file(tmp_path, [ACROSS], source="yard", scene=scene())
    table = open_index(tmp_path).count(lines=MIDDLE)
    assert table[["camera", "view", "count", "footage_s"]].to_numpy().tolist() == [
        ["gate", 1, 3, 180],
        ["gate", 2, 2, 120],
        ["yard", pd.NA, 1, 60],
    ]
    assert "'gate' has 2 different views" in warnings.getvalue()


def test_a_picture_of_another_shape_is_another_view(tmp_path):
    for start_s, size in ((0, (1000, 1000)), (100, (500, 500)), (200, (1000, 560))):
        add_file(tmp_path, [], start_s, width=size[0], height=size[1])
    assert open_index(tmp_path).count(lines=MIDDLE).footage_s.tolist() == [120, 60]


def test_noise_in_the_dark_is_no_scene():
    assert scene_of(list(np.random.default_rng(0).integers(0, 12, (30, 90, 160, 3), np.uint8))) == UNKNOWN


@settings(max_examples=12)
@given(st.integers(0, 2**32))
def test_paths_in_pieces_give_the_events_of_whole_paths_and_few_points_are_kept(seed):
    rng = np.random.default_rng(seed)
    xy = (0.5 + rng.normal(0, 0.02, (80, 4, 2)).cumsum(axis=0)).clip(0, 1).reshape(-1, 2)
    times_s = rng.choice([0.1, 5.0], 80, p=[0.95, 0.05]).cumsum().repeat(4)
    owners = np.tile(np.arange(4, dtype=np.uint64), 80)
    points = pd.DataFrame({"object": owners, "entity": owners, "entity_id": owners.astype(str), "video": 0})
    points = points.assign(origin_s=0.0, axis_s=times_s, shown_s=times_s, x=xy[:, 0], y=xy[:, 1], speed_km_h=times_s)
    points["whole_object"] = owners
    line = Area("line", LINE, np.array([[0.5, 0.3], [0.5, 0.6]]))
    zone = Area("zone", ZONE, np.array([[0.4, 0.4], [0.6, 0.45], [0.5, 0.6]]))

    def events_of(area, cuts):
        watcher = events._Watcher(area, np.array([True]))
        found = []
        for rows in np.split(np.arange(len(points)), cuts):
            found += watcher.watch(Piece(points.iloc[rows], owners)).to_dict("records")
            assert len(watcher._kept) <= 5 * 4
        found += watcher.watch(Piece(points[:0], owners[:0])).to_dict("records")
        return sorted(map(repr, found))

    for area in (line, zone):
        assert events_of(area, np.sort(rng.choice(len(points), 4))) == events_of(area, [])


def test_totals_do_not_depend_on_the_size_of_their_parts(tmp_path, monkeypatch):
    for source in ("gate", "roof", "yard"):
        add_file(tmp_path, [] if source == "roof" else traffic(Random(source)), source=source)
    asked = {"lines": MIDDLE, "zones": BAY, "every": "7s"}
    expected = open_index(tmp_path).count(**asked)
    monkeypatch.setattr(counting, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(totals, "ROWS_AT_ONCE", 5)
    pd.testing.assert_frame_equal(open_index(tmp_path).count(**asked), expected, check_dtype=False)
    assert expected.max_occupancy.max() > 1
