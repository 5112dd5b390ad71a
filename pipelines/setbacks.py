"""Keeps what goes wrong with one video from stopping the others."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from tcam.credentials import redacted
from tcam.errors import BadVideoError, TcamError, UnreadableError
from tcam.tables.index import Row

Result = TypeVar("Result")


@dataclass(frozen=True)
class Setback:
    """The video is not to blame, so it gets no `failed` row, and the next run tries again."""

    video_id: str
    uri: str
    reason: str
    is_fault: bool = False  # of TCAM or of the machine

    @classmethod
    def of(cls, video: Row, reason: str, is_fault: bool = False) -> "Setback":
        return cls(video["video_id"], video["uri"], redacted(reason), is_fault)


def guarded(video: Row, work: Callable[[], Result]) -> Result | Setback:
    try:
        return work()
    except (BadVideoError, UnreadableError) as error:
        return Setback.of(video, str(error))
    except (TcamError, OSError):  # a full disk or missing weights would meet every video
        raise
    except Exception as error:
        print(redacted(traceback.format_exc()))
        return Setback.of(video, f"{type(error).__name__}: {error}", is_fault=True)
