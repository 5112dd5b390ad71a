"""The captioner for a model that has learnt sentences: it says them of the objects that the starter finds."""

from collections.abc import Iterable
from dataclasses import replace

from tcam.captioning.classifier import Name
from tcam.captioning.config import CAPTIONS
from tcam.captioning.entities import Entity
from tcam.captioning.factored import FactoredCaptioner
from tcam.captioning.sightings import Event, Sighting
from tcam.paper.flat import FlatCaptioner
from tcam.tracking.masks.regions import Refine
from tcam.types import ExtractedClip, Instance


class CombinedCaptioner:
    def __init__(self, objects: FactoredCaptioner, sentences: FlatCaptioner) -> None:
        self.objects = objects
        self.sentences = sentences

    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Sighting]:
        """A sentence goes to the mover that has its point tracks. One about anything else keeps its own sighting."""
        sightings = self.objects.caption(clip, instances, refine)
        movers = range(len(sightings))
        for said in self.sentences.caption(clip, [], refine):
            shares = {number: _shared(said, sightings[number]) for number in movers}
            if max(shares.values(), default=0) > CAPTIONS.same_object_iou:
                number = max(shares, key=shares.__getitem__)
                sightings[number] = _with_events(sightings[number], said.events)
            else:
                sightings.append(said)
        return sightings

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        return self.objects.relations(entities, from_s)

    def name(self, entity: Entity) -> Name:
        return (self.objects if entity.track else self.sentences).name(entity)


def _shared(first: Sighting, second: Sighting) -> float:
    """Returns the tracks in common, as a share of those of the sighting that has fewer."""
    return len(first.relevance.keys() & second.relevance) / max(1, min(len(first.relevance), len(second.relevance)))


def _with_events(sighting: Sighting, events: list[Event]) -> Sighting:
    added = []
    for event in events:
        positions = {observation.position for observation in event.observations}
        own = [observation for observation in sighting.observations if observation.position in positions]
        if own:
            added.append(replace(event, observations=own))
    return replace(sighting, events=[*sighting.events, *added])
