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
from tcam.index.corrections.checking import check_corrections
from tcam.index.lock import BusyError, holders, locked
from tcam.index.reader import BACKUP, INDEX_FORMAT, JOURNAL, LAST_CHANGE, MANIFEST, SET_ASIDE, Index, visible_files
from tcam.index.repairing import repair_tables
from tcam.index.schemas import SCHEMAS
from tcam.index.writer import place_aside, writing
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
    """Reads every file of the index. Returns the damage that is left, and what a repair has done."""
    if not index.has_tables():
        index.require()
    if any(holder.is_alive for holder in holders(index)):
        raise BusyError(f"A run is writing to {index.root}. Check it once that has ended.")

    result: dict[str, Any] = {"index": index.root, "repaired": [], "extracted": 0, "annotated": 0, "kept_in": None}
    _, remaining = _find_damage(index)
    if remaining and repair:
        with indexing.naming_a_full_disk(index.root):
            found, summary = _repair(index, overrides, verbose)
        _, remaining = _find_damage(index)
        remaining_uris = {damage.uri for damage in remaining}
        result["repaired"] = [_as_row(damage) for damage in found if damage.uri not in remaining_uris]
        result["extracted"] = summary.get("extracted", 0)
        result["annotated"] = summary.get("annotated", 0)
        if exists(f"{index.root}/{SET_ASIDE}"):
            result["kept_in"] = f"{index.root}/{SET_ASIDE}"
    result["damage"] = [_as_row(damage) for damage in remaining]
    return result


def _as_row(damage: Damage) -> Row:
    return {"file": damage.uri, "fault": damage.fault, "videos": len(damage.video_ids)}


def _find_damage(index: Index) -> tuple[list[Row], list[Damage]]:
    """Returns the rows of `videos` that can be read, and all damage."""
    found = [*_check_manifest(index), *check_records(index), *check_corrections(index)]
    journal = f"{index.root}/{JOURNAL}"
    if exists(journal):
        # The tables need not agree with each other until the journal's change is finished.
        return [], [*found, Damage(journal, UNFINISHED)]
    videos, video_damage = check_videos(index)
    if not last_change(index).is_finished:
        found.append(Damage(f"{index.root}/{LAST_CHANGE}", UNFINISHED))
    found.extend(video_damage)
    with progress("Checking", len(SCHEMAS)) as advance:
        found.extend(check_tables(index, videos, advance))
    found.extend(_check_copies(index, videos))
    return videos, found


def _damage_of(error: DamagedError) -> Damage:
    return Damage(str(error.uri), BROKEN if exists(str(error.uri)) else MISSING)


def _check_manifest(index: Index) -> list[Damage]:
    try:
        index.manifest()
    except DamagedError as error:
        return [_damage_of(error)]
    return []


def _annotation(index: Index) -> AnnotationConfig | None:
    """Returns how the index was annotated, or None if it never was or its manifest is damaged."""
    if _check_manifest(index) or "labelling" not in index.manifest():
        return None
    return AnnotationConfig.of(index)


def _check_copies(index: Index, videos: list[Row]) -> Iterator[Damage]:
    """Yields the damage to the index's copies of models and banks, and to their embeddings."""
    for uri in visible_files(f"{index.root}/banks", ".npy"):
        try:
            read_array(uri)
        except DamagedError:
            yield Damage(uri, BROKEN)
    config = _annotation(index)
    if not config:
        return
    lost = _lost_copies(config)
    if lost:
        # Without the banks, there is no telling which embeddings there should be.
        yield from lost
        return
    for _, uri in _lost_embeddings(config, videos):
        yield Damage(uri, MISSING)


def _lost_copies(config: AnnotationConfig) -> list[Damage]:
    lost = []
    for name in config.copies:
        try:
            config.index.read_copy(name)
        except DamagedError as error:
            lost.append(_damage_of(error))
    return lost


