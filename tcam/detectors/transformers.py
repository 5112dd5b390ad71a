"""Any object detection model of transformers, such as DETR, RT-DETR or D-FINE."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch

from tcam.detectors.config import DETECTION
from tcam.devices import Batching, speed_up_convolutions, speed_up_linears
from tcam.errors import TcamError
from tcam.io.text import read_json
from tcam.io.weights import find_weights
from tcam.types import Detections, Images

FILES = ["config.json", "model.safetensors", "preprocessor_config.json"]
IMAGES_ON_A_GPU = 16  # at once. A CPU gains nothing, and its last bits would depend on a picture's company


class TransformersDetector:
    def __init__(self, weights: str, pixels: int, device: str) -> None:
        self.weights, self.pixels, self.device = weights, pixels, device
        self._batching = Batching(IMAGES_ON_A_GPU if device == "cuda" else 1)

    def fetch(self) -> str:
        remedy = (
            f"Check the name and the connection to huggingface.co, put {', '.join(FILES)} in a folder and pass "
            "--set detector_weights=FOLDER, or pass --set detector=none."
        )
        folder = find_weights(self.weights, FILES, f"the detector {self.weights!r}", remedy)
        kinds = read_json(str(folder / "config.json")).get("architectures") or []
        if not any(kind.endswith("ForObjectDetection") for kind in kinds):
            raise TcamError(f"{self.weights} is no object detection model, but {' and '.join(kinds) or 'unnamed'}.")
        return str(folder)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers  # slow, and not needed to fetch

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModelForObjectDetection.from_pretrained(folder := self.fetch(), dtype=torch.float32)
        speed_up_convolutions(model, self.device)
        speed_up_linears(model, self.device)
        return transformers.AutoImageProcessor.from_pretrained(folder), model.to(self.device)

    def detect(self, images: Images) -> list[Detections]:
        alike = (list(group) for _, group in groupby(images, np.shape))
        return [found for group in alike for batch in self._batching.map(self._detect, group) for found in batch]

    @torch.inference_mode()
    def _detect(self, images: Sequence[np.ndarray]) -> list[Detections]:
        (processor, model), (height, width, _) = self._loaded, images[0].shape
        options: dict[str, Any] = {"input_data_format": "channels_last", "return_tensors": "pt"}
        if processor.size.get("shortest_edge"):  # the others were trained on one size, and keep it
            scale = min((self.pixels / (width * height)) ** 0.5, DETECTION.max_magnification)
            options["size"] = {"height": max(32, round(scale * height)), "width": max(32, round(scale * width))}
        pixels = processor(images=list(images), **options)["pixel_values"]
        output = model(pixel_values=pixels.to(self.device, memory_format=torch.channels_last))
        has_softmax = output.logits.shape[-1] > model.config.num_labels  # with a class for "no object"
        least, power = (
            (DETECTION.softmax_min_score, DETECTION.softmax_power) if has_softmax else (DETECTION.min_score, 1)
        )
        return [
            Detections(
                each["boxes"].cpu().numpy(),
                np.array([model.config.id2label[number].lower() for number in each["labels"].tolist()], str),
                each["scores"].cpu().numpy() ** power,
            )
            for each in processor.post_process_object_detection(output, least, [(height, width)] * len(images))
        ]
