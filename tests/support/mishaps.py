"""What may befall a decoder. Its process imports this, and so it is apart from the tests and their imports."""

import os
import time
from itertools import islice

from tcam.video.heartbeat import HEARTBEAT


def iter_of(*items):
    yield from items


def crash():
    yield "first"
    os._exit(139)


def hang():
    yield "first"
    time.sleep(600)


def lose_storage():
    yield "first"
    raise ConnectionResetError("the server went away")


def fail_once(mark, how):
    yield 1
    if not mark.exists():
        mark.touch()
        yield from islice(how(), 1, None)
    yield 2


def wait_for_storage():
    with HEARTBEAT.waiting_for_storage():
        time.sleep(3)
    yield "read"
