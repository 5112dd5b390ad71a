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

STDIN = 0
STDOUT = 1
STDERR = 2
LOG_LINE_EVERY_S = 30

# The console for messages has a descriptor of its own, which `detached_streams` leaves alone.
# Markup is off, because file names and captions are plain text.
console = Console(
    file=os.fdopen(os.dup(STDERR), "w", errors="backslashreplace"),
    markup=False,
    highlight=False,
    emoji=False,
    soft_wrap=True,
)


def results() -> Console:
    """Returns a console on standard output."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Escapes control characters, so that those in a file's name cannot act on the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def print_notes(notes: Iterable[str]) -> None:
    """Prints on standard error, so that the results stay alone on standard output."""
    for note in notes:
        console.print(printable(note))


def print_findings(heading: str, findings: Iterable[Mapping[str, Any]]) -> None:
    """Prints a table of findings, with `heading` above their texts."""
    rows = []
    for finding in findings:
        row = {
            "video": finding["path"],
            "seconds": f"{finding['start_s']:.1f}-{finding['end_s']:.1f}",
            "clock time": finding.get("start_at"),
            heading: finding["text"],
            "score": finding["score"],
        }
        rows.append(row)
    print_rows(rows)


def print_rows(rows: list[dict[str, Any]]) -> None:
    """Prints a table without its empty columns. No cell is wrapped or cut, so that a path or a number can be copied."""
    columns = []
    for name in rows[0]:
        cells = [_cell(row[name]) for row in rows]
        if any(cells):
            column = [name, *cells]
            width = max(len(cell) for cell in column)
            columns.append([cell.ljust(width) for cell in column])
    for line in zip(*columns, strict=True):
        results().print("  ".join(line).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, float):
        return f"{value:.2f}"
    if value is None:
        return ""
    return printable(str(value))


def show_warnings() -> None:
    """Sends the library's warnings to the console, since `detached_streams` would hide them."""
    handler = logging.StreamHandler(console.file)
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logger = logging.getLogger("tcam")
    logger.handlers = [handler]
    logger.propagate = False


@contextmanager
def detached_streams(verbose: bool) -> Iterator[None]:
    """Sends what libraries print to standard error if `verbose`, and else nowhere.

    Ray prints from C++ and from its own threads, past `logging`, and some of that to standard output.
    Standard input is taken away too: a Ray worker is a background job, and stops for good if it touches the terminal,
    as the `ffmpeg` that PySceneDetect tries on import does.
    """
    originals = {stream: os.dup(stream) for stream in (STDIN, STDOUT, STDERR)}
    targets = {}
    for stream in originals:
        if verbose and stream != STDIN:
            targets[stream] = os.dup(STDERR)
        else:
            targets[stream] = os.open(os.devnull, os.O_RDWR)
    _redirect(targets)
    try:
        yield
    finally:
        _redirect(originals)


def _redirect(targets: dict[int, int]) -> None:
    """Points each standard stream at its target descriptor, and closes that descriptor."""
    sys.stdout.flush()
    sys.stderr.flush()
    for stream, target in targets.items():
        os.dup2(target, stream)
        os.close(target)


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
    """Shows a spinner during a step of unknown length."""
    if not console.is_terminal:
        yield
        return
    with _display(SpinnerColumn(), TextColumn("{task.description}", markup=False), transient=True) as spinner:
        spinner.add_task(label)
        yield


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Shows a progress bar, and yields a function that advances it."""
    if not console.is_terminal:
        yield _LoggedProgress(label, total).advance
        return
    columns = [TextColumn(label), BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), TextColumn("left")]
    with _display(*columns) as bar:
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
        bar.update(task, completed=total)


class TerminalReporter(Reporter):
    """Shows a run's messages, spinners and progress bars on the terminal."""

    def message(self, text: str) -> None:
        console.print(text)

    def notes(self, notes: list[str]) -> None:
        print_notes(notes)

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
    """Prints a line now and then. This is for a log file, where a bar cannot be redrawn."""

    def __init__(self, label: str, total: float) -> None:
        console.print(label)
        self.label = label
        self.total = total
        self.done = 0.0
        self.first_amount = 0.0
        self.started_at = 0.0
        self.logged_at = 0.0

    def advance(self, amount: float) -> None:
        now = time.monotonic()
        if not self.done:
            # The wait for the first result is start-up, which says nothing about the pace.
            self.first_amount = amount
            self.started_at = now
            self.logged_at = now
        self.done += amount
        if now - self.logged_at > LOG_LINE_EVERY_S and self.first_amount < self.done < self.total:
            left_s = (now - self.started_at) * (self.total - self.done) / (self.done - self.first_amount)
            console.print(f"{self.label}: {self.done / self.total:.0%}, {timedelta(seconds=round(left_s))} left")
            self.logged_at = now
