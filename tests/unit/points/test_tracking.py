import numpy as np
import pytest

from tcam.datasets.drawn import HEIGHT, WIDTH, Sprite, car, film
from tcam.models.points.camera import estimate_camera, scene_steps_px
from tcam.models.points.camera_motion import describe_camera
from tcam.models.points.flow import FlowTracker
from tcam.types import MotionField


def track(frames, max_tracks=12_000):
    frames = list(frames)[::2]
    tracks = FlowTracker(max_tracks).track(np.stack([frame.image for frame in frames]))
    camera, times_s = estimate_camera(tracks, WIDTH, HEIGHT), np.array([frame.time_s for frame in frames])
    return MotionField(tracks=tracks, times_s=times_s, camera=camera, width=WIDTH, height=HEIGHT)


@pytest.fixture(scope="module")
def followed():
    return track(film([Sprite(car(), lambda t: (240 + 120 * t, 200))], 2, pan_px_s=120))


def test_the_cameras_pan_is_measured(followed):
    camera = describe_camera(followed)
    assert (camera.pan_px_s, camera.tilt_px_s) == pytest.approx((120, 0), abs=2)
    assert camera.zoom_per_s == pytest.approx(0, abs=0.01)


def test_a_followed_mover_moves_relative_to_the_scene_and_the_scene_does_not(followed):
    steps, seen = scene_steps_px(followed), followed.tracks.stepped
    offset = np.abs(followed.tracks.xy_px[:, :-1] - (240, 205))
    assert np.median(steps[seen & (offset < (50, 12)).all(axis=2)], axis=0) == pytest.approx((10, 0), abs=0.5)
    assert np.quantile(np.abs(steps[seen & (offset > (100, 60)).any(axis=2)]), 0.95) < 0.5


def test_what_comes_into_view_is_seeded(followed):
    last = followed.tracks.xy_px[followed.tracks.visible[:, -1], -1]
    assert np.histogram2d(*last.T, (6, 4), [(0, WIDTH), (0, HEIGHT)])[0].min() > 15


def test_few_tracks_survive_a_change_of_picture():
    noise = np.random.default_rng(0).integers(0, 255, (2, 30, 50, 3), np.uint8).repeat(8, 1).repeat(8, 2)
    assert len(FlowTracker(12_000).track(noise)) < 0.35 * len(FlowTracker(12_000).track(noise[[0, 0]]))


def test_a_clips_tracks_do_not_depend_on_the_clip_before():
    images, tracker = np.stack([frame.image for frame in film([], 0.2, pan_px_s=50)]), FlowTracker(12_000)
    first = tracker.track(images)
    tracker.track(images[:, :20, :20])
    np.testing.assert_array_equal(tracker.track(images).xy_px, first.xy_px)


def test_the_cap_on_tracks_holds():
    assert len(track(film([], 0.5, pan_px_s=200), max_tracks=300).tracks) == 300


@pytest.mark.parametrize("shape", [(1, 64, 64), (3, 2, 2), (3, 16, 900), (3, 900, 16)])
def test_any_shape_of_clip_is_tracked_inside_its_picture(shape):
    tracks = FlowTracker(1000).track(np.full((*shape, 3), 90, np.uint8))
    assert tracks.visible.shape[1] == shape[0]
    assert (tracks.xy_px[tracks.visible] <= (shape[2], shape[1])).all()
