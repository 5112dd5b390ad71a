"""How a run ended."""

import heapq
from collections.abc import Collection
from typing import Any

from rich.console import Console
from rich.table import Table

from tcam.tables.index import Index, Row

SHOWN = 10


def summarise(
    index: Index, video_ids: Collection[str], extracted: int, annotated: int, skipped: list[Row]
) -> dict[str, Any]:
    videos = {video["video_id"]: video for video in index.videos() if video["video_id"] in video_ids}
    failures = [
        {key: video[key] for key in ("uri", "error")} for video in videos.values() if video["status"] == "failed"
    ]
    best: list[dict[str, Any]] = []
    count = 0
    for part in index.parts("expressions", ["video_id", "uri", "text", "start_s", "end_s", "score"]):
        rows = [row for row in part.sort_by("score").to_pylist() if row["video_id"] in videos]
        count += len(rows)
        # The best of each video, so that one busy video does not fill the list.
        best = heapq.nlargest(
            SHOWN, [*best, *{row["video_id"]: row for row in rows}.values()], lambda row: row["score"]
        )
    return {
        "index": index.root,
        "videos": len(videos),
        "ok": len(videos) - len(failures),
        "failed": len(failures),
        "extracted": extracted,
        "annotated": annotated,
        "expressions": count,
        "failures": failures,
        "not_annotated": [{key: video[key] for key in ("uri", "error")} for video in skipped],
        "top_findings": [row | {"path": videos[row["video_id"]]["path"]} for row in best],
    }


def print_summary(summary: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    counts = "Videos: {ok} done, {failed} failed. Expressions: {expressions}. "
    counts += "This run extracted {extracted} and annotated {annotated}."
    console.print(counts.format_map(summary), soft_wrap=True)
    for failure in summary["failures"][:SHOWN]:
        console.print(_printable(f"Failed: {failure['uri']}: {failure['error']}"), soft_wrap=True)
    if summary["failed"] > SHOWN:
        console.print(f"The `videos` table has the other {summary['failed'] - SHOWN} failures.")
    if skipped := summary["not_annotated"]:
        console.print(f"SAM 2 needs the source, so {len(skipped)} keep the findings that they had:")
        for video in skipped[:SHOWN]:
            console.print(_printable(f"{video['uri']}: {video['error']}"), soft_wrap=True)
    if summary["top_findings"]:
        table = Table("video", "seconds", "top finding", "score", box=None, pad_edge=False)
        table.columns[0].overflow = "fold"
        for row in summary["top_findings"]:
            span = f"{row['start_s']:.1f}-{row['end_s']:.1f}"
            table.add_row(_printable(row["path"]), span, _printable(row["text"]), f"{row['score']:.2f}")
        console.print(table)
    console.print(f"Index: {summary['index']}", soft_wrap=True)


def _printable(text: str) -> str:
    """An escape sequence in a file's name must not reach the terminal as a command."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
