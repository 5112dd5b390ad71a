"""When and where the detector is made to look. A search for white squares plays it, and records what it is shown.

Like DETR, it gives at most 100 boxes, and misses what is small in its picture.
"""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam import boxes
from tcam.models.detectors.config import DETECTION
from tcam.models.detectors.schedule import detect_in_clip
from tcam.models.detectors.windows import without_duplicates
from tcam.types import Detections, MotionField, Tracks

SIZE = 1600, 900


class SquareFinder:
    pixels = 640 * 480

    def __init__(self, takes_any_size=False):
        self.takes_any_size, self.shown, self.shares = takes_any_size, [], []

    def detect(self, images, pixels=None):
        self.shares += [round((pixels or self.pixels) / self.pixels, 2)] * len(images)
        self.shown += [image.shape[1::-1] for image in images]
        stats = [cv2.connectedComponentsWithStats(image[..., 0].copy())[2][1:101] for image in images]
        stats = [each[each[:, 2] > image.shape[1] / 60] for each, image in zip(stats, images, strict=True)]
        corners = [np.column_stack([each[:, :2], each[:, :2] + each[:, 2:4]]).astype(float) for each in stats]
        return [Detections(each, np.full(len(each), "square"), np.ones(len(each))) for each in corners]


def searched(squares, moving=(), fps=12, shrink=1):
    """`moving` are boxes in which the tracks move. The stills have `shrink` times fewer pixels each way."""
    start = np.mgrid[5 : SIZE[0] : 10, 5 : SIZE[1] : 10].reshape(2, -1).T
    moves = boxes.contains(np.reshape(moving, (-1, 1, 4)), start).any(axis=0)
    xy = start[:, None] + moves[:, None, None] * np.arange(13)[:, None] * (2.0, 0)
    tracks, camera = Tracks(xy, np.ones(xy.shape[:2], bool)), np.tile(np.eye(3), (12, 1, 1))
    field = MotionField(tracks=tracks, times_s=np.arange(13) / fps, camera=camera, width=SIZE[0], height=SIZE[1])
    picture, finder = np.zeros((SIZE[1] // shrink, SIZE[0] // shrink, 3), np.uint8), SquareFinder()
    for x0, y0, x1, y1 in np.array(squares) // shrink:
        picture[y0:y1, x0:x1] = 255
    found = detect_in_clip(finder, field, dict.fromkeys([0, 6, 12], picture))
    return {at: sorted(each.boxes_px.round().tolist()) for at, each in found.items()}, finder.shown


def test_a_still_clip_costs_one_look():
    assert searched([[100, 100, 160, 200]]) == ({6: [[100, 100, 160, 200]]}, [SIZE])


@pytest.mark.parametrize("shrink", [1, 2])
def test_a_small_area_of_motion_is_magnified_and_what_stands_elsewhere_is_seen_once(shrink):
    parked, walker = [100, 100, 160, 200], [1200, 600, 1240, 680]
    found, shown = searched([parked, walker], [walker], shrink=shrink)
    assert found == {0: [walker], 6: [parked, walker], 12: [walker]}
    assert [width * shrink < SIZE[0] / 4 for width, _ in shown] == [False, True, True, True]


def test_an_object_of_which_only_a_part_moves_is_seen_whole():
    found, _ = searched([[400, 100, 1000, 850]], [[680, 400, 720, 440]])
    assert list(found.values()) == [[[400, 100, 1000, 850]]] * 3


def test_at_a_low_frame_rate_every_still_is_searched_whatever_the_tracks_say():
    assert searched([[100, 100, 160, 200]], fps=1)[1] == [SIZE] * 3


def test_a_crowd_is_searched_in_parts():
    crowd = [[40 + 100 * x, 40 + 80 * y, 80 + 100 * x, 90 + 80 * y] for x, y in np.ndindex(14, 10)]
    assert searched(crowd)[0] == {6: crowd}


def test_many_small_movers_are_searched_in_parts_unless_that_finds_nothing():
    near = [[50 + 150 * x, 20, 110 + 150 * x, 60] for x in range(10)]
    far = [[100 + 150 * x, 160 + 120 * y, 120 + 150 * x, 180 + 120 * y] for x, y in np.ndindex(10, 6)]
    assert list(searched(near + far, far)[0].values()) == [sorted(near + far)] * 3
    assert len(searched(near, far)[1]) == 3 + 4


def followed(*squares, takes_any_size=True):
    """Each square is its box, its step, and its first frame. Gives the boxes by frame, and the cost of each search."""
    frames, pictures = np.arange(37), np.zeros((7, *SIZE[::-1], 3), np.uint8)
    start = np.mgrid[5 : SIZE[0] : 10, 5 : SIZE[1] : 10].reshape(2, -1).T
    xy = np.repeat(start[:, None], len(frames), axis=1).astype(float)
    for box, step_px, first in squares:
        shifts = (frames - first).clip(0) * step_px
        xy[boxes.contains(np.array(box), start), :, 0] += shifts
        for picture, at in zip(pictures, frames[::6], strict=True):
            picture[box[1] : box[3], box[0] + shifts[at] : box[2] + shifts[at]] = 255 * (at >= first)
    tracks, camera = Tracks(xy, np.ones(xy.shape[:2], bool)), np.tile(np.eye(3), (36, 1, 1))
    field = MotionField(tracks=tracks, times_s=frames / 12, camera=camera, width=SIZE[0], height=SIZE[1])
    found = detect_in_clip(
        finder := SquareFinder(takes_any_size), field, dict(zip(range(0, 37, 6), pictures, strict=True))
    )
    return {at: len(each) for at, each in found.items()}, finder.shares


BUS = [100, 100, 700, 600], 3, 0


def test_a_large_mover_that_the_tracks_follow_is_searched_for_half_as_often_in_fewer_pixels():
    assert followed(BUS) == ({6: 1, 18: 1, 30: 1}, [1, DETECTION.min_pixel_share, DETECTION.min_pixel_share])


@pytest.mark.parametrize(("square", "takes_any_size"), [(([100, 100, 140, 160], 3, 0), True), (BUS, False)])
def test_a_small_mover_or_a_model_of_one_size_gets_all_pixels(square, takes_any_size):
    assert set(followed(square, takes_any_size=takes_any_size)[1]) == {1}


def test_the_pictures_between_are_searched_where_something_has_come():
    found, _ = followed(BUS, ([900, 100, 1400, 600], 3, 22))
    assert found == {6: 1, 18: 1, 24: 2, 30: 2, 36: 2}


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.floats(0.01, 1)), max_size=12))
def test_of_boxes_that_overlap_the_surest_stays(places):
    corners = np.reshape([[x, y, x + 10, y + 10] for x, y, _ in places], (-1, 4))
    found = Detections(corners, np.full(len(places), "car"), np.array([score for *_, score in places]))
    kept = without_duplicates(found)
    assert (boxes.iou(kept.boxes_px[:, None], kept.boxes_px) > DETECTION.duplicate_iou).sum() == len(kept)
    stands_for = boxes.iou(corners[:, None], kept.boxes_px) > DETECTION.duplicate_iou
    assert (stands_for & (kept.scores >= found.scores[:, None])).any(axis=1).all()
