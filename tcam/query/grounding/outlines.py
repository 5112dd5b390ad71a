"""Gives chosen objects their masks: the stored ones, or else new ones from their boxes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.reader import Index
from tcam.index.schemas import BOX_COLUMNS
from tcam.query.grounding.choosing import Choice
from tcam.query.matching.paths import still_boxes
from tcam.tracking.masks.from_boxes import outline_boxes
from tcam.tracking.masks.regions import Refine, Region
from tcam.tracking.paths import interpolated
from tcam.types import Boxes, ExtractedClip, Row


class Outlines:
    def __init__(self, index: Index, video: Row, choice: Choice, refine: Refine) -> None:
        self._choice = choice
        self._refine = refine
        entity_ids = pa.array([chosen["entity_id"] for chosen in choice.objects], pa.string()).drop_null()
        is_chosen = pc.is_in(pc.field("entity_id"), entity_ids)
        span_s = min(chosen["start_s"] for chosen in choice.objects), max(chosen["end_s"] for chosen in choice.objects)
        expressions = index.rows_of("expressions", video).select(["expression_id", "entity_id"]).filter(is_chosen)
        self._regions = index.regions_of(video, *span_s).join(expressions, "expression_id", join_type="inner")
        self._boxes = index.rows_of("boxes", video, time_s=span_s).filter(is_chosen)

    def in_clip(self, clip: ExtractedClip) -> dict[int, Region]:
        """Returns one region for all the objects, on each tracked frame that shows any of them."""
        parts = [self._of_object(clip, chosen) for chosen in self._choice.objects]
        regions = {}
        for at in sorted({at for part in parts for at in part}):
            own = [part[at] for part in parts if at in part]
            if len(own) == 1:
                regions[at] = own[0]
            else:
                union = np.max([region.decode() for region in own], axis=0)
                regions[at] = Region.of(union, clip.field.size, own[0].source)
        return regions

    def _of_object(self, clip: ExtractedClip, chosen: Row) -> dict[int, Region]:
        regions = {}
        if chosen["entity_id"] is None:
            boxes_px = _boxes_of_still(clip, chosen)
        else:
            for at, row in _by_position(self._regions, clip, chosen).items():
                box_px = tuple(row[name] for name in BOX_COLUMNS)
                regions[at] = Region(
                    row["mask"], row["mask_height"], row["mask_width"], box_px, 0.0, row["mask_source"]
                )
            rows = _by_position(self._boxes, clip, chosen)
            boxes_px = {at: np.array([rows[at][name] for name in BOX_COLUMNS]) for at in sorted(rows.keys() - regions)}
        if boxes_px:
            regions |= self._refine(clip, outline_boxes(clip, boxes_px, {}), boxes_px)
        return regions


def _by_position(rows: pa.Table, clip: ExtractedClip, chosen: Row) -> dict[int, Row]:
    is_own = (pc.field("entity_id") == chosen["entity_id"]) & pc.field("frame").isin(clip.frames.tolist())
    return {int(np.searchsorted(clip.frames, row["frame"])): row for row in rows.filter(is_own).to_pylist()}


def _boxes_of_still(clip: ExtractedClip, still: Row) -> Boxes:
    times_s = clip.field.times_s
    positions = np.flatnonzero((still["start_s"] <= times_s) & (times_s < still["end_s"]))
    return dict(zip(positions.tolist(), interpolated(times_s[positions], *still_boxes(still)), strict=True))
