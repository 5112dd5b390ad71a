"""The child of a `DecoderProcess`: it takes requests on standard input, and streams their answers back."""

import os
import pickle
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import av
import cv2

from tcam.config.settings import Settings
from tcam.errors import BadVideoError, DecoderFaultError, StorageError, TcamError, UnreadableError
from tcam.io.credentials import redacted
from tcam.io.storage import PATIENCE_S
from tcam.video.clips import Segment, read_clips, read_frames
from tcam.video.heartbeat import HEARTBEAT
from tcam.video.probe import probe
from tcam.video.types import Clip, VideoInfo

STDOUT = 1
STDERR = 2
HEARTBEAT_EVERY_S = 0.25


@dataclass(frozen=True)
class Damage:
    first_s: float


def probed(uri: str, settings: Settings, stream: int) -> Iterator[VideoInfo]:
    yield probe(uri, settings.folder_fps, stream)


def with_pyav(segment: Segment) -> Segment:
    """Returns the same segment, to be decoded by PyAV."""
    video = replace(segment.video, decoder="pyav")
    return replace(segment, video=video)


def clips_then_damage(segment: Segment, settings: Settings) -> Iterator[Clip | Damage]:
    """Yields the segment's clips, and then its first damage if it has any."""
    damage: Damage | None = None

    def note_damage(time_s: float) -> None:
        nonlocal damage
        if damage is None:
            damage = Damage(time_s)

    yield from read_clips(segment, settings, note_damage)
    # When decord conceals damage, it only prints a complaint. PyAV can say whether there is any, and where.
    if segment.video.decoder == "decord" and os.fstat(STDERR).st_size:
        for frame in read_frames(with_pyav(segment), settings, note_damage):
            if damage is not None or frame.time_s >= segment.end_s:
                break
    if damage is not None:
        yield damage


class _Server:
    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(STDOUT), "wb")
        self._lock = threading.Lock()

    def run(self) -> None:
        cv2.setNumThreads(1)
        with tempfile.TemporaryFile(buffering=0) as printed:
            # What the libraries print must not get mixed into the answers.
            for stream in (STDOUT, STDERR):
                os.dup2(printed.fileno(), stream)
            self._answer("alive")
            threading.Thread(target=self._report_heartbeat, args=(os.getppid(),), daemon=True).start()
            while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
                produce, arguments = pickle.load(sys.stdin.buffer)
                printed.seek(0)
                printed.truncate(0)
                try:
                    for item in produce(*arguments):
                        self._answer("item", item)
                    self._answer("end")
                except Exception as error:
                    self._answer("error", _blame(error))

    def _answer(self, kind: str, value: Any = None) -> None:
        with self._lock:
            pickle.dump((kind, value), self._answers, pickle.HIGHEST_PROTOCOL)
            self._answers.flush()

    def _report_heartbeat(self, parent: int) -> None:
        try:
            while os.getppid() == parent:
                beats = HEARTBEAT.beats
                time.sleep(HEARTBEAT_EVERY_S)
                if HEARTBEAT.waited_s > 2 * PATIENCE_S:  # S3 gives up by itself, but a lost network disk never does
                    self._answer("lost", StorageError("The archive's storage does not answer."))
                elif HEARTBEAT.beats != beats or HEARTBEAT.waited_s > HEARTBEAT_EVERY_S:
                    self._answer("alive")
        finally:
            os._exit(1)  # nobody is left to end a decoder that hangs


def _blame(error: Exception) -> Exception:
    """Converts an error to one that says what is at fault. The parent retries after an OSError."""
    if isinstance(error, TcamError):
        return error
    if type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp")):
        return StorageError(redacted(f"Cannot read from the archive's storage: {error}"))
    if isinstance(error, av.FFmpegError) or not isinstance(error, OSError):
        reason = redacted(f"{type(error).__name__}: {error}")
        if _is_about_the_file(error):
            return BadVideoError(f"the file cannot be decoded ({reason})")
        fault = DecoderFaultError(reason)
        fault.add_note("".join(traceback.format_exception(error)))
        return fault
    if isinstance(error, FileNotFoundError):
        return UnreadableError("the file does not exist")
    if isinstance(error, PermissionError):
        return UnreadableError(redacted(f"the storage refuses the file ({error.strerror or error})"))
    return OSError(redacted(error.strerror or str(error)))


def _is_about_the_file(error: Exception) -> bool:
    """Tells whether a decoding library has refused the data, rather than the way in which it was called."""
    if isinstance(error, MemoryError | TypeError | AttributeError):
        return False
    innermost_frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    package = innermost_frame.f_globals.get("__name__", "").partition(".")[0]
    return package in ("av", "decord", "PIL") or isinstance(error, av.FFmpegError)


def serve() -> None:
    _Server().run()
