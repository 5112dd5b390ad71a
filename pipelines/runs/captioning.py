"""What `tcam caption` does, and the same as the last step of indexing."""

import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.runs.executors import open_executor
from pipelines.terminal import TerminalReporter, console, print_notes, printable, waiting
from tcam.captioning.config import DESCRIPTIONS
from tcam.config.presets import Overrides
from tcam.config.settings import DEFAULT_CAPTIONER, Settings
from tcam.errors import TcamError, UsageError, require_valid_limit
from tcam.index.changes import reads_whole
from tcam.index.reader import MANIFEST, Index, lacks_boxes
from tcam.index.survey import require_sound
from tcam.index.writer import IndexWriter, writing
from tcam.io.places import lasting_place
from tcam.io.storage import require_writable
from tcam.models.captioners import CaptionerChoice
from tcam.query.sql import FINDINGS, select
from tcam.runs.caption_request import CaptionRequest
from tcam.runs.captions import CaptionRun, entities_to_caption

DEFAULT_CORE_S = 9.0  # for one object, with the default model. docs/captions.md has the measurement


def caption(index: Index, overrides: Overrides, request: CaptionRequest) -> dict[str, Any]:
    """Describes the chosen entities, and returns a summary. The index does not keep the settings."""
    require_valid_limit(request.limit)
    lasting_place(index.root)
    require_sound(index)
    choice = CaptionerChoice.on_request(index.settings(), overrides)
    settings = choice.settings
    if settings.encoder_name != index.settings().encoder_name:
        raise UsageError("Sentences are checked with the index's own encoder, so `tcam caption` cannot set another.")
    if request.dry_run:
        entities = reads_whole(_chosen)(index, request)
        return {"objects": len(entities), "cost": cost_of(settings, len(entities)), "dry_run": True}

    require_writable(index.root)
    with writing(index) as writer:
        entities = _chosen(index, request)
        if entities:
            writer.update_tables()
        run = describe_entities(writer, choice, entities, request.verbose)
    summary = {"objects": len(entities), "described": run.described, "dropped": run.dropped}
    return summary | {"postponed": [{"uri": error.uri, "reason": error.reason} for error in run.postponed.values()]}


def describe_entities(
    writer: IndexWriter, choice: CaptionerChoice, entities: pa.Table, verbose: bool, deadline: float = math.inf
) -> CaptionRun:
    videos = {video["video_id"]: video for video in writer.index.videos()}
    run = CaptionRun(writer, videos, choice, TerminalReporter(), deadline)
    if not entities:
        return run
    console.print(printable(cost_of(choice.settings, len(entities))))
    with waiting(f"Fetching {choice.settings.captioner_name}"):
        choice.build("cpu").fetch()
    sizes_bytes = [videos[video_id]["size_bytes"] for video_id in entities["video_id"].unique().to_pylist()]
    with open_executor(choice.settings, sizes_bytes, verbose) as executor:
        executor.require_shared(f"{writer.index.root}/{MANIFEST}", "Put the index on S3, or on a shared disk.")
        run.work(executor, entities)
    return run


def cost_of(settings: Settings, count: int) -> str:
    """Says what describing so many objects takes."""
    objects = f"Objects to describe: {count:,}."
    pictures = f"{count * DESCRIPTIONS.frames:,} pictures"
    if settings.captioner == "openai":
        return f"{objects} That sends {count:,} requests with {pictures} to {settings.captioner_url}."
    if settings.captioner_name != DEFAULT_CAPTIONER:
        return f"{objects} {settings.captioner_name} looks at {pictures}."
    minutes = math.ceil(count * DEFAULT_CORE_S / 60)
    return f"{objects} Without a GPU that takes about {minutes:,} min, divided by the cores, and a model of 2 GB."


def _chosen(index: Index, request: CaptionRequest) -> pa.Table:
    videos = index.videos()
    entities = entities_to_caption(index, videos, request.force)
    if request.search is not None:
        wanted = _hits(index, request)
    elif request.where:
        wanted = select(index, FINDINGS, ["entity_id"], request.where)["entity_id"]
    else:
        wanted = entities["entity_id"]
    _tell_of_missing_boxes(videos, is_needed=not entities)
    chosen = entities.filter(pc.is_in(entities["entity_id"], wanted.combine_chunks()))
    if request.limit:
        surest = pc.sort_indices(chosen, [("score", "descending")]).to_numpy()[: request.limit]
        return chosen.take(pa.array(sorted(surest), pa.int64()))
    return chosen


def _hits(index: Index, request: CaptionRequest) -> pa.ChunkedArray:
    from tcam.query.search import likely_hits

    with waiting("Searching"):
        answer = likely_hits(index, request.search or "", request.limit, request.where)
    print_notes(answer.notes)
    return answer.hits["entity_id"]


def _tell_of_missing_boxes(videos: list[dict[str, Any]], is_needed: bool) -> None:
    """Videos of release 1 have entities and no boxes, so there is nothing to cut out."""
    without = [video for video in videos if lacks_boxes(video)]
    if not without:
        return
    message = f"Videos with no boxes to cut objects out by: {len(without):,}. Run `tcam annotate INDEX --force`."
    if is_needed:
        raise TcamError(message)
    console.print(message)
