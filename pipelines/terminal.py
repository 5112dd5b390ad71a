"""What reaches the terminal: results on standard output, and progress and messages on standard error."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from tcam.runs.reporter import Reporter

STDIN, STDOUT, STDERR = 0, 1, 2
LOG_LINE_EVERY_S = 30

# On a descriptor of its own, which `detached_streams` leaves alone. File names and captions are text, not markup.
console = Console(
    file=os.fdopen(os.dup(STDERR), "w", errors="backslashreplace"),
    markup=False,
    highlight=False,
    emoji=False,
    soft_wrap=True,
)


def results() -> Console:
    """On standard output."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """An escape sequence in a file's name must not reach the terminal as a command."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def print_findings(heading: str, findings: Iterable[Mapping[str, Any]]) -> None:
    print_rows(
        [
            {"video": row["path"], "seconds": f"{row['start_s']:.1f}-{row['end_s']:.1f}"}
            | {"clock time": row.get("start_at"), heading: row["text"], "score": row["score"]}
            for row in findings
        ]
    )


def print_rows(rows: list[dict[str, Any]]) -> None:
    """Without the columns that are empty. No cell is wrapped or cut, so that a path or a number can be copied."""
    columns = [[name, *(_cell(row[name]) for row in rows)] for name in rows[0]]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns if any(column[1:])]
    for cells in zip(*padded, strict=True):
        results().print("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else printable(str(value))


def show_warnings() -> None:
    """The library's own, which `detached_streams` would hide."""
    handler = logging.StreamHandler(console.file)
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logger = logging.getLogger("tcam")
    logger.handlers, logger.propagate = [handler], False


@contextmanager
def detached_streams(verbose: bool) -> Iterator[None]:
    """Sends what libraries print to standard error if `verbose`, and else nowhere.

    Ray prints from C++ and from its own threads, past `logging`, and some of that to standard output.
    Standard input is taken away too: a Ray worker is a background job, and stops for good if it touches the terminal,
    as the `ffmpeg` that PySceneDetect tries on import does.
    """

    def point(targets: dict[int, int]) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        for stream, target in targets.items():
            os.dup2(target, stream)
            os.close(target)

    originals = {stream: os.dup(stream) for stream in (STDIN, STDOUT, STDERR)}
    shown = (STDOUT, STDERR) if verbose else ()
    point({stream: os.dup(STDERR) if stream in shown else os.open(os.devnull, os.O_RDWR) for stream in originals})
    try:
        yield
    finally:
        point(originals)


def _display(*columns: ProgressColumn, transient: bool = False) -> Progress:
    return Progress(
        *columns,
        console=console,
        disable=not console.is_terminal,
        transient=transient,
        speed_estimate_period=300,
        redirect_stdout=False,
        redirect_stderr=False,
    )


@contextmanager
def waiting(label: str) -> Iterator[None]:
    """A spinner, for a step of unknown length."""
    if not console.is_terminal:
        yield
        return
    with _display(SpinnerColumn(), TextColumn("{task.description}", markup=False), transient=True) as spinner:
        spinner.add_task(label)
        yield


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Gives a function that advances a bar."""
    if not console.is_terminal:
        yield _LoggedProgress(label, total).advance
        return
    with _display(
        TextColumn(label), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
        bar.update(task, completed=total)


class TerminalReporter(Reporter):
    """Shows a run's messages, spinners and progress bars on the terminal."""

    def message(self, text: str) -> None:
        console.print(text)

    def detail(self, text: str) -> None:
        # Inside `detached_streams`, this reaches the terminal only with --verbose.
        print(text, end="")

    @contextmanager
    def waiting(self, label: str) -> Iterator[None]:
        with waiting(label):
            yield

    @contextmanager
    def progress(self, label: str, total: float) -> Iterator[Callable[[float], None]]:
        with progress(label, total) as advance:
            yield advance


class _LoggedProgress:
    """A line now and then, for a log file, where nothing can be redrawn."""

    def __init__(self, label: str, total: float) -> None:
        console.print(label)
        self.label, self.total = label, total
        self.done = self.first_amount = self.started = self.logged = 0.0

    def advance(self, amount: float) -> None:
        now = time.monotonic()
        if not self.done:  # the wait for the first result is start-up, which says nothing of the pace
            self.first_amount, self.started, self.logged = amount, now, now
        self.done += amount
        if now - self.logged > LOG_LINE_EVERY_S and self.first_amount < self.done < self.total:
            left_s = (now - self.started) * (self.total - self.done) / (self.done - self.first_amount)
            console.print(f"{self.label}: {self.done / self.total:.0%}, {timedelta(seconds=round(left_s))} left")
            self.logged = now