def _lost_embeddings(config: AnnotationConfig, videos: list[Row]) -> list[tuple[list[str], str]]:
    """Returns the texts and the URI of each file of embeddings that should exist and does not.

    Embeddings are made when they are first needed, so they count as lost only if a video was annotated with them.
    """
    used_ids = {video["annotation_id"] for video in videos}
    absent = list(config.to_embed(config.uses_sentences))
    if config.annotation_id in used_ids:
        return absent
    if not absent or not used_ids & config.older_ids:
        return []
    # Release 1 needed no embeddings of actions.
    action_prompts = config.action_bank().action_prompts
    return [(texts, uri) for texts, uri in absent if texts != action_prompts]


def _repair(index: Index, overrides: Overrides, verbose: bool) -> tuple[list[Damage], dict[str, Any]]:
    """Returns the damage that it has found, and the summary of the run that redid the videos."""
    found = _repair_records(index, overrides)
    with writing(index) as writer:
        videos, table_damage = _find_damage(index)
        with writer.one_change(), writer.keeping_replaced():
            repair_tables(writer, videos, table_damage)
            link_objects(writer, {video["video_id"]: video for video in index.videos()})
        found += table_damage
        config = _annotation(index)
        if config:
            _restore_shipped(config)
            if _lost_copies(config):
                return found, {}
            _restore_embeddings(config, videos, verbose)
    # The preset was only for a lost manifest, and must not give the index a detector.
    overrides = replace(overrides, preset=None)
    request = Request(index=index.root, annotates=bool(config), repair=True, overrides=overrides, verbose=verbose)
    return found, indexing.run(request)


def _repair_records(index: Index, overrides: Overrides) -> list[Damage]:
    """Mends the manifest and sets a broken journal aside, so that a writer can open the index. Returns their damage."""
    with locked(index) as lock:
        found = _check_manifest(index) + _check_journal(index)
        manifest = _former_manifest(index, overrides) if _check_manifest(index) else None
        for damage in found:
            if damage.fault == BROKEN:
                move(damage.uri, place_aside(index, damage.uri, lock.holder.run_id))
        if manifest:
            replace_bytes(f"{index.root}/{MANIFEST}", manifest)
    return found


def _check_journal(index: Index) -> list[Damage]:
    uri = f"{index.root}/{JOURNAL}"
    if not exists(uri):
        return []
    try:
        read_record(uri)
    except DamagedError:
        return [Damage(uri, BROKEN)]
    return [Damage(uri, UNFINISHED)]


def _former_manifest(index: Index, overrides: Overrides) -> bytes:
    """Returns the index's backup of its manifest, or else a manifest made from the settings that the user gave."""
    backup = Index(f"{index.root}/{BACKUP}")
    backup_uri = f"{backup.root}/{MANIFEST}"
    if exists(backup_uri) and not _check_manifest(backup):
        return read_bytes(backup_uri)
    if overrides == Overrides():
        raise TcamError(
            f"{index.root}/{MANIFEST} is lost, and the index has no copy of it. Put it back from a backup of your own, "
            "or repeat this command with the --preset, --config and --set that the index was made with."
        )
    videos, _ = check_videos(index)
    has_detector = any(video["detector"] for video in videos)
    settings = overrides.over(kept={} if has_detector else {"detector": "none"})
    return json.dumps({"format": INDEX_FORMAT, "settings": settings.stored}, indent=2).encode()


def _restore_shipped(config: AnnotationConfig) -> None:
    """Restores lost copies of the starter and of the built-in bank from the package."""
    lost = _lost_copies(config)
    if not lost:
        return
    shipped = [file.read_bytes() for file in (STARTER_MODEL, STARTER_ACTIONS, BUILT_IN_BANK)]
    shipped.append(bank_copy(built_in_bank()))
    for data in shipped:
        for damage in lost:
            # A copy is named after the digest of its content.
            if f"/{digest(data)}." in damage.uri:
                replace_bytes(damage.uri, data)


def _restore_embeddings(config: AnnotationConfig, videos: list[Row], verbose: bool) -> None:
    lost = _lost_embeddings(config, videos)
    if not lost:
        return
    with open_executor(config.settings, [], verbose) as executor:
        for texts, uri in lost:
            store_embeddings(executor, config.settings, texts, uri, TerminalReporter())
