from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES

from tcam.config.settings import Settings
from tcam.datasets.drawn import Sprite, car, film
from tcam.devices import has_onednn
from tcam.errors import TcamError
from tcam.models.detectors.backbone import find_resnet
from tcam.models.detectors.config import DETECTION
from tcam.models.detectors.transformers import TransformersDetector

from support.served import DEVICES

PICTURE = next(film([Sprite(car(), lambda t: (240, 200))], 1)).image


def small_model(family):
    """Returns the real architecture with seeded random weights and one class, and the class of its processor."""
    torch.manual_seed(0)
    if family == "DETR":
        backbone = transformers.ResNetConfig(depths=[1] * 4, hidden_sizes=[32] * 4, out_features=["stage4"])
        config = transformers.DetrConfig(backbone_config=backbone, encoder_layers=1, decoder_layers=1, num_labels=1)
        processor = transformers.DetrImageProcessor
    else:
        config = transformers.YolosConfig(num_hidden_layers=1, hidden_size=48, intermediate_size=48, num_labels=1)
        processor = transformers.YolosImageProcessor
    return transformers.AutoModelForObjectDetection.from_config(config).eval(), processor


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
    monkeypatch.setattr("tcam.models.detectors.transformers.has_onednn", lambda device: False)
    monkeypatch.setattr("tcam.models.detectors.transformers.fast_type", lambda *_: dtype)
    [found] = TransformersDetector(Settings().detector_weights, 256 * 144, "cpu").detect([PICTURE[100:, 100:]])
    np.testing.assert_allclose(found.boxes_px[found.scores.argmax()], exact.boxes_px[exact.scores.argmax()], atol=3)


@pytest.mark.needs("DETR")
@pytest.mark.skipif(not has_onednn("cpu"), reason="8 bits are used only on x86")
def test_all_of_the_published_backbone_but_its_first_convolution_is_in_8_bits():
    """A release of transformers that builds it otherwise would only make indexing slower, and fail no other test."""
    resnet = find_resnet(TransformersDetector(Settings().detector_weights, 256 * 144, "cpu")._model)
    assert set(resnet.state_dict()) == {"conv1.weight", "conv1.bias"}


def test_a_detr_of_another_structure_takes_fewer_pixels_too(tmp_path):
    """With random weights."""
    model, _ = small_model("DETR")
    model.class_labels_classifier.bias.data[0] = 5
    model.save_pretrained(tmp_path)
    transformers.DetrImageProcessor().save_pretrained(tmp_path)
    detector = TransformersDetector(str(tmp_path), 256 * 256, "cpu")
    [full], [quick] = (detector.detect([PICTURE], pixels) for pixels in (None, 128 * 128))
    assert detector.takes_any_size and len(full) == len(quick) == model.config.num_queries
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


@pytest.mark.parametrize("family", ["DETR", "YOLOS"])
@pytest.mark.parametrize("shape", [(360, 640, 3), (640, 384, 3)])
@pytest.mark.parametrize("size", [{"max_height": 160, "max_width": 160}, {"shortest_edge": 160, "longest_edge": 160}])
def test_a_model_that_was_trained_on_padded_pictures_gives_the_box_that_it_was_taught(tmp_path, family, shape, size):
    """Its heads are set to answer with the target that its processor makes of the box, as after perfect training."""
    model, processor_class = small_model(family)
    processor = processor_class(size=size, do_pad=True, pad_size={"height": 160, "width": 160})
    picture = np.zeros(shape, np.uint8)
    label = {"bbox": [300, 200, 60, 150], "category_id": 0, "area": 9000, "iscrowd": 0}
    [target] = processor(
        images=picture, annotations={"image_id": 0, "annotations": [label]}, return_tensors="pt"
    ).labels
    class_head = model.class_labels_classifier if family == "DETR" else model.class_labels_classifier.layers[-1]
    class_head.bias.data[0] = 20
    model.bbox_predictor.layers[-1].weight.data.zero_()
    model.bbox_predictor.layers[-1].bias.data = target["boxes"][0].logit()
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)

    [found] = TransformersDetector(str(tmp_path), 640 * 480, "cpu").detect([picture])
    np.testing.assert_allclose(found.boxes_px[0], [300, 200, 360, 350], atol=0.5)


@pytest.mark.needs("DETR")
def test_the_padding_is_masked_from_a_model_that_takes_a_mask(tmp_path):
    published = Path(TransformersDetector(Settings().detector_weights, 640 * 480, "cpu").fetch())
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).symlink_to(published / name)
    square = {"height": 320, "width": 320}
    processor = transformers.DetrImageProcessor(size={"max_height": 320, "max_width": 320}, pad_size=square)
    processor.save_pretrained(tmp_path)
    [found] = TransformersDetector(str(tmp_path), 640 * 480, "cpu", "float32").detect([PICTURE])

    model = transformers.AutoModelForObjectDetection.from_pretrained(tmp_path)
    with torch.inference_mode():
        output = model(**processor(images=[PICTURE], return_tensors="pt"))
    [plain] = processor.post_process_object_detection(output, DETECTION.softmax_min_score)
    assert len(found) > 0
    np.testing.assert_allclose(found.scores ** (1 / DETECTION.softmax_power), plain["scores"], atol=0.003)


@pytest.mark.parametrize("family", MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES)
def test_a_model_that_needs_a_text_is_refused_before_any_video(tmp_path, family):
    config = transformers.AutoConfig.for_model(family)
    config.architectures = [MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES[family]]
    config.save_pretrained(tmp_path)
    for name in ("model.safetensors", "preprocessor_config.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(TcamError, match="finds only what a text asks for"):
        TransformersDetector(str(tmp_path), 640 * 480, "cpu").fetch()
