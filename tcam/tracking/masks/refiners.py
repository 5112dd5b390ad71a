"""What has the last word on masks. Each starts from those that the tracks give."""

from collections.abc import Callable
from typing import Protocol

from tcam.config.settings import Settings
from tcam.tracking.masks.regions import Refine, Region
from tcam.types import Boxes, ExtractedClip, Masks, Row


class MaskRefiner(Protocol):
    def fetch(self) -> object:
        """Makes sure that what it needs is on this machine, or says how to get it."""

    def for_video(self, video: Row) -> Refine:
        """It is given that video's clips in order."""


class AsTracked:
    def fetch(self) -> None:
        """It has no weights."""

    def for_video(self, video: Row) -> Refine:
        return as_tracked


def as_tracked(clip: ExtractedClip, masks: Masks, boxes_px: Boxes) -> dict[int, Region]:
    return {at: Region.of(mask, clip.field.size) for at, mask in masks.items()}


def _sam2(settings: Settings, device: str) -> MaskRefiner:
    from tcam.tracking.masks.sam2 import Sam2Masks  # imports torch

    return Sam2Masks(settings, device)


MASK_REFINERS: dict[str, Callable[[Settings, str], MaskRefiner]] = {
    "tracks": lambda settings, device: AsTracked(),
    "sam2": _sam2,
}
