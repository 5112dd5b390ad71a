"""Lets one run at a time change an index.

A run writes a file under its own name and then looks for others. Of two that do so at once, at least one sees the
other, so this needs no conditional write from the storage.
"""

import json
import os
import random
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import psutil

from tcam.errors import DamagedError, TcamError
from tcam.index.reader import Index, visible_files
from tcam.io.storage import exists, read_record, remove, replace_bytes

RENEW_EVERY_S = 30.0
LEASE_S = 15 * 60  # longer than a run waits for the storage
SAME_START_S = 2.0  # a process's start is reckoned from a clock that may be corrected


class BusyError(TcamError):
    """Another run has the index."""


@dataclass(frozen=True, kw_only=True)
class Holder:
    run_id: str
    host: str
    namespace: str  # a process id means nothing in another container, even under the same host name
    pid: int
    started: float
    renewed: float

    @classmethod
    def this_process(cls) -> "Holder":
        link = Path("/proc/self/ns/pid")
        return cls(
            run_id=f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:6]}",
            host=socket.gethostname(),
            namespace=str(link.readlink()) if link.is_symlink() else "",
            pid=os.getpid(),
            started=psutil.Process().create_time(),
            renewed=time.time(),
        )

    @property
    def is_alive(self) -> bool:
        here = self.this_process()
        if here.renewed - self.renewed > LEASE_S:
            return False
        if (self.host, self.namespace) != (here.host, here.namespace):
            return True
        try:
            process = psutil.Process(self.pid)
            is_same_process = abs(process.create_time() - self.started) < SAME_START_S  # ids are reused
            return is_same_process and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


def holders(index: Index) -> list[Holder]:
    """Returns the runs that have a lock file, whether they are alive or not."""
    found = []
    for uri in visible_files(f"{index.root}/locks", ".json"):
        with suppress(FileNotFoundError, DamagedError, TypeError):  # a living run's file is there, and is whole
            holder = Holder(**read_record(uri))
            if uri == Lock(index, holder).uri:
                found.append(holder)
    return found


@dataclass(frozen=True)
class Lock:
    index: Index
    holder: Holder

    @property
    def uri(self) -> str:
        return f"{self.index.root}/locks/{self.holder.run_id}.json"

    def confirm(self) -> None:
        """Fails if the lock is lost. A run that was frozen for longer than its lease must change nothing more."""
        if not exists(self.uri):
            raise BusyError(f"This run has lost its lock on {self.index.root}, so it stops.")

    def write(self) -> None:
        renewed = replace(self.holder, renewed=time.time())
        replace_bytes(self.uri, json.dumps(asdict(renewed)).encode())


@contextmanager
def locked(index: Index) -> Iterator[Lock]:
    """Holds the index's lock for the block, and renews it in the background."""
    lock = Lock(index, Holder.this_process())
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(RENEW_EVERY_S):
            with suppress(TcamError, OSError):  # the run itself will meet what is wrong
                lock.confirm()
                if not ended.is_set():
                    lock.write()

    _acquire(lock)
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield lock
    finally:
        ended.set()
        renewing.join(RENEW_EVERY_S)
        with suppress(TcamError, OSError):  # the lease then runs out by itself
            remove(lock.uri)


def _acquire(lock: Lock) -> None:
    while True:
        for holder in holders(lock.index):
            if holder.is_alive:
                raise BusyError(
                    f"Another run is writing to {lock.index.root}: process {holder.pid} on {holder.host}, last heard "
                    f"of {max(0, time.time() - holder.renewed):.0f} s ago. Try again once it has ended. If it has "
                    f"died, its lock lapses after {LEASE_S // 60} minutes."
                )
            remove(Lock(lock.index, holder).uri)
        lock.write()
        if [holder.run_id for holder in holders(lock.index)] == [lock.holder.run_id]:
            return
        # Another run came at the same moment. Both step back for a random time.
        remove(lock.uri)
        time.sleep(random.random())
