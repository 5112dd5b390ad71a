"""Follows what only a sentence has marked out from one clip to the next, with the tracker's matcher."""

import numpy as np

from tcam.captioning.sightings import Observation, Sighting
from tcam.tracking.config import MATCHING
from tcam.tracking.matching import Ends, end_of_boxes, match


class SentenceLinker:
    """Takes the clips of one video in order."""

    def __init__(self, first_number: int) -> None:
        self._next_number = first_number
        self._latest: dict[int, Sighting] = {}

    def numbered(self, sightings: list[Sighting]) -> dict[int, Sighting]:
        """Takes a clip's sightings that have no track, and returns them by the numbers of their objects."""
        if not sightings:
            return {}
        since_s = min(sighting.observations[0].time_s for sighting in sightings) - MATCHING.hidden_s
        self._latest = {
            number: sighting
            for number, sighting in self._latest.items()
            if sighting.shot == sightings[0].shot and sighting.observations[-1].time_s > since_s
        }
        continued = {}
        if self._latest:
            numbers = list(self._latest)
            ending = Ends.joined([_end(sighting.observations[::-1]) for sighting in self._latest.values()])
            starting = Ends.joined([_end(sighting.observations) for sighting in sightings])
            continued = {place: numbers[row] for row, place in match(ending, starting)}

        found = {}
        for place, sighting in enumerate(sightings):
            if place not in continued:
                continued[place] = self._next_number
                self._next_number += 1
            found[continued[place]] = sighting
        self._latest |= found
        return found


def _end(observations: list[Observation]) -> Ends:
    times_s = np.array([observation.time_s for observation in observations])
    boxes_px = np.array([observation.box_px for observation in observations])
    return end_of_boxes(times_s, boxes_px, score=1.0, kind="", colours=np.zeros(1))
