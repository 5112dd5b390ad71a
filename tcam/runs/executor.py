"""The protocol of an executor, which does a run's work on this machine or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from tcam.config.settings import Settings
from tcam.errors import TcamError

if TYPE_CHECKING:  # Ray's training workers import this module too, and need no decoder
    from tcam.stages.extract import Receipt, SegmentJob

# A class of `tcam`. Each worker builds it once, from some arguments and a device, and calls it on one job at a time.
Stage = Callable[..., Callable[[Any], Iterable[Any]]]


class WorkersLostError(TcamError):
    """Workers have gone. The work can begin again from what is staged, once `Executor.recover` has returned."""


class WorkerKilledError(WorkersLostError):
    """A worker has died while its machine is still there, so its work may be what killed it."""


class Executor(Protocol):
    """Spreads jobs over workers. Results come as soon as they are ready, in any order."""

    @property
    def cpus(self) -> float:
        """How many cores the workers have together."""

    def map(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Calls a function that needs no model on every item."""

    def run(
        self, stage: Stage, arguments: tuple[Any, ...], jobs: Sequence[Any], needs_gpu: bool = False
    ) -> Iterator[Any]:
        """Builds the stage once in each worker, and yields all that it gives for the jobs.

        With `needs_gpu`, it runs only on the GPUs if there are any, however many cores that leaves idle.
        """

    def extract(self, settings: Settings, jobs: Sequence["SegmentJob"]) -> Iterator["Receipt"]:
        """Runs the steps of `Extract`."""

    def embed(self, settings: Settings, texts: Sequence[str], uri: str) -> None:
        """Embeds the texts, and saves the embeddings at `uri`."""

    def require_shared(self, uri: str, remedy: str) -> None:
        """Raises an error that suggests `remedy` if any worker cannot see the file."""

    def recover(self) -> None:
        """Returns once there are workers again, after a `WorkersLostError`."""
