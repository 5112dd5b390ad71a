"""DETR with a ResNet, on its published weights.

Importing transformers would cost each worker more than a short video does. A test holds this to what
transformers gives.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from tcam.detectors.resnet import ResNet
from tcam.devices import quick_linear

BACKBONE = "model.backbone.conv_encoder.model."


def is_plain_detr(file: Path, config: dict[str, Any]) -> bool:
    """Whether the checkpoint has the published one's structure and names."""
    wanted = {"model_type": "detr", "dilation": False, "position_embedding_type": "sine", "activation_function": "relu"}
    if config.get("backbone") not in ("resnet50", "resnet101") or not wanted.items() <= config.items():
        return False
    with safe_open(file, "pt") as stored:
        return {f"{BACKBONE}layer1.0.conv3.weight", "model.encoder.layers.0.fc1.weight"} <= set(stored.keys())


class Detr:
    def __init__(self, file: Path, config: dict[str, Any], device: str, dtype: torch.dtype) -> None:
        """`dtype` is that of the backbone, which does nine tenths of the work."""
        stored, self._config = load_file(file, device), config
        backbone = {key.removeprefix(BACKBONE): stored.pop(key) for key in list(stored) if key.startswith(BACKBONE)}
        self._backbone = ResNet(backbone, dtype)
        self._weights = {key.removeprefix("model."): each.float() for key, each in stored.items()}
        self._weights["input_projection.weight"] = self._weights["input_projection.weight"].flatten(1)
        self._linear = cache(lambda layer: quick_linear(*self._parameters(layer)))

    def __call__(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, height, width) to logits (B, queries, classes + 1), and centres and sizes (B, queries, 4)."""
        features = self._backbone(pixels).float()
        memory = self._linear("input_projection")(features.flatten(2).transpose(1, 2))
        places = _sine_embedding(features.shape[2], features.shape[3], memory.shape[2]).to(memory)
        for layer in (f"encoder.layers.{number}" for number in range(self._config["encoder_layers"])):
            memory = self._feed_forward(layer, self._attend(f"{layer}.self_attn", memory, places, memory, places))

        queries = self._weights["query_position_embeddings.weight"]
        objects = queries.new_zeros(len(pixels), *queries.shape)
        for layer in (f"decoder.layers.{number}" for number in range(self._config["decoder_layers"])):
            objects = self._attend(f"{layer}.self_attn", objects, queries, objects, queries)
            objects = self._feed_forward(layer, self._attend(f"{layer}.encoder_attn", objects, queries, memory, places))
        objects = self._norm("decoder.layernorm", objects)
        first, second, third = (self._linear(f"bbox_predictor.layers.{number}") for number in range(3))
        return self._linear("class_labels_classifier")(objects), third(second(first(objects).relu()).relu()).sigmoid()

    def _parameters(self, layer: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{layer}.weight"], self._weights[f"{layer}.bias"]

    def _norm(self, layer: str, values: Tensor) -> Tensor:
        return F.layer_norm(values, values.shape[-1:], *self._parameters(layer))

    def _attend(self, layer: str, tokens: Tensor, places: Tensor, others: Tensor, their_places: Tensor) -> Tensor:
        heads = self._config[f"{layer.partition('.')[0]}_attention_heads"]
        queries, keys, values = (
            self._linear(f"{layer}.{name}_proj")(each).unflatten(2, (heads, -1)).transpose(1, 2)
            for name, each in zip("qkv", (tokens + places, others + their_places, others), strict=True)
        )
        mixed = F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        return self._norm(f"{layer}_layer_norm", tokens + self._linear(f"{layer}.out_proj")(mixed))

    def _feed_forward(self, layer: str, tokens: Tensor) -> Tensor:
        hidden = self._linear(f"{layer}.fc1")(tokens).relu_()
        return self._norm(f"{layer}.final_layer_norm", tokens + self._linear(f"{layer}.fc2")(hidden))


def _sine_embedding(rows: int, columns: int, width: int) -> Tensor:
    """(rows * columns, width). The first half tells the row, and the second the column."""
    periods = 10_000 ** (torch.arange(width // 4) / (width // 4))
    shares = torch.cartesian_prod(*(torch.arange(1, count + 1) / count for count in (rows, columns)))
    angles = 2 * math.pi * shares[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
