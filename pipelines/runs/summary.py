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
    files = [indexed[video_id] for video_id in plan.changes.video_ids if video_id in indexed]
    ids = plan.changes.video_ids.union(*map(later_stream_ids, files))
    videos = {video_id: indexed[video_id] for video_id in ids if video_id in indexed}
    unsettled = sorted(
        video["path"] for video in videos.values() if video["alternative_at"] and video["status"] == "ok"
    )
    if unsettled:
        logging.getLogger("tcam").warning(UNSETTLED, f"{len(unsettled):,}", unsettled[0])
    before = {video["video_id"]: video["fingerprint"] for video in plan.indexed if video["status"] == "ok"}
    changed = (videos[row["video_id"]] for row in plan.changes.changed if before.get(row["video_id"]))
    failed_uris = {video["uri"] for video in videos.values() if video["status"] == "failed"}
    errors = sorted((video for video in videos.values() if video["error"]), key=lambda video: video["uri"])
    failures, damaged = (
        [{key: video[key] for key in ("uri", "error")} for video in errors if video["status"] == status]
        for status in ("failed", "ok")
    )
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
        "damaged": damaged,
        "warnings": [{"uri": each["uri"], "warning": each["warning"]} for each in videos.values() if each["warning"]],
        "postponed": [{"uri": error.uri, "error": error.reason} for error in statistics.postponed.values()],
        "replaced": [video["uri"] for video in changed if video["fingerprint"] != before[video["video_id"]]],
        "missing": [uri for uri in plan.changes.missing if uri not in failed_uris],
        "passed_over": plan.passed_over,
        "top_findings": _top_findings(index, videos),
    }


def _top_findings(index: Index, videos: dict[str, Row]) -> list[Row]:
    """The best of each video, so that one busy video does not fill the list."""
    best: dict[str, Row] = {}
    for shard in heapq.nlargest(SHARDS_READ, {video["shard"] for video in videos.values() if video["n_expressions"]}):
        columns = ["video_id", "uri", "text", "start_s", "end_s", "score"]
        for part in row_groups(index.shard_file("expressions", shard), schema_of("expressions", columns)):
            for row in part.to_pylist():
                if (video_id := row["video_id"]) in videos and row["score"] >= best.get(video_id, row)["score"]:
                    best[video_id] = row | {"path": videos[video_id]["path"]}
    return heapq.nlargest(SHOWN, best.values(), lambda row: row["score"])


def print_summary(summary: dict[str, Any]) -> None:
    counts = "Videos: {ok} done, {failed} failed. Expressions: {expressions}. "
    counts += "This run extracted {extracted} and annotated {annotated}."
    counts += " It pruned {pruned}." if summary["pruned"] else ""
    counts += " It left {left} for the next run." if summary["left"] else ""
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
    extract, annotate, prune = (len(plan[key]) for key in ("to_extract", "to_annotate", "to_prune"))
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
