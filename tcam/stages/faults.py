"""Keeps what goes wrong with one video from stopping the others."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tcam.errors import BadVideoError, TcamError, UnreadableError
from tcam.io.credentials import redacted
from tcam.types import Row

Result = TypeVar("Result")


@dataclass(eq=False)
class RetryableError(TcamError):
    """The video is not to blame, so it gets no `failed` row, and the next run tries again. Stages return it."""

    video_id: str
    uri: str
    reason: str
    fault: str | None = None  # the traceback, where TCAM or the machine is at fault

    @classmethod
    def of(cls, video: Row, reason: str, fault: str | None = None) -> "RetryableError":
        return cls(video["video_id"], video["uri"], redacted(reason), fault and redacted(fault))

    def __str__(self) -> str:
        return f"{self.uri}: {self.reason}"


def guarded(video: Row, work: Callable[..., Result], *arguments: Any) -> Result | RetryableError:
    try:
        return work(*arguments)
    except (BadVideoError, UnreadableError) as error:
        return RetryableError.of(video, str(error))
    except (TcamError, OSError):  # a full disk or missing weights would meet every video
        raise
    except Exception as error:
        return fault_in(video, error)


def fault_in(video: Row, error: Exception) -> RetryableError:
    reason = f"{type(error).__name__}: {error}"
    trace = "".join(traceback.format_exception(error))
    return RetryableError.of(video, reason, trace)
