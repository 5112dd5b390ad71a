"""Gives a reader the rows from before a run's change or from after it, and never a mixture of the two.

A change moves many files. The writer names it in one small file before the first move, and marks it as finished after
the last. A read is good if it finds the same finished change at its start and at its end.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from tenacity import retry, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_fixed

from tcam.errors import ChangedError, DamagedError, TcamError
from tcam.index.lock import BusyError, holders
from tcam.index.reader import JOURNAL, LAST_CHANGE, Index
from tcam.io.storage import exists, read_record, replace_bytes
from tcam.types import Row

PATIENCE_S = 120.0  # for a living run to finish its change
READS = 5
# Two rows of `videos` that agree in these stand for the same rows in the other tables.
VERSION_COLUMNS = ["video_id", "fingerprint", "annotation_id", "n_rows"]

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class UnfinishedError(TcamError):
    """A run has died in the middle of a change."""


@dataclass(frozen=True)
class Change:
    change_id: str
    is_finished: bool

    def save(self, index: Index) -> None:
        replace_bytes(f"{index.root}/{LAST_CHANGE}", json.dumps(asdict(self)).encode())


def last_change(index: Index) -> Change:
    # The journal is looked for first, since a writer removes it before it marks the change as finished.
    if exists(f"{index.root}/{JOURNAL}"):
        return Change("journal", is_finished=False)
    try:
        return Change(**read_record(f"{index.root}/{LAST_CHANGE}"))
    except FileNotFoundError:
        return Change("none", is_finished=True)
    except (DamagedError, TypeError):
        return Change("unreadable", is_finished=False)


@retry(retry=retry_if_exception_type(BusyError), wait=wait_fixed(0.2), stop=stop_after_delay(PATIENCE_S), reraise=True)
def finished_change(index: Index) -> Change:
    """Returns the last change, and waits for it if a run is still making it."""
    change = last_change(index)
    if change.is_finished:
        return change
    is_running = any(holder.is_alive for holder in holders(index))
    if is_running or last_change(index) != change:
        raise BusyError(f"A run is still publishing rows in {index.root}. Try again in a few minutes.")
    raise UnfinishedError(
        f"A run died while it was publishing rows in {index.root}, so the tables are incomplete. "
        "Run it again, or run `tcam check INDEX --repair`. Nothing is lost."
    )


def reads_whole(
    read: Callable[Concatenate[Index, Arguments], Answer],
) -> Callable[Concatenate[Index, Arguments], Answer]:
    """Decorates a function of an index, so that it starts again if a run changes the index meanwhile."""

    @wraps(read)
    @retry(retry=retry_if_exception_type(ChangedError), stop=stop_after_attempt(READS), reraise=True)
    def read_whole(index: Index, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        before = finished_change(index)
        try:
            return read(index, *arguments, **options)
        finally:
            # This also replaces any error, since a change under way looks like damage.
            if last_change(index) != before:
                raise ChangedError.of(index.root)

    return read_whole


def require_current(index: Index, videos: Iterable[Row]) -> None:
    """Fails if a run has replaced any of these rows of `videos`. It is for work too long to start again."""
    versions = reads_whole(Index.video_table)(index, VERSION_COLUMNS)
    current = {row["video_id"]: row for row in versions.to_pylist()}
    for video in videos:
        version = {name: video[name] for name in VERSION_COLUMNS}
        if current.get(video["video_id"]) != version:
            raise ChangedError.of(f"the rows of {video['uri']}")
