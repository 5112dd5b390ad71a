"""The whole network, and its file."""

import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import safetensors.torch
import torch.nn.functional as F
from safetensors import SafetensorError
from torch import Tensor, nn

from tcam.errors import TcamError
from tcam.model.heads import CrossAttention, MoverEncoder, SameMover
from tcam.model.layers import mlp
from tcam.model.mfa import MotionFieldAttention
from tcam.model.text import MotionTextEncoder
from tcam.settings import ModelSettings

MODEL_FORMAT = 1
MODEL_FILE = "model.safetensors"  # in the folder of a training run
STARTER_MODEL = files("tcam") / "assets" / "starter.safetensors"


class MotionModel(nn.Module):
    def __init__(self, settings: ModelSettings, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.settings = settings
        width, heads = settings.width, settings.heads
        self.mfa = MotionFieldAttention(settings)
        self.text = MotionTextEncoder(vocabulary, width, heads)
        self.cross_attention = CrossAttention(width, heads)
        self.moving = mlp(width, width, 1)
        self.same_mover = SameMover(width)
        self.mover = MoverEncoder(width)
        self.prior = nn.Linear(width, 1)
        nn.init.constant_(self.prior.bias, -2.5)

    def match(self, movers: Tensor, texts: Tensor) -> Tensor:
        """(M, texts) logits that a text is true of a mover. Several can be."""
        return movers @ texts.T / texts.shape[1] ** 0.5 + self.prior(texts).T


def cosine(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 3, for every row of `first` with every row of `second`."""
    return F.normalize(first, dim=-1) @ F.normalize(second, dim=-1).T


def dump_model(model: MotionModel, recipe: dict[str, Any]) -> bytes:
    """A safetensors file whose header holds all that is needed to rebuild the network, and how it was trained."""
    header = {
        "format": MODEL_FORMAT,
        "settings": model.settings.model_dump(),
        "vocabulary": model.text.vocabulary,
        "recipe": recipe,
    }
    weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
    return safetensors.torch.save(weights, metadata={"tcam": json.dumps(header)})


def read_header(data: bytes) -> dict[str, Any]:
    # safetensors gives the metadata of local files only. It is JSON, after eight bytes that hold its length.
    return json.loads(json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]["tcam"])


def load_model(data: bytes, name: str) -> MotionModel:
    try:
        header = read_header(data)
        if header["format"] > MODEL_FORMAT:
            raise TcamError(f"{name} has model format {header['format']}, which needs a newer TCAM.")
        model = MotionModel(ModelSettings(**header["settings"]), header["vocabulary"])
        model.load_state_dict(safetensors.torch.load(data))
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise TcamError(f"{name} is not a model file from `tcam train`, or it is damaged.") from error
    return model.eval()
