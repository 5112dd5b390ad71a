"""How a run tells its user what it is doing. The library prints nothing itself, so its caller passes a reporter in."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Reporter:
    """Shows nothing. A subclass overrides the methods for what it wants to show."""

    def message(self, text: str) -> None:
        """Shows a line to the user."""

    def notes(self, notes: list[str]) -> None:
        """Tells how a search's text was read. The first note is the reading, and the others are what it leaves out."""

    def detail(self, text: str) -> None:
        """Shows text that only helps with debugging, such as a traceback. It brings its own line ends."""

    @contextmanager
    def waiting(self, label: str) -> Iterator[None]:
        """Wraps a step of unknown length."""
        yield

    @contextmanager
    def progress(self, label: str, total: float) -> Iterator[Callable[[float], None]]:
        """Wraps a step of known length, and yields a function to call with each amount that has been done."""
        yield lambda amount: None
