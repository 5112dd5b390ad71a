"""The captioner for a model that has learnt sentences: it says them of the objects that the starter finds."""

from collections.abc import Iterable
from dataclasses import replace

from tcam.association.entities import Entity
from tcam.association.tracklets import Event, Tracklet
from tcam.captioning.config import CAPTIONS
from tcam.captioning.factored import FactoredCaptioner
from tcam.instances.classifier import Name
from tcam.paper.flat import FlatCaptioner
from tcam.text.bank import Motion
from tcam.tracking.masks.regions import Refine
from tcam.types import ExtractedClip, Instance


class CombinedCaptioner:
    def __init__(self, objects: FactoredCaptioner, sentences: FlatCaptioner) -> None:
        self.objects, self.sentences = objects, sentences

    def caption(self, clip: ExtractedClip, instances: list[Instance], refine: Refine) -> list[Tracklet]:
        """A sentence that is about none of the moving objects keeps the tracklet that the model gives it."""
        tracklets = self.objects.caption(clip, instances, refine)
        movers = [number for number, each in enumerate(tracklets) if each.events]
        for said in self.sentences.caption(clip, [], refine):
            shares = {number: _shared(said, tracklets[number]) for number in movers}
            if max(shares.values(), default=0) > CAPTIONS.same_object_iou:
                number = max(shares, key=shares.__getitem__)
                tracklets[number] = _with_events(tracklets[number], said.events)
            else:
                tracklets.append(said)
        return tracklets

    def relations(self, entities: list[Entity], from_s: float) -> Iterable[tuple[Entity, Event]]:
        return self.objects.relations(entities, from_s)

    def name(self, entity: Entity) -> Name:
        is_found = entity.labels or any(isinstance(each.phrase, Motion) for each in entity.expressions)
        return (self.objects if is_found else self.sentences).name(entity)


def _shared(first: Tracklet, second: Tracklet) -> float:
    """Of the tracks of the one that has fewer."""
    return len(first.relevance.keys() & second.relevance) / max(1, min(len(first.relevance), len(second.relevance)))


def _with_events(tracklet: Tracklet, events: list[Event]) -> Tracklet:
    added = []
    for event in events:
        positions = {each.position for each in event.observations}
        if own := [each for each in tracklet.observations if each.position in positions]:
            added.append(replace(event, observations=own))
    return replace(tracklet, events=[*tracklet.events, *added])
