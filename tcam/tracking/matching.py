"""The one matcher. It says how likely it is that a track which starts is the continuation of one that has ended.

The same cost links single detections, joins the pieces of a track, and carries an object from one chunk or file to the
next. It is a logistic regression, which `python -m benchmarks.fitting` fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tcam import boxes
from tcam.tracking.config import MATCHING, TRACKING

# Logits for each unit of a feature. `link_features` defines them.
LINK_WEIGHTS = {"bias": 4.8, "place": -3.5, "spread": -0.7, "size": -5.8, "colour": -4.3, "score": 0.4}


@dataclass(frozen=True, kw_only=True)
class Ends:
    """The first or the last moments of N tracks."""

    times_s: np.ndarray
    boxes_px: np.ndarray  # (N, 4)
    velocities_px_s: np.ndarray  # (N, 2) in the picture
    errors_sides_s: np.ndarray  # how far off those may be, even for an object at rest
    scores: np.ndarray
    kinds: np.ndarray  # of strings, which are empty where the detector has said nothing
    colours: np.ndarray  # (N, C) square roots of histograms, which are zero where unknown

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, rows: np.ndarray | list[int]) -> "Ends":
        return Ends(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    @classmethod
    def joined(cls, parts: Sequence["Ends"]) -> "Ends":
        return cls(
            **{field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)}
        )

    @property
    def speeds_sides_s(self) -> np.ndarray:
        return np.linalg.norm(self.velocities_px_s, axis=1) / boxes.sides(self.boxes_px)


def velocity_of(times_s: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Returns the slope of the straight line that fits these places best."""
    offsets_s = times_s - times_s.mean()
    return offsets_s @ xy / max(offsets_s @ offsets_s, 1e-9)


def end_of_boxes(times_s: np.ndarray, boxes_px: np.ndarray, score: float, kind: str, colours: np.ndarray) -> Ends:
    """Takes a track's boxes from one of its ends inward, and returns that end."""
    is_near = np.abs(times_s - times_s[0]) <= MATCHING.velocity_s
    is_near[:2] = True
    length_s = np.ptp(times_s[is_near])
    return Ends(
        times_s=times_s[:1],
        boxes_px=boxes_px[:1],
        velocities_px_s=velocity_of(times_s[is_near], boxes.centres(boxes_px[is_near]))[None],
        errors_sides_s=np.array([velocity_error_sides_s(length_s)]),
        scores=np.array([score]),
        kinds=np.array([kind]),
        colours=colours[None],
    )


def velocity_error_sides_s(length_s: float) -> float:
    """Returns how far off a velocity may be that was measured over this long."""
    if not length_s:
        return MATCHING.guess_sides_s
    return MATCHING.drift_sides_s + MATCHING.box_error_sides / length_s


