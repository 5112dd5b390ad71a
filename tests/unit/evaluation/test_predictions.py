"""Masks and tubes of a whole video, with the model replaced by the known answer."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tcam.config.settings import Settings
from tcam.datasets.labels import LabelledVideo, ReferringExpression, Tube
from tcam.evaluation.video import Evaluate
from tcam.grounding.scorer import Grounding, Sentences, as_tensor
from tcam.stages.ground import WINDOW_CLIPS
from tcam.tracking.masks.refiners import AsTracked
from tcam.tracking.masks.regions import encode_mask

from support.labelled import SQUARE_TRACKS, HeldClips, box_at, square_clip, unit_vectors

FRAMES = 80


class KnownAnswer:
    """Finds the square for every sentence, on these frames."""

    def __init__(self, frames, clip=None):
        self.frames, self.clip = frames, clip

    def sentences(self, texts, embeddings):
        return Sentences(texts, *[as_tensor(embeddings, "cpu")] * 2)

    def encode(self, features, instances):
        return KnownAnswer(self.frames, features.clip)

    def similarity(self, sentences):
        return np.ones(len(sentences.texts))

    fit = similarity

    def scores(self, sentences):
        return np.array([[0.9, 0.8, 0.1]])

    def ground(self, sentences, rows, number):
        shown = np.isin(self.clip.frames, self.frames).astype(float)
        return [Grounding(tracks=SQUARE_TRACKS, relevance=np.ones(100), shown=shown)] * len(rows)


def evaluate(folder, expressions, shown, masks=None):
    clips = [square_clip([first, first + 2], first // 4) for first in range(0, FRAMES, 4)]
    assert len(clips) > WINDOW_CLIPS
    texts, scorer = ["square", "corner", "other"], KnownAnswer(shown)
    np.save(file := folder / "embeddings.npy", embeddings := unit_vectors(3, 64))
    video = LabelledVideo(name="v", entry=None, expressions=expressions, masks=masks or {})
    settings = Settings(discovery={"strategy": "threshold"})
    parts = SimpleNamespace(settings=settings, encoder=None, scorer=scorer, refiner=AsTracked())
    parts.config = SimpleNamespace(files=SimpleNamespace(model_encoder="synthetic"))
    parts.look_at = lambda instances, features: instances
    parts.sentences, config = scorer.sentences(texts, embeddings), SimpleNamespace(index=HeldClips(folder, clips))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tcam.evaluation.video.Components", lambda *_: parts)
        stage = Evaluate(config, texts, str(file), True, str(folder), "cpu")
    [result] = stage((video, {"n_frames": FRAMES, "video_id": "1", "uri": ""}))
    return result


def code(x0, y0, x1, y1):
    mask = np.zeros((120, 240), bool)
    mask[y0:y1, x0:x1] = True
    return {"size": [120, 240], "counts": encode_mask(mask)}


def test_every_labelled_frame_of_a_long_video_gets_a_mask(tmp_path):
    frames = range(FRAMES)
    masks = {"square": {at: code(*box_at(at)) for at in frames}, "corner": dict.fromkeys(frames, code(0, 0, 9, 9))}
    expressions = [ReferringExpression(name=name, text=name, frames=frames, objects=(name,)) for name in masks]
    result = evaluate(tmp_path, expressions, frames, masks)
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
        tmp_path, [ReferringExpression(name="0", text="square", frames=span, tube=tube)], range(20, FRAMES)
    ).grounding
    assert figures["m_tIoU"] == 20 / 30
    assert 0.85 * 20 / 30 < figures["m_vIoU"] <= 20 / 30
    assert (figures["vIoU@0.3"], figures["vIoU@0.5"]) == (1, 1)
    exported = json.loads((tmp_path / "v/0.json").read_text())
    assert (exported["first_frame"], len(exported["boxes"])) == (20, 30)
