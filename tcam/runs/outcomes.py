"""Says which summaries of a run count as its failure, for the command line and the API alike."""

from typing import Any

from tcam.errors import TcamError


def require_any_indexed(summary: dict[str, Any]) -> None:
    if not (summary["ok"] or summary["left"]):
        raise TcamError("No video could be indexed.")


def require_none_postponed(summary: dict[str, Any]) -> None:
    """Takes the summary of captioning."""
    if summary.get("postponed"):
        first = summary["postponed"][0]
        raise TcamError(
            f"Videos whose objects wait for the next run: {len(summary['postponed']):,}. "
            f"The first was {first['uri']!r}: {first['reason']} (--verbose shows more)"
        )
