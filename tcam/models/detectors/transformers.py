"""Any object detection model of transformers that has its own classes, such as DETR, RT-DETR or D-FINE."""

import inspect
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import torch

from tcam.devices import Batching, fast_type, has_onednn, speed_up_linears, to_device
from tcam.errors import TcamError
from tcam.io.text import read_json
from tcam.io.weights import find_weights
from tcam.models.detectors.backbone import find_resnet, speed_up_resnet
from tcam.models.detectors.config import DETECTION
from tcam.models.library import import_transformers
from tcam.types import Detections, Images

FILES = ["config.json", "model.safetensors", "preprocessor_config.json"]
IMAGES_ON_A_GPU = 16  # at once. A CPU gains nothing, and its last bits would depend on a picture's company


class TransformersDetector:
    def __init__(self, weights: str, pixels: int, device: str, precision: str = "auto") -> None:
        self.weights = weights
        self.pixels = pixels
        self.device = device
        self._precision = precision
        self._batching = Batching(IMAGES_ON_A_GPU if device == "cuda" else 1)

    def fetch(self) -> str:
        remedy = (
            f"Check the name and the connection to huggingface.co, put {', '.join(FILES)} in a folder and pass "
            "--set detector_weights=FOLDER, or pass --set detector=none."
        )
        folder = find_weights(self.weights, FILES, f"the detector {self.weights!r}", remedy)
        config = read_json(str(folder / "config.json"))
        kinds = config.get("architectures") or []
        if not any(kind.endswith("ForObjectDetection") for kind in kinds):
            raise TcamError(f"{self.weights} is no object detection model, but {' and '.join(kinds) or 'unnamed'}.")
        if "text_config" in config:
            raise TcamError(
                f"{self.weights} finds only what a text asks for, and TCAM gives its detector no text. "
                "Set detector_weights to a model with its own classes, such as DETR, RT-DETR or D-FINE."
            )
        return str(folder)

    @cached_property
    def takes_any_size(self) -> bool:
        """A model that was trained on one size of picture, resized or padded, keeps that size."""
        preprocessing = read_json(f"{self.fetch()}/preprocessor_config.json")
        if preprocessing.get("pad_size") and preprocessing.get("do_pad", True):
            return False
        size = preprocessing.get("size")
        return not isinstance(size, dict) or bool(size.get("shortest_edge"))

    def detect(self, images: Images, pixels: int | None = None) -> list[Detections]:
        detect_batch = partial(self._detect_batch, pixels=pixels or self.pixels)
        found = []
        for _, of_one_size in groupby(images, np.shape):
            for batch in self._batching.map(detect_batch, list(of_one_size)):
                found.extend(batch)
        return found

    @torch.inference_mode()
    def _detect_batch(self, images: Sequence[np.ndarray], pixels: int) -> list[Detections]:
        inputs = self._inputs(images, pixels)
        accepted = inspect.signature(self._model.forward).parameters  # YOLOS takes no `pixel_mask`
        output = self._model(**{name: values for name, values in inputs.items() if name in accepted})

        has_softmax = output.logits.shape[-1] > self._model.config.num_labels  # with a class for "no object"
        min_score = DETECTION.softmax_min_score if has_softmax else DETECTION.min_score
        power = DETECTION.softmax_power if has_softmax else 1
        sizes = [_padded_size(images[0], inputs.get("pixel_mask"))] * len(images)
        found = []
        for result in self._processor.post_process_object_detection(output, min_score, sizes):
            labels = [self._model.config.id2label[number].lower() for number in result["labels"].tolist()]
            scores = result["scores"] ** power
            found.append(Detections(result["boxes"].cpu().numpy(), np.array(labels, str), scores.cpu().numpy()))
        return found

    def _inputs(self, images: Sequence[np.ndarray], pixels: int) -> dict[str, torch.Tensor]:
        """Returns `pixel_values` on the device, and `pixel_mask` if the model's processor pads."""
        options = {}
        if self.takes_any_size:
            height, width, _ = images[0].shape
            scale = min((pixels / (width * height)) ** 0.5, DETECTION.max_magnification)
            options["size"] = {"height": max(32, round(scale * height)), "width": max(32, round(scale * width))}
        pictures = to_device(np.stack(images), self.device).permute(0, 3, 1, 2)
        batch = self._processor(images=pictures, input_data_format="channels_first", return_tensors="pt", **options)
        inputs = dict(batch.to(self.device))
        inputs["pixel_values"] = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        return inputs

    @cached_property
    def _processor(self) -> Any:
        return import_transformers().AutoImageProcessor.from_pretrained(self.fetch())

    @cached_property
    def _model(self) -> Any:
        model = import_transformers().AutoModelForObjectDetection.from_pretrained(self.fetch(), dtype=torch.float32)
        model.to(self.device, memory_format=torch.channels_last)
        speed_up_linears(model, self.device)
        resnet = find_resnet(model)
        if resnet is not None:
            in_8_bits = self._precision == "auto" and has_onednn(self.device)
            speed_up_resnet(resnet, torch.int8 if in_8_bits else fast_type(self.device, self._precision))
        return model


def _padded_size(image: np.ndarray, pixel_mask: torch.Tensor | None) -> tuple[float, float]:
    """Returns the height and width of the model's input, padding included, in the image's own pixels.

    A processor that pads gives the boxes for training as shares of the padded picture, so the model's boxes are too.
    """
    height, width, _ = image.shape
    if pixel_mask is None:
        return height, width
    mask = pixel_mask[0]
    padded_rows, padded_columns = mask.shape
    return height * padded_rows / int(mask[:, 0].sum()), width * padded_columns / int(mask[0].sum())
