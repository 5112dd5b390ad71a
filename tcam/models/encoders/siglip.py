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

from tcam.devices import Batching, encodes_in_8_bits, fast_type, to_device
from tcam.errors import TcamError
from tcam.io.storage import read_record
from tcam.io.weights import REVISIONS, find_weights, version_of
from tcam.models.encoders.siglip_towers import TextTower, VisionTower
from tcam.types import Images

FILES = ["config.json", "model.safetensors", "spiece.model", "tokenizer_config.json"]
IMAGES_AT_ONCE = 64
TEXTS_AT_ONCE = 32
_UNPUNCTUATED = str.maketrans("\u2581", " ", string.punctuation)


class Siglip:
    def __init__(self, weights: str, device: str, precision: str = "auto") -> None:
        self.weights = weights
        self.device = device
        self._dtype = fast_type(device, precision)
        self._in_8_bits = encodes_in_8_bits(device, precision)
        self._images = Batching(IMAGES_AT_ONCE)
        self._texts = Batching(TEXTS_AT_ONCE)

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
        tower_config = config.get(f"{tower}_config") or {}
        activation = tower_config.get("hidden_act", "gelu_pytorch_tanh")
        if config.get("model_type") != "siglip" or activation != "gelu_pytorch_tanh":
            raise TcamError(f"{self.weights} is not a SigLIP model. Try --set encoder=open_clip.")
        return tower_config

    @cached_property
    def _vision(self) -> tuple[int, VisionTower]:
        """The side of the input pictures in pixels, and the vision tower."""
        config = self._config("vision")
        file = self._folder / "model.safetensors"
        tower = VisionTower(file, "vision_model", config, self.device, self._dtype, self._in_8_bits)
        return config.get("image_size", 224), tower

    @cached_property
    def _text(self) -> tuple[SentencePieceProcessor, TextTower]:
        file = self._folder / "model.safetensors"
        tower = TextTower(file, "text_model", self._config("text"), self.device, self._dtype)
        return SentencePieceProcessor(str(self._folder / "spiece.model")), tower

    def encode_images(self, images: Images) -> tuple[np.ndarray, np.ndarray]:
        side, _ = self._vision
        squares = np.array([Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC) for image in images])
        batches = self._images.map(self._encode_squares, squares)
        embeddings, tokens = zip(*batches, strict=True)
        return np.concatenate(embeddings), np.concatenate(tokens)

    @torch.inference_mode()
    def _encode_squares(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, tower = self._vision
        pixels = to_device(squares, self.device).permute(0, 3, 1, 2) / 127.5 - 1
        tokens = tower.tokens(pixels.to(self._dtype))
        no_bias = tokens.new_zeros(1, tokens.shape[1])
        pooled = tower.pool(tokens, no_bias)[:, 0]
        grid = tokens.unflatten(1, (tower.rows, tower.rows))
        return _unit(pooled), grid.cpu().float().numpy()

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, tower = self._text
        ids = torch.full((len(texts), tower.length), tokenizer.eos_id())
        for row, text in zip(ids, texts, strict=True):
            words = text.lower().translate(_UNPUNCTUATED).split()
            text_ids = tokenizer.encode(" ".join(words))[: tower.length - 1]
            row[: len(text_ids)] = torch.tensor(text_ids)

        def embed(batch: torch.Tensor) -> np.ndarray:
            return _unit(tower.embed(batch.to(self.device)))

        return np.concatenate(list(self._texts.map(embed, ids)))

    @torch.inference_mode()
    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        patches = torch.from_numpy(tokens).to(self.device, self._dtype).flatten(0, 1)[None]
        # Adding its logarithm to a logit multiplies the attention by the weight.
        bias = torch.from_numpy(weights).flatten(1).float().clamp(min=1e-12).log().to(patches)
        _, tower = self._vision
        return _unit(tower.pool(patches, bias)[0])


def _unit(embeddings: torch.Tensor) -> np.ndarray:
    return F.normalize(embeddings.float(), dim=-1).cpu().numpy()
