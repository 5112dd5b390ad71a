"""How an index stands: `tcam status`, which takes no lock, and what `tcam check` prints."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from rich.table import Table

from pipelines.terminal import printable, results
from tcam.config.presets import flatten
from tcam.index.changes import UnfinishedError, reads_whole
from tcam.index.corrections.store import read_records, rows_in_force
from tcam.index.reader import Index
from tcam.index.runs import last_runs
from tcam.index.survey import SHARDED_TABLES, require_files
from tcam.stages.annotation_config import AnnotationConfig
from tcam.types import Row

RUNS_SHOWN = 10
COUNTS = ("extracted", "failed", "annotated", "pruned", "postponed", "left")


def status_of(index: Index) -> dict[str, Any]:
    """Returns how the index stands.

    It answers even if a run has died in the middle of a change, because this is where a user looks for the cause.
    """
    try:
        return _whole_status(index) | {"unfinished": None}
    except UnfinishedError as error:
        return _status(index, is_whole=False) | {"unfinished": str(error)}


@reads_whole
def _whole_status(index: Index) -> dict[str, Any]:
    index.require()
    require_files(index, SHARDED_TABLES)
    return _status(index, is_whole=True)


def _status(index: Index, is_whole: bool) -> dict[str, Any]:
    manifest = index.require()
    files = manifest.get("labelling")
    config = files and AnnotationConfig.of(index)
    annotation_id = config.annotation_id if config else None
    older_ids = config.older_ids if config else set()

    columns = ["uri", "status", "error", "warning", "duration_s", "n_expressions", "annotation_id"]
    videos = index.video_table(columns).to_pylist()
    ok = [video for video in videos if video["status"] == "ok"]
    older = sum(video["annotation_id"] in older_ids for video in ok)
    current = sum(video["annotation_id"] == annotation_id for video in ok) if annotation_id else 0
    return {
        "index": index.root,
        "format": manifest["format"],
        "videos": len(videos),
        "ok": len(ok),
        "failed": len(videos) - len(ok),
        "damaged": sum(video["error"] is not None for video in ok),
        "warned": sum(video["warning"] is not None for video in ok),
        "to_annotate": len(ok) - current - older,
        "older_method": older,
        "hours": round(sum(video["duration_s"] for video in ok) / 3600, 4),
        "expressions": sum(video["n_expressions"] or 0 for video in ok),
        **_corrections(index, is_whole),
        "failures": _by_reason([video for video in videos if video["status"] == "failed"]),
        "runs": last_runs(index, RUNS_SHOWN),
        "annotation_id": annotation_id,
        "method_version": config and config.method_version,
        "model": files and files["model"],
        "bank": files and (files["sentences"] or files["subjects"]),
        "settings": manifest["settings"],
    }


def _corrections(index: Index, is_whole: bool) -> dict[str, int | None]:
    """Counts the corrections in force, and those that match nothing. Incomplete tables cannot tell the second."""
    in_force = {row["correction_id"] for row in rows_in_force(read_records(index))}
    if not (in_force and is_whole):
        return {"corrections": len(in_force), "unmatched_corrections": None if in_force else 0}
    from tcam.query.counts.review import UNMATCHED, list_corrections  # imports pandas

    states = [row["state"] for row in list_corrections(index)]
    return {"corrections": len(in_force), "unmatched_corrections": states.count(UNMATCHED)}


def _by_reason(failed: list[Row]) -> list[dict[str, Any]]:
    """Groups failed videos by their reason, with the commonest first."""
    uris = defaultdict(list)
    for video in failed:
        # What is particular to one file stands in brackets.
        reason = video["error"].partition(" (")[0]
        uris[reason].append(video["uri"])
    reasons = sorted(uris, key=lambda reason: (-len(uris[reason]), reason))
    return [{"reason": reason, "videos": len(uris[reason]), "example": min(uris[reason])} for reason in reasons]


def print_status(status: dict[str, Any]) -> None:
    _print_counts(status)
    results().print()
    _print_runs(status["runs"])
    results().print()
    _print_settings(status)


def _print_counts(status: dict[str, Any]) -> None:
    out = results()
    out.print(printable(f"Index: {status['index']}"))
    if status["unfinished"]:
        out.print(printable(status["unfinished"]))
    out.print(
        f"Videos: {status['ok']:,} ok, {status['failed']:,} failed. "
        f"Of those ok, {status['damaged']:,} are damaged and {status['to_annotate']:,} await annotation."
    )
    out.print(f"Footage: {status['hours']:,.2f} hours. Expressions: {status['expressions']:,}.")
    if status["corrections"]:
        out.print(f"Corrections: {status['corrections']:,}.")
    if status["unmatched_corrections"]:
        out.print(f"No longer matched: {status['unmatched_corrections']:,}. `tcam correct INDEX --list` shows which.")
    if status["warned"]:
        out.print(f"Past a limit: {status['warned']:,}. The column `warning` of `videos` says which.")
    if status["older_method"]:
        out.print(f"Labelled by an older method: {status['older_method']:,}. `tcam annotate --force` redoes them.")
    for failure in status["failures"]:
        out.print(printable("Failed, {videos:,}: {reason}; such as {example}".format_map(failure)))


def _print_runs(runs: list[dict[str, Any]]) -> None:
    table = Table("started (UTC)", "command", "outcome", "took", "videos", "speed", box=None, pad_edge=False)
    for run in runs:
        started = run["started_at"][:16].replace("T", " ")
        took = str(timedelta(seconds=round(run["wall_s"])))
        done = ", ".join(f"{run['counts'][name]:,} {name}" for name in COUNTS if run["counts"][name])
        speed = f"{max(run['footage_s'].values()) / run['wall_s']:.2f}x" if run["footage_s"] else ""
        table.add_row(started, run["command"], run["outcome"], took, done, speed)
    results().print(table, soft_wrap=False)
    failed = [run for run in runs if run["error"]]
    if failed:
        results().print(printable(f"Last error, at {failed[0]['started_at']}: {failed[0]['error']}"))


def _print_settings(status: dict[str, Any]) -> None:
    shown = {name: status[name] for name in ("model", "bank", "annotation_id", "method_version")}
    shown |= flatten(status["settings"])
    results().print("\n".join(printable(f"{name}: {value}") for name, value in shown.items()))


def print_check(result: dict[str, Any], has_repaired: bool) -> None:
    out = results()
    for label, key in (("Repaired", "repaired"), ("Damaged", "damage")):
        for damage in result[key]:
            cost = f" Videos concerned: {damage['videos']:,}." if damage["videos"] else ""
            out.print(printable(f"{label}: {damage['file']} {damage['fault']}.{cost}"))
    if result["repaired"]:
        out.print("The repair extracted {extracted:,} and annotated {annotated:,}.".format_map(result))
    if result["kept_in"]:
        out.print(printable(f"The files that it has replaced are in {result['kept_in']}, with any edits of yours."))
        out.print("To change what an index says, use `tcam correct`, whose corrections outlast every run.")
    if any("/videos/shard-" in damage["file"] for damage in result["repaired"]):
        out.print("Run `tcam index` on your archives, in case the index has lost any videos.")
    if not result["damage"]:
        out.print(printable(f"{result['index']} is whole."))
    elif has_repaired:
        out.print(
            "A video is extracted again once `tcam index` finds its source. If the index has lost its model or its "
            "bank, run `tcam annotate`, and name any of your own again with `--model` or `--bank`."
        )
    else:
        out.print("`tcam check --repair` mends it, and redoes only the videos concerned.")
