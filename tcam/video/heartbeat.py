"""A heartbeat that tells a hung decoder from one that is slow or is waiting for storage."""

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
        """How long the current storage request has taken, or 0 if there is none."""
        since = self._waiting_since  # read once, since another thread may reset it
        return 0.0 if since is None else time.monotonic() - since

    @contextmanager
    def waiting_for_storage(self) -> Iterator[None]:
        self._waiting_since = time.monotonic()
        try:
            yield
        finally:
            self._waiting_since = None


HEARTBEAT = Heartbeat()
