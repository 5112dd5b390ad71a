import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.config.settings import Settings
from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.video.clips import plan_segments, read_clips
from tcam.video.holding import hold_unchanged
from tcam.video.probe import probe
from tcam.video.shots import mark_cuts
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from support.studio import along, altered, at_night

PARKED = Sprite(car(), lambda t: (240, 210))
SPECK = np.full((8, 4, 4), (70, 70, 70, 255), np.uint8)  # on a road of about 105


def held(frames):
    """Returns the frames that come out, and the times of those whose pictures were asked for."""
    converted_s = []

    def lazily(frame):
        def convert():
            converted_s.append(frame.time_s)
            return frame.image

        return Frame(frame.time_s, convert)

    return list(hold_unchanged(map(lazily, frames), lambda image: image, Settings().fps)), converted_s


def times_with_own_pictures(frames):
    frames = list(frames)
    shown, _ = held(frames)
    return {given.time_s for given, kept in zip(frames, shown, strict=True) if kept.image is given.image}


def times_between(start_s, end_s):
    return {number / FPS for number in range(round(start_s * FPS), round(end_s * FPS))}


@pytest.mark.parametrize("spoil", [iter, at_night], ids=["day", "night"])
def test_an_unchanged_scene_has_one_picture_and_only_as_many_frames_are_looked_at_as_are_tracked(spoil):
    shown, converted_s = held(spoil(film([PARKED], 4)))
    assert [frame.time_s for frame in shown] == sorted(times_between(0, 4))
    assert all(frame.image is shown[0].image for frame in shown)
    assert len(converted_s) == 1 + 4 * 12


def test_a_ticking_clock_costs_only_the_frames_around_each_tick():
    def with_clock(time_s, image):
        return cv2.putText(image.astype(np.uint8), f"12:00:0{int(time_s)}", (10, 30), 0, 0.8, (255, 255, 255), 2)

    own_s = times_with_own_pictures(altered(film([PARKED], 4), with_clock))
    assert own_s == {0}.union(*(times_between(tick_s, tick_s + 1 / 12) for tick_s in (1, 2, 3)))


@pytest.mark.parametrize("start_s", [0, 2.1, 2.45])
def test_a_motion_keeps_all_its_frames_and_the_rest_long_after_it_does_not(start_s):
    own_s = times_with_own_pictures(film([along(car(), (start_s, 200, 210), (start_s + 1, 280, 210))], 9))
    assert own_s >= times_between(start_s, start_s + 1)
    assert not own_s & times_between(8.25, 9)


@pytest.mark.parametrize("first", range(48, 54))
def test_what_is_in_view_for_a_twelfth_of_a_second_keeps_its_frames(first):
    empty = next(iter(film([], 1))).image
    with_car = next(iter(film([PARKED], 1))).image
    in_view = [first, first + 1]
    frames = [Frame(number / FPS, (with_car if number in in_view else empty).copy()) for number in range(96)]
    assert times_with_own_pictures(frames) >= {number / FPS for number in in_view}


def test_a_faint_slow_speck_and_a_slow_pan_keep_all_their_frames():
    assert times_with_own_pictures(film([Sprite(SPECK, lambda t: (200 + 6 * t, 220))], 4)) == times_between(0, 4)
    assert times_with_own_pictures(film([], 4, pan_px_s=6)) == times_between(0, 4)


def test_a_held_picture_follows_the_dusk():
    frames = list(altered(film([PARKED], 6), lambda t, image: image * (1 - 0.03 * t)))
    shown, _ = held(frames)
    assert shown[-1].image.mean() == pytest.approx(frames[-1].image.mean(), abs=4)


@given(st.lists(st.integers(15, 60), min_size=2, max_size=4), st.sampled_from([5, 24, 60]), st.integers(0, 99))
def test_cuts_between_still_scenes_stay_on_their_frames(lengths, fps, seed):
    rng = np.random.default_rng(seed)
    scenes = [cv2.resize(rng.integers(256, size=(9, 16, 3), dtype=np.uint8), (96, 54)) for _ in lengths]
    images = [scene.copy() for scene, length in zip(scenes, lengths, strict=True) for _ in range(length)]
    shown, _ = held(Frame(number / fps, image) for number, image in enumerate(images))
    cuts = [number for number, (_, is_cut) in enumerate(mark_cuts(shown)) if is_cut]
    assert cuts == np.cumsum(lengths)[:-1].tolist()


def test_a_motion_in_a_long_rest_has_the_same_pictures_as_with_nothing_skipped(tmp_path):
    write_mp4(tmp_path / "v.mp4", film([along(car(), (9, 200, 210), (10, 280, 210))], 16), FPS)
    [segment] = plan_segments(probe(str(tmp_path / "v.mp4"), FPS), 60)
    [moving] = [clip for clip in read_clips(segment, Settings()) if not clip.is_still]
    [whole] = [clip for clip in read_clips(segment, Settings(skip_still=False)) if clip.times_s[0] == 8]
    during = np.flatnonzero((whole.times_s >= 9) & (whole.times_s <= 10))
    assert np.array_equal(moving.images[during - moving.pictured.start], whole.images[during])
