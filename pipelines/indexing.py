"""What `index`, `extract` and `annotate` do: check all that can be checked, then start Ray if there is work."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipelines.summary import summarise
from pipelines.terminal import console, waiting
from tcam.archive.changes import Changes, find_changes
from tcam.archive.listing import list_archive
from tcam.encoders import ENCODERS
from tcam.errors import UsageError
from tcam.settings import EXTRACTION_SETTINGS, Settings, resolve_settings
from tcam.storage import require_writable
from tcam.tables.index import Index, Row
from tcam.tables.labelling import adopt_labelling, choose_labelling
from tcam.tables.writer import IndexWriter, writing


@dataclass(frozen=True, kw_only=True)
class Request:
    index: str
    videos: str | None = None  # without it, nothing is extracted
    annotates: bool = True
    model: str | None = None
    bank: str | None = None
    retry_failed: bool = False
    preset: str | None = None
    config: str | None = None
    assignments: Sequence[str] = ()
    verbose: bool = False


def run(request: Request) -> dict[str, Any]:
    index = Index(request.index)
    manifest = index.manifest() if request.videos else index.require()
    settings = resolve_settings(manifest.get("settings"), request.preset, request.config, request.assignments)
    indexed = index.videos()
    if any(video["status"] == "ok" for video in indexed):
        _refuse_mixed_extraction(resolve_settings(manifest["settings"]), settings)
    changes = Changes(video_ids={video["video_id"] for video in indexed})
    if request.videos:
        changes = find_changes(list_archive(request.videos, settings.path_pattern), indexed, request.retry_failed)
    labelling, files = (
        choose_labelling(index, settings, request.model, request.bank) if request.annotates else (None, {})
    )

    def unlabelled(videos: list[Row]) -> list[Row]:
        wanted = labelling and labelling.annotation_id
        return [video for video in videos if wanted and video["status"] == "ok" and video["annotation_id"] != wanted]

    has_work = bool(changes.to_extract or unlabelled(indexed + changes.amended))
    if not manifest and not request.preset:
        console.print("Preset: light")
    if has_work:
        require_writable(index.root)  # before a long download
        with waiting(f"Fetching {settings.encoder_weights}"):
            ENCODERS[settings.encoder](settings, "cpu").fetch()

    to_annotate: list[Row] = []
    with writing(index, settings.model_dump(exclude={"model", "train"})) as writer:
        if labelling:
            adopt_labelling(writer, labelling, files)
        _amend(writer, changes.amended)
        if has_work:
            from pipelines.annotate import annotate  # Ray takes seconds to import
            from pipelines.cluster import ray_session
            from pipelines.extract import extract

            with ray_session(request.verbose):
                if changes.to_extract:
                    extract(writer, changes.to_extract, settings)
                if labelling and (to_annotate := unlabelled(index.videos())):
                    annotate(writer, to_annotate, labelling, settings)
    return summarise(index, changes.video_ids, extracted=len(changes.to_extract), annotated=len(to_annotate))


def _refuse_mixed_extraction(stored: Settings, asked: Settings) -> None:
    for name in EXTRACTION_SETTINGS:
        if getattr(stored, name) != getattr(asked, name):
            raise UsageError(
                f"This index was extracted with {name}={getattr(stored, name)}, not {getattr(asked, name)}. "
                "Leave the setting out, or make a new index."
            )


def _amend(writer: IndexWriter, videos: list[Row]) -> None:
    by_shard = defaultdict(list)
    for video in videos:
        by_shard[video["shard"]].append(video)
    for shard, rows in by_shard.items():
        writer.replace_videos(shard, rows)
