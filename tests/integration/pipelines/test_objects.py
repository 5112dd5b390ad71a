"""Real scenes on which trackers are known to go wrong, with the detector. They need TCAM_TEST_DATA."""

import shutil

import av
import numpy as np
import pandas as pd
import pytest

from tcam import open_index

from support.commands import tcam, tcam_json

pytestmark = [pytest.mark.needs("DETR"), pytest.mark.needs("SigLIP")]

# Each entity's label, with the ways that it goes.
SCENES = {
    "headlights": [],
    "snow_cars": ["car down", "car up"],
    "cars_1fps": ["car down", "car up"],
    "walkers_cross": ["person left", "person left", "person right"],
    "far_walkers_4k": ["person left", "person left", "person right"],
    "short_17": ["car right"],
}


@pytest.fixture(scope="module")
def index(real_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    paths = (f"{real_data}/scenes/videos/{name}.mp4" for name in [*SCENES, "walker_pauses"])
    (folder / "list.txt").write_text("\n".join(paths))
    tcam("index", folder / "list.txt", folder / "index", "--preset=light", "--strict")
    return folder / "index"


def rows_of(index, table, name):
    videos, rows = (pd.read_parquet(index / each) for each in ("videos", table))
    return rows[rows.video_id == videos[videos.uri.str.endswith(f"/{name}.mp4")].video_id.item()]


KNOWN_FAILURES = {"far_walkers_4k": "people of about ten pixels in the preview break into several tracks"}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.xfail(name in KNOWN_FAILURES, reason=KNOWN_FAILURES.get(name, "")))
        for name in SCENES
    ],
)
def test_each_mover_is_one_entity_that_goes_one_way(index, name):
    labels = rows_of(index, "entities", name).query("carried_by.isna()").set_index("entity_id").label
    going = rows_of(index, "expressions", name).query("direction.notna()")
    ways = (
        going.direction.replace({"away": "up", "toward": "down"}).groupby(going.entity_id).unique()
    )  # seen from above
    assert sorted(" ".join([label, *ways.get(entity_id, [])]) for entity_id, label in labels.items()) == SCENES[name]


def test_snow_does_not_move_the_camera(index):
    assert set(rows_of(index, "clips", "snow_cars").camera_motion) == {"still"}


def test_a_man_who_pauses_is_one_entity_with_a_box_on_every_frame(index):
    entities, found = (rows_of(index, table, "walker_pauses") for table in ("entities", "expressions"))
    [man] = entities.query("area_share > 0.01").entity_id
    assert rows_of(index, "boxes", "walker_pauses").query(f"entity_id == {man!r}").frame.tolist() == [
        frame for frames in rows_of(index, "clips", "walker_pauses").frames for frame in frames
    ]
    [rest] = found.query(f"entity_id == {man!r} and not moving").itertuples()
    assert (rest.end_s - rest.start_s, set(found.relation.dropna())) == (pytest.approx(3, abs=0.4), set())


def test_a_parked_car_is_no_entity_and_can_be_searched_and_grounded(index):
    surest = rows_of(index, "detections", "headlights").query("label == 'car' and score > 0.9")
    largest = surest.loc[(surest.x1 - surest.x0).idxmax(), ["x0", "y0", "x1", "y1"]].astype(float)
    regions = open_index(index).ground("headlights.mp4", "the big parked car").regions
    np.testing.assert_allclose(regions[largest.index].median(), largest, atol=25)
    parked, driving = (
        open_index(index).search(f"a car {doing}").iloc[0] for doing in ("parked at night", "driving right")
    )
    assert (parked.uri.endswith("headlights.mp4"), parked.text, pd.isna(parked.entity_id)) == (
        True,
        "car standing still",
        True,
    )
    assert (driving.uri.endswith("short_17.mp4"), driving.text) == (True, "car driving right")


def test_no_bank_and_no_min_score_changes_an_id_a_box_or_a_count(index, tmp_path):
    copy = shutil.copytree(index, tmp_path / "index")
    (tmp_path / "bank.txt").write_text("a car driving right\na dog asleep")
    lines = {"down": [0.5, 0, 0.5, 1], "across": [0, 0.6, 1, 0.6]}
    expected = open_index(index).count(lines=lines, events=True)[["entity_id", "area", "time_s"]]
    boxes = pd.read_parquet(index / "boxes")
    assert len(expected) > 5
    for options in (["--set=min_score=0.99"], ["--set=min_score=0.15", "--bank", tmp_path / "bank.txt", "--force"]):
        tcam("annotate", copy, *options)
        assert open_index(copy).count(lines=lines, events=True)[list(expected)].equals(expected)
        tracked = open_index(copy).table("entities").query("moving_probability > 0").entity_id
        found = pd.read_parquet(copy / "boxes")
        pd.testing.assert_frame_equal(found[found.entity_id.isin(tracked)].reset_index(drop=True), boxes)
        assert len(open_index(copy).table("expressions")) != len(open_index(index).table("expressions"))


def test_exported_tracks_count_from_one_and_fill_the_skipped_frames(index, tmp_path):
    tcam("export", index, tmp_path, "--format=mot")
    lines = np.loadtxt(next(tmp_path.rglob("short_17.txt")), delimiter=",")
    boxes = rows_of(index, "boxes", "short_17")
    entities = rows_of(index, "entities", "short_17")
    assert len(set(lines[:, 1])) == len(entities)
    [car] = entities.query("carried_by.isna()").entity_id
    boxes = boxes[boxes.entity_id == car]
    lines = lines[lines[:, 1] == lines[lines[:, 4].argmax(), 1]]
    assert lines[:, 0].tolist() == list(range(1, 18))
    expected = np.column_stack([boxes.x0 + 1, boxes.y0 + 1, boxes.x1 - boxes.x0, boxes.y1 - boxes.y0])
    np.testing.assert_allclose(lines[boxes.frame, 2:6], expected, atol=0.01)
    assert next(tmp_path.rglob("headlights.txt")).read_text() == ""


def test_evaluate_scores_a_sequence_in_the_motchallenge_layout(real_data, tmp_path):
    pytest.importorskip("trackeval")
    for name in ("img1", "gt"):
        (tmp_path / "train/TUD" / name).mkdir(parents=True)
    with av.open(real_data / "tracking/videos/TUD-Stadtmitte.mp4") as video:
        for number, frame in zip(range(1, 51), video.decode(video=0), strict=False):
            frame.to_image().save(tmp_path / f"train/TUD/img1/{number:06d}.jpg", quality=95)
    truth = np.loadtxt(real_data / "tracking/TUD-Stadtmitte.txt", delimiter=",")
    # The floor below, like the figures in docs/quality.md, takes these labels' pixels to count from 0.
    truth[:, 2:4] += 1
    np.savetxt(tmp_path / "train/TUD/gt/gt.txt", truth[truth[:, 0] <= 50], "%.10g", ",")
    (tmp_path / "train/TUD/seqinfo.ini").write_text("[Sequence]\nframeRate=25\n")
    figures = tcam_json("evaluate", f"mot:{tmp_path}", "--export", tmp_path / "out")
    assert min(figures["HOTA"], figures["IDF1"], figures["MOTA"]) > 55
    assert len(set(np.loadtxt(tmp_path / "out/TUD.txt", delimiter=",")[:, 1])) == figures["sequences"][0]["entities"]
    assert f"{figures['HOTA']:.1f}" in tcam("evaluate", f"mot:{tmp_path}").stdout
