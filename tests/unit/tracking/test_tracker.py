"""The tracker, on drawn rectangles with real flow tracks, the starter, and detections that each test dictates."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from tcam import boxes
from tcam.index.parquet import write_table
from tcam.index.schemas import SCHEMAS
from tcam.models.points.texture import stays_in_place
from tcam.stages.track import track_in_memory
from tcam.tracking.movement import movement_features
from tcam.tracking.paths import path_of
from tcam.tracking.proposals import detected_proposals
from tcam.tracking.stored import StoredInstances, instances_to_table, with_tracks
from tcam.tracking.tracker import read_shot
from tcam.types import Detections

from support.patches import HEIGHT, WIDTH, detected, going, moving_tracks, pictures, segmenter, texture, tracked


def objects_in(clip):
    [instances] = track_in_memory(segmenter(), [clip])
    return instances


def assert_followed(clip, ways, least_iou=0.6):
    """Each has one object that moves, with a box on it on every frame."""
    truths = np.array([[way(time_s) for time_s in clip.field.times_s] for way in ways])
    paths = [np.array(list(instance.boxes_px.values())) for instance in objects_in(clip) if instance.is_mover]
    assert [len(path) for path in paths] == [len(clip.frames)] * len(ways)
    overlaps = boxes.iou(truths[:, None], np.array(paths)).min(axis=2)
    assert overlaps.max(axis=1).min() > least_iou


def test_two_that_cross_keep_their_identities_though_one_is_hidden():
    ways = [going(90, 70, 40), going(210, 74, -40)]
    assert_followed(detected(ways, is_seen=lambda number, time_s: number or abs(time_s - 1.5) > 0.3), ways)


def test_motion_carries_a_box_along_a_bend_that_the_detector_misses():
    ways = [lambda t: going(40, 120 - 60 * np.sin(np.pi * t / 3), 60, size=(36, 36))(t)]
    assert_followed(detected(ways, is_seen=lambda number, time_s: time_s in (0, 3)), ways, least_iou=0.5)


def test_what_the_detector_never_sees_is_followed_by_its_motion():
    clip = detected(ways := [going(60, 70, 50, size=(40, 30))], is_seen=lambda number, time_s: False)
    assert_followed(clip, ways, least_iou=0.5)
    assert [instance.labels for instance in objects_in(clip)] == [{}]


def test_a_person_who_falls_stays_one():
    def falling(time_s):
        progress = np.clip((time_s - 1) / 0.6, 0, 1)
        return np.array([150, 40, 180, 150]) + progress * np.array([-90, 85, -15, 2])

    assert_followed(detected([falling]), [falling], least_iou=0.4)


def test_a_box_around_a_part_is_no_second_object():
    clip = detected(ways := [going(90, 70, 40)])
    both = {}
    for at, whole in clip.detections.items():
        half = replace(whole, boxes_px=whole.boxes_px - (0, 0, 0, 20), scores=whole.scores * 0.8)
        both[at] = Detections.joined([whole, half])
    assert_followed(replace(clip, detections=both), ways)


def test_a_sure_box_around_two_cars_that_pass_is_no_third_one():
    ways = [going(40, 30, 30, size=(60, 30)), going(130, 64, -30, size=(60, 30))]
    clip = detected(ways, labels=["car", "car"])
    detections = dict(clip.detections)
    for at in (15, 18, 21):
        pair_px = detections[at].boxes_px
        around_px = np.concatenate([pair_px[:, :2].min(axis=0), pair_px[:, 2:].max(axis=0)])
        detections[at] = Detections(around_px[None], np.array(["train"]), np.array([0.99]))
    assert sum(instance.is_mover for instance in objects_in(replace(clip, detections=detections))) == 2


def test_at_one_frame_a_second_objects_are_followed_without_point_tracks():
    ways = [going(10, 30, 55, size=(40, 30)), going(260, 110, -55, size=(40, 30))]
    assert_followed(detected(ways, seconds=4, fps=1), ways)


def test_a_hundred_movers_are_a_hundred_objects():
    ways = [
        going(24 + 27 * column, 2 + 19 * row, 12 * (-1) ** row, size=(14, 14)) for row, column in np.ndindex(10, 10)
    ]
    assert_followed(detected(ways, seconds=1.5), ways, least_iou=0.5)


def test_a_box_does_not_jump_to_the_car_that_comes_the_other_way():
    """One is lost where the other is first seen."""
    ways = [going(20, 60, 70, size=(40, 24)), going(230, 90, -70, size=(40, 24))]
    clip = detected(ways, labels=["car", "car"], is_seen=lambda number, time_s: (time_s > 1.5) == bool(number))
    assert_followed(clip, ways, least_iou=0.4)


def test_what_is_passed_by_is_kept_as_still_and_what_creeps_moves():
    ways = [going(150, 60, 0, size=(40, 50)), going(60, 80, 70), going(40, 140, 5, size=(30, 30))]
    found = objects_in(detected(ways, labels=["car", "person", "car"]))
    moves = {round(instance.boxes_px[0][0], -1): instance.is_mover for instance in found}
    assert moves == {150: False, 60: True, 40: True}
    assert sorted(instance.track.number for instance in found if instance.is_mover) == [0, 1]


def test_a_rider_is_carried_and_a_walker_beside_the_bicycle_is_not():
    ways = [going(40, 90, 50, size=(50, 36)), going(52, 62, 50, size=(24, 50)), going(95, 85, 50, size=(20, 50))]
    found = objects_in(detected(ways, labels=["bicycle", "person", "person"]))
    bicycle, rider, walker = (instance.track for instance in sorted(found, key=lambda one: one.boxes_px[0][0]))
    assert (bicycle.carried_by, rider.carried_by, walker.carried_by) == (None, bicycle.number, None)


def test_a_reflection_is_no_object():
    times_s = np.arange(37) / 12
    way = going(60, 46, 50, size=(24, 50))
    images = list(pictures([way], times_s))
    for image in images:
        image[96:] = 0.7 * image[95::-1]
    detections = {}
    for at in range(0, 37, 3):
        boxes_px = np.array([way(times_s[at]), np.add(way(times_s[at]), (0, 50, 0, 50))])
        detections[at] = Detections(boxes_px, np.array(["person"] * 2), np.array([0.99, 0.9]))
    assert_followed(replace(tracked(images, times_s), detections=detections), [way])


def test_the_texture_goes_with_an_object_and_stays_under_a_pool_of_light():
    times_s = np.arange(19) / 12
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pools = (0.3 + 1.2 * np.exp(-((x - 60 - 120 * t) ** 2 + (y - 130) ** 2) / 1500)[..., None] for t in times_s)
    lit = pictures([going(60, 15, 60, size=(40, 30))], times_s, texture(WIDTH, HEIGHT, 0, contrast=6))
    clip = tracked(map(np.multiply, lit, pools), times_s)
    moving = moving_tracks(clip)
    stays = stays_in_place(clip, moving)
    heights = clip.field.tracks.xy_px[..., 1].max(axis=1)
    assert stays[moving & (heights > 80)].mean() > 5 * stays[moving & (heights > 15) & (heights < 45)].mean()


def test_instances_come_back_from_their_table(tmp_path):
    clip = detected([going(150, 60, 0, size=(40, 50)), going(60, 80, 70)])
    found = sorted(objects_in(clip), key=lambda instance: instance.track.number)
    rows = with_tracks(instances_to_table("v", clip, dict(enumerate(found))), [instance.track for instance in found])
    write_table(f"{tmp_path}/movers", SCHEMAS["movers"], [rows])
    for before, after in zip(found, StoredInstances(f"{tmp_path}/movers", 0, 9).of(clip), strict=True):
        assert (after.track, after.moves, after.confidence) == (
            before.track,
            before.moves,
            pytest.approx(before.confidence),
        )
        np.testing.assert_equal(after.boxes_px, before.boxes_px)
        np.testing.assert_equal(after.masks, before.masks)
        np.testing.assert_equal(after.field.tracks.visible, before.field.tracks.visible)


def test_an_object_is_followed_until_it_has_left_the_picture():
    """A line near the edge is crossed only then."""
    way = going(130, 60, 70, size=(120, 40))
    clip = detected([way], labels=["car"], is_seen=lambda number, time_s: way(time_s)[0] < WIDTH - 60)
    [car] = objects_in(clip)
    assert list(car.boxes_px.values())[-1][0] > WIDTH - 8


@pytest.mark.parametrize(("grows", "moves"), [(False, True), (True, False)])
def test_before_a_camera_that_drives_the_car_ahead_moves_and_one_that_grows_with_the_scene_is_parked(grows, moves):
    times_s = np.arange(37) / 12
    scene = texture(WIDTH, HEIGHT, 0).astype(np.uint8)
    car = texture(40, 30, 1).astype(np.uint8)
    box_px = np.array([WIDTH / 2 - 20, HEIGHT / 2 - 15, WIDTH / 2 + 20, HEIGHT / 2 + 15])
    x0, y0, x1, y1 = box_px.astype(int)
    scene[y0:y1, x0:x1] = car
    images = []
    detections = {}
    for at, scale in enumerate(np.exp(0.25 * times_s)):
        image = cv2.warpAffine(scene, cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 0, scale), (WIDTH, HEIGHT))
        if not grows:
            image[y0:y1, x0:x1] = car
        images.append(image)
        if at % 3 == 0:
            seen_px = boxes.scaled(box_px, scale if grows else 1)
            detections[at] = Detections(seen_px[None], np.array(["car"]), np.array([0.95]))
    found = objects_in(replace(tracked(images, times_s), detections=detections))
    assert [instance.is_mover for instance in found if instance.labels] == [moves]


def test_the_same_way_is_travel_for_a_steady_track_and_hardly_any_for_rare_unsure_detections():
    shot, _ = read_shot([detected([going(20, 20, 60)])], segmenter())
    steady = detected_proposals(shot)
    rare = [replace(proposal, score=0.3) for proposal in steady[::4]]
    [of_steady], [of_rare] = (movement_features(shot, [path_of(shot, chain)]) for chain in (steady, rare))
    assert of_steady[0]["travel"] > 1.5
    assert of_rare[0]["travel"] < 0.5
