"""Point trackers and the camera's motion."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from tcam.config.settings import Settings
from tcam.models.points.flow import FlowTracker
from tcam.types import Tracks


class Tracker(Protocol):
    def fetch(self) -> object:
        """Makes sure that what the tracker needs is on this machine, or says how to get it."""

    def track(self, images: np.ndarray) -> Tracks:
        """Follows points through (T, height, width, 3) RGB frames of one shot."""


def _cotracker3(settings: Settings, device: str) -> Tracker:
    from tcam.models.points.cotracker3 import CoTracker3  # imports torch

    return CoTracker3(settings, device)


TRACKERS: dict[str, Callable[[Settings, str], Tracker]] = {
    "flow": lambda settings, device: FlowTracker(settings.max_tracks),
    "cotracker3": _cotracker3,
    "cotracker3_online": _cotracker3,
}
