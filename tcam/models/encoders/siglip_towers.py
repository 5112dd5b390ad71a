"""SigLIP's two transformers, on its published weights.

Every worker needs the encoder, and importing transformers would cost each of them more than a short video does. A test
holds these to what transformers gives.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from tcam.devices import quick_linear
from tcam.models.quantised import Layer, quantised_linear


class Tower:
    def __init__(
        self, file: Path, name: str, config: dict[str, Any], device: str, dtype: torch.dtype, in_8_bits: bool = False
    ) -> None:
        with safe_open(file, "pt") as stored:
            keys = [key for key in stored.keys() if key.startswith(f"{name}.")]  # noqa: SIM118
            self._weights = {key.removeprefix(f"{name}."): stored.get_tensor(key).to(device, dtype) for key in keys}
        self._heads, self._depth = config.get("num_attention_heads", 12), config.get("num_hidden_layers", 12)
        self._epsilon, self._positions = (
            config.get("layer_norm_eps", 1e-6),
            self._weights["embeddings.position_embedding.weight"],
        )

        def linear(layer: str) -> Layer:
            # The inputs of `fc2` have outliers, which 8 bits would leave no room beside.
            is_rounded = in_8_bits and layer.startswith("encoder.") and not layer.endswith("fc2")
            return (quantised_linear if is_rounded else quick_linear)(*self._parameters(layer))

        self._linear = cache(linear)

    def _parameters(self, layer: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{layer}.weight"], self._weights[f"{layer}.bias"]

    def _norm(self, layer: str, values: Tensor) -> Tensor:
        return F.layer_norm(values, values.shape[-1:], *self._parameters(layer), self._epsilon)

    def _mlp(self, layer: str, values: Tensor) -> Tensor:
        return self._linear(f"{layer}.fc2")(F.gelu(self._linear(f"{layer}.fc1")(values), approximate="tanh"))

    def _attend(self, layer: str, parts: list[Tensor]) -> Tensor:
        """`parts` are the queries, keys and values, each (B, tokens, C)."""
        queries, keys, values = (each.unflatten(2, (self._heads, -1)).transpose(1, 2) for each in parts)
        mixed = F.scaled_dot_product_attention(queries, keys, values)
        return self._linear(f"{layer}.out_proj")(mixed.transpose(1, 2).flatten(2))

    def _encode(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self._positions
        for layer in (f"encoder.layers.{number}" for number in range(self._depth)):
            normed = self._norm(f"{layer}.layer_norm1", tokens)
            parts = [self._linear(f"{layer}.self_attn.{part}_proj")(normed) for part in "qkv"]
            tokens = tokens + self._attend(f"{layer}.self_attn", parts)
            tokens = tokens + self._mlp(f"{layer}.mlp", self._norm(f"{layer}.layer_norm2", tokens))
        return tokens


class TextTower(Tower):
    @property
    def length(self) -> int:
        """It pools its last position, so every text is padded to the length that it was trained on."""
        return len(self._positions)

    def embed(self, ids: Tensor) -> Tensor:
        tokens = self._encode(F.embedding(ids, self._weights["embeddings.token_embedding.weight"]))
        return self._linear("head")(self._norm("final_layer_norm", tokens[:, -1]))


class VisionTower(Tower):
    @property
    def rows(self) -> int:
        return math.isqrt(len(self._positions))

    def tokens(self, pixels: Tensor) -> Tensor:
        """(B, 3, side, side) to (B, patches, C)."""
        weight, bias = self._parameters("embeddings.patch_embedding")
        patches = F.conv2d(pixels, weight, bias, stride=weight.shape[-1])
        return self._norm("post_layernorm", self._encode(patches.flatten(2).transpose(1, 2).contiguous()))

    def pool(self, tokens: Tensor, bias: Tensor) -> Tensor:
        """(B, regions, C). `bias` is (regions, patches), and is added to the logits of attention."""
        weights, biases = (
            self._weights[f"head.attention.in_proj_{name}"].unflatten(0, (3, self._heads, -1))
            for name in ("weight", "bias")
        )
        query = weights[0] @ self._weights["head.probe"].flatten() + biases[0]
        # With a single query, it is far cheaper to project that than the keys. Their bias shifts all logits alike.
        logits = torch.einsum("hd,hdc->hc", query / query.shape[1] ** 0.5, weights[1]) @ tokens.mT
        attention = (logits[:, None] + bias[:, None]).softmax(dim=-1)
        mixed = (
            torch.einsum("brhc,hdc->brhd", torch.einsum("brhp,bpc->brhc", attention, tokens), weights[2]) + biases[2]
        )
        pooled = self._linear("head.attention.out_proj")(mixed.flatten(2))
        return pooled + self._mlp("head.mlp", self._norm("head.layernorm", pooled))
