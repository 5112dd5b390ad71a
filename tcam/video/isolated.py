"""Probes and decodes in a child process, so that a file that crashes or hangs a decoder costs only itself."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

import cv2

from tcam.errors import BadVideoError, TcamError
from tcam.settings import Settings
from tcam.video.clips import Segment, plan_segments, read_clips
from tcam.video.probe import probe
from tcam.video.types import Clip

Item = TypeVar("Item")


class DecoderProcess:
    """The child starts when it is first needed, and again after it has been lost."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def segments(self, uri: str, settings: Settings) -> list[Segment]:
        return list(self.stream(settings.decode_timeout_s, _segments, uri, settings))

    def clips(self, segment: Segment, settings: Settings) -> Iterator[Clip]:
        done = 0
        try:
            for clip in self.stream(settings.decode_timeout_s, read_clips, segment, settings):
                yield clip
                done += 1
        except BadVideoError:
            if segment.video.decoder != "decord":
                raise
            # A file that only decord dies on is not a bad file.
            yield from islice(
                self.clips(replace(segment, video=replace(segment.video, decoder="pyav")), settings), done, None
            )

    def stream(self, timeout_s: float, produce: Callable[..., Iterator[Item]], *arguments: Any) -> Iterator[Item]:
        """The items of `produce(*arguments)`, each of which has to come within the time limit."""
        if self._child is None or self._child.poll() is not None:
            self._start()
        assert self._child is not None and self._child.stdin is not None
        pickle.dump((produce, arguments), self._child.stdin)
        self._child.stdin.flush()
        kind = "item"
        try:
            while kind == "item":
                kind, value = self._receive(timeout_s)
                if kind == "item":
                    yield value
                elif kind == "error":
                    raise value
        finally:
            if kind == "item":  # lost or abandoned in mid-answer
                self.close()

    def close(self) -> None:
        if self._child is not None:
            with self._child:
                self._child.kill()
            self._child = None

    def _start(self) -> None:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", __name__]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        assert self._child.stdout is not None
        if not self._child.stdout.read(1):  # no file has been opened yet, so none is to blame
            raise TcamError(f"The decoder does not start. `{' '.join(command)}` shows why.")

    def _receive(self, timeout_s: float) -> tuple[str, Any]:
        child, timed_out = self._child, threading.Event()
        assert child is not None and child.stdout is not None

        def give_up() -> None:
            timed_out.set()
            child.kill()

        watchdog = threading.Timer(timeout_s, give_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            return pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError) as error:
            reason = f"the decoder hung for {timeout_s:g} s" if timed_out.is_set() else "the decoder crashed"
            raise BadVideoError(reason) from error
        finally:
            watchdog.cancel()


def _segments(uri: str, settings: Settings) -> Iterator[Segment]:
    yield from plan_segments(probe(uri, settings.folder_fps), settings.segment_s)


def _serve() -> None:
    cv2.setNumThreads(1)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a decoder prints must not mix with the answers

    def answer(kind: str, value: Any = None) -> None:
        pickle.dump((kind, value), answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    answers.write(b"+")
    answers.flush()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        produce, arguments = pickle.load(sys.stdin.buffer)
        try:
            for item in produce(*arguments):
                answer("item", item)
            answer("end")
        except Exception as error:
            answer("error", _blame(error))


def _blame(error: Exception) -> TcamError:
    if isinstance(error, TcamError):
        return error
    if isinstance(error, FileNotFoundError):
        return BadVideoError("the file does not exist")
    if isinstance(error, PermissionError):
        return BadVideoError("there is no permission to read the file")
    if isinstance(error, OSError) or type(error).__module__.startswith(("botocore", "aiohttp")):
        return TcamError(f"Cannot read from the archive's storage: {error}")
    return BadVideoError(f"the file cannot be decoded ({type(error).__name__}: {error})")


if __name__ == "__main__":
    _serve()
