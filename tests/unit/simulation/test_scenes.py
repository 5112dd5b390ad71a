"""The scene simulator's cameras, and the truth that it gives about objects."""

from functools import cache

import numpy as np
import pytest

from tcam import boxes
from tcam.models.points.camera import estimate_camera, scene_steps_px
from tcam.simulation.scene import CAMERA_KINDS
from tcam.simulation.simulator import simulate


@cache
def clips_of(camera_kind, count):
    return [simulate(4, number, camera_kind=camera_kind) for number in range(count)]


def steps_px(clip, chosen):
    """Returns the lengths of the chosen tracks' steps in the picture."""
    tracks = clip.field.tracks[np.flatnonzero(chosen)]
    return np.linalg.norm(np.diff(tracks.xy_px, axis=1), axis=2)[tracks.stepped]


@pytest.mark.parametrize("camera_kind", CAMERA_KINDS)
def test_tracks_lie_in_the_box_of_their_object_and_only_those_on_movers_are_labelled(camera_kind):
    for clip in clips_of(camera_kind, 2):
        assert clip.camera_kind == camera_kind
        assert clip.objects.moves[clip.object_of_track[clip.mover_of_track >= 0]].all()
        assert (boxes.sizes(clip.objects.boxes_px[clip.objects.in_sight]) > 0).all()

        track, frame = np.nonzero(clip.field.tracks.visible & (clip.object_of_track >= 0)[:, None])
        boxes_px = clip.objects.boxes_px[clip.object_of_track[track], frame]
        xy_px = clip.field.tracks.xy_px[track, frame]
        inside = ((xy_px > boxes_px[:, :2] - 4) & (xy_px < boxes_px[:, 2:] + 4)).all(axis=1)
        assert inside.sum() >= 0.85 * len(inside)


@pytest.mark.parametrize("camera_kind", ["drives", "follows behind", "follows beside", "follows above"])
def test_a_followed_object_is_a_mover_that_holds_its_place_while_the_scene_streams_past(camera_kind):
    ratios = []
    for clip in clips_of(camera_kind, 10):
        followed = np.flatnonzero(clip.objects.is_followed)
        assert clip.objects.moves[followed].all()
        on_followed = np.isin(clip.object_of_track, followed)
        if on_followed.any():
            # Only the near part of the scene streams. What is far ahead holds its place too.
            near_scene_px = np.percentile(steps_px(clip, clip.object_of_track < 0), 90)
            ratios.append(np.median(steps_px(clip, on_followed)) / near_scene_px)
    assert len(ratios) >= 4
    assert np.median(ratios) < 0.5


def test_parked_objects_slide_by_parallax_and_are_no_movers():
    slides_px = []
    for clip in clips_of("drives", 10):
        parked = np.isin(clip.object_of_track, np.flatnonzero(~clip.objects.moves))
        assert (clip.mover_of_track[parked] == -1).all()
        slides_px.extend(
            np.linalg.norm(scene_steps_px(clip.field), axis=2)[parked[:, None] & clip.field.tracks.stepped]
        )
    assert np.percentile(slides_px, 75) > 1


def test_the_homographies_are_estimated_from_the_noisy_tracks():
    field = clips_of("drives", 2)[0].field
    assert np.array_equal(field.camera, estimate_camera(field.tracks, field.width, field.height))


def test_very_small_movers_occur_and_have_tracks():
    small_movers = 0
    for clip in clips_of("follows above", 10):
        for number in np.unique(clip.object_of_track[clip.mover_of_track >= 0]):
            small_movers += 8 <= boxes.sizes(clip.objects.boxes_px[number]).max() <= 20
    assert small_movers > 0


def test_an_unknown_kind_of_camera_is_refused():
    with pytest.raises(ValueError, match="'flies' is not a kind of camera"):
        simulate(1, camera_kind="flies")
