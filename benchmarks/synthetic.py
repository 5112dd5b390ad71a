"""A made-up archive of one-byte files, and an index that says it has annotated them all. It has no clips."""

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
from tcam.text.motion import motions_in
from tcam.types import Row

FILES_IN_A_FOLDER = 1000
TRACKS_OF_A_FINDING = 100
VIDEO_S = 60.0
FILLED = ("expressions", "entities", "appearances")
WIDTH = 768  # of SigLIP's embeddings


def make_up(folder: Path, videos: int, findings_each: int) -> tuple[Path, Index]:
    """Writes an archive and its index into `folder`, and returns them."""
    archive = folder / "archive"
    index = Index(str(folder / "index"))
    _write_archive(archive, videos)
    rows = find_changes(str(archive), list_archive(str(archive)).videos, []).new
    rng = np.random.default_rng(0)
    with writing(index) as writer:
        writer.record(settings=Settings().stored)
        writer.update_tables()
        annotation = choose_annotation(index, Settings(), None, None, None)
        annotation.adopt(writer)
        bank = annotation.read_lexicon()
        facts = {
            "status": "ok",
            "duration_s": VIDEO_S,
            "n_frames": 1500,
            "width": 854,
            "height": 480,
            "n_expressions": findings_each,
            "annotation_id": annotation.annotation_id,
            "n_rows": dict.fromkeys(SCHEMAS, 0) | dict.fromkeys(FILLED, findings_each),
            "content_id": content_id(rows[0]["uri"]),  # or a run would read each file for it
        }
        for shard, first in enumerate(range(0, videos, SHARD_VIDEOS)):
            shard_rows = [row | facts | {"shard": shard} for row in rows[first : first + SHARD_VIDEOS]]
            tables = {"videos": pa.Table.from_pylist(shard_rows, SCHEMAS["videos"])}
            if findings_each:
                tables |= _findings(shard_rows, findings_each, bank, rng)
            for name, table in tables.items():
                write_table(index.shard_file(name, shard), SCHEMAS[name], [table])
    return archive, index


def _write_archive(archive: Path, videos: int) -> None:
    for number in range(videos):
        camera = archive / f"camera-{number // FILES_IN_A_FOLDER}"
        if number % FILES_IN_A_FOLDER == 0:
            camera.mkdir(parents=True)
        with (camera / f"{number}.mp4").open("wb") as file:
            file.truncate(1)  # takes no block of the disk


def _findings(videos: list[Row], per_video: int, bank: Bank, rng: np.random.Generator) -> dict[str, pa.Table]:
    """Returns the tables in `FILLED`, with random findings for these videos."""
    total = len(videos) * per_video
    subjects = [bank.nouns[row] for row in rng.integers(len(bank.nouns), size=total)]
    motions = [bank.motions[row] for row in rng.integers(len(bank.motions), size=total)]
    start_s = rng.uniform(0, VIDEO_S - 5, total)
    offsets = np.arange(total + 1, dtype=np.int32) * TRACKS_OF_A_FINDING
    ids = []
    owners = []  # the video of each finding
    for video in videos:
        for number in range(per_video):
            ids.append(f"{video['video_id']}-{number}")
            owners.append(video)
    columns = {
        "video_id": [video["video_id"] for video in owners],
        "uri": [video["uri"] for video in owners],
        "annotation_id": [video["annotation_id"] for video in owners],
        "expression_id": ids,
        "entity_id": ids,
        "text": [f"{subject.noun} {motion.text}" for subject, motion in zip(subjects, motions, strict=True)],
        "subject": [subject.noun for subject in subjects],
        "category": [subject.category for subject in subjects],
        "motion": [motion.text for motion in motions],
        "direction": [motion.direction for motion in motions],
        "motion_kinds": [sorted(motions_in(motion.text)) for motion in motions],
        "moving": [True] * total,
        "label": [subject.general for subject in subjects],
        "area_share": [0.01] * total,
        "score": list(rng.random(total, np.float32)),
        "start_s": list(start_s),
        "end_s": list(start_s + 5),
        "vector": pa.array(rng.integers(-127, 128, (total, WIDTH), np.int8).view(f"V{WIDTH}")[:, 0].tolist()),
        "scale": [1 / 2000] * total,
        "baseline": [0.1] * total,
        "track_ids": pa.ListArray.from_arrays(offsets, rng.integers(12_000, size=offsets[-1])),
        "relevance": pa.ListArray.from_arrays(offsets, rng.random(offsets[-1], np.float32).round(2)),
    }
    tables = {}
    for table in FILLED:
        schema = SCHEMAS[table]
        tables[table] = pa.table({name: columns.get(name, pa.nulls(total)) for name in schema.names}, schema)
    return tables
