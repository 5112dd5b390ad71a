"""The folder of a training run: its recipe, its checkpoints and its result."""

import json
from dataclasses import dataclass
from typing import Any

from tcam.config.presets import flatten
from tcam.errors import UsageError
from tcam.io.storage import exists, replace_bytes
from tcam.io.text import read_json
from tcam.models.motion.header import MODEL_FILE, ModelFile

BEST = "best"
LAST = "last"
FREE_TO_CHANGE = ("train.workers", "train.checkpoint_s")


@dataclass(frozen=True)
class Run:
    root: str

    @property
    def model_uri(self) -> str:
        return f"{self.root}/{MODEL_FILE}"

    def require_same(self, recipe: dict[str, Any]) -> None:
        """Raises if the run has already saved something under a different recipe."""
        if not (exists(self._checkpoint(LAST)) or exists(self.model_uri)):
            return
        uri = f"{self.root}/recipe.json"
        if not exists(uri):
            raise UsageError(f"{self.root} already holds a trained model. Name a new folder.")
        stored = flatten(read_json(uri))
        for key, value in flatten(recipe).items():
            if key not in FREE_TO_CHANGE and stored.get(key) != value:
                raise UsageError(
                    f"{self.root} holds a run with {key}={stored.get(key)}, not {value}. Name a new folder."
                )

    def record(self, recipe: dict[str, Any]) -> None:
        self.require_same(recipe)
        replace_bytes(f"{self.root}/recipe.json", json.dumps(recipe, indent=2).encode())

    def checkpoint(self, name: str) -> ModelFile | None:
        uri = self._checkpoint(name)
        return ModelFile.at(uri) if exists(uri) else None

    def save(self, name: str, data: bytes) -> None:
        replace_bytes(self._checkpoint(name), data)

    def finish(self) -> None:
        """Makes the best checkpoint the run's model."""
        replace_bytes(self.model_uri, ModelFile.at(self._checkpoint(BEST)).data)

    def _checkpoint(self, name: str) -> str:
        return f"{self.root}/checkpoints/{name}.safetensors"
