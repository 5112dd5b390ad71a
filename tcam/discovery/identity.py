"""Whether a sighting is of a mover that is already known: by where it should be, or by how it looks."""

import numpy as np

from tcam.discovery.entities import Entity
from tcam.discovery.phases import MIN_REST_S
from tcam.discovery.sightings import Sighting, View

LOOK_BACK_S = 30.0
HIDDEN_S = 3.0  # for how long a course can be carried on
SEEN_TWICE_S = 0.5  # a mover's tracks may pass from one group to the next over this long
STEADYING_S = 0.4  # masks flicker, so places and velocities come from this long
BLINK_S = 0.3  # a gap up to this needs no more than a plausible place
PLAUSIBLE_COLOURS, SAME_COLOURS, SAME_KIND = 0.7, 0.88, 0.3
SAME_NEUTRALS = 0.98  # half of all cars are white, grey or black
UNIQUE_BY = 0.04  # the lead in likeness over any other mover
MIN_RECOGNISED_AREA = 0.002
EDGE_SIDES, DOOR_SHARE = 1.0, 0.35


def continuity(entity: Entity, sighting: Sighting) -> float:
    """From 0 to 1: how well the sighting starts where this mover was heading, or where it stopped."""
    gap_s = sighting.views[0].time_s - entity.end_s
    at_rest = entity.end_s - entity.moved_until_s >= MIN_REST_S
    if (
        sighting.shot != entity.last.shot
        or not _comes_after(entity, sighting)
        or gap_s > (LOOK_BACK_S if at_rest else HIDDEN_S)
    ):
        return 0.0
    colours = entity.palette.likeness(sighting.palette)
    if gap_s > BLINK_S and colours < PLAUSIBLE_COLOURS:
        return 0.0
    ours = [view for view in entity.recent if view.time_s >= entity.recent[-1].time_s - STEADYING_S]
    theirs = [view for view in sighting.views if view.time_s <= sighting.views[0].time_s + STEADYING_S]
    (our_s, our_place, our_velocity), (their_s, their_place, their_velocity) = _course(ours), _course(theirs)
    travel = np.zeros(2) if at_rest and gap_s > BLINK_S else (our_velocity + their_velocity) / 2 * (their_s - our_s)
    # A mover goes behind something nose first and comes out nose first, so what shows of it jumps by its length.
    hidden = min(1.0, max(gap_s, 0) / BLINK_S)
    sizes = (
        _size(ours) * (1 - hidden) + hidden * _size(entity.recent),
        _size(theirs) * (1 - hidden) + hidden * _size(sighting.views),
    )
    slack = (0.55 + 0.35 * hidden) * np.maximum(*sizes) + 0.25 * np.linalg.norm(travel)
    misfit = (((their_place - our_place - travel) / slack) ** 2).sum()
    before, after = (np.mean([view.in_scene_px_s for view in views], axis=0) for views in (ours, theirs))
    pace = np.linalg.norm(before) + np.linalg.norm(after) + np.maximum(*sizes).mean()
    misfit += (np.linalg.norm(before - after) / pace) ** 2 * (1 + 3 * hidden)
    misfit += 0.3 * np.log(sizes[0].prod() / sizes[1].prod()) ** 2 / 4
    return float(np.exp(-misfit) * colours)


def recognise(sighting: Sighting, known: list[Entity], rivals: list[Sighting]) -> Entity | None:
    """The mover that this is by looks alone. Among look-alikes, such as cars on a road, that is none."""
    if not known or max(view.region.area for view in sighting.views) < MIN_RECOGNISED_AREA:
        return None
    likeness = np.array([_likeness(entity, sighting) for entity in known])
    entity, best = known[int(likeness.argmax())], likeness.max()
    others = [*np.sort(likeness)[:-1], *(_likeness(entity, rival) for rival in rivals)]
    if best < max(SAME_COLOURS, max(others, default=0) + UNIQUE_BY) or not _comes_after(entity, sighting):
        return None
    if sighting.shot != entity.last.shot:
        return entity
    telling = entity.palette.named.any() and (best > SAME_NEUTRALS or not entity.palette.is_neutral)
    return entity if telling and _could_return(entity, sighting) else None


def _comes_after(entity: Entity, sighting: Sighting) -> bool:
    first_s, last_s = sighting.views[0].time_s, sighting.views[-1].time_s
    return entity.end_s - SEEN_TWICE_S < first_s < entity.end_s + LOOK_BACK_S and last_s >= entity.end_s


def _likeness(entity: Entity, sighting: Sighting) -> float:
    ours, theirs = entity.last.kinds, sighting.kinds
    if ours and theirs and sum((ours[kind] * theirs.get(kind, 0)) ** 0.5 for kind in ours) < SAME_KIND:
        return 0.0
    return entity.palette.likeness(sighting.palette)


def _could_return(entity: Entity, sighting: Sighting) -> bool:
    """What leaves on the right and then enters on the left is the next one of its kind."""
    gone, back = entity.recent[-1].region, sighting.views[0].region
    reach_px = DOOR_SHARE * np.array(sighting.picture) + EDGE_SIDES * _size(sighting.views) / 2
    return bool((np.abs(gone.centre_px - back.centre_px) < reach_px).all())


def _course(views: list[View]) -> tuple[float, np.ndarray, np.ndarray]:
    places, velocities = [view.region.centre_px for view in views], [view.in_picture_px_s for view in views]
    return float(np.mean([view.time_s for view in views])), np.mean(places, axis=0), np.mean(velocities, axis=0)


def _size(views: list[View]) -> np.ndarray:
    """Width and height, of the fuller views."""
    boxes = np.array([view.region.box_px for view in views])
    return np.quantile(boxes[:, 2:] - boxes[:, :2], 0.75, axis=0)
