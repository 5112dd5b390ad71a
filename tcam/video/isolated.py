"""Probes and decodes in a child process, so that a file that crashes or hangs a decoder costs only itself."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_chain, wait_fixed

from tcam.config.settings import Settings
from tcam.errors import BadVideoError, TcamError, UnreadableError
from tcam.video.clips import Segment
from tcam.video.serving import Damage, clips_then_damage, probed, with_pyav
from tcam.video.types import Clip, VideoInfo

Item = TypeVar("Item")

SERVE = "from tcam.video.serving import serve; serve()"
PAUSES_S = (1, 3, 9)  # before each new try at a file that the storage failed to give


class _CrashError(BadVideoError):
    """The child crashed, or was killed by another process."""


class DecoderProcess:
    """A child process that decodes. It starts on first use, and restarts after a crash."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def probe(self, uri: str, settings: Settings, stream: int = 0) -> VideoInfo:
        [video] = self.stream(settings.decode_timeout_s, probed, uri, settings, stream)
        return video

    def clips(self, segment: Segment, settings: Settings) -> Iterator[Clip | Damage]:
        """Yields the segment's clips, and then its first damage if it has any."""
        n_yielded = 0
        try:
            for item in self.stream(settings.decode_timeout_s, clips_then_damage, segment, settings):
                yield item
                n_yielded += 1
        except BadVideoError:
            if segment.video.decoder != "decord":
                raise
            # A file that only decord dies on is not a bad file.
            items = self.clips(with_pyav(segment), settings)
            yield from islice(items, n_yielded, None)

    def stream(self, timeout_s: float, produce: Callable[..., Iterator[Item]], *arguments: Any) -> Iterator[Item]:
        """Yields the items of `produce(*arguments)`, which must show a sign of life within the time limit."""
        # One crash may be an operator's doing, or the kernel's for want of memory.
        after_a_crash = Retrying(retry=retry_if_exception_type(_CrashError), stop=stop_after_attempt(2), reraise=True)
        after_an_outage = Retrying(
            retry=retry_if_exception_type(OSError),
            wait=wait_chain(*map(wait_fixed, PAUSES_S)),
            stop=stop_after_attempt(1 + len(PAUSES_S)),
            reraise=True,
        )

        def read() -> Generator[Item]:
            return _resumed(after_an_outage, lambda: self._ask(timeout_s, produce, arguments))

        try:
            yield from _resumed(after_a_crash, read)
        except OSError as error:
            raise UnreadableError(f"the storage fails to give the file ({error})") from error

    def close(self) -> None:
        child = self._child
        if child is None:
            return
        self._child = None
        with suppress(BrokenPipeError), child:
            child.kill()

    def _ask(self, timeout_s: float, produce: Callable[..., Iterator[Item]], arguments: object) -> Generator[Item]:
        """Sends one request to the child, and yields the items of its answer."""
        if self._child is None or self._child.poll() is not None:
            self._start()
        assert self._child is not None and self._child.stdin is not None
        kind = "asked"
        try:
            pickle.dump((produce, arguments), self._child.stdin)
            self._child.stdin.flush()
            while kind != "end":
                kind, value = self._receive(timeout_s)
                if kind == "item":
                    yield value
                elif kind in ("error", "lost"):
                    raise value
        finally:
            if kind not in ("end", "error"):  # the rest of this answer would be taken for the next one
                self.close()

    def _start(self) -> None:
        self.close()
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-c", SERVE]
        # The child gets its own session, so that Ctrl-C is not taken for a crash.
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
        )
        assert self._child.stdout is not None
        try:
            pickle.load(self._child.stdout)
        except (EOFError, pickle.UnpicklingError) as error:  # no file has been opened yet, so none is to blame
            if isinstance(error, EOFError) and self._child.wait() < 0:
                raise OSError("the decoder was ended as it started") from error
            raise TcamError(f"The decoder does not start. `{sys.executable} -c '{SERVE}'` shows why.") from error

    def _receive(self, timeout_s: float) -> tuple[str, Any]:
        """Returns the child's next message, and kills the child if none comes in time."""
        child = self._child
        timed_out = threading.Event()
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
            if timed_out.is_set():
                raise BadVideoError(f"the decoder hung for {timeout_s:g} s") from error
            raise _CrashError("the decoder crashed") from error
        finally:
            watchdog.cancel()


def _resumed(attempts: Retrying, start: Callable[[], Generator[Item]]) -> Generator[Item]:
    """Yields the items of `start()`. Each new attempt skips those that have been yielded already."""
    n_yielded = 0
    for attempt in attempts:
        with attempt, closing(start()) as items:
            for item in islice(items, n_yielded, None):
                yield item
                n_yielded += 1
