"""From relevance to masks, tubes and spans, with a model replaced by the known answer."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tcam.datasets.labels import LabelledVideo, Referral, Tube
from tcam.discovery.reading import Grounding, Sentences, as_tensor
from tcam.evaluation.video import PASSAGE_CLIPS, Evaluator
from tcam.model.appearance import patch_of_track
from tcam.regions.from_tracks import outline
from tcam.regions.heads import best_span, region_on, relevant_above, tracks_at
from tcam.regions.makers import AsTracked, as_tracked
from tcam.regions.masks import encode_mask
from tcam.settings import Settings

from labelled import SQUARE_TRACKS, HeldClips, box_at, square_clip, unit_vectors

FRAMES = 80


def test_the_threshold_lies_between_background_and_peak_at_any_level():
    for low, high in ((0.01, 0.22), (0.7, 0.95)):
        assert relevant_above(np.array([low] * 97 + [high] * 3)) == pytest.approx((low + high) / 2)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_no_span_gains_more_than_the_best(values):
    gains, span = np.array(values) - max(values) / 2, best_span(np.array(values))
    assert len(span)
    assert gains[span].sum() == pytest.approx(max(gains[a:b].sum() for b in range(len(gains) + 1) for a in range(b)))


def test_tracks_run_on_between_and_after_the_tracked_frames():
    tracks = tracks_at(square_clip([0, 4, 8]), np.arange(12))
    assert tracks.xy_px[0, :, 0].tolist() == [22 + 2 * frame for frame in range(12)]
    assert tracks.visible[SQUARE_TRACKS].all()


def test_a_mask_runs_on_between_and_after_the_tracked_frames():
    clip = square_clip([0, 4, 8])
    regions = as_tracked(clip, outline(clip, SQUARE_TRACKS, np.arange(3)))
    for frame in range(12):
        assert region_on(clip, SQUARE_TRACKS, regions, frame).box_px == pytest.approx(box_at(frame), abs=1)


def test_a_track_that_misses_the_keyframe_looks_like_its_neighbour():
    clip = square_clip(range(0, 80, 8))
    clip.field.tracks.visible[55, :-2] = False
    patches = patch_of_track(clip.field, clip.keyframes)
    assert patches[55] == patches[54] == 1 * 4 + 0  # where the square was, far from where it is


class KnownAnswer:
    """Finds the square for every sentence, on these frames."""

    def __init__(self, frames, clip=None):
        self.frames, self.clip = frames, clip

    def read(self, clip):
        return KnownAnswer(self.frames, clip)

    def similarity(self, sentences):
        return np.ones(len(sentences.texts))

    fit = similarity

    def scores(self, sentences):
        return np.array([[0.9, 0.8, 0.1]])

    def follow(self, readings, asked):
        shown = [np.isin(reading.clip.frames, self.frames).astype(float) for reading in readings]
        return [[Grounding(tracks=SQUARE_TRACKS, relevance=np.ones(100), shown=each) for each in shown]] * len(asked)


def evaluate(folder, referrals, shown, masks=None):
    clips = [square_clip([first, first + 2], first // 4) for first in range(0, FRAMES, 4)]
    assert len(clips) > PASSAGE_CLIPS
    embeddings = as_tensor(unit_vectors(3, 64), "cpu")
    sentences = Sentences(["square", "corner", "other"], embeddings, embeddings)
    video = LabelledVideo(name="v", entry=None, referrals=referrals, masks=masks or {})
    settings = Settings(discovery={"strategy": "threshold"})
    evaluator = Evaluator(
        HeldClips(folder, clips), KnownAnswer(shown), sentences, sentences, AsTracked(), settings, str(folder)
    )
    return evaluator.evaluate(video, {"n_frames": FRAMES, "video_id": "1", "uri": ""})


def code(x0, y0, x1, y1):
    mask = np.zeros((120, 240), bool)
    mask[y0:y1, x0:x1] = True
    return {"size": [120, 240], "counts": encode_mask(mask)}


def test_every_labelled_frame_of_a_long_video_gets_a_mask(tmp_path):
    frames = range(FRAMES)
    masks = {"square": {at: code(*box_at(at)) for at in frames}, "corner": dict.fromkeys(frames, code(0, 0, 9, 9))}
    referrals = [Referral(name=name, text=name, frames=frames, objects=(name,)) for name in masks]
    result = evaluate(tmp_path, referrals, frames, masks)
    right, wrong = result.grounding
    assert right["J"] > 0.85
    assert (right["pick"], right["pick_chance"], wrong["pick"], wrong["JF"]) == (1, 0.5, 0, 0)
    assert (result.discovered.exact.tolist(), result.discovered.grounded) == ([[1, 0], [0, 1]], 1)
    for frame in frames:
        picture = np.array(Image.open(tmp_path / f"v/square/{frame:05d}.png"))
        assert (picture.shape, set(picture.ravel())) == ((120, 240), {0, 255})
        assert np.nonzero(picture)[1].mean() == pytest.approx(40 + 2 * frame, abs=2)


def test_a_tube_is_sought_only_in_its_window(tmp_path):
    span = range(20, 40)
    tube = Tube(np.array([box_at(frame) for frame in span]) / 2, size=(120, 60), window=range(10, 50))
    [figures] = evaluate(
        tmp_path, [Referral(name="0", text="square", frames=span, tube=tube)], range(20, FRAMES)
    ).grounding
    assert figures["m_tIoU"] == 20 / 30
    assert 0.85 * 20 / 30 < figures["m_vIoU"] <= 20 / 30
    assert (figures["vIoU@0.3"], figures["vIoU@0.5"]) == (1, 1)
    exported = json.loads((tmp_path / "v/0.json").read_text())
    assert (exported["first_frame"], len(exported["boxes"])) == (20, 30)
