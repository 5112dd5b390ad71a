"""Whether a tracklet is of a known entity: by where that should be, or by re-identification."""

import numpy as np

from tcam.association.config import ASSOCIATION
from tcam.association.entities import Entity
from tcam.association.tracklets import Observation, Tracklet
from tcam.instances.config import PHASES
from tcam.instances.detected.trajectories import State, trajectory_affinity


def continuity(entity: Entity, tracklet: Tracklet) -> float:
    """From 0 to 1: how well the tracklet starts where this object was heading, or where it stopped."""
    found = tracklet.observations
    gap_s = found[0].time_s - entity.end_s
    at_rest = entity.end_s - entity.moved_until_s >= PHASES.min_rest_s
    longest_s = ASSOCIATION.look_back_s if at_rest else ASSOCIATION.hidden_s
    if tracklet.shot != entity.last.shot or not comes_after(entity, tracklet) or gap_s > longest_s:
        return 0.0
    colours = entity.histogram.similarity(tracklet.histogram)
    if gap_s > ASSOCIATION.blink_s and colours < ASSOCIATION.plausible_similarity:
        return 0.0
    ours = [each for each in entity.recent if each.time_s >= entity.recent[-1].time_s - ASSOCIATION.smoothing_s]
    theirs = [each for each in found if each.time_s <= found[0].time_s + ASSOCIATION.smoothing_s]
    (our_s, our_place, our_velocity), (their_s, their_place, their_velocity) = _trajectory(ours), _trajectory(theirs)
    has_waited = at_rest and gap_s > ASSOCIATION.blink_s
    travel = np.zeros(2) if has_waited else (our_velocity + their_velocity) / 2 * (their_s - our_s)
    # An object goes behind something nose first and comes out nose first, so what shows of it jumps by its length.
    hidden = min(1.0, max(gap_s, 0) / ASSOCIATION.blink_s)
    sizes = [_size(near) * (1 - hidden) + hidden * _size(far) for near, far in ((ours, entity.recent), (theirs, found))]
    slack = (ASSOCIATION.slack_sides + ASSOCIATION.hidden_slack_sides * hidden) * np.maximum(*sizes)
    slack = slack + ASSOCIATION.travel_slack_share * np.linalg.norm(travel)
    misfit = (((their_place - our_place - travel) / slack) ** 2).sum()
    before, after = (np.mean([each.in_scene_px_s for each in side], axis=0) for side in (ours, theirs))
    pace = np.linalg.norm(before) + np.linalg.norm(after) + np.maximum(*sizes).mean()
    misfit += (np.linalg.norm(before - after) / pace) ** 2 * (1 + ASSOCIATION.hidden_velocity_weight * hidden)
    misfit += ASSOCIATION.size_weight * np.log(sizes[0].prod() / sizes[1].prod()) ** 2 / 4
    return float(np.exp(-misfit) * colours)


def detected_continuity(entity: Entity, end: State, tracklet: Tracklet, start: State) -> float:
    """The same where either was detected, and so has boxes to go by."""
    follows = tracklet.shot == entity.last.shot and comes_after(entity, tracklet)
    return trajectory_affinity(end, start, tracklet.picture) if follows else 0.0


def start_of(tracklet: Tracklet) -> State:
    label = max(tracklet.labels, key=tracklet.labels.__getitem__, default=None)
    return State.at(*_times_and_boxes(tracklet.observations), label, tracklet.histogram)


def end_of(entity: Entity) -> State:
    return State.at(*_times_and_boxes(entity.recent[::-1]), entity.label, entity.histogram, entity.last.histogram)


def _times_and_boxes(observations: list[Observation]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([each.time_s for each in observations]), np.array([each.box_px for each in observations])


def reidentify(tracklet: Tracklet, known: list[Entity], competitors: list[Tracklet]) -> Entity | None:
    """The entity that this is by looks alone. Among look-alikes, such as cars on a road, that is none."""
    area = max(each.region.area if each.region else 0.0 for each in tracklet.observations)
    if not known or area < ASSOCIATION.min_area_share:
        return None
    similarity = np.array([_similarity(entity, tracklet) for entity in known])
    entity, best = known[int(similarity.argmax())], similarity.max()
    others = [*np.sort(similarity)[:-1], *(_similarity(entity, competitor) for competitor in competitors)]
    needed = max(ASSOCIATION.same_similarity, max(others, default=0) + ASSOCIATION.similarity_lead)
    if best < needed or not comes_after(entity, tracklet):
        return None
    if tracklet.shot != entity.last.shot:
        return entity
    colours = entity.histogram
    telling = colours.named.any() and (best > ASSOCIATION.same_neutral_similarity or not colours.is_neutral)
    return entity if telling and _could_return(entity, tracklet) else None


def comes_after(entity: Entity, tracklet: Tracklet) -> bool:
    first_s, last_s, end_s = tracklet.observations[0].time_s, tracklet.observations[-1].time_s, entity.end_s
    return end_s - ASSOCIATION.overlap_s < first_s < end_s + ASSOCIATION.look_back_s and last_s >= end_s


def _similarity(entity: Entity, tracklet: Tracklet) -> float:
    ours, theirs = entity.last.classes, tracklet.classes
    shared = sum((ours[name] * theirs.get(name, 0)) ** 0.5 for name in ours)
    differ = ours and theirs and shared < ASSOCIATION.same_class_similarity
    return 0.0 if differ else entity.histogram.similarity(tracklet.histogram)


def _could_return(entity: Entity, tracklet: Tracklet) -> bool:
    """What leaves on the right and then enters on the left is the next one of its kind."""
    gone, back = entity.recent[-1], tracklet.observations[0]
    reach_px = ASSOCIATION.return_picture_share * np.array(tracklet.picture)
    reach_px += ASSOCIATION.return_sides * _size(tracklet.observations) / 2
    return bool((np.abs(gone.centre_px - back.centre_px) < reach_px).all())


def _trajectory(observations: list[Observation]) -> tuple[float, np.ndarray, np.ndarray]:
    states = [(each.time_s, each.centre_px, each.in_picture_px_s) for each in observations]
    time_s, place, velocity = (np.mean(values, axis=0) for values in zip(*states, strict=True))
    return float(time_s), place, velocity


def _size(observations: list[Observation]) -> np.ndarray:
    """Width and height, of the fuller observations."""
    boxes = np.array([observation.box_px for observation in observations])
    return np.quantile(boxes[:, 2:] - boxes[:, :2], 0.75, axis=0)
