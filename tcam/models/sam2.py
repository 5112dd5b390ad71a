"""SAM 2's image model, through transformers."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from tcam.devices import speed_up_linears
from tcam.io.weights import find_weights

FILES = ["config.json", "model.safetensors"]
MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)


class Sam2Model:
    def __init__(self, weights: str, side_px: int, device: str) -> None:
        self.weights = weights
        self.side_px = side_px
        self.device = device

    def fetch(self) -> str:
        remedy = (
            f"Check the name and the connection to huggingface.co, put {' and '.join(FILES)} in a folder and pass "
            "--set mask_weights=FOLDER, or pass --set masks=tracks."
        )
        return str(find_weights(self.weights, FILES, f"the SAM 2 weights {self.weights!r}", remedy))

    @cached_property
    def _model(self) -> Any:
        import transformers  # slow, and not needed to fetch

        transformers.logging.set_verbosity_error()  # it would list the video model's memory as unused
        transformers.logging.disable_progress_bar()
        folder = self.fetch()
        config: Any = transformers.Sam2Config.from_pretrained(folder)
        config.prompt_encoder_config.image_size = self.side_px
        feature_sides = [self.side_px // stride for stride in (4, 8, 16)]
        config.vision_config.backbone_feature_sizes = [[side, side] for side in feature_sides]
        model: Any = transformers.Sam2Model.from_pretrained(folder, config=config)
        speed_up_linears(model, self.device)
        return model.to(self.device)

    @torch.inference_mode()
    def encode(self, image: np.ndarray) -> list[Tensor]:
        square = cv2.resize(image, (self.side_px, self.side_px), interpolation=cv2.INTER_CUBIC)
        pixels = torch.tensor((square / 255 - MEAN) / DEVIATION, dtype=torch.float32, device=self.device)
        return self._model.get_image_embeddings(pixels.permute(2, 0, 1)[None])

    @torch.inference_mode()
    def propose(
        self, encoded: list[Tensor], size: tuple[int, int], points: np.ndarray, box: np.ndarray | None
    ) -> np.ndarray:
        """Returns the logits of three masks for each prompt, at the width and height `size`.

        The prompts are points (prompts, n, 2), and may share a box (2, 2).
        """

        def in_model_pixels(xy: np.ndarray) -> Tensor:
            return torch.tensor(xy / size * self.side_px, dtype=torch.float32, device=self.device)

        boxes = None
        if box is not None:
            boxes = in_model_pixels(box).reshape(1, 1, 4).repeat(1, len(points), 1)
        output = self._model(image_embeddings=encoded, input_points=in_model_pixels(points)[None], input_boxes=boxes)
        width, height = size
        logits = torch.nn.functional.interpolate(output.pred_masks[0], (height, width), mode="bilinear", antialias=True)
        return logits.flatten(0, 1).cpu().numpy()
