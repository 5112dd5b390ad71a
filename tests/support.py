"""Running the product and its servers."""

import json
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import duckdb
import psutil
import pytest
import torch

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
PATIENCE_S = 1800  # only against a hang: tests share the cores, and Ray's workers yield to all others
PORTS = range(20000, 32768)  # Ray's workers take those below
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
BANK = """
subjects: {vehicle: {common: {automobile: []}}, animal: {common: {heron: []}}}
motions:
  - {text: heading left, direction: left, tells: [across]}
  - {text: heading right, direction: right, tells: [across]}
"""


def tcam(*arguments, status=0):
    result = subprocess.run([BIN / "tcam", *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == status, result.stderr
    return result


def tcam_json(*arguments):
    return json.loads(tcam(*arguments, "--json").stdout)


def sql(query):
    return duckdb.connect(config={"autoinstall_known_extensions": False}).sql(query).df()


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
