"""What `tcam check` does: finds an index's damage, and with --repair redoes the videos that it has cost."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pipelines.runs import indexing
from pipelines.runs.executors import open_executor
from pipelines.terminal import TerminalReporter, progress
from tcam.config.presets import Overrides
from tcam.errors import DamagedError, TcamError
from tcam.index.changes import last_change
from tcam.index.checking import BROKEN, MISSING, Damage, check_records, check_tables, check_videos
from tcam.index.lock import BusyError, holders, locked
from tcam.index.reader import BACKUP, INDEX_FORMAT, JOURNAL, LAST_CHANGE, MANIFEST, Index, visible_files
from tcam.index.repairing import place_aside, repair_tables
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import writing
from tcam.io.storage import digest, exists, move, read_array, read_bytes, read_record, replace_bytes
from tcam.models.motion.header import STARTER_ACTIONS, STARTER_MODEL
from tcam.runs.plan import Request
from tcam.runs.weights import store_embeddings
from tcam.stages.annotation_config import AnnotationConfig
from tcam.stages.link import link_objects
from tcam.stages.upgrade import bank_copy
from tcam.text.bank import BUILT_IN_BANK, built_in_bank
from tcam.types import Row

UNFINISHED = "shows that a run died while it was publishing"


def check(index: Index, repair: bool, overrides: Overrides, verbose: bool) -> dict[str, Any]:
    if not index.has_tables():
        index.require()
    if any(holder.is_alive for holder in holders(index)):
        raise BusyError(f"A run is writing to {index.root}. Check it once that has ended.")
    result: dict[str, Any] = {"index": index.root, "repaired": [], "extracted": 0, "annotated": 0}
    if (damage := _find(index)[1]) and repair:
        with indexing.naming_a_full_disk(index.root):
            damage, summary = _repair(index, overrides, verbose)
        left = _find(index)[1]
        unmended = {each.uri for each in left}
        result["repaired"] = _listed([each for each in damage if each.uri not in unmended])
        result |= {name: summary.get(name, 0) for name in ("extracted", "annotated")}
        damage = left
    return result | {"damage": _listed(damage)}


def _listed(damage: list[Damage]) -> list[Row]:
    return [{"file": each.uri, "fault": each.fault, "videos": len(each.video_ids)} for each in damage]


def _find(index: Index) -> tuple[list[Row], list[Damage]]:
    """The rows of `videos`, and the damage."""
    damage = [*_of_manifest(index), *check_records(index)]
    if exists(journal := f"{index.root}/{JOURNAL}"):  # until that is finished, the tables need not agree
        return [], [*damage, Damage(journal, UNFINISHED)]
    videos, lost = check_videos(index)
    if not last_change(index).is_finished:
        damage.append(Damage(f"{index.root}/{LAST_CHANGE}", UNFINISHED))
    with progress("Checking", len(SCHEMAS)) as advance:
        damage += [*lost, *check_tables(index, videos, advance)]
    return videos, [*damage, *_of_copies(index, videos)]


def _damage_of(error: DamagedError) -> Damage:
    return Damage(str(error.uri), BROKEN if exists(str(error.uri)) else MISSING)


def _of_manifest(index: Index) -> list[Damage]:
    try:
        index.manifest()
    except DamagedError as error:
        return [_damage_of(error)]
    return []


def _annotation(index: Index) -> AnnotationConfig | None:
    return AnnotationConfig.of(index) if not _of_manifest(index) and "labelling" in index.manifest() else None


def _of_copies(index: Index, videos: list[Row]) -> Iterator[Damage]:
    """Of the models, the banks and their embeddings."""
    for uri in visible_files(f"{index.root}/banks", ".npy"):
        try:
            read_array(uri)
        except DamagedError:
            yield Damage(uri, BROKEN)
    if config := _annotation(index):
        yield from (lost := _lost_copies(config))
        yield from (Damage(uri, MISSING) for _, uri in ([] if lost else _lost_embeddings(config, videos)))


def _lost_copies(config: AnnotationConfig) -> list[Damage]:
    lost = []
    for name in config.copies:
        try:
            config.index.read_copy(name)
        except DamagedError as error:
            lost.append(_damage_of(error))
    return lost


def _lost_embeddings(config: AnnotationConfig, videos: list[Row]) -> list[tuple[list[str], str]]:
    """They are made when they are first needed, and release 1 needed none of actions."""
    ids, absent = {video["annotation_id"] for video in videos}, list(config.to_embed(config.uses_sentences))
    if config.annotation_id in ids:
        return absent
    return [each for each in absent if ids & config.older_ids and each[0] != config.action_bank().action_prompts]


def _repair(index: Index, overrides: Overrides, verbose: bool) -> tuple[list[Damage], dict[str, Any]]:
    """Returns the damage that it has found, and the summary of the run that redid the videos."""
    with locked(index) as lock:
        mended = _of_manifest(index) + _of_journal(index)
        manifest = _former_manifest(index, overrides) if _of_manifest(index) else None
        for each in (each for each in mended if each.fault == BROKEN):
            move(each.uri, place_aside(index, each.uri, lock.holder.run_id))
        if manifest:
            replace_bytes(f"{index.root}/{MANIFEST}", manifest)
    with writing(index) as writer:
        videos, damage = _find(index)
        with writer.one_change():
            repair_tables(writer, videos, damage)
            link_objects(writer, {video["video_id"]: video for video in index.videos()})
        if config := _annotation(index):
            _restore_shipped(config)
            if _lost_copies(config):
                return mended + damage, {}
            if lost := _lost_embeddings(config, videos):
                with open_executor(config.settings, [], verbose) as executor:
                    for texts, uri in lost:
                        store_embeddings(executor, config.settings, texts, uri, TerminalReporter())
    overrides = replace(overrides, preset=None)  # it was for the lost record, and must not give the index a detector
    request = Request(index=index.root, annotates=bool(config), repair=True, overrides=overrides, verbose=verbose)
    return mended + damage, indexing.run(request)


def _of_journal(index: Index) -> list[Damage]:
    if not exists(uri := f"{index.root}/{JOURNAL}"):
        return []
    try:
        read_record(uri)
    except DamagedError:
        return [Damage(uri, BROKEN)]
    return [Damage(uri, UNFINISHED)]


def _former_manifest(index: Index, overrides: Overrides) -> bytes:
    copy = Index(f"{index.root}/{BACKUP}")
    if exists(uri := f"{copy.root}/{MANIFEST}") and not _of_manifest(copy):
        return read_bytes(uri)
    if overrides == Overrides():
        raise TcamError(
            f"{index.root}/{MANIFEST} is lost, and the index has no copy of it. Put it back from a backup of your own, "
            "or repeat this command with the --preset, --config and --set that the index was made with."
        )
    detectors = {video["detector"] for video in check_videos(index)[0]}
    settings = overrides.over(kept={} if any(detectors) else {"detector": "none"})
    return json.dumps({"format": INDEX_FORMAT, "settings": settings.stored}, indent=2).encode()


def _restore_shipped(config: AnnotationConfig) -> None:
    """A copy of the starter or of the built-in bank comes back from the package."""
    if lost := _lost_copies(config):
        shipped = [each.read_bytes() for each in (STARTER_MODEL, STARTER_ACTIONS, BUILT_IN_BANK)]
        for data in (*shipped, bank_copy(built_in_bank())):
            for each in (each for each in lost if f"/{digest(data)}." in each.uri):
                replace_bytes(each.uri, data)
