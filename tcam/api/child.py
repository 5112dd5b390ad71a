"""Does a run of the API in a child process, with the very code that the command line calls.

A run starts workers, which would import a script's main module again. It also redirects the standard streams and
sets Ray's environment. None of that may touch a user's program, notebook or server.

The runs are entry points in the group `tcam.runs`, so that they can reach Ray although the library imports none.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from importlib.metadata import entry_points
from typing import IO, Any

from tcam.errors import TcamError, UsageError
from tcam.io.credentials import redacted

GROUP = "tcam.runs"
SERVE = "from tcam.api.child import serve; serve()"


def run_in_child(name: str, *arguments: object) -> Any:
    """Returns what the run of this name returns. Its warnings are logged here, and its progress goes to stderr."""
    command = [sys.executable, "-P", "-c", SERVE]  # with -P, no module in the working folder hides one of ours
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdin is not None and child.stdout is not None
    try:
        pickle.dump((name, arguments), child.stdin)
        child.stdin.flush()
        while isinstance(answer := pickle.load(child.stdout), logging.LogRecord):
            logging.getLogger(answer.name).log(answer.levelno, "%s", answer.msg)
    except (EOFError, BrokenPipeError):
        raise TcamError(f"The run has died with status {child.wait()}. The same call carries on from there.") from None
    finally:
        child.communicate()  # closes its input, which interrupts it, and waits until it has given up the index's lock
    if isinstance(answer, BaseException):
        raise answer
    return answer


class _Answers(logging.Handler):
    """The pipe to the parent, which takes the run's warnings and then its result."""

    def __init__(self, pipe: IO[bytes]) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self.send(logging.makeLogRecord({"name": record.name, "levelno": record.levelno, "msg": record.getMessage()}))

    def send(self, answer: object) -> None:
        with suppress(BrokenPipeError):  # the parent has died
            self._pipe.write(pickle.dumps(answer))
            self._pipe.flush()


def serve() -> None:
    """Answers one request. It is the main function of the child."""
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    answers = _Answers(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # whatever is printed must not get among the answers
    logger = logging.getLogger("tcam")
    logger.addHandler(answers)
    logger.propagate = False

    signal.signal(signal.SIGINT, _interrupt_once)
    try:
        name, arguments = pickle.load(requests)
        threading.Thread(target=_interrupt_at_end_of, args=[requests.fileno()], daemon=True).start()
        answer = _answer(name, arguments)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except KeyboardInterrupt:
        answer = KeyboardInterrupt()
    answers.send(answer)


def _answer(name: str, arguments: tuple[object, ...]) -> object:
    """Returns a run's result, or its error as one of the types that the parent can load without Ray."""
    runs = entry_points(group=GROUP)
    if name not in runs.names:
        return TcamError(f"TCAM's entry points are missing from {sys.prefix}. Install TCAM again, with pip.")
    try:
        return runs[name].load()(*arguments)
    except UsageError as error:
        return UsageError(redacted(str(error)))
    except (TcamError, OSError) as error:
        return TcamError(redacted(str(error)))
    except Exception:
        return RuntimeError(f"The run has met a fault of TCAM's.\n{redacted(traceback.format_exc())}")


def _interrupt_at_end_of(descriptor: int) -> None:
    """Ends the run when the parent is interrupted or dies, since either closes the pipe."""
    os.read(descriptor, 1)
    os.kill(os.getpid(), signal.SIGINT)


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes from the terminal and again from the parent, and the second must not cut the clean-up short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt
