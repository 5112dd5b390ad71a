"""Converts networks to model files, and back."""

import json
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from tcam.config.settings import ModelSettings
from tcam.models.motion.bodies import ActionModel
from tcam.models.motion.header import MODEL_FORMAT, ModelFile, damaged
from tcam.models.motion.network import MotionModel
from tcam.paper.network import AlignedModel

OPTIMISER = "optimiser."  # starts the names of what a checkpoint holds beside the weights

Network = MotionModel | AlignedModel | ActionModel


def dump_model(model: Network, about: dict[str, Any], optimiser: dict[str, Tensor] | None = None) -> bytes:
    header: dict[str, Any] = {"format": MODEL_FORMAT}
    if isinstance(model, ActionModel):
        learnt = model.learnt
        header |= {"actions": learnt.names if learnt else [], "features": len(learnt.usual) if learnt else 0} | about
    else:
        header |= {"settings": model.settings.model_dump(), "vocabulary": model.vocabulary} | about
    if isinstance(model, AlignedModel):
        header["embedding_width"] = model.embedding_width
    tensors = model.state_dict() | {OPTIMISER + name: tensor for name, tensor in (optimiser or {}).items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(tensors, metadata={"tcam": json.dumps(header)})


def load_model(file: ModelFile) -> Network:
    try:
        model = _untrained(file)
        tensors = safetensors.torch.load(file.data)
        model.load_state_dict({name: tensor for name, tensor in tensors.items() if not name.startswith(OPTIMISER)})
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(file.name) from error
    return model.eval()


def _untrained(file: ModelFile) -> Network:
    if file.is_of_actions:
        return ActionModel(file.header["actions"], file.header["features"])
    settings = ModelSettings(**file.header["settings"])
    vocabulary = file.header["vocabulary"]
    if file.encoder:
        return AlignedModel(settings, vocabulary, file.header["embedding_width"])
    return MotionModel(settings, vocabulary)


def load_optimiser(file: ModelFile) -> dict[str, Tensor]:
    tensors = safetensors.torch.load(file.data)
    return {name.removeprefix(OPTIMISER): tensor for name, tensor in tensors.items() if name.startswith(OPTIMISER)}
