"""What has the last word on masks. Each starts from those that the tracks give."""

from collections.abc import Callable
from typing import Protocol

from tcam.extraction import ExtractedClip
from tcam.regions.masks import Masks, Region
from tcam.settings import Settings

Refine = Callable[[ExtractedClip, Masks], dict[int, Region]]  # gives a region for each mask


class MaskMaker(Protocol):
    def fetch(self) -> object:
        """Makes sure that what it needs is on this machine, or says how to get it."""

    def for_video(self, uri: str) -> Refine:
        """It is given that video's clips in order."""


class AsTracked:
    def fetch(self) -> None:
        """It has no weights."""

    def for_video(self, uri: str) -> Refine:
        return as_tracked


def as_tracked(clip: ExtractedClip, masks: Masks) -> dict[int, Region]:
    return {at: Region.of(mask, clip.field.size) for at, mask in masks.items()}


def _sam2(settings: Settings, device: str) -> MaskMaker:
    from tcam.regions.sam2 import Sam2Masks  # imports torch

    return Sam2Masks(settings, device)


MASK_MAKERS: dict[str, Callable[[Settings, str], MaskMaker]] = {
    "tracks": lambda settings, device: AsTracked(),
    "sam2": _sam2,
}
