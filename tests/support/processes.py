"""Servers and other processes that tests start."""

import random
import socket
import sys
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PATIENCE_S = 900  # only against a hang: tests share the cores
PORTS = range(20000, 32768)  # Ray's workers take those below


def free_ports(count):
    """Below those that the system hands out, since a server may take a minute to bind its own."""
    shuffled = random.SystemRandom().sample(PORTS, len(PORTS))  # unseeded, so that test processes differ
    return list(islice(filter(_is_free, shuffled), count))


def _is_free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


def wait_until_listening(port):
    for _ in range(600):
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.2)
    raise TimeoutError(f"nothing listens on port {port}")


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return answer


@contextmanager
def running(command, **options):
    """A process that ends, with all of its descendants, when the block does."""
    with psutil.Popen(command, **options) as process:
        try:
            yield process
        finally:
            kill_tree(process)


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


def newest(process, title):
    """Of this process's own descendants with that in their command line."""
    found = []
    for each in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found += [(each.create_time(), each.pid, each)] if title in " ".join(each.cmdline()) else []
    return max(found)[-1] if found else None


def assert_all_end(processes):
    """A worker that is still importing torch notices only afterwards that its driver has gone."""
    deadline, alive = time.monotonic() + 180, list(processes)
    while (alive := list(filter(_is_alive, alive))) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert alive == []


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
