"""What makes TCAM quick has to leave its results as they are. Its speed is in benchmarks/."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.devices import Batching, speed_up_linears
from tcam.encoders.siglip import Siglip
from tcam.settings import Settings
from tcam.video.stillness import active_frames

from studio import Video, along, altered, at_night, shrunk
from support import DEVICES

WALKER = np.full((8, 4, 4), (70, 70, 70, 255), np.uint8)  # on a road of about 105


def active_in(frames):
    sampled = list(frames)[::2]
    return active_frames(np.stack([frame.image for frame in sampled]), np.array([frame.time_s for frame in sampled]))


def with_clock(time_s, image):
    return cv2.putText(image.astype(np.uint8), f"12:00:0{int(time_s)}", (10, 30), 0, 0.8, (255, 255, 255), 2)


def swaying(time_s, image):
    return cv2.warpAffine(
        image, np.array([[1, 0, 0.4 * np.sin(9 * time_s)], [0, 1, 0]]), image.shape[1::-1], borderMode=1
    )


STILL = {
    "plain": lambda frames: frames,
    "night": at_night,
    "clock": lambda frames: altered(frames, with_clock),
    "dusk": lambda frames: altered(frames, lambda t, image: image * (1 - 0.02 * t)),
    "sway": lambda frames: altered(frames, swaying),
}


@pytest.mark.parametrize("spoil", STILL.values(), ids=STILL)
def test_a_scene_in_which_nothing_moves_is_skipped_and_a_small_car_is_not(spoil):
    assert not active_in(spoil(film([Sprite(car(), lambda t: (240, 210))], 4)))
    assert active_in(spoil(film([Sprite(shrunk(car(), 0.2), lambda t: (100 + 20 * t, 220))], 4))) == range(48)


def test_a_faint_slow_speck_and_a_slow_pan_are_motion():
    assert active_in(film([Sprite(WALKER, lambda t: (200 + 6 * t, 220))], 4)) == range(48)
    assert active_in(film([], 4, pan_px_s=6)) == range(48)


@pytest.mark.parametrize("start_s", [0, 1.5, 3.4])
def test_the_active_frames_hold_all_of_a_brief_motion(start_s):
    active = active_in(film([along(car(), (start_s, 200, 210), (start_s + 0.5, 240, 210))], 4))
    assert active.start <= 12 * start_s < 12 * (start_s + 0.5) < active.stop
    assert len(active) < 24


def test_a_car_between_two_long_stills_is_found_at_its_time(tmp_path):
    video = Video.of(tmp_path, film([along(car(), (6, -80, 210), (9, 560, 210))], 16))
    assert [len(clip.keyframes) for clip in video.clips] == [1, 2, 1, 1]
    [found] = video.expressions().query("score > 0.3").itertuples()
    assert (found.subject, found.direction) == ("car", "right")
    assert (found.start_s, found.end_s) == pytest.approx((6.1, 8.9), abs=0.5)
    assert set(video.camera) == {"still"}


def test_a_still_scene_gets_a_new_keyframe_only_when_something_has_turned_up(tmp_path):
    video = Video.of(tmp_path, film([Sprite(car(), lambda t: (240 if t >= 8 else -200, 210))], 16))
    assert [(clip.field.times_s[0], len(clip.keyframes)) for clip in video.clips] == [(0, 1), (8, 1)]
    assert all(len(clip.preview.images) == len(clip.frames) == 96 for clip in video.clips)
    assert video.expressions().empty


@given(st.integers(1, 40), st.integers(1, 16), st.integers(1, 16))
def test_a_batch_shrinks_until_it_fits_and_loses_nothing(count, size, room):
    refusals = []

    def work(batch):
        if len(batch) > room:
            refusals.append(batch)
            raise torch.OutOfMemoryError
        return batch

    assert [item for batch in Batching(size).map(work, range(count)) for item in batch] == list(range(count))
    assert len(refusals) <= 4


def test_one_item_that_does_not_fit_is_an_error():
    def work(batch):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        list(Batching(4).map(work, range(9)))


@given(st.lists(st.integers(0, 5), max_size=3), st.integers(1, 40), st.integers(1, 40), st.booleans())
@torch.inference_mode()
def test_a_quicker_linear_layer_gives_the_same_for_any_shape(batch, inputs, outputs, bias):
    torch.manual_seed(0)
    layer, values = torch.nn.Linear(inputs, outputs, bias), torch.randn(inputs, *batch).movedim(0, -1)
    expected = layer(values)
    speed_up_linears(layer, "cpu")
    torch.testing.assert_close(layer(values), expected)


@pytest.mark.needs("SigLIP")
@pytest.mark.parametrize("device", DEVICES)
def test_siglip_in_16_bits_and_in_a_mixed_batch_agrees_with_32(device, monkeypatch):
    [frame] = film([Sprite(car(), lambda t: (240, 210))], 1 / FPS)
    pictures, exact = [frame.image, frame.image[150:, 150:330]], Siglip(Settings().encoder_weights, "cpu", "float32")
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: True)
    embeddings, tokens = (fast := Siglip(Settings().encoder_weights, device)).encode_images(pictures)
    for picture, embedding, own in zip(pictures, embeddings, tokens, strict=True):
        [expected], _ = exact.encode_images([picture])
        assert embedding @ expected > 0.999
        assert fast.pool(own, np.ones((1, 14, 14)))[0] @ expected > 0.999
