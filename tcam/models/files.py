"""Networks to model files, and back."""

import json
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from tcam.config.settings import ModelSettings
from tcam.models.aligned import AlignedModel
from tcam.models.header import MODEL_FORMAT, ModelFile, damaged
from tcam.models.network import MotionModel

OPTIMISER = "optimiser."  # starts the names of what a checkpoint holds beside the weights

Network = MotionModel | AlignedModel


def dump_model(model: Network, about: dict[str, Any], optimiser: dict[str, Tensor] | None = None) -> bytes:
    header = {"format": MODEL_FORMAT, "settings": model.settings.model_dump(), "vocabulary": model.vocabulary} | about
    if isinstance(model, AlignedModel):
        header["embedding_width"] = model.embedding_width
    tensors = model.state_dict() | {OPTIMISER + name: tensor for name, tensor in (optimiser or {}).items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(tensors, metadata={"tcam": json.dumps(header)})


def load_model(file: ModelFile) -> Network:
    try:
        shape = ModelSettings(**file.header["settings"]), file.header["vocabulary"]
        model = AlignedModel(*shape, file.header["embedding_width"]) if file.encoder else MotionModel(*shape)
        tensors = safetensors.torch.load(file.data)
        model.load_state_dict({name: each for name, each in tensors.items() if not name.startswith(OPTIMISER)})
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(file.name) from error
    return model.eval()


def load_optimiser(file: ModelFile) -> dict[str, Tensor]:
    tensors = safetensors.torch.load(file.data)
    return {name.removeprefix(OPTIMISER): each for name, each in tensors.items() if name.startswith(OPTIMISER)}
