"""Every setting, typed and validated in one place."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from tcam.errors import UsageError
from tcam.storage import absolute, exists, read_text


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelSettings(_Section):
    """The shape of the network. A model file records it."""

    time_bins: Annotated[int, Field(ge=1, le=256)] = 12
    anchors: Annotated[int, Field(ge=16, le=4096)] = 256
    temporal_width: Annotated[int, Field(ge=8, le=1024)] = 48
    width: Annotated[int, Field(ge=8, le=1024)] = 96
    heads: Annotated[int, Field(ge=1, le=32)] = 4
    temporal_layers: Annotated[int, Field(ge=0, le=12)] = 1
    spatial_layers: Annotated[int, Field(ge=0, le=12)] = 3

    @model_validator(mode="after")
    def _heads_divide_widths(self) -> "ModelSettings":
        if self.width % self.heads or self.temporal_width % self.heads:
            raise ValueError("heads must divide width and temporal_width")
        return self


class TrainSettings(_Section):
    steps: Annotated[int, Field(ge=1)] = 3600
    batch_clips: Annotated[int, Field(ge=1)] = 8
    reuse: Annotated[int, Field(ge=1)] = 3
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    spatial_weight: Annotated[float, Field(ge=0, le=1)] = 0.5
    validation_clips: Annotated[int, Field(ge=1)] = 200
    reports: Annotated[int, Field(ge=1)] = 4
    workers: Annotated[int, Field(ge=1)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0


class Settings(_Section):
    tracker: Literal["flow"] = "flow"
    encoder: Literal["siglip"] = "siglip"
    encoder_weights: str = "google/siglip-base-patch16-224"
    fps: Annotated[float, Field(gt=0, le=60)] = 12.0
    folder_fps: Annotated[float, Field(gt=0, le=1000)] = 24.0
    frame_pixels: Annotated[int, Field(ge=64 * 64, le=1280 * 720)] = 427 * 240
    clip_s: Annotated[float, Field(ge=0.5, le=10)] = 4.0
    segment_s: Annotated[float, Field(ge=1, le=3600)] = 60.0
    keyframe_s: Annotated[float, Field(ge=0.1)] = 2.0
    max_tracks: Annotated[int, Field(ge=100, le=100_000)] = 12_000

    masks: Literal["tracks"] = "tracks"
    min_score: Annotated[float, Field(ge=0, le=1)] = 0.15
    max_expressions: Annotated[int, Field(ge=1, le=10)] = 3

    path_pattern: str | None = None
    decode_timeout_s: Annotated[float, Field(gt=0)] = 300.0

    model: ModelSettings = ModelSettings()
    train: TrainSettings = TrainSettings()

    @field_validator("path_pattern")
    @classmethod
    def _names_known_groups(cls, pattern: str | None) -> str | None:
        if pattern is not None:
            try:
                groups = set(re.compile(pattern).groupindex)
            except re.error as error:
                raise ValueError(f"not a regular expression: {error}") from error
            if not groups or groups - {"source", "recorded_at"}:
                raise ValueError("name its groups (?P<source>...) or (?P<recorded_at>...)")
        return pattern


EXTRACTION_SETTINGS = (
    "tracker",
    "encoder",
    "encoder_weights",
    "fps",
    "folder_fps",
    "frame_pixels",
    "clip_s",
    "segment_s",
    "keyframe_s",
    "max_tracks",
)
ANNOTATION_SETTINGS = ("masks", "min_score", "max_expressions")

PRESETS: dict[str, Callable[[], dict[str, Any]]] = {
    "light": lambda: {"tracker": "flow", "encoder": "siglip", "masks": "tracks"},
}


def resolve_settings(
    inherited: dict[str, Any] | None = None,
    preset: str | None = None,
    config: str | None = None,
    assignments: Sequence[str] = (),
) -> Settings:
    """Lays the preset, then the file, then `key=value` pairs over what an index already has."""
    values = flatten(inherited or {})
    if preset is not None:
        if preset not in PRESETS:
            raise UsageError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
        values |= PRESETS[preset]()
    if config is not None:
        values |= flatten(_read_config(config))
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UsageError(f"--set takes key=value, not {assignment!r}.")
        values[key] = value or None

    known = flatten(Settings().model_dump())
    nested: dict[str, Any] = {}
    for key, value in values.items():
        if key not in known:
            hint = "".join(f" Did you mean {match!r}?" for match in get_close_matches(key, known, n=1))
            raise UsageError(f"There is no setting {key!r}.{hint}")
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return Settings(**nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise UsageError(f"Bad setting {key}={first['input']!r}: {first['msg']}.") from error


def _read_config(location: str) -> dict[str, Any]:
    if not exists(absolute(location)):
        raise UsageError(f"There is no settings file {location}.")
    try:
        values = yaml.safe_load(read_text(absolute(location))) or {}
    except yaml.YAMLError as error:
        raise UsageError(f"{location} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise UsageError(f"{location} must hold lines of the form `key: value`.")
    return values


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
