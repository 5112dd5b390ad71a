"""What the adapter makes of a plug-in's answers."""

import numpy as np
import pytest
import supervision

from tcam.config.settings import Settings
from tcam.errors import TcamError
from tcam.models.detectors import load_detector
from tcam.models.detectors.plugins import PluginDetector

from support.commands import assert_one_clear_line
from support.plugins import install_detector

PICTURE = np.zeros((8, 8, 3), np.uint8)
BOX = np.array([[1.0, 2, 3, 4]])
NAMED = {"class_name": np.array(["Forklift"])}


def adapted(answer):
    detector = PluginDetector("mine", None, 64, "cpu")
    detector._detect_one = lambda image: answer
    return detector.detect([PICTURE])[0]


def test_boxes_keep_their_pixels_and_scores_and_names_are_in_lower_case():
    found = adapted(supervision.Detections(BOX, confidence=np.array([0.75]), data=NAMED))
    assert (found.boxes_px.tolist(), found.labels.tolist(), found.scores.tolist()) == (
        BOX.tolist(),
        ["forklift"],
        [0.75],
    )
    assert adapted(supervision.Detections.empty()).boxes_px.shape == (0, 4)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (BOX, "no `xyxy`"),
        (supervision.Detections(BOX, confidence=np.array([0.75])), "class_name"),
        (supervision.Detections(BOX, data=NAMED), "without a confidence"),
        (supervision.Detections(BOX, confidence=np.array([75.0]), data=NAMED), "outside 0 to 1"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause):
    with pytest.raises(TcamError, match=cause):
        adapted(answer)


@pytest.mark.parametrize("weights", [{}, {"detector_weights": "mine.onnx"}])
def test_a_plug_in_gets_only_weights_that_the_user_has_named(tmp_path, monkeypatch, weights):
    install_detector(tmp_path, monkeypatch, "def load(weights, device):\n    raise LookupError(weights, device)")
    with pytest.raises(LookupError) as raised:
        load_detector(Settings(detector="mine", **weights), "cpu").detect([PICTURE])
    assert raised.value.args == (weights.get("detector_weights"), "cpu")


@pytest.mark.parametrize(
    ("name", "status", "cause"), [("os:system", 2, "none, transformers, mine"), ("mine", 1, "absent")]
)
def test_a_plug_in_that_is_missing_or_broken_stops_the_run_at_once(tmp_path, monkeypatch, name, status, cause):
    install_detector(tmp_path, monkeypatch, "import absent")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp4").write_text("x")
    assert_one_clear_line(f"index a.mp4 I --set detector={name}", status, cause)
