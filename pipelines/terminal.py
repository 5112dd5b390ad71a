"""Progress and messages, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

# File names and captions are text, not Rich markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

LOG_LINE_EVERY_S = 30


def waiting(label: str) -> AbstractContextManager[object]:
    """A spinner, for a step of unknown length."""
    return console.status(Text(label)) if console.is_terminal else nullcontext()


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function that advances a bar. In a log file, where nothing can redraw, it writes a line now and then."""
    columns = TextColumn(label), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")
    with Progress(*columns, console=console, disable=not console.is_terminal, speed_estimate_period=300) as bar:
        task = bar.add_task(label, total=total)
        started = logged = time.monotonic()
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done, logged
            done, now = min(total, done + amount), time.monotonic()
            bar.update(task, completed=done)
            if not console.is_terminal and done and now - logged > LOG_LINE_EVERY_S:
                left = timedelta(seconds=round((now - started) * (total - done) / done))
                console.print(f"{label}: {done / total:.0%}, {left} left")
                logged = now

        if not console.is_terminal:
            console.print(label)
        yield advance
        bar.update(task, completed=total)
