"""Instances to rows of the table `movers`, and back. With those, a video is described again without being tracked."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.index.parquet import row_groups
from tcam.index.schemas import SCHEMAS
from tcam.tracking.masks.regions import decode_mask, encode_mask
from tcam.tracking.outlines import field_of_boxes
from tcam.types import ExtractedClip, Instance, ObjectTrack, Row


def instances_to_table(video_id: str, clip: ExtractedClip, instances: Mapping[int, Instance]) -> pa.Table:
    """Until `with_tracks` has been applied, the column `number` has the keys of `instances`."""
    rows = [
        {
            "video_id": video_id,
            "clip_id": clip.clip_id,
            "start_s": clip.field.times_s[0],
            "number": key,
            "first_box": min(instance.boxes_px),
            "boxes": np.ravel(list(instance.boxes_px.values())),
            "positions": list(instance.masks),
            "masks": [encode_mask(mask) for mask in instance.masks.values()],
            "moves": instance.moves,
            "confidence": instance.confidence,
            "track_rows": instance.track_rows,
            "on_mover": np.packbits(instance.field.tracks.visible).tobytes(),
            "relevance": instance.relevance,
            "descriptor": instance.descriptor,
        }
        for key, instance in instances.items()
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["movers"])


def with_tracks(rows: pa.Table, tracks: Sequence[ObjectTrack]) -> pa.Table:
    """Fills in what is known of each object's whole life. `tracks` is indexed by the rows' numbers so far."""
    own = [tracks[place] for place in rows["number"].to_pylist()]
    columns = {
        "number": [track.number for track in own],
        "labels": [list(track.labels) for track in own],
        "label_scores": [list(track.labels.values()) for track in own],
        "moving_probability": [track.moving_probability for track in own],
        "last_s": [track.end_s for track in own],
        "carried_by": [track.carried_by for track in own],
        "view_times_s": [track.view_times_s for track in own],
    }
    for name, values in columns.items():
        field = rows.schema.field(name)
        rows = rows.set_column(rows.schema.get_field_index(name), field, pa.array(values, field.type))
    return rows.sort_by([("clip_id", "ascending"), ("number", "ascending")])


class StoredInstances:
    def __init__(self, uri: str, start_s: float, end_s: float) -> None:
        """Reads those of the clips that start in this span."""
        inside = (pc.field("start_s") >= start_s) & (pc.field("start_s") < end_s)
        parts = row_groups(uri, SCHEMAS["movers"], start_s=(start_s, end_s))
        self._rows = [row for part in parts for row in part.filter(inside).to_pylist()]

    def of(self, clip: ExtractedClip) -> list[Instance]:
        return [_instance(row, clip) for row in self._rows if row["clip_id"] == clip.clip_id]


def _instance(row: Row, clip: ExtractedClip) -> Instance:
    rows = np.array(row["track_rows"], int)
    field = clip.field.during(range(len(clip.field.camera)), rows)
    boxes_px = dict(enumerate(np.reshape(row["boxes"], (-1, 4)), row["first_box"]))
    if len(rows):
        visible = field.tracks.visible
        bits = np.unpackbits(np.frombuffer(row["on_mover"], np.uint8), count=visible.size)
        visible[:] = bits.reshape(visible.shape)
    elif row["moves"]:
        field = field_of_boxes(field, boxes_px)
    track = ObjectTrack(
        number=row["number"],
        labels=dict(zip(row["labels"], row["label_scores"], strict=True)),
        moving_probability=row["moving_probability"],
        end_s=row["last_s"],
        carried_by=row["carried_by"],
        view_times_s=row["view_times_s"] or [],
    )
    masks = [decode_mask(counts, *clip.preview.size[::-1]) for counts in row["masks"]]
    return Instance(
        track=track,
        boxes_px=boxes_px,
        masks=dict(zip(row["positions"], masks, strict=True)),
        moves=row["moves"],
        confidence=row["confidence"],
        track_rows=rows,
        field=field,
        relevance=np.array(row["relevance"], np.float32),
        descriptor=None if row["descriptor"] is None else np.array(row["descriptor"], np.float32),
    )
