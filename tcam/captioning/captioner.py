"""What annotation needs of a captioner."""

from collections.abc import Iterable
from typing import Protocol

from tcam.captioning.classifier import Name
from tcam.captioning.entities import Entity
from tcam.captioning.sightings import Event, Sighting
from tcam.tracking.masks.regions import Refine
from tcam.types import ExtractedClip, Instance


class Captioner(Protocol):
    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Sighting]:
        """Returns a sighting, with its events, for each object of which there is something to say."""

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        """Events between two entities, in the clip that starts at `from_s`."""

    def name(self, entity: Entity) -> Name:
        """What it is, going by all that has been seen of it."""
