"""SigLIP, through transformers."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from tcam.devices import Batching, fast_type, speed_up_linears, to_device
from tcam.io.weights import find_weights, version_of
from tcam.types import Images

FILES = ["config.json", "model.safetensors", "spiece.model", "tokenizer_config.json"]
TEXT_LENGTH = 64  # the text tower pools its last position, so every text is padded to the length it was trained on
IMAGES_AT_ONCE, TEXTS_AT_ONCE = 64, 32


class Siglip:
    def __init__(self, weights: str, device: str, precision: str = "auto") -> None:
        self.weights, self.device, self._dtype = weights, device, fast_type(device, precision)
        self._images, self._texts = Batching(IMAGES_AT_ONCE), Batching(TEXTS_AT_ONCE)

    def fetch(self) -> str:
        return version_of(Path(self._folder) / "model.safetensors")

    @cached_property
    def _folder(self) -> str:
        remedy = (
            f"Check the name and the connection to huggingface.co, or put {', '.join(FILES)} in a folder and pass "
            "--set encoder_weights=FOLDER."
        )
        return str(find_weights(self.weights, FILES, f"the SigLIP weights {self.weights!r}", remedy))

    def _load(self, class_name: str, **options: Any) -> Any:
        import transformers  # slow, and not needed to fetch

        transformers.logging.set_verbosity_error()  # each tower would list the other's weights as unused
        transformers.logging.disable_progress_bar()
        return getattr(transformers, class_name).from_pretrained(self._folder, **options)

    def _tower(self, class_name: str) -> Any:
        tower = self._load(class_name, dtype=self._dtype).to(self.device)
        speed_up_linears(tower, self.device, self._dtype)
        return tower

    @cached_property
    def _vision(self) -> Any:
        return self._tower("SiglipVisionModel")

    @cached_property
    def _text(self) -> tuple[Any, Any]:
        return self._load("SiglipTokenizer"), self._tower("SiglipTextModel")

    def encode_images(self, images: Images) -> tuple[np.ndarray, np.ndarray]:
        side = self._vision.config.image_size
        squares = np.array([Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC) for image in images])
        embeddings, tokens = map(np.concatenate, zip(*self._images.map(self._encode_squares, squares), strict=True))
        return embeddings, tokens

    @torch.inference_mode()
    def _encode_squares(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pixels = to_device(squares, self.device).permute(0, 3, 1, 2) / 127.5 - 1
        output = self._vision(pixel_values=pixels.to(self._dtype))
        rows = math.isqrt(output.last_hidden_state.shape[1])
        return _unit(output.pooler_output), output.last_hidden_state.unflatten(1, (rows, rows)).cpu().float().numpy()

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, tower = self._text
        ids = tokenizer(list(texts), padding="max_length", max_length=TEXT_LENGTH, truncation=True, return_tensors="pt")
        batches = self._texts.map(lambda batch: _unit(tower(batch.to(self.device)).pooler_output), ids["input_ids"])
        return np.concatenate(list(batches))

    @torch.inference_mode()
    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        head = self._vision.head
        patches = torch.from_numpy(tokens).to(self.device, self._dtype).flatten(0, 1)[None]
        bias = torch.from_numpy(weights).flatten(1).float().clamp(min=1e-12).log().to(patches)
        pooled, _ = head.attention(head.probe.expand(1, len(bias), -1), patches, patches, attn_mask=bias)
        return _unit((pooled + head.mlp(head.layernorm(pooled)))[0])


def _unit(embeddings: torch.Tensor) -> np.ndarray:
    return F.normalize(embeddings.float(), dim=-1).cpu().numpy()
