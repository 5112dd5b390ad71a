"""A clip's movers to rows of `movers`, and back. They cost most of annotation, and no bank changes them."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tcam.regions.masks import decode_mask, encode_mask
from tcam.tables.index import Row
from tcam.tables.parquet import row_groups
from tcam.tables.schemas import SCHEMAS

if TYPE_CHECKING:
    from tcam.discovery.movers import MoverFinder
    from tcam.discovery.spotting import Spotted
    from tcam.extraction import ExtractedClip


def movers_to_table(video_id: str, clip: "ExtractedClip", found: list["Spotted"]) -> pa.Table:
    rows = [
        {
            "video_id": video_id,
            "clip_id": clip.clip_id,
            "start_s": clip.field.times_s[0],
            "track_rows": each.mover.tracks,
            "on_mover": np.packbits(each.mover.field.tracks.visible).tobytes(),
            "relevance": each.mover.relevance,
            "descriptor": each.mover.descriptor[0].tolist(),
            "confidence": each.mover.confidence,
            "appearance": each.appearance,
            "positions": list(each.masks),
            "masks": list(map(encode_mask, each.masks.values())),
        }
        for each in found
    ]
    return pa.Table.from_pylist(rows, SCHEMAS["movers"])


def read_movers(uri: str, start_s: float, end_s: float) -> dict[int, list[Row]]:
    """By clip, for at least those that start in this span."""
    by_clip = defaultdict(list)
    for part in row_groups(uri, start_s=(start_s, end_s)):
        starts_s = part["start_s"].to_numpy()
        for row in part.filter((starts_s >= start_s) & (starts_s < end_s)).to_pylist():
            by_clip[row["clip_id"]].append(row)
    return by_clip


def mover_from_row(row: Row, clip: "ExtractedClip", finder: "MoverFinder") -> "Spotted":
    import torch  # the driver needs none

    from tcam.discovery.movers import Mover
    from tcam.discovery.spotting import Spotted

    field = clip.field.during(range(len(clip.field.camera)), rows := np.array(row["track_rows"]))
    visible = field.tracks.visible
    visible[:] = np.unpackbits(np.frombuffer(row["on_mover"], np.uint8), count=visible.size).reshape(visible.shape)
    mover = Mover(
        model=finder.model,
        field=field,
        tracks=rows,
        relevance=np.array(row["relevance"], np.float32),
        descriptor=torch.tensor([row["descriptor"]], device=finder.device),
        confidence=row["confidence"],
    )
    masks = [decode_mask(counts, *clip.preview.size[::-1]) for counts in row["masks"]]
    return Spotted(
        mover=mover,
        masks=dict(zip(row["positions"], masks, strict=True)),
        appearance=row["appearance"] and np.array(row["appearance"], np.float32),
        trust=mover.confidence,
    )
