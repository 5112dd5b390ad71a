"""Rows of `regions`, sorted into frames and movers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from tcam.tables.index import Row

WINDOW_S = 60.0  # of regions that are read at a time


def movers_by_frame(regions: Iterable[Row], findings: Mapping[str, Row]) -> dict[int, list[list[Row]]]:
    """In the order of the frames. A mover is those of `findings` that hold then, best first, with their regions."""
    joined = (region | findings[region["expression_id"]] for region in regions if region["expression_id"] in findings)
    frames: dict[int, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(joined, key=lambda row: (row["frame"], -row["score"])):
        frames[row["frame"]][row["entity_id"]].append(row)
    return {frame: list(movers.values()) for frame, movers in frames.items()}
