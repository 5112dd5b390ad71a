"""Linking detections, and telling which objects move, on drawn rectangles."""

from dataclasses import replace

import numpy as np
import pytest

from tcam import boxes
from tcam.instances.detected.foreground import with_foreground
from tcam.instances.detected.linking import link_detections
from tcam.instances.detected.movement import movements_of
from tcam.models.points.texture import texture_correlations
from tcam.types import Detections

from support.patches import HEIGHT, WIDTH, detected, going, moving_tracks, pictures, propagator, texture, tracked


def linked(clip):
    return link_detections(replace(clip, detections=with_foreground(clip)), propagator(clip))


def assert_followed(clip, ways, least_iou=0.6):
    """Each has one object, with a box on it on every frame."""
    truths = np.array([[way(time_s) for time_s in clip.field.times_s] for way in ways])
    paths = [np.array(list(each.path.values())) for each in linked(clip)]
    assert [len(path) for path in paths] == [len(clip.frames)] * len(ways)
    overlaps = boxes.iou(truths[:, None], np.array(paths)).min(axis=2)
    assert overlaps.max(axis=1).min() > least_iou


def test_two_that_cross_keep_their_identities_though_one_is_hidden():
    ways = [going(90, 70, 40), going(210, 74, -40)]
    assert_followed(detected(ways, is_seen=lambda number, time_s: number or time_s != 1.5), ways)


def test_tracks_carry_a_box_along_a_bend_that_the_detector_misses():
    ways = [lambda t: going(40, 120 - 60 * np.sin(np.pi * t / 3), 60, size=(36, 36))(t)]
    assert_followed(detected(ways, is_seen=lambda number, time_s: time_s in (0, 3)), ways, least_iou=0.5)


def test_a_person_who_falls_between_two_detections_stays_one():
    ways = [lambda t: np.array([150, 40, 180, 150]) if t < 1.2 else np.array([60, 125, 165, 152])]
    [person] = link_detections(clip := detected(ways), propagator(clip))
    assert len(person.detections) == len(clip.detections)


def test_a_box_around_a_part_is_no_second_object():
    clip = detected(ways := [going(90, 70, 40)])
    halves = {
        at: replace(each, boxes_px=each.boxes_px - (0, 0, 0, 20), scores=each.scores * 0.8)
        for at, each in clip.detections.items()
    }
    both = {at: Detections.joined([each, halves[at]]) for at, each in clip.detections.items()}
    assert_followed(replace(clip, detections=both), ways)


@pytest.mark.parametrize(
    "is_seen", [lambda number, time_s: True, lambda number, time_s: time_s == 1], ids=["always", "once"]
)
def test_at_one_frame_a_second_objects_are_followed_without_tracks(is_seen):
    ways = [going(10, 30, 55, size=(40, 30)), going(260, 110, -55, size=(40, 30))]
    assert_followed(detected(ways, seconds=4, fps=1, is_seen=is_seen), ways)


def test_a_hundred_movers_are_a_hundred_objects():
    ways = [
        going(24 + 27 * column, 2 + 19 * row, 12 * (-1) ** row, size=(14, 14)) for row, column in np.ndindex(10, 10)
    ]
    assert_followed(detected(ways, seconds=1.5), ways, least_iou=0.5)


def test_what_is_passed_by_does_not_move_and_what_creeps_does():
    clip = detected([going(150, 60, 0, size=(40, 50)), going(60, 80, 70), going(40, 140, 5, size=(30, 30))])
    movements = movements_of(linked(clip), moving_tracks(clip), propagator(clip))
    assert {round(each.found.path[0][0]): each.moves(is_rigid=True) for each in movements} == {
        150: False,
        60: True,
        40: True,
    }


def test_the_texture_goes_with_an_object_and_stays_under_a_pool_of_light():
    times_s, (y, x) = np.arange(19) / 12, np.mgrid[:HEIGHT, :WIDTH]
    pools = (0.3 + 1.2 * np.exp(-((x - 60 - 120 * t) ** 2 + (y - 130) ** 2) / 1500)[..., None] for t in times_s)
    lit = pictures([going(60, 15, 60, size=(40, 30))], times_s, texture(WIDTH, HEIGHT, 0, contrast=6))
    clip = tracked(map(np.multiply, lit, pools), times_s)
    if_still, if_moved = texture_correlations(clip, moving_tracks(clip))
    leads, heights = if_moved - if_still, clip.field.tracks.xy_px[..., 1].max(axis=1)
    assert np.nanmean(leads[(heights > 15) & (heights < 45)]) > 0.5 > 0.1 > np.nanmean(leads[heights > 80])
