"""A made-up archive of one-byte files, and an index that says it has annotated them all. It has no clips."""

from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa

from tcam.archive.changes import find_changes
from tcam.archive.content import content_id
from tcam.archive.listing import list_archive
from tcam.config.settings import Settings
from tcam.index.parquet import write_table
from tcam.index.publishing import SHARD_VIDEOS
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import writing
from tcam.stages.annotation_config import choose_annotation
from tcam.text.bank import Bank
from tcam.types import Row

FILES_IN_A_FOLDER = 1000
TRACKS_OF_A_FINDING = 100
VIDEO_S = 60.0
FILLED = ("expressions", "entities", "appearances")
WIDTH = 768  # of SigLIP's embeddings


def make_up(folder: Path, videos: int, findings_each: int) -> tuple[Path, Index]:
    archive, index = folder / "archive", Index(str(folder / "index"))
    for number in range(videos):
        camera = archive / f"camera-{number // FILES_IN_A_FOLDER}"
        if number % FILES_IN_A_FOLDER == 0:
            camera.mkdir(parents=True)
        with (camera / f"{number}.mp4").open("wb") as file:
            file.truncate(1)  # takes no block of the disk
    rows, rng = find_changes(str(archive), list_archive(str(archive)).videos, []).new, np.random.default_rng(0)
    with writing(index) as writer:
        writer.record(settings=Settings().stored)
        writer.update_tables()
        (annotation := choose_annotation(index, Settings(), None, None, None)).adopt(writer)
        bank = annotation.read_lexicon()
        facts = {"status": "ok", "duration_s": VIDEO_S, "n_frames": 1500, "width": 854, "height": 480}
        facts |= {"n_expressions": findings_each, "annotation_id": annotation.annotation_id}
        facts |= {"n_rows": dict.fromkeys(SCHEMAS, 0) | dict.fromkeys(FILLED, findings_each)}
        facts |= {"content_id": content_id(rows[0]["uri"])}  # or a run would read each file for it
        for shard, first in zip(count(), range(0, videos, SHARD_VIDEOS)):
            part = [row | facts | {"shard": shard} for row in rows[first : first + SHARD_VIDEOS]]
            tables = {"videos": pa.Table.from_pylist(part, SCHEMAS["videos"])}
            tables |= _findings(part, findings_each, bank, rng) if findings_each else {}
            for name, table in tables.items():
                write_table(index.shard_file(name, shard), SCHEMAS[name], [table])
    return archive, index


def _findings(videos: list[Row], each: int, bank: Bank, rng: np.random.Generator) -> dict[str, pa.Table]:
    total = len(videos) * each
    subjects, motions = (
        [kinds[row] for row in rng.integers(len(kinds), size=total)] for kinds in (bank.nouns, bank.motions)
    )
    offsets, start_s = np.arange(total + 1, dtype=np.int32) * TRACKS_OF_A_FINDING, rng.uniform(0, VIDEO_S - 5, total)
    ids = [f"{video['video_id']}-{number}" for video in videos for number in range(each)]
    columns = {
        name: [video[name] for video in videos for _ in range(each)] for name in ("video_id", "uri", "annotation_id")
    }
    columns |= {
        "expression_id": ids,
        "entity_id": ids,
        "text": [f"{subject.noun} {motion.text}" for subject, motion in zip(subjects, motions, strict=True)],
        "subject": [subject.noun for subject in subjects],
        "category": [subject.category for subject in subjects],
        "motion": [motion.text for motion in motions],
        "direction": [motion.direction for motion in motions],
        "moving": [True] * total,
        "score": list(rng.random(total, np.float32)),
        "start_s": list(start_s),
        "end_s": list(start_s + 5),
        "vector": pa.array(rng.integers(-127, 128, (total, WIDTH), np.int8).view(f"V{WIDTH}")[:, 0].tolist()),
        "scale": [1 / 2000] * total,
        "baseline": [0.1] * total,
        "track_ids": pa.ListArray.from_arrays(offsets, rng.integers(12_000, size=offsets[-1])),
        "relevance": pa.ListArray.from_arrays(offsets, rng.random(offsets[-1], np.float32).round(2)),
    }
    return {
        table: pa.table({each.name: columns.get(each.name, pa.nulls(total)) for each in SCHEMAS[table]}, SCHEMAS[table])
        for table in FILLED
    }
