"""Point trackers and the camera's motion."""

from collections.abc import Callable

from tcam.settings import Settings
from tcam.tracking.flow import FlowTracker
from tcam.tracking.types import Tracker

TRACKERS: dict[str, Callable[[Settings], Tracker]] = {"flow": lambda settings: FlowTracker(settings.max_tracks)}
