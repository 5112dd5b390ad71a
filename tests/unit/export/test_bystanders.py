"""What the blur hides, given tracks and detections. `tests/integration/export/test_blur.py` has the real detector."""

from types import SimpleNamespace

import cv2
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import find_peaks

from tcam.export.blur import Blur, blurred
from tcam.export.bystanders import Cover
from tcam.index.parquet import write_table
from tcam.index.schemas import BOX_COLUMNS, SCHEMAS
from tcam.runs.correcting import correct
from tcam.tracking.masks.regions import encode_mask
from tcam.types import Detections
from tcam.video.types import Frame

from support.commands import tcam
from support.stored import copy_of_index
from support.traffic import SIDE_PX, add_file, path

NOISE = np.random.default_rng(0).integers(0, 256, (SIDE_PX, SIDE_PX, 3), np.uint8)
SUBJECT = path((0, 0.5, 0.5), (9, 0.5, 0.5), label="person")
SUBJECT_BOX = (470, 440, 530, 500)
ELSEWHERE = (100, 100, 160, 200)


def hidden(index, *found, time_s=5.0):
    """Returns which pixels are blurred. Each detection is a box, a label and a score."""
    boxes_px, labels, scores = zip(*found, strict=True) if found else ((), (), ())
    detections = Detections(np.reshape(boxes_px, (-1, 4)), np.array(labels, str), np.array(scores))
    blur = Blur(index, [SimpleNamespace(detect=lambda images: [detections])])
    [video] = index.videos()
    return (blur.apply(video, Frame(time_s, NOISE), frozenset({"gate-0-0"})).image != NOISE).any(axis=2)


def share(is_hidden, box):
    x0, y0, x1, y1 = box
    return round(is_hidden[y0:y1, x0:x1].mean(), 2)


def store(index, table, rows):
    filled = pa.Table.from_pylist([row | {"video_id": "gate-0"} for row in rows], SCHEMAS[table])
    write_table(index.shard_file(table, 0), SCHEMAS[table], [filled])


def test_movers_of_any_class_parked_cars_and_doubtful_detections_are_hidden_and_the_subject_is_not(tmp_path):
    bird = path((0, 0.1, 0.9), (10, 0.9, 0.9), label="bird")
    index = add_file(tmp_path, [SUBJECT, bird], stills=[(0.8, 0.2)])
    bench = (800, 600, 900, 700)
    is_hidden = hidden(index, (SUBJECT_BOX, "person", 0.99), (ELSEWHERE, "person", 0.02), (bench, "bench", 0.99))
    assert [share(is_hidden, box) for box in ((470, 840, 530, 900), (770, 140, 830, 200), ELSEWHERE)] == [1, 1, 1]
    assert [share(is_hidden, box) for box in (SUBJECT_BOX, (440, 410, 560, 530), bench)] == [0, 0, 0]


def test_what_the_detector_misses_on_a_frame_is_hidden_if_it_was_found_seconds_before_or_after(tmp_path):
    index = add_file(tmp_path, [SUBJECT], duration_s=100)
    store(index, "detections", [dict(zip(BOX_COLUMNS, ELSEWHERE, strict=True), time_s=61.0, label="car", score=0.1)])
    assert [share(hidden(index, time_s=time_s), ELSEWHERE) for time_s in (50, 58, 64, 70)] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("found", "share_of_subject"),
    [
        (((500, 400, 560, 480), "person", 0.9), 0.33),  # behind it
        (((500, 400, 560, 480), "person", 0.1), 0),
        (((500, 460, 700, 560), "car", 0.9), 0.33),  # in front of it
        (((300, 300, 700, 490), "bus", 0.9), 0),  # behind it
    ],
)
def test_a_subject_is_covered_by_a_sure_person_or_by_a_vehicle_in_front(tmp_path, found, share_of_subject):
    assert share(hidden(add_file(tmp_path, [SUBJECT]), found), SUBJECT_BOX) == share_of_subject


def test_a_vehicle_behind_the_subject_is_hidden_beside_its_mask(tmp_path):
    index = add_file(tmp_path, [SUBJECT])
    mask = np.zeros((SIDE_PX, SIDE_PX), np.uint8)
    mask[440:500, 490:510] = 1
    region = {"expression_id": "gate-0-0", "time_s": 4.0, "mask_height": SIDE_PX, "mask_width": SIDE_PX}
    store(index, "regions", [region | {"mask": encode_mask(mask)}])
    is_hidden = hidden(index, ((300, 300, 700, 490), "bus", 0.9))
    assert [share(is_hidden, (x0, 440, x0 + 20, 490)) for x0 in (470, 490, 510)] == [1, 0, 1]


def test_someone_who_takes_the_subjects_place_after_a_cut_is_hidden_at_once(tmp_path):
    index = add_file(tmp_path, [SUBJECT])
    found = SUBJECT_BOX, "person", 0.99
    assert [share(hidden(index, found, time_s=time_s), SUBJECT_BOX) for time_s in (9.0, 9.04)] == [0, 1]


def test_a_rider_is_hidden_although_the_box_is_that_of_the_subject(tmp_path):
    index = add_file(tmp_path, [path((0, 0.5, 0.5), (9, 0.5, 0.5), label="motorcycle")])
    assert share(hidden(index, ((470, 430, 530, 490), "person", 0.9)), (470, 430, 530, 490)) == 1


@pytest.mark.parametrize(("label", "score", "expected"), [("car", 0.3, 0), ("car", 0.95, 1), ("person", 0.3, 1)])
def test_a_box_that_fills_the_picture_is_the_scene_only_if_it_is_an_unsure_vehicle(tmp_path, label, score, expected):
    is_hidden = hidden(add_file(tmp_path, [SUBJECT]), ((0, 0, SIDE_PX, SIDE_PX), label, score))
    assert share(is_hidden, ELSEWHERE) == expected


@given(st.integers(30, 2000), st.permutations("AB12CDE"))
def test_a_plate_that_fills_its_box_cannot_be_read_at_any_size(width, letters):
    plate = cv2.putText(np.full((110, 520, 3), 255, np.uint8), "".join(letters), (10, 90), 0, 3.4, (0, 0, 0), 12)
    size = width, width // 5
    hidden_plate = blurred(cv2.resize(plate, size), Cover(np.array([[0, 0, *size]]), []), size).astype(int)
    assert np.ptp(hidden_plate, axis=0).max() <= 1  # no letter has a shape from top to bottom
    dark_spots, _ = find_peaks(-hidden_plate[0, :, 0], prominence=2)
    assert len(dark_spots) <= 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format=csv", "--blur"], "--blur is only for what shows footage"),
        (["--format=coco", "--blur"], "coco with --pictures"),
        (["--format=clips", "--no-caption"], "only for --box"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, options, message):
    index = copy_of_index(tmp_path, with_sources=False)
    assert message in tcam("export", index.root, tmp_path / "out", *options, status=2).stderr


def test_a_rejected_person_is_still_hidden(tmp_path):
    index = add_file(tmp_path, [SUBJECT, path((0, 0.13, 0.2), (9, 0.13, 0.2), label="person")])
    correct(index, "gate-0-1", reject=True)
    is_hidden = hidden(index)
    assert (share(is_hidden, (100, 140, 160, 200)), share(is_hidden, SUBJECT_BOX)) == (1, 0)
