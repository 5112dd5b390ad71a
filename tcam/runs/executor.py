"""What a run needs of whatever does its work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from tcam.config.settings import Settings
from tcam.errors import TcamError

if TYPE_CHECKING:  # every Ray worker imports this package, and those of training need no decoder
    from tcam.stages.extract import Receipt, SegmentJob

# A class of `tcam`. Each worker builds it once, from some arguments and a device, and calls it on one job at a time.
Stage = Callable[..., Callable[[Any], Iterable[Any]]]


class WorkersLostError(TcamError):
    """The work can begin again from what is staged, once `Executor.recover` has returned."""


class WorkerKilledError(WorkersLostError):
    """Its machine is still there, so the work in hand may be what killed it."""


class Executor(Protocol):
    """Results come as soon as they are ready, in any order."""

    @property
    def cpus(self) -> float: ...

    def map(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """For work that needs no model."""

    def run(self, stage: Stage, arguments: tuple[Any, ...], jobs: Sequence[Any]) -> Iterator[Any]: ...

    def extract(self, settings: Settings, jobs: Sequence["SegmentJob"]) -> Iterator["Receipt"]:
        """Runs the steps of `Extract`."""

    def embed(self, settings: Settings, texts: Sequence[str], uri: str) -> None: ...

    def require_shared(self, uri: str, remedy: str) -> None:
        """Every worker has to see this file."""

    def recover(self) -> None: ...
