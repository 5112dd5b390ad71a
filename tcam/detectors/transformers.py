"""Any object detection model in the format of transformers, such as DETR, RT-DETR or D-FINE."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from tcam.detectors.config import DETECTION
from tcam.detectors.detr import Detr, is_plain_detr
from tcam.devices import Batching, fast_type, has_onednn, speed_up_linears, to_device
from tcam.errors import TcamError
from tcam.io.text import read_json
from tcam.io.weights import find_weights
from tcam.types import Detections, Images

FILES = ["config.json", "model.safetensors", "preprocessor_config.json"]
IMAGES_ON_A_GPU = 16  # at once. A CPU gains nothing, and its last bits would depend on a picture's company

Found = tuple[torch.Tensor, list[str], torch.Tensor]  # one picture's boxes, labels and scores


class TransformersDetector:
    def __init__(self, weights: str, pixels: int, device: str, precision: str = "auto") -> None:
        self.weights, self.pixels, self.device, self._precision = weights, pixels, device, precision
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
    def _config(self) -> dict[str, Any]:
        return read_json(f"{self.fetch()}/config.json")

    @cached_property
    def _preprocessing(self) -> dict[str, Any]:
        return read_json(f"{self.fetch()}/preprocessor_config.json")

    @property
    def takes_any_size(self) -> bool:
        """The others were trained on one size, and keep it."""
        size = self._preprocessing.get("size")
        return not isinstance(size, dict) or bool(size.get("shortest_edge"))

    def detect(self, images: Images, pixels: int | None = None) -> list[Detections]:
        alike, work = (list(group) for _, group in groupby(images, np.shape)), partial(self._detect, pixels=pixels)
        return [found for group in alike for batch in self._batching.map(work, group) for found in batch]

    @torch.inference_mode()
    def _detect(self, images: Sequence[np.ndarray], pixels: int | None) -> list[Detections]:
        height, width, _ = images[0].shape
        scale = min(((pixels or self.pixels) / (width * height)) ** 0.5, DETECTION.max_magnification)
        found = self._model(images, [max(32, round(scale * side)) for side in (height, width)])
        return [
            Detections(corners.cpu().numpy(), np.char.lower(np.array(labels, str)), scores.cpu().numpy())
            for corners, labels, scores in found
        ]

    @cached_property
    def _model(self) -> Callable[[Sequence[np.ndarray], list[int]], list[Found]]:
        file, dtype = Path(self.fetch()) / "model.safetensors", fast_type(self.device, self._precision)
        if is_plain_detr(file, self._config):
            in_8_bits = self._precision == "auto" and has_onednn(self.device)
            return partial(self._by_detr, Detr(file, self._config, self.device, torch.int8 if in_8_bits else dtype))

        import transformers  # slow, and not needed to fetch

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModelForObjectDetection.from_pretrained(file.parent, dtype=torch.float32)
        speed_up_linears(model.to(self.device, memory_format=torch.channels_last), self.device)
        return partial(self._by_transformers, transformers.AutoImageProcessor.from_pretrained(file.parent), model)

    def _by_detr(self, model: Detr, images: Sequence[np.ndarray], size: list[int]) -> list[Found]:
        pixels = to_device(np.stack(images), self.device).permute(0, 3, 1, 2)
        pixels = (
            F.interpolate(pixels.float() if pixels.is_cuda else pixels, size, mode="bilinear", antialias=True) / 255
        )
        mean, spread = (pixels.new_tensor(self._preprocessing[f"image_{name}"]) for name in ("mean", "std"))
        logits, places = model((pixels - mean[:, None, None]) / spread[:, None, None])
        scores, classes = logits.softmax(dim=-1)[..., :-1].max(dim=-1)
        centres, sizes = (places * places.new_tensor(images[0].shape[1::-1] * 2)).chunk(2, dim=-1)
        corners = torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)
        names = self._config["id2label"]
        return [
            (
                corners[row, kept],
                [names[str(n)] for n in classes[row, kept].tolist()],
                scores[row, kept] ** DETECTION.softmax_power,
            )
            for row, kept in enumerate(scores > DETECTION.softmax_min_score)
        ]

    def _by_transformers(
        self, processor: Any, model: Any, images: Sequence[np.ndarray], size: list[int]
    ) -> list[Found]:
        sized = {"size": {"height": size[0], "width": size[1]}} if self.takes_any_size else {}
        pixels = processor(images=list(images), input_data_format="channels_last", return_tensors="pt", **sized)
        output = model(pixel_values=pixels["pixel_values"].to(self.device, memory_format=torch.channels_last))
        has_softmax = output.logits.shape[-1] > model.config.num_labels  # with a class for "no object"
        least, power = (
            (DETECTION.softmax_min_score, DETECTION.softmax_power) if has_softmax else (DETECTION.min_score, 1)
        )
        found = processor.post_process_object_detection(output, least, [images[0].shape[:2]] * len(images))
        names = model.config.id2label
        return [(each["boxes"], [names[n] for n in each["labels"].tolist()], each["scores"] ** power) for each in found]
