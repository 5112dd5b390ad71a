"""Starts the runs that change an index, and turns their summaries into warnings and errors."""

import logging
from typing import Any

from tcam.api.child import run_in_child
from tcam.config.presets import Overrides
from tcam.errors import TcamError
from tcam.index.reader import Index
from tcam.runs.caption_request import CaptionRequest
from tcam.runs.outcomes import require_any_indexed, require_none_postponed

_TROUBLES = {"failures": "Videos that failed", "postponed": "Videos that wait for the next run"}


def update_index(strict: bool, **fields: Any) -> None:
    """Runs `tcam index` or `tcam annotate`. The fields are those of a `Request`."""
    from tcam.runs.plan import Request  # a program that only reads should not wait for it

    summary = run_in_child("index", Request(**fields))
    troubles = []
    for key, heading in _TROUBLES.items():
        if summary[key]:
            first = summary[key][0]
            troubles.append(f"{heading}: {len(summary[key]):,}. The first was {first['uri']!r}: {first['error']}.")
    if strict and troubles:
        raise TcamError(" ".join(troubles))
    for trouble in troubles:
        logging.getLogger(__name__).warning("%s", trouble)
    require_any_indexed(summary)


def caption_objects(index: Index, overrides: Overrides, request: CaptionRequest) -> int:
    """Runs `tcam caption`, and returns how many sentences it has written."""
    summary = run_in_child("caption", index, overrides, request)
    require_none_postponed(summary)
    return summary["described"]
