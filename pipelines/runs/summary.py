"""How a run ended, or what a dry run would do."""

import heapq
import logging
from typing import Any

from pipelines.terminal import print_findings, printable, results
from tcam.archive.listing import in_words
from tcam.archive.streams import later_stream_ids
from tcam.index.parquet import row_groups
from tcam.index.reader import Index
from tcam.index.schemas import schema_of
from tcam.runs.plan import RunPlan
from tcam.runs.statistics import RunStatistics
from tcam.types import Row

SHOWN = 10
UNSETTLED = (
    "Videos from an hour that the clocks repeat, with nothing to tell which: %s, such as %r. They are put in the "
    "first. To move one, give its recorded_at with an offset in a list."
)
SHARDS_READ = 3  # the newest, for the top findings; a run must not read a whole table to end


def summarise(index: Index, indexed: dict[str, Row], plan: RunPlan, statistics: RunStatistics) -> dict[str, Any]:
    """Returns what the run has done, and how the videos that it was given now stand."""
    videos = _given_videos(indexed, plan)
    _warn_of_repeated_hours(videos)
    failures = _errors(videos, status="failed")
    failed_uris = {video["uri"] for video in videos.values() if video["status"] == "failed"}
    warned = [video for video in videos.values() if video["warning"]]
    return {
        "index": index.root,
        "videos": len(videos),
        "ok": len(videos) - len(failures),
        "failed": len(failures),
        "extracted": statistics.extracted,
        "annotated": statistics.annotated,
        "pruned": statistics.pruned,
        "left": len(statistics.waiting),
        "expressions": sum(video["n_expressions"] or 0 for video in videos.values()),
        "failures": failures,
        "damaged": _errors(videos, status="ok"),
        "warnings": [{"uri": video["uri"], "warning": video["warning"]} for video in warned],
        "postponed": [{"uri": error.uri, "error": error.reason} for error in statistics.postponed.values()],
        "replaced": _replaced_uris(videos, plan),
        "missing": [uri for uri in plan.changes.missing if uri not in failed_uris],
        "passed_over": plan.passed_over,
        "top_findings": _top_findings(index, videos),
    }


def _given_videos(indexed: dict[str, Row], plan: RunPlan) -> dict[str, Row]:
    """Returns the rows of the files that the run was given and of their later streams, by id."""
    files = [indexed[video_id] for video_id in plan.changes.video_ids if video_id in indexed]
    later_ids = [later_stream_ids(file) for file in files]
    video_ids = plan.changes.video_ids.union(*later_ids)
    return {video_id: indexed[video_id] for video_id in video_ids if video_id in indexed}


def _warn_of_repeated_hours(videos: dict[str, Row]) -> None:
    paths = [video["path"] for video in videos.values() if video["alternative_at"] and video["status"] == "ok"]
    if paths:
        logging.getLogger("tcam").warning(UNSETTLED, f"{len(paths):,}", min(paths))


def _errors(videos: dict[str, Row], status: str) -> list[Row]:
    with_errors = [video for video in videos.values() if video["error"] and video["status"] == status]
    with_errors.sort(key=lambda video: video["uri"])
    return [{"uri": video["uri"], "error": video["error"]} for video in with_errors]


def _replaced_uris(videos: dict[str, Row], plan: RunPlan) -> list[str]:
    """Returns the changed files whose good rows have been replaced in this run."""
    old_fingerprints = {video["video_id"]: video["fingerprint"] for video in plan.indexed if video["status"] == "ok"}
    uris = []
    for row in plan.changes.changed:
        old_fingerprint = old_fingerprints.get(row["video_id"])
        if old_fingerprint:
            video = videos[row["video_id"]]
            if video["fingerprint"] != old_fingerprint:
                uris.append(video["uri"])
    return uris


def _top_findings(index: Index, videos: dict[str, Row]) -> list[Row]:
    """Returns the best findings, with at most one of each video, so that one busy video does not fill the list."""
    shards = {video["shard"] for video in videos.values() if video["n_expressions"]}
    schema = schema_of("expressions", ["video_id", "uri", "text", "start_s", "end_s", "score"])
    best: dict[str, Row] = {}
    for shard in heapq.nlargest(SHARDS_READ, shards):
        for group in row_groups(index.shard_file("expressions", shard), schema):
            for row in group.to_pylist():
                video_id = row["video_id"]
                if video_id in videos and row["score"] >= best.get(video_id, row)["score"]:
                    best[video_id] = row | {"path": videos[video_id]["path"]}
    return heapq.nlargest(SHOWN, best.values(), key=lambda row: row["score"])


def print_summary(summary: dict[str, Any]) -> None:
    counts = "Videos: {ok} done, {failed} failed. Expressions: {expressions}. "
    counts += "This run extracted {extracted} and annotated {annotated}."
    if summary["pruned"]:
        counts += " It pruned {pruned}."
    if summary["left"]:
        counts += " It left {left} for the next run."
    results().print(counts.format_map(summary))
    for label, key in (("Failed", "failures"), ("Damaged", "damaged"), ("Postponed", "postponed")):
        _print_some(label, [f"{video['uri']}: {video['error']}" for video in summary[key]])
    _print_some("Warning", ["{uri}: {warning}".format_map(video) for video in summary["warnings"]])
    _print_some("Changed, so its rows were replaced", summary["replaced"])
    _print_some("Missing, and its rows are kept", summary["missing"])
    _print_passed_over(summary["passed_over"])
    if summary["top_findings"]:
        print_findings("top finding", summary["top_findings"])
    results().print(f"Index: {summary['index']}")


def print_plan(plan: dict[str, Any]) -> None:
    results().print("Videos: {videos}, of which {new} new and {changed} changed. Deleted: {deleted}.".format_map(plan))
    extract = len(plan["to_extract"])
    annotate = len(plan["to_annotate"])
    prune = len(plan["to_prune"])
    results().print(f"A run would extract {extract}, annotate {annotate}, prune {prune} and leave {plan['left']}.")
    if plan["dropped"]:
        results().print(f"It would first drop all rows of the index's {plan['dropped']} videos.")
    _print_some("Extract", plan["to_extract"])
    _print_some("Prune", plan["to_prune"])
    _print_some("Missing", plan["missing"])
    _print_passed_over(plan["passed_over"])


def _print_passed_over(counts: dict[str, int]) -> None:
    if counts:
        results().print(printable(f"Files passed over: {in_words(counts)}"))


def _print_some(label: str, lines: list[str]) -> None:
    for line in lines[:SHOWN]:
        results().print(f"{label}: {printable(line)}")
    if len(lines) > SHOWN:
        results().print(f"{label}: {len(lines) - SHOWN} more, which --json lists")
