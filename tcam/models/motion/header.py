"""Finds a model file and reads its header, without torch."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from tcam.config.presets import PRESETS
from tcam.errors import TcamError, UsageError
from tcam.io.storage import absolute, existing, is_folder, read_bytes

MODEL_FORMAT = 1
MODEL_FILE = "model.safetensors"  # in the folder of a training run
STARTER = "starter"
STARTER_MODEL = files("tcam") / "assets" / "starter.safetensors"
STARTER_ACTIONS = files("tcam") / "assets" / "bodies.safetensors"


@dataclass(frozen=True)
class ModelFile:
    """A safetensors file whose header holds all that is needed to rebuild the network, and how it was trained."""

    name: str
    data: bytes
    header: dict[str, Any]

    @classmethod
    def at(cls, location: str) -> "ModelFile":
        """Reads a model, given `starter`, a file, or the folder of a training run."""
        if location == STARTER:
            return cls.of(location, STARTER_MODEL.read_bytes())
        uri = absolute(location)
        if is_folder(uri):
            uri = f"{uri}/{MODEL_FILE}"
        return cls.of(location, read_bytes(existing(uri, "model file")))

    @classmethod
    def of(cls, name: str, data: bytes) -> "ModelFile":
        try:
            # safetensors gives the metadata of local files only. It is JSON, after eight bytes that hold its length.
            length = int.from_bytes(data[:8], "little")
            metadata = json.loads(data[8 : 8 + length])["__metadata__"]
            header = json.loads(metadata["tcam"])
            newer = header["format"] > MODEL_FORMAT
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(name) from error
        if newer:
            raise TcamError(f"{name} has model format {header['format']}, which needs a newer TCAM.")
        return cls(name, data, header)

    @classmethod
    def starter_actions(cls) -> "ModelFile":
        return cls.of(STARTER, STARTER_ACTIONS.read_bytes())

    @property
    def is_of_actions(self) -> bool:
        """Whether the model recognises actions. Another model then has to find the objects."""
        return "actions" in self.header

    @property
    def is_the_papers(self) -> bool:
        """Whether it was trained on sentences with none of this project's additions, and so labels videos alone."""
        additions = [name for name, value in PRESETS["paper"]["model"].items() if value is False]
        if not self.sentences:
            return False
        settings = self.header.get("settings", {})
        return not any(settings.get(name) for name in additions)

    @property
    def encoder(self) -> str | None:
        """The encoder that the model was trained with. It is None for a model from the simulator, which fits all."""
        return self.header.get("encoder")

    @property
    def sentences(self) -> list[str]:
        """The sentences of the split that the model was trained on."""
        return self.header.get("sentences", [])

    @property
    def extraction(self) -> dict[str, Any]:
        """The settings of the tables that it was trained on, but for the frame rate of that data set."""
        return {key: value for key, value in self.header.get("extraction", {}).items() if key != "folder_fps"}


def damaged(name: str) -> TcamError:
    return TcamError(f"{name} is not a model file from `tcam train`, or it is damaged.")


def require_fit(what: str, made_with: str | None, encoder: str) -> None:
    if made_with not in (None, encoder):
        raise UsageError(f"{what} was made for the encoder `{made_with}`, but these tables have `{encoder}`.")
