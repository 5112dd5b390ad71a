"""What `index`, `extract` and `annotate` do: check all that can be checked, then start an executor if there is work."""

import errno
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from pipelines.runs.executors import has_gpu, open_executor
from pipelines.runs.recording import recording
from pipelines.runs.summary import summarise
from pipelines.terminal import TerminalReporter, console
from tcam.config.presets import NO_DETECTOR, PRESETS
from tcam.config.settings import Settings
from tcam.errors import TcamError, UsageError, require_valid_limit
from tcam.index.changes import reads_whole
from tcam.index.publishing import Publisher
from tcam.index.reader import MANIFEST, Index
from tcam.index.runs import last_runs
from tcam.index.staging import discard_staged
from tcam.index.writer import IndexWriter, writing
from tcam.io.storage import absolute, require_writable
from tcam.models.captioners import CaptionerChoice
from tcam.models.motion.header import ModelFile
from tcam.runs.plan import Request, RunPlan, plan_run, without_sam2
from tcam.runs.statistics import RunStatistics
from tcam.runs.weights import fetch_models
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.link import link_objects


def run(request: Request) -> dict[str, Any]:
    """Brings an index up to date, and returns the run's summary. A dry run returns its plan instead."""
    if request.max_hours is not None and not request.max_hours > 0:  # NaN is refused too
        raise UsageError(f"--max-hours must be above 0, not {request.max_hours:g}.")
    require_valid_limit(request.limit)
    index = Index(request.index)
    deadline = time.time() + 3600 * (request.max_hours or math.inf)
    manifest = index.manifest() if request.videos else index.require()
    with naming_a_full_disk(index.root), ExitStack() as stack:
        if request.dry_run:
            plan_whole = reads_whole(lambda _: _plan(request, stack))
            return {"index": index.root, "dry_run": True} | plan_whole(index).dry_run(request.prune)

        require_writable(index.root)
        # A first run is planned before the folder is made, so that a mistake leaves nothing behind.
        plan = None if manifest else _plan_and_fetch(request, stack)
        writer = stack.enter_context(writing(index))
        if plan and not index.manifest():
            writer.record(settings=plan.settings.stored)
        else:
            # The plan for an existing index holds only if it is made under the lock.
            plan = None

        archive = request.videos and absolute(request.videos)
        with recording(writer, request.command, archive) as statistics:
            with statistics.timing("survey"):
                plan = plan or _plan_and_fetch(request, stack)
            publisher = _begin(writer, plan, request, statistics)
            if plan.queue or plan.sourceless:
                _work(publisher, plan, statistics, deadline, request.verbose)
            if plan.annotation and plan.settings.captioner != "none" and not request.repair:
                _caption(publisher, plan.settings, statistics, deadline, request.verbose)
            summary = summarise(index, publisher.videos, plan, statistics)
            _require_no_faults(statistics)
        return summary


def _require_no_faults(statistics: RunStatistics) -> None:
    faults = statistics.faults
    if faults:
        raise TcamError(
            f"{len(faults):,} videos met a fault that is not theirs, and wait for the next run. All else is "
            f"done. The first was {faults[0].uri!r}: {faults[0].reason} (--verbose shows more)"
        )


@contextmanager
def naming_a_full_disk(root: str) -> Iterator[None]:
    """Turns the error of a full disk into a message that says where it is and what to do."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        place = error.filename or root
        raise TcamError(
            f"The disk under {place} is full. Free some space: the next run carries on from here."
        ) from error


def _plan(request: Request, sessions: ExitStack) -> RunPlan:
    manifest = Index(request.index).manifest()
    model = ModelFile.at(request.model) if request.model else None
    settings = _later_settings(request, model) if manifest else _first_settings(request, model, sessions)
    plan = plan_run(request, settings, model)
    if plan.annotation and request.overrides.preset == "paper" and not plan.annotation.files.model_encoder:
        console.print("The paper's model needs training. Until --model names one, this index has the starter.")
    if request.reextract and plan.indexed:
        console.print("The extraction settings are the index's own, so --reextract drops nothing.")
    return plan


def _later_settings(request: Request, model: ModelFile | None) -> Settings:
    """Returns the settings of an existing index, with the user's changes."""
    index = Index(request.index)
    settings = index.settings()
    if model:
        is_the_papers = model.is_the_papers
    else:
        is_the_papers = "labelling" in index.manifest() and not AnnotationConfig.of(index).finds_objects
    # The paper's model reads no detections, so no preset gives its index a detector.
    kept = NO_DETECTOR if is_the_papers and settings.detector == "none" else None
    return request.overrides.over(settings.stored, kept=kept)


