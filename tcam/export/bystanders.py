"""Decides which parts of a frame show a person or a vehicle other than the subjects. In doubt, a part does.

Three kinds of evidence are added up: the detector on the frame itself, the index's tracks, and the detections that the
index has from the frames around it.
"""

from dataclasses import dataclass

import numpy as np

from tcam import boxes
from tcam.export.tracks import ObjectIds, StoredTracks, Track
from tcam.tracking.classes import PERSON, VEHICLES, is_rider_and_mount
from tcam.tracking.config import SEARCH, TRACKING
from tcam.types import Detections

CLASSES = [PERSON, *VEHICLES]
TRACK_LASTS_S = 1.0  # before its first box and after its last, where an object is half in view and hard to detect
NEARBY_S = 0.25  # for which a stored detection counts, either way. The detector searches about this often
SMALL_S = 4.0  # the same for one that is small and on no mover's track, since those are found only now and then
SMALL = 0.05  # of the picture's area
MARGIN = 0.25  # of a box's width and height, on each side, for the limbs and the hair that boxes cut off
MIN_MARGIN = 0.02  # of the picture's longer side. Small boxes are far off, and so are the neighbours that were missed
WHOLE_PICTURE = 0.9  # of its area


@dataclass(frozen=True)
class Subject:
    """An object whose box stays visible, but for the parts in which a bystander is sure to be seen."""

    box_px: np.ndarray
    shape: np.ndarray  # its mask inside the box, at any resolution
    covering_px: np.ndarray  # these boxes are hidden even on its shape,
    behind_px: np.ndarray  # and these only beside it


@dataclass(frozen=True)
class Cover:
    """What to hide on one frame, in the video's pixels."""

    hidden_px: np.ndarray
    subjects: list[Subject]


@dataclass(frozen=True)
class _Assigned:
    """The people and vehicles that are detected on one frame, each with the track that it fits best, if any."""

    found: Detections
    tracks: list[Track | None]

    def without(self, subject_ids: ObjectIds) -> Detections:
        return self.found[np.array([not (track and track.ids & subject_ids) for track in self.tracks], bool)]

    def lasting(self, picture_area: int) -> "_Assigned":
        """Returns those that count for longer."""
        is_small = boxes.areas(self.found.boxes_px) < SMALL * picture_area
        numbers = [
            number for number, track in enumerate(self.tracks) if is_small[number] and not (track and track.moves)
        ]
        return _Assigned(self.found[np.array(numbers, int)], [self.tracks[number] for number in numbers])


class Bystanders:
    """Finds the cover of frames of one video."""

    def __init__(self, stored: StoredTracks) -> None:
        self._stored = stored
        self._area = stored.video["width"] * stored.video["height"]
        self._min_margin_px = MIN_MARGIN * max(stored.video["width"], stored.video["height"])
        self._nearby: dict[float, _Assigned] = {}

    def cover(self, time_s: float, found: Detections, subject_ids: ObjectIds) -> Cover:
        """Returns the cover of a frame, given what the detector has found on it."""
        tracks = self._stored.tracks_near(time_s)
        detected = _assigned(found, tracks, time_s).without(subject_ids)
        present = Detections.joined([detected, _tracked(tracks, time_s, subject_ids)])

        stored = self._stored.detections_near(time_s, SMALL_S)
        self._nearby = {at_s: self._nearby.get(at_s) or _assigned(stored[at_s], tracks, at_s) for at_s in stored}
        seen = [present]
        for at_s, nearby in self._nearby.items():
            counting = nearby if abs(at_s - time_s) <= NEARBY_S else nearby.lasting(self._area)
            seen.append(counting.without(subject_ids))

        hidden_px = self._without_the_scene(Detections.joined(seen)).boxes_px
        margins_px = np.maximum(MARGIN * boxes.sizes(hidden_px), self._min_margin_px)
        subjects = self._subjects(time_s, subject_ids, self._without_the_scene(present))
        return Cover(hidden_px + np.hstack([-margins_px, margins_px]), subjects)

    def _subjects(self, time_s: float, subject_ids: ObjectIds, present: Detections) -> list[Subject]:
        """A person covers a subject even from behind, since no mask is exact enough to be trusted with a face."""
        sure = present[present.scores > TRACKING.sure_score]
        is_person = sure.labels == PERSON
        is_vehicle = np.isin(sure.labels, list(VEHICLES))
        subjects = []
        for track in self._stored.tracks_near(time_s):
            box_px = track.box_at(time_s) if track.ids & subject_ids else None
            if box_px is not None:
                is_in_front = sure.boxes_px[:, 3] > box_px[3]  # what is nearer stands lower in the picture
                covering_px = sure.boxes_px[is_person | (is_vehicle & is_in_front)]
                subjects.append(Subject(box_px, self._stored.shape_of(track, time_s), covering_px, sure.boxes_px))
        return subjects

    def _without_the_scene(self, found: Detections) -> Detections:
        """Leaves out an unsure vehicle that fills the picture, which is what a detector makes of a room or a road."""
        fills_picture = boxes.areas(found.boxes_px) > WHOLE_PICTURE * self._area
        is_unsure_vehicle = np.isin(found.labels, list(VEHICLES)) & (found.scores < SEARCH.settled_score)
        return found[~(fills_picture & is_unsure_vehicle)]


def _assigned(found: Detections, tracks: list[Track], time_s: float) -> _Assigned:
    found = found[np.isin(found.labels, CLASSES)]
    best_tracks: list[Track | None] = [None] * len(found)
    best_ious = np.full(len(found), TRACKING.same_iou)
    for track in tracks:
        box_px = track.box_at(time_s)
        if box_px is None:
            continue
        ious = boxes.iou(found.boxes_px, box_px)
        for number in np.flatnonzero(ious > best_ious):
            if not is_rider_and_mount(found.labels[number], track.label):  # they are two, however alike their boxes
                best_tracks[number] = track
                best_ious[number] = ious[number]
    return _Assigned(found, best_tracks)


def _tracked(tracks: list[Track], time_s: float, subject_ids: ObjectIds) -> Detections:
    """Returns a box for each bystander's track. Any mover counts, since a walker from above is often called a bird.

    Only a mover's box is sure, and only for as long as it is followed.
    """
    boxes_px = []
    labels = []
    scores = []
    for track in tracks:
        if track.ids & subject_ids or not (track.moves or track.label in CLASSES):
            continue
        box_px = track.box_near(time_s, TRACK_LASTS_S)
        if box_px is not None:
            boxes_px.append(box_px)
            labels.append(track.label or "")
            scores.append(float(track.moves and track.box_at(time_s) is not None))
    return Detections(np.reshape(boxes_px, (-1, 4)), np.array(labels, str), np.array(scores))
