"""Signs of life, by which a decoder that has hung is told from one that is slow or waits for the storage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Heartbeat:
    def __init__(self) -> None:
        self.beats = 0
        self._waiting_since: float | None = None

    def beat(self) -> None:
        self.beats += 1

    @property
    def waited_s(self) -> float:
        """For the request that is under way."""
        since = self._waiting_since
        return 0.0 if since is None else time.monotonic() - since

    @contextmanager
    def waiting_for_storage(self) -> Iterator[None]:
        self._waiting_since = time.monotonic()
        try:
            yield
        finally:
            self._waiting_since = None


HEARTBEAT = Heartbeat()