def _first_settings(request: Request, model: ModelFile | None, sessions: ExitStack) -> Settings:
    """Returns the settings of a new index."""
    if request.overrides.preset:
        kept = NO_DETECTOR if model and model.is_the_papers else None
        return request.overrides.over(kept=kept)
    if model and model.extraction:
        console.print(f"Settings: those that {model.name} was trained with")
        defaults = NO_DETECTOR if model.is_the_papers or model.is_of_actions else {}  # unless it names one
        return request.overrides.over(defaults, model.extraction)
    preset = "light"
    if find_spec("cotracker") and has_gpu(request.overrides.over(), sessions, request.verbose):
        preset = "full"
    console.print(f"Preset: {preset}")
    return request.overrides.over(PRESETS[preset])


def _plan_and_fetch(request: Request, sessions: ExitStack) -> RunPlan:
    """Plans the run, and downloads the models that the plan needs."""
    plan = _plan(request, sessions)
    if plan.annotation and plan.settings.captioner != "none" and not request.repair:
        captioner = CaptionerChoice.of(plan.settings).build("cpu")
        if plan.queue:
            with TerminalReporter().waiting(f"Fetching {plan.settings.captioner_name}"):
                captioner.fetch()
    if plan.queue or plan.sourceless:
        needs_tracks = any(staged.new_clips for staged in plan.queue)
        needs_masks = bool(plan.annotation and plan.queue)
        needs_actions = bool(plan.annotation and plan.queue and plan.annotation.says_actions)
        fetch_models(plan.settings, TerminalReporter(), tracks=needs_tracks, masks=needs_masks, actions=needs_actions)
    return plan


def _begin(writer: IndexWriter, plan: RunPlan, request: Request, statistics: RunStatistics) -> Publisher:
    """Does the part of the plan that needs no worker, and returns the publisher for the rest."""
    statistics.note(plan.postponed)
    statistics.waiting = {staged.video_id for staged in (*plan.queue, *plan.sourceless, *plan.beyond_limit)}
    with statistics.timing("publish"), writer.one_change():
        if plan.dropped:
            writer.clear(plan.settings.stored)
        if plan.annotation:
            plan.annotation.adopt(writer)
        writer.record(settings=plan.settings.stored)
        writer.update_tables()
        publisher = Publisher(writer, plan.indexed, link_objects)
        publisher.publish(plan.at_once, plan.deleted if plan.prunes else [])
        if plan.prunes and plan.changes.present_ids:
            discard_staged(writer, keep=plan.changes.video_ids | publisher.videos.keys())
    statistics.count([staged for staged in plan.at_once if staged.new_clips])
    statistics.pruned = len(plan.deleted)
    statistics.report()
    return publisher


def _work(publisher: Publisher, plan: RunPlan, statistics: RunStatistics, deadline: float, verbose: bool) -> None:
    """Starts an executor, and works through the plan's queues."""
    from tcam.runs.rounds import Rounds  # imports torch

    index = publisher.writer.index
    sizes_bytes = [staged.row["size_bytes"] for staged in (*plan.queue, *plan.sourceless)]
    # If a video has killed the last run, it must now be handled only in a worker.
    has_died = any(record["outcome"] == "died" for record in last_runs(index, 2))
    with open_executor(plan.settings, sizes_bytes, verbose, isolated=has_died) as executor:
        executor.require_shared(f"{index.root}/{MANIFEST}", "Put the index on S3, or on a shared disk.")
        to_extract = [staged for staged in plan.queue if staged.new_clips]
        if to_extract:
            executor.require_shared(to_extract[0].row["uri"], "Put the archive on S3, or on a shared disk.")

        make_rounds = partial(
            Rounds,
            executor,
            publisher,
            plan.settings,
            statistics=statistics,
            reporter=TerminalReporter(),
            deadline=deadline,
        )
        make_rounds(plan.annotation, keeps_rows=plan.keeps_rows, all_streams=True).work(plan.queue)
        is_out_of_time = bool(plan.queue) and time.time() > deadline
        if plan.annotation and not is_out_of_time:
            make_rounds(without_sam2(plan.annotation)).work(plan.sourceless)


def _caption(
    publisher: Publisher, settings: Settings, statistics: RunStatistics, deadline: float, verbose: bool
) -> None:
    """Gives every entity that has none a free sentence, for as long as there is time."""
    from pipelines.runs.captioning import describe_entities  # imports torch
    from tcam.runs.captions import entities_to_caption

    if time.time() > deadline:
        return
    with statistics.timing("caption"):
        entities = entities_to_caption(publisher.writer.index, list(publisher.videos.values()))
        run = describe_entities(publisher.writer, CaptionerChoice.of(settings), entities, verbose, deadline)
    statistics.note(list(run.postponed.values()))
