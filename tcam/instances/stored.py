"""Instances to rows of `movers`, and back. Finding them is most of annotation's cost, and no bank changes them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import row_groups
from tcam.index.schemas import SCHEMAS
from tcam.instances.features import ClipFeatures
from tcam.models.points.boxes import field_of_boxes
from tcam.tracking.masks.regions import decode_mask, encode_mask
from tcam.types import ExtractedClip, Instance, Row


def instances_to_table(video_id: str, clip: ExtractedClip, instances: list[Instance]) -> pa.Table:
    rows = [
        {"video_id": video_id, "clip_id": clip.clip_id, "start_s": clip.field.times_s[0]}
        | {name: getattr(each, name) for name in ("track_rows", "relevance", "descriptor", "confidence", "appearance")}
        | {"on_mover": np.packbits(each.field.tracks.visible).tobytes(), "moves": each.moves}
        | {"first_box": min(each.boxes_px, default=None), "boxes": np.ravel(list(each.boxes_px.values()))}
        | {"labels": list(each.labels), "label_scores": list(each.labels.values())}
        | {"positions": list(each.masks), "masks": list(map(encode_mask, each.masks.values()))}
        for each in instances
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["movers"])


class StoredSource:
    def __init__(self, uri: str, start_s: float, end_s: float) -> None:
        """For the clips that start in this span."""
        inside = (pc.field("start_s") >= start_s) & (pc.field("start_s") < end_s)
        parts = row_groups(uri, SCHEMAS["movers"], start_s=(start_s, end_s))
        self._rows = [row for part in parts for row in part.filter(inside).to_pylist()]

    def find(self, clip: ExtractedClip, features: ClipFeatures) -> list[Instance]:
        return [_instance(row, clip) for row in self._rows if row["clip_id"] == clip.clip_id]


def _instance(row: Row, clip: ExtractedClip) -> Instance:
    field = clip.field.during(range(len(clip.field.camera)), rows := np.array(row["track_rows"], int))
    boxes_px = dict(enumerate(np.reshape(row["boxes"] or [], (-1, 4)), row["first_box"] or 0))
    if len(rows):
        visible = field.tracks.visible
        bits = np.unpackbits(np.frombuffer(row["on_mover"], np.uint8), count=visible.size)
        visible[:] = bits.reshape(visible.shape)
    elif row["moves"]:
        field = field_of_boxes(field, boxes_px)
    masks = [decode_mask(counts, *clip.preview.size[::-1]) for counts in row["masks"]]
    return Instance(
        track_rows=rows,
        field=field,
        confidence=row["confidence"],
        masks=dict(zip(row["positions"], masks, strict=True)),
        relevance=np.array(row["relevance"], np.float32),
        **{name: row[name] and np.array(row[name], np.float32) for name in ("appearance", "descriptor")},
        boxes_px=boxes_px,
        labels=dict(zip(row["labels"] or [], row["label_scores"] or [], strict=True)),
        moves=row["moves"] is not False,
    )
