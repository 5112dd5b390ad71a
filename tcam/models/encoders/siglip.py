"""SigLIP, from a checkpoint in the format of transformers."""

import string
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from sentencepiece import SentencePieceProcessor

from tcam.devices import Batching, fast_type, has_onednn, to_device
from tcam.errors import TcamError
from tcam.io.storage import read_record
from tcam.io.weights import REVISIONS, find_weights, version_of
from tcam.models.encoders.siglip_towers import TextTower, VisionTower
from tcam.types import Images

FILES = ["config.json", "model.safetensors", "spiece.model", "tokenizer_config.json"]
IMAGES_AT_ONCE, TEXTS_AT_ONCE = 64, 32
_UNPUNCTUATED = str.maketrans("\u2581", " ", string.punctuation)


class Siglip:
    def __init__(self, weights: str, device: str, precision: str = "auto") -> None:
        self.weights, self.device, self._dtype = weights, device, fast_type(device, precision)
        self._in_8_bits = precision == "auto" and self._dtype == torch.float32 and has_onednn(device)
        self._images, self._texts = Batching(IMAGES_AT_ONCE), Batching(TEXTS_AT_ONCE)

    @property
    def revision(self) -> str | None:
        return self._folder.name if self._folder.name in REVISIONS.values() else None

    def fetch(self) -> str:
        return version_of(self._folder / "model.safetensors")

    @cached_property
    def _folder(self) -> Path:
        remedy = (
            f"Check the name and the connection to huggingface.co, or put {', '.join(FILES)} in a folder and pass "
            "--set encoder_weights=FOLDER."
        )
        return find_weights(self.weights, FILES, f"the SigLIP weights {self.weights!r}", remedy)

    def _config(self, tower: str) -> dict[str, Any]:
        config = read_record(str(self._folder / "config.json"))
        own = config.get(f"{tower}_config") or {}
        if config.get("model_type") != "siglip" or own.get("hidden_act", "gelu_pytorch_tanh") != "gelu_pytorch_tanh":
            raise TcamError(f"{self.weights} is not a SigLIP model. Try --set encoder=open_clip.")
        return own

    @cached_property
    def _vision(self) -> tuple[int, VisionTower]:
        """With the side of its pictures."""
        config, file = self._config("vision"), self._folder / "model.safetensors"
        tower = VisionTower(file, "vision_model", config, self.device, self._dtype, self._in_8_bits)
        return config.get("image_size", 224), tower

    @cached_property
    def _text(self) -> tuple[SentencePieceProcessor, TextTower]:
        tower = TextTower(
            self._folder / "model.safetensors", "text_model", self._config("text"), self.device, self._dtype
        )
        return SentencePieceProcessor(str(self._folder / "spiece.model")), tower

    def encode_images(self, images: Images) -> tuple[np.ndarray, np.ndarray]:
        side, _ = self._vision
        squares = np.array([Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC) for image in images])
        embeddings, tokens = map(np.concatenate, zip(*self._images.map(self._encode_squares, squares), strict=True))
        return embeddings, tokens

    @torch.inference_mode()
    def _encode_squares(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pixels, (_, tower) = to_device(squares, self.device).permute(0, 3, 1, 2) / 127.5 - 1, self._vision
        tokens = tower.tokens(pixels.to(self._dtype))
        pooled = tower.pool(tokens, tokens.new_zeros(1, tokens.shape[1]))[:, 0]
        return _unit(pooled), tokens.unflatten(1, (tower.rows, tower.rows)).cpu().float().numpy()

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, tower = self._text
        ids = torch.full((len(texts), tower.length), tokenizer.eos_id())
        for row, text in zip(ids, texts, strict=True):
            own = tokenizer.encode(" ".join(text.lower().translate(_UNPUNCTUATED).split()))[: tower.length - 1]
            row[: len(own)] = torch.tensor(own)
        return np.concatenate(list(self._texts.map(lambda batch: _unit(tower.embed(batch.to(self.device))), ids)))

    @torch.inference_mode()
    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        patches = torch.from_numpy(tokens).to(self.device, self._dtype).flatten(0, 1)[None]
        bias = torch.from_numpy(weights).flatten(1).float().clamp(min=1e-12).log().to(patches)
        return _unit(self._vision[1].pool(patches, bias)[0])


def _unit(embeddings: torch.Tensor) -> np.ndarray:
    return F.normalize(embeddings.float(), dim=-1).cpu().numpy()
