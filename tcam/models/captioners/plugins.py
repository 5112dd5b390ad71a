"""Captioners that other packages provide, as entry points in the group `tcam.captioners`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tcam.errors import TcamError
from tcam.models.plugins import find_plugin


class PluginCaptioner:
    """Adapts a function from a list of RGB pictures and a prompt to a text."""

    def __init__(self, name: str, weights: str | None, device: str) -> None:
        self.name = name
        self.weights = weights
        self.device = device

    def fetch(self) -> Callable[..., Any]:
        return find_plugin("captioner", self.name, built_in=["none", "transformers", "openai"])

    def answer(self, images: Sequence[np.ndarray], prompt: str) -> str:
        text = self._answer(list(images), prompt)
        if not isinstance(text, str):
            raise TcamError(f"The captioner {self.name!r} has returned {type(text).__name__}. It has to return a str.")
        return text

    @cached_property
    def _answer(self) -> Callable[[list[np.ndarray], str], Any]:
        return self.fetch()(weights=self.weights, device=self.device)
