"""The sources of the objects in a clip."""

from typing import Protocol

from tcam.instances.features import ClipFeatures
from tcam.types import ExtractedClip, Instance


class InstanceSource(Protocol):
    def find(self, clip: ExtractedClip, features: ClipFeatures) -> list[Instance]:
        """Surest first. Crops that it has encoded stay in `features`, for whatever comes next."""