def candidate_links(ending: Ends, starting: Ends, longest_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of each pair that is near enough in time. What is at rest may wait for longer."""
    order = np.argsort(starting.times_s, kind="stable")
    may_wait = (ending.speeds_sides_s < MATCHING.rest_sides_s) & (longest_s >= MATCHING.hidden_s)
    limits_s = ending.times_s + np.where(may_wait, max(longest_s, MATCHING.waiting_s), longest_s)
    firsts = np.searchsorted(starting.times_s[order], ending.times_s, "right")
    counts = np.searchsorted(starting.times_s[order], limits_s, "right") - firsts
    rows = np.arange(len(ending)).repeat(counts)
    columns = order[np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)]

    gaps_s = starting.times_s[columns] - ending.times_s[rows]
    has_stayed = boxes.iou(ending.boxes_px[rows], starting.boxes_px[columns]) > TRACKING.same_iou
    distances_px = np.linalg.norm(boxes.centres(starting.boxes_px[columns] - ending.boxes_px[rows]), axis=1)
    sides_px = np.maximum(boxes.sides(ending.boxes_px)[rows], boxes.sides(starting.boxes_px)[columns])
    reach_sides = MATCHING.reach_sides + gaps_s * (MATCHING.reach_sides + ending.speeds_sides_s[rows])
    is_kept = np.where(gaps_s > longest_s, has_stayed, distances_px < reach_sides * sides_px)
    # What was last seen going one way and then comes back the other way is most likely the next one, in the other lane.
    agreement = (ending.velocities_px_s[rows] * starting.velocities_px_s[columns]).sum(axis=1) / sides_px**2
    is_kept &= (gaps_s < MATCHING.velocity_s) | (agreement > -((2 * MATCHING.rest_sides_s) ** 2))
    return rows[is_kept], columns[is_kept]


def link_features(
    ending: Ends,
    starting: Ends,
    jolts_px: np.ndarray | None = None,
    followed_px: np.ndarray | None = None,
    size: tuple[int, int] | None = None,
) -> dict[str, np.ndarray]:
    """Compares each ending with the start in the same row.

    Three things are known only inside a shot. `jolts_px` is what the camera has done in the gap, beyond going on as it
    was. `followed_px` is by how much the two boxes miss each other when point tracks carry them together, or NaN.
    `size` is that of the picture, whose edges may cut a box off.
    """
    sizes_px = np.maximum(boxes.sizes(ending.boxes_px), boxes.sizes(starting.boxes_px))
    errors = [end.errors_sides_s + MATCHING.speed_error_share * end.speeds_sides_s for end in (ending, starting)]
    share = (errors[1] ** 2 / (errors[0] ** 2 + errors[1] ** 2))[:, None]
    velocities_px_s = share * ending.velocities_px_s + (1 - share) * starting.velocities_px_s

    gaps_s = starting.times_s - ending.times_s
    # An object that waits goes nowhere meanwhile, however long it waits.
    is_waiting = np.maximum(ending.speeds_sides_s, starting.speeds_sides_s) < MATCHING.rest_sides_s
    is_waiting &= boxes.iou(ending.boxes_px, starting.boxes_px) > TRACKING.same_iou
    gaps_s = np.where(is_waiting, np.minimum(gaps_s, 1.0), gaps_s)
    spreads = MATCHING.box_error_sides + gaps_s * np.minimum(*errors)

    offsets_px = boxes.centres(starting.boxes_px - ending.boxes_px) - velocities_px_s * gaps_s[:, None]
    misfits = np.linalg.norm(offsets_px / sizes_px, axis=1)
    if jolts_px is not None:
        misfits = np.minimum(misfits, np.linalg.norm((offsets_px - jolts_px) / sizes_px, axis=1))
    if followed_px is not None:
        misfits = np.fmin(misfits, np.linalg.norm(followed_px / sizes_px, axis=1))

    growths = np.log(boxes.sizes(starting.boxes_px) / boxes.sizes(ending.boxes_px))
    if size:
        is_cut = np.where(
            growths > 0,
            boxes.cut_sides(ending.boxes_px, size).any(axis=1),
            boxes.cut_sides(starting.boxes_px, size).any(axis=1),
        )
        growths = np.where(is_cut, growths.clip(-MATCHING.box_error_sides, MATCHING.box_error_sides), growths)
    likeness = (ending.colours * starting.colours).sum(axis=1)
    return {
        "bias": np.ones(len(ending)),
        "place": np.log1p((misfits / spreads) ** 2),
        "spread": np.log(spreads),
        "size": np.abs(growths).mean(axis=1),
        "colour": np.sqrt(1 - np.where(likeness > 0, likeness, MATCHING.usual_likeness).clip(max=1)),
        "score": np.minimum(ending.scores, starting.scores),
    }


def _differ_in_kind(ending: Ends, starting: Ends) -> np.ndarray:
    return (ending.kinds != "") & (starting.kinds != "") & (ending.kinds != starting.kinds)


def link_logits(features: dict[str, np.ndarray]) -> np.ndarray:
    return np.sum([weight * features[name] for name, weight in LINK_WEIGHTS.items()], axis=0)


def assign(rows: np.ndarray, columns: np.ndarray, logits: np.ndarray) -> list[tuple[int, int]]:
    """Chooses the likeliest set of links."""
    is_likely = logits > 0
    rows = rows[is_likely]
    columns = columns[is_likely]
    logits = logits[is_likely]
    if not len(rows):
        return []
    # Links compete only with those nearby, so each cluster is solved alone.
    offset = rows.max() + 1
    graph = coo_array((logits, (rows, offset + columns)), shape=(offset + columns.max() + 1,) * 2)
    clusters = connected_components(graph, directed=False)[1][rows]
    order = np.argsort(clusters, kind="stable")
    links = []
    for members in np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1):
        own_rows, row_numbers = np.unique(rows[members], return_inverse=True)
        own_columns, column_numbers = np.unique(columns[members], return_inverse=True)
        gains = np.zeros((len(own_rows), len(own_columns)))
        gains[row_numbers, column_numbers] = logits[members]
        for row, column in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[row, column] > 0:
                links.append((int(own_rows[row]), int(own_columns[column])))
    return links


def match(ending: Ends, starting: Ends, same_kinds: bool = False) -> dict[tuple[int, int], float]:
    """Returns the logit of each link that is made, by its two rows. No point tracks lead from one side to the other.

    With `same_kinds`, tracks that are known to be of different kinds are never linked.
    """
    rows, columns = candidate_links(ending, starting, MATCHING.hidden_s)
    if same_kinds:
        is_kept = ~_differ_in_kind(ending[rows], starting[columns])
        rows = rows[is_kept]
        columns = columns[is_kept]
    logits = link_logits(link_features(ending[rows], starting[columns]))
    by_pair = dict(zip(zip(rows.tolist(), columns.tolist(), strict=True), logits.tolist(), strict=True))
    return {pair: by_pair[pair] for pair in assign(rows, columns, logits)}
