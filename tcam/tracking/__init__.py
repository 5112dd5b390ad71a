"""Point trackers and the camera's motion."""

from collections.abc import Callable

from tcam.settings import Settings
from tcam.tracking.flow import FlowTracker
from tcam.tracking.types import Tracker


def _cotracker3(settings: Settings, device: str) -> Tracker:
    from tcam.tracking.cotracker3 import CoTracker3  # imports torch

    return CoTracker3(settings, device)


TRACKERS: dict[str, Callable[[Settings, str], Tracker]] = {
    "flow": lambda settings, device: FlowTracker(settings.max_tracks),
    "cotracker3": _cotracker3,
    "cotracker3_online": _cotracker3,
}
