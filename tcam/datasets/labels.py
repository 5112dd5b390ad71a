"""Videos with sentences, and the masks or boxes that the sentences refer to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Annotated, Any, Protocol, TypeVar

import numpy as np
from PIL import Image
from pycocotools import mask as rle
from pydantic import AfterValidator, TypeAdapter, ValidationError

from tcam.archive.listing import ArchiveVideo
from tcam.errors import UsageError
from tcam.io.storage import read_bytes
from tcam.text.sentences import tidy

VOID = 255  # in a palette picture: neither object nor background
PROBLEMS_SHOWN = 10

Record = TypeVar("Record")


@dataclass(frozen=True)
class MaskFile:
    uri: str
    stamp: str
    value: int | None = None  # the object's entry in a palette; without it, all that is not black


Mask = MaskFile | dict[str, Any]  # or a COCO run-length code


@dataclass(frozen=True)
class Tube:
    """An object's box on every frame of a span."""

    boxes: np.ndarray  # (frames, 4) as x0, y0, x1, y1; NaN where the object is not in sight
    size: tuple[int, int] | None = None  # of the picture that they were drawn on, if the labels say
    window: range | None = None  # the frames in which the sentence is sought, if not all

    def boxes_px(self, width: int, height: int) -> np.ndarray:
        """Returns the boxes, scaled to a picture of this size."""
        scale = np.divide((width, height), self.size or (width, height))
        return self.boxes * np.tile(scale, 2)


@dataclass(frozen=True, kw_only=True)
class ReferringExpression:
    """A sentence about a video. In a split whose truth is withheld it has neither objects nor a tube."""

    name: str
    text: str
    frames: Sequence[int]  # the labelled frames in order, which for a tube are its whole span
    objects: tuple[str, ...] | None = None
    tube: Tube | None = None

    @property
    def has_truth(self) -> bool:
        return self.objects is not None or self.tube is not None


@dataclass(frozen=True, kw_only=True)
class LabelledVideo:
    name: str
    entry: ArchiveVideo
    expressions: list[ReferringExpression]
    masks: Mapping[str, Mapping[int, Mask]] = field(default_factory=dict)  # by object and frame, where it shows
    frame_names: Mapping[int, str] = field(default_factory=dict)

    def masks_on(self, frame: int, width: int, height: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Returns the mask of every object on a frame, and the pixels that are void."""
        found = {}
        void = np.zeros((height, width), bool)
        pictures: dict[str, np.ndarray] = {}  # several objects can share one palette picture
        for name, masks in self.masks.items():
            mask = masks.get(frame)
            if isinstance(mask, MaskFile):
                if mask.uri not in pictures:
                    pictures[mask.uri] = _read_picture(mask, width, height)
                picture = pictures[mask.uri]
                if mask.value is None:
                    found[name] = picture > 0
                else:
                    found[name] = picture == mask.value
                    void |= picture == VOID
            elif mask is not None:
                found[name] = _decode(mask, f"The mask of object {name} on frame {frame} of {self.name}", width, height)
        return found, void


def union_of(masks: Mapping[str, np.ndarray], objects: Sequence[str], like: np.ndarray) -> np.ndarray:
    """Returns the pixels of any of these objects, in a mask of the same shape as `like`."""
    present = [masks[name] for name in objects if name in masks]
    return np.logical_or.reduce([np.zeros_like(like), *present])


def _read_picture(mask: MaskFile, width: int, height: int) -> np.ndarray:
    data = read_bytes(mask.uri)
    try:
        picture = Image.open(BytesIO(data))
        _require_size(mask.uri, picture.size, width, height)
        if picture.mode in ("P", "L", "1", "I", "I;16"):
            return np.array(picture)
        colours = np.array(picture.convert("RGBA"))
    except OSError as error:
        raise UsageError(f"The mask {mask.uri} is not a readable picture.") from error
    if mask.value is not None:
        raise UsageError(f"The mask {mask.uri} has colours, where a palette should number its objects.")
    return colours[..., :3].any(axis=2) & (colours[..., 3] > 0)


def _decode(code: dict[str, Any], name: str, width: int, height: int) -> np.ndarray:
    try:
        _require_size(name, tuple(code["size"][::-1]), width, height)
        is_compressed = not isinstance(code["counts"], list)
        compressed = code if is_compressed else rle.frPyObjects(code, height, width)
        return rle.decode(compressed) > 0
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{name} is not a COCO run-length code with `size` and `counts`.") from error


def _require_size(name: str, size: tuple[int, ...], width: int, height: int) -> None:
    if size != (width, height):
        raise UsageError(f"{name} has {size[0]}x{size[1]} pixels, but its video has {width}x{height}.")


class DataSet(Protocol):
    @property
    def folder_fps(self) -> float | None:
        """The frame rate of its folders of pictures, which carry no rate of their own."""

    @property
    def test_split(self) -> str: ...

    def sentences(self, split: str) -> list[str]:
        """Returns a split's sentences. This works without the videos and the masks."""

    def videos(self, split: str) -> list[LabelledVideo]:
        """Returns a split's labelled videos, or raises a `UsageError` that names whatever is missing."""


def _plain_name(name: str) -> str:
    if name in ("", ".", "..") or set(name) & set("/\\\0"):
        raise ValueError("this cannot be the name of a file")
    return name


def _tidy_sentence(text: str) -> str:
    if not tidy(text):
        raise ValueError("the sentence is empty")
    return tidy(text)


FileName = Annotated[str, AfterValidator(_plain_name)]
Sentence = Annotated[str, AfterValidator(_tidy_sentence)]


def parse_records(shape: type[Record], values: Any, uri: str) -> Record:
    """Validates the values that were read from the file `uri` against a type."""
    try:
        return TypeAdapter(shape).validate_python(values)
    except ValidationError as error:
        problems = []
        for detail in error.errors():
            place = ".".join(str(key) for key in detail["loc"])
            problems.append(f"{place or 'the whole file'}: {detail['msg']}")
        raise refusal(uri, problems) from error


def refusal(subject: str, problems: Sequence[str]) -> UsageError:
    """Returns an error that lists the first few distinct problems."""
    distinct = list(dict.fromkeys(problems))
    lines = [f"Cannot use {subject}:", *distinct[:PROBLEMS_SHOWN]]
    if len(distinct) > PROBLEMS_SHOWN:
        lines.append(f"and {len(distinct) - PROBLEMS_SHOWN} more")
    return UsageError("\n  ".join(lines))
