"""Video-language models, which answer a question about a few frames."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from tcam.config.presets import Overrides
from tcam.config.settings import Settings
from tcam.errors import UsageError
from tcam.models.captioners.plugins import PluginCaptioner
from tcam.models.captioners.server import KEY_VARIABLE, ServerCaptioner


class VideoCaptioner(Protocol):
    """Weights load when they are first needed."""

    def fetch(self) -> object:
        """Makes sure that the model can be reached, or says how to get it."""

    def answer(self, images: Sequence[np.ndarray], prompt: str) -> str:
        """Takes RGB frames in the order of time."""


@dataclass(frozen=True)
class CaptionerChoice:
    """All that a worker needs to build the captioner. The key travels here, since a cluster lacks the user's shell."""

    settings: Settings
    key: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, settings: Settings) -> "CaptionerChoice":
        if settings.captioner != "openai":
            if settings.captioner_url:
                raise UsageError("captioner_url is only for a server. Add --set captioner=openai.")
            return cls(settings)
        if not settings.captioner_url:
            raise UsageError(
                "captioner=openai needs the server's address, as in --set captioner_url=http://127.0.0.1:11434/v1. "
                "An index never keeps it, so that footage goes only where you send it."
            )
        if not settings.named_captioner_weights:
            raise UsageError("captioner=openai needs the name of the server's model in --set captioner_weights=NAME.")
        return cls(settings, os.environ.get(KEY_VARIABLE, "").strip() or None)

    @classmethod
    def on_request(cls, settings: Settings, overrides: Overrides) -> "CaptionerChoice":
        """Takes an index's settings. One that has no captioner gets the default, unless the overrides name another."""
        chosen = overrides.over(settings.stored, {"captioner": "transformers"} if settings.captioner == "none" else {})
        if chosen.captioner == "none":
            raise UsageError("captioner=none is no model. Choose transformers, openai or a plug-in.")
        return cls.of(chosen)

    def build(self, device: str) -> VideoCaptioner:
        settings = self.settings
        if settings.captioner == "openai":
            return ServerCaptioner(str(settings.captioner_url), settings.captioner_weights, self.key)
        if settings.captioner != "transformers":
            return PluginCaptioner(settings.captioner, settings.named_captioner_weights, device)
        from tcam.models.captioners.transformers import TransformersCaptioner  # imports torch

        return TransformersCaptioner(settings.captioner_weights, device, settings.precision)
