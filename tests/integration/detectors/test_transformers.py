import numpy as np
import pytest
import torch
import transformers

from tcam.config.settings import Settings
from tcam.datasets.drawn import Sprite, car, film
from tcam.detectors.config import DETECTION
from tcam.detectors.transformers import TransformersDetector
from tcam.errors import TcamError

from support.served import DEVICES

PICTURE = next(film([Sprite(car(), lambda t: (240, 200))], 1)).image


@pytest.mark.needs("DETR")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("precision", "within_px", "within"), [("float32", 0.5, 0.003), ("auto", 3, 0.15)])
def test_detr_gives_the_boxes_that_transformers_alone_gives(device, precision, within_px, within):
    detector = TransformersDetector(Settings().detector_weights, PICTURE[..., 0].size, device, precision)
    [found] = detector.detect([PICTURE])
    processor = transformers.AutoImageProcessor.from_pretrained(detector.fetch(), do_resize=False)
    model = transformers.AutoModelForObjectDetection.from_pretrained(detector.fetch())
    with torch.inference_mode():
        output = model(**processor(images=[PICTURE], return_tensors="pt"))
    [plain] = processor.post_process_object_detection(output, DETECTION.softmax_min_score, [PICTURE.shape[:2]])
    assert len(found) > 0
    np.testing.assert_allclose(found.boxes_px, plain["boxes"], atol=within_px)
    np.testing.assert_allclose(found.scores ** (1 / DETECTION.softmax_power), plain["scores"], atol=within)
    assert found.labels.tolist() == [model.config.id2label[each] for each in plain["labels"].tolist()]


@pytest.mark.needs("DETR")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_backbone_as_a_gpu_or_another_processor_runs_it_gives_the_same_box(monkeypatch, dtype):
    [exact] = TransformersDetector(Settings().detector_weights, 256 * 144, "cpu", "float32").detect(
        [PICTURE[100:, 100:]]
    )
    for module in ("transformers", "resnet"):
        monkeypatch.setattr(f"tcam.detectors.{module}.has_onednn", lambda device: False)
    monkeypatch.setattr("tcam.detectors.transformers.fast_type", lambda *_: dtype)
    [found] = TransformersDetector(Settings().detector_weights, 256 * 144, "cpu").detect([PICTURE[100:, 100:]])
    np.testing.assert_allclose(found.boxes_px[found.scores.argmax()], exact.boxes_px[exact.scores.argmax()], atol=3)


def test_a_detr_of_another_structure_is_left_to_transformers_and_takes_fewer_pixels_too(tmp_path):
    """With random weights."""
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(depths=[1] * 4, hidden_sizes=[32] * 4, out_features=["stage4"])
    config = transformers.DetrConfig(backbone_config=backbone, encoder_layers=1, decoder_layers=1, num_labels=1)
    model = transformers.AutoModelForObjectDetection.from_config(config)
    model.class_labels_classifier.bias.data[0] = 5
    model.save_pretrained(tmp_path)
    transformers.DetrImageProcessor().save_pretrained(tmp_path)
    detector = TransformersDetector(str(tmp_path), 256 * 256, "cpu")
    [full], [quick] = (detector.detect([PICTURE], pixels) for pixels in (None, 128 * 128))
    assert detector.takes_any_size and len(full) == len(quick) == config.num_queries
    assert not np.array_equal(full.boxes_px, quick.boxes_px)


@pytest.mark.parametrize("family", ["RTDetrV2", "DFine"])
def test_another_family_loads_from_a_folder_with_its_own_labels_and_scores(tmp_path, family):
    """With random weights, so this shows the plumbing and nothing of the quality."""
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(id2label={0: "Forklift"}, decoder_layers=2, num_queries=20)
    config.initializer_bias_prior_prob = 0.6
    (model := transformers.AutoModelForObjectDetection.from_config(config).eval()).save_pretrained(tmp_path)
    (processor := transformers.RTDetrImageProcessor(size={"height": 128, "width": 128})).save_pretrained(tmp_path)
    [found] = TransformersDetector(str(tmp_path), 640 * 480, "cpu").detect([PICTURE])
    with torch.inference_mode():
        scores = model(**processor(images=[PICTURE], return_tensors="pt")).logits.sigmoid().ravel()
    assert set(found.labels) == {"forklift"}
    np.testing.assert_allclose(np.sort(found.scores), np.sort(scores[scores > DETECTION.min_score]), atol=0.01)


def test_a_model_of_another_kind_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"architectures": ["ResNetForImageClassification"]}')
    for name in ("model.safetensors", "preprocessor_config.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(TcamError, match="no object detection model, but ResNetForImageClassification"):
        TransformersDetector(str(tmp_path), 640 * 480, "cpu").fetch()
